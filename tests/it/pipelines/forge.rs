//! A stand-in for the comments of one pull request, under GitHub's paths and under GitLab's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub(super) const TOKEN: &str = "test-token";
const BOT: u64 = 1;
/// More than a page holds.
const OTHERS_COMMENTS: usize = 130;
const PAGE: usize = 100;
const LISTS: [&str; 2] = [
    "/repos/team/platform/issues/7/comments",
    "/projects/1/merge_requests/7/notes",
];

pub(super) struct Forge {
    pub(super) url: String,
    comments: Arc<Mutex<Vec<Value>>>,
}

fn comment(id: usize, author: u64, body: &Value) -> Value {
    let login = if author == BOT {
        "github-actions[bot]"
    } else {
        "someone"
    };
    json!({"id": id, "body": body, "user": {"login": login}, "author": {"id": author}})
}

impl Forge {
    /// The others' comments carry the jobs' marker, as one that quotes a plan may.
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let others =
            (0..OTHERS_COMMENTS).map(|id| comment(id, 2, &json!("<!-- secateur plan -->")));
        let forge = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            comments: Arc::new(Mutex::new(others.collect())),
        };
        let comments = forge.comments.clone();
        std::thread::spawn(move || {
            listener
                .incoming()
                .for_each(|it| serve(&it.unwrap(), &mut comments.lock().unwrap()))
        });
        forge
    }

    pub(super) fn own_comments(&self) -> Vec<String> {
        let comments = self.comments.lock().unwrap();
        let own = comments.iter().filter(|it| it["author"]["id"] == BOT);
        own.map(|it| it["body"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn serve(mut stream: &TcpStream, comments: &mut Vec<Value>) {
    let mut reader = BufReader::new(stream);
    let head = Vec::from_iter(
        (&mut reader)
            .lines()
            .map(Result::unwrap)
            .take_while(|it| !it.is_empty()),
    );
    let length = head
        .iter()
        .find_map(|it| it.strip_prefix("Content-Length: "));
    let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let body = serde_json::from_slice::<Value>(&body).unwrap_or_default();
    let [method, target, _] = Vec::from_iter(head[0].split(' '))[..] else {
        panic!("{head:?}")
    };
    let (path, page) = target
        .split_once("?per_page=100&page=")
        .unwrap_or((target, "1"));
    let (parent, id) = path.rsplit_once('/').unwrap();
    let answer = match (method, parent) {
        _ if !head.iter().any(|line| line.ends_with(TOKEN)) => None,
        ("GET", _) if path == "/user" => Some(json!({"id": BOT})),
        ("GET", _) if LISTS.contains(&path) => {
            let index = page.parse::<usize>().unwrap() - 1;
            Some(json!(comments.chunks(PAGE).nth(index).unwrap_or_default()))
        }
        ("POST", _) if LISTS.contains(&path) => {
            comments.push(comment(comments.len(), BOT, &body["body"]));
            comments.last().cloned()
        }
        ("PATCH", "/repos/team/platform/issues/comments")
        | ("PUT", "/projects/1/merge_requests/7/notes") => {
            let edited = &mut comments[id.parse::<usize>().unwrap()];
            edited["body"] = body["body"].clone();
            Some(edited.clone())
        }
        _ => None,
    };
    let status = if answer.is_some() {
        "200 OK"
    } else {
        "404 Not Found"
    };
    let answer = answer.unwrap_or_default();
    write!(
        stream,
        "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{answer}"
    )
    .unwrap();
}
