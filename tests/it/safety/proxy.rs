//! Forwards plain HTTP on loopback to the sandbox, and breaks the requests that a test picks.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use crate::support::{Api, eventually};

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) method: String,
    pub(super) path: String,
    pub(super) query: String,
    pub(super) body: String,
    headers: Vec<(String, String)>,
}

#[derive(Clone)]
pub(super) enum Fault {
    None,
    /// The server gets the request, and this runs before the client gets the reply.
    After(Arc<dyn Fn() + Send + Sync>),
    Status(u16),
    /// A 200 with this body.
    Answer(String),
    DropRequest,
    /// The server gets the request, and the client no reply.
    DropReply,
}

type Injector = Arc<dyn Fn(&Request) -> Fault + Send + Sync>;

#[derive(Default)]
struct State {
    requests: Mutex<Vec<Request>>,
    injector: Mutex<Option<Injector>>,
    writes_in_flight: AtomicUsize,
    is_closed: AtomicBool,
}

pub(super) struct Proxy {
    pub(super) port: u16,
    state: Arc<State>,
}

impl Request {
    pub(super) fn writes(&self) -> bool {
        self.method != "GET" && !self.query.contains("dryRun")
    }

    pub(super) fn is(&self, method: &str, path_end: &str) -> bool {
        self.method == method && self.path.ends_with(path_end) && !self.query.contains("dryRun")
    }

    fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut lines = stream.by_ref().lines().map_while(Result::ok);
        let start = lines.next()?;
        let header = |line: String| {
            line.split_once(": ")
                .map(|(k, v)| (k.to_lowercase(), v.to_owned()))
        };
        let headers: Vec<_> = lines.map_while(header).collect();
        let length = headers.iter().find(|(name, _)| name == "content-length");
        let mut body = vec![0; length.map_or(Some(0), |(_, n)| n.parse().ok())?];
        stream.read_exact(&mut body).ok()?;
        let mut words = start.split(' ');
        let (method, target) = (words.next()?.to_owned(), words.next()?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let body = String::from_utf8(body).ok()?;
        Some(Self {
            method,
            path: path.to_owned(),
            query: query.to_owned(),
            body,
            headers,
        })
    }
}

impl Proxy {
    pub(super) fn start(api: &'static Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !state.is_closed.load(SeqCst))
            {
                let state = state.clone();
                // Clients are killed on purpose, so a broken connection is no error.
                thread::spawn(move || serve(api, &state, stream).is_ok());
            }
        });
        proxy
    }

    pub(super) fn inject(&self, injector: impl Fn(&Request) -> Fault + Send + Sync + 'static) {
        *self.state.injector.lock().unwrap() = Some(Arc::new(injector));
    }

    /// Runs `fault` for the first request that `picks` takes.
    pub(super) fn once(
        &self,
        picks: impl Fn(&Request) -> bool + Send + Sync + 'static,
        fault: impl FnOnce() -> Fault + Send + 'static,
    ) {
        let fault = Mutex::new(Some(fault));
        self.inject(move |request| {
            let fault = picks(request)
                .then(|| fault.lock().unwrap().take())
                .flatten();
            fault.map_or(Fault::None, |fault| fault())
        });
    }

    /// Ends the faults, once every write that was let through has landed.
    pub(super) fn heal(&self) {
        eventually("the writes land", || {
            self.state.writes_in_flight.load(SeqCst) == 0
        });
        *self.state.injector.lock().unwrap() = None;
    }

    /// Those since the last call.
    pub(super) fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.requests.lock().unwrap())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.is_closed.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn serve(api: &Api, state: &State, mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    while let Some(request) = Request::read(&mut reader) {
        state.requests.lock().unwrap().push(request.clone());
        let writes = usize::from(request.writes());
        state.writes_in_flight.fetch_add(writes, SeqCst);
        let injector = state.injector.lock().unwrap().clone();
        let fault = injector.map_or(Fault::None, |inject| inject(&request));
        let answered = answer(api, &request, fault, &mut stream);
        state.writes_in_flight.fetch_sub(writes, SeqCst);
        answered?;
    }
    Ok(())
}

fn answer(api: &Api, request: &Request, fault: Fault, stream: &mut TcpStream) -> io::Result<()> {
    let forward = || {
        let target = format!("{}?{}", request.path, request.query);
        let mut upstream = http::Request::builder()
            .method(&*request.method)
            .uri(target);
        for (name, value) in request.headers.iter().filter(|(name, _)| name != "host") {
            upstream = upstream.header(name, value);
        }
        api.stream(upstream.body(request.body.clone().into_bytes()).unwrap())
    };
    match fault {
        Fault::None => {
            let (code, chunks) = forward();
            reply(stream, code, chunks)
        }
        Fault::After(then) => {
            let (code, chunks) = forward();
            then();
            reply(stream, code, chunks)
        }
        Fault::Status(code) => {
            let status = json!({"kind": "Status", "code": code, "message": "injected fault"});
            reply(stream, code, [status.to_string().into_bytes()])
        }
        Fault::Answer(body) => reply(stream, 200, [body.into_bytes()]),
        Fault::DropRequest => Err(io::ErrorKind::ConnectionAborted.into()),
        Fault::DropReply => {
            drop(forward());
            Err(io::ErrorKind::ConnectionAborted.into())
        }
    }
}

fn reply(
    stream: &mut TcpStream,
    code: u16,
    chunks: impl IntoIterator<Item = Vec<u8>>,
) -> io::Result<()> {
    let retry = if code == 429 {
        "Retry-After: 1\r\n"
    } else {
        ""
    };
    let head = format!("HTTP/1.1 {code} -\r\n{retry}Transfer-Encoding: chunked\r\n\r\n");
    stream.write_all(head.as_bytes())?;
    for chunk in chunks.into_iter().filter(|chunk| !chunk.is_empty()) {
        stream
            .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), &chunk, b"\r\n"].concat())?;
    }
    stream.write_all(b"0\r\n\r\n")
}
