use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use secateur_source::{Class, Fetcher, Mode, Options, Remote};
use tokio::net::TcpSocket;

use crate::fixtures::server::Server;
use crate::fixtures::{Home, NOW, assert_fails};
use crate::helm_repository::fetch;

const SCHEMES: [&str; 5] = ["http", "https", "oci", "git", "ssh"];
const SHORT: Duration = Duration::from_millis(200);

#[track_caller]
fn assert_times_out(schemes: &[&str], port: u16, shorten: fn(&mut Options), words: &str) {
    let home = Home::new();
    let mut options = home.options(Mode::Service);
    shorten(&mut options);
    let fetcher = Fetcher::new(options);
    for scheme in schemes {
        let remote = Remote::new(format!("{scheme}://127.0.0.1:{port}/a"));
        let outcome = match *scheme {
            "git" | "ssh" => fetcher.git_history(&remote, NOW).map(drop),
            _ => fetch(&fetcher, &remote).map(drop),
        };
        assert_fails(outcome, Class::Timeout, words);
    }
}

fn silent_after(greeting: &'static str) -> Server {
    Server::start(move |mut stream| {
        let _ = stream.read(&mut [0; 4096]);
        let _ = stream.write_all(greeting.as_bytes());
        let _ = io::copy(&mut stream, &mut io::sink());
    })
}

#[test]
fn a_port_that_takes_no_connection_is_given_up() {
    // Once the queue of a listener is full, the kernel ignores further attempts.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .unwrap();
    let _inside = runtime.enter();
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(1).unwrap();
    let address = listener.local_addr().unwrap();
    let queue: Vec<_> = (0..4)
        .map(|_| TcpStream::connect_timeout(&address, SHORT))
        .collect();
    assert_eq!(queue[3].as_ref().unwrap_err().kind(), ErrorKind::TimedOut);
    assert_times_out(
        &SCHEMES,
        address.port(),
        |options| options.connect_timeout = SHORT,
        "after 200ms with no connection",
    );
}

#[test]
fn a_silent_server_is_given_up() {
    for (schemes, greeting) in [
        (&["http", "git", "ssh"][..], ""),
        (&["http"], "HTTP/1.1 200 OK\r\n\r\nentries:"),
        (&["git"], "0100half a packet"),
    ] {
        let server = silent_after(greeting);
        let shorten = |options: &mut Options| options.silence_timeout = SHORT;
        assert_times_out(schemes, server.port, shorten, "after 200ms of silence");
    }
}

#[test]
fn a_silent_server_runs_into_the_deadline() {
    let server = Server::start(|mut stream| drop(io::copy(&mut stream, &mut io::sink())));
    let shorten = |options: &mut Options| options.timeout = SHORT;
    assert_times_out(&SCHEMES, server.port, shorten, "after 200ms in all");
}

#[test]
fn a_server_that_drips_runs_into_the_deadline() {
    for (scheme, greeting) in [("http", "HTTP/1.1 200 OK\r\n\r\n"), ("git", "fff0")] {
        let server = Server::start(move |mut stream| {
            let _ = stream.read(&mut [0; 4096]);
            let mut written = stream.write_all(greeting.as_bytes());
            while written.is_ok() {
                thread::sleep(SHORT / 20);
                written = stream.write_all(b" ");
            }
        });
        let shorten = |options: &mut Options| options.timeout = SHORT;
        assert_times_out(&[scheme], server.port, shorten, "after 200ms in all");
    }
}
