//! An HTTP server on loopback that keeps what is posted to it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use crate::support::eventually;

pub(crate) struct Listener {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// `None` never answers.
    status: Option<u16>,
    posts: Vec<Posted>,
    unanswered: Vec<TcpStream>,
}

#[derive(Clone)]
pub(crate) struct Posted {
    pub(crate) path: String,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) text: String,
    pub(crate) body: Value,
    status: Option<u16>,
}

impl Listener {
    pub(crate) fn answering(status: Option<u16>) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self {
            url: format!("http://{}", socket.local_addr().unwrap()),
            state: Arc::default(),
        };
        listener.answer(status);
        let state = listener.state.clone();
        thread::spawn(move || {
            for mut stream in socket.incoming().flatten() {
                let Some(mut posted) = read(&stream) else {
                    continue;
                };
                let mut state = state.lock().unwrap();
                posted.status = state.status;
                state.posts.push(posted);
                match state.status {
                    Some(status) => drop(write!(
                        stream,
                        "HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n"
                    )),
                    None => state.unanswered.push(stream),
                }
            }
        });
        listener
    }

    pub(crate) fn answer(&self, status: Option<u16>) {
        self.state.lock().unwrap().status = status;
    }

    pub(crate) fn attempts(&self) -> Vec<Posted> {
        self.state.lock().unwrap().posts.clone()
    }

    /// Waits until it has accepted at least this many posts, and gives them all.
    pub(crate) fn accepted(&self, count: usize) -> Vec<Posted> {
        let all = || {
            Vec::from_iter(
                self.attempts()
                    .into_iter()
                    .filter(|it| it.status == Some(200)),
            )
        };
        eventually(&format!("{count} posts are accepted"), || {
            all().len() >= count
        });
        all()
    }
}

fn read(stream: &TcpStream) -> Option<Posted> {
    let mut reader = BufReader::new(stream);
    let mut head = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|it| !it.is_empty());
    let path = head
        .next()?
        .strip_prefix("POST ")?
        .split(' ')
        .next()?
        .to_owned();
    let pair = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers = BTreeMap::from_iter(head.filter_map(pair));
    let mut text = String::new();
    reader
        .take(headers.get("content-length")?.parse().ok()?)
        .read_to_string(&mut text)
        .ok()?;
    let body = serde_json::from_str(&text).ok()?;
    Some(Posted {
        path,
        headers,
        text,
        body,
        status: None,
    })
}
