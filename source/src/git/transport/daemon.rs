//! The `git://` transport: a plain TCP connection, with no login and no encryption.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

use url::Url;

use super::Transport;
use crate::deadline::Deadline;
use crate::fetch::Fetch;
use crate::git::{location, packet};
use crate::{Error, address, tcp};

const PORT: u16 = 9418;
const LONGEST_PATH: usize = 4096;
/// A request is written in pieces, so that the deadline is looked at between them.
const PIECE_BYTES: usize = 4096;

pub(super) struct Daemon {
    stream: TcpStream,
    deadline: Deadline,
}

impl Daemon {
    pub(super) fn connect(fetch: &Fetch<'_>, url: &Url) -> Result<Self, Error> {
        let (path, host) = (location::path_on_server(url), address::authority(url));
        if path.len() > LONGEST_PATH || path.contains(char::is_control) {
            return Err(Error::invalid("its path cannot name a repository"));
        }
        let deadline = fetch.deadline;
        let stream = tcp::connect(fetch, address::host(url), url.port().unwrap_or(PORT))?;
        let mut daemon = Self { stream, deadline };
        let greeting = packet::encode(&format!("git-upload-pack {path}\0host={host}\0"));
        daemon.send(greeting.as_bytes())?;
        Ok(daemon)
    }

    fn wait<T>(&self, work: impl FnOnce(&TcpStream) -> io::Result<T>) -> Result<T, Error> {
        let patience = self.deadline.patience()?;
        let done = (self.stream.set_read_timeout(Some(patience)))
            .and_then(|()| self.stream.set_write_timeout(Some(patience)))
            .and_then(|()| work(&self.stream));
        done.map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => self.deadline.ran_out(patience),
            _ => Error::network(error),
        })
    }
}

impl Read for Daemon {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A socket with a timeout is interrupted by any signal, even by a stop and a continue.
        let read = |mut stream: &TcpStream| loop {
            match stream.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read,
            }
        };
        self.wait(read).map_err(io::Error::other)
    }
}

impl Transport for Daemon {
    fn send(&mut self, request: &[u8]) -> Result<(), Error> {
        let mut pieces = request.chunks(PIECE_BYTES);
        pieces.try_for_each(|piece| self.wait(|mut stream| stream.write_all(piece)))
    }
}
