//! `git://`.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use url::Url;

use super::Transport;
use crate::deadline::Deadline;
use crate::git::{location, packet};
use crate::job::Job;
use crate::{Error, address, tcp};

const PORT: u16 = 9418;
const LONGEST_PATH: usize = 4096;

pub(super) struct Daemon {
    stream: TcpStream,
    deadline: Deadline,
}

impl Daemon {
    pub(super) fn connect(job: &Job<'_>, url: &Url) -> Result<Self, Error> {
        let (path, host) = (location::path_on_server(url), address::authority(url));
        if path.len() > LONGEST_PATH || path.contains(char::is_control) {
            return Err(Error::invalid("its path cannot name a repository"));
        }
        let deadline = job.deadline;
        let stream = tcp::connect(address::host(url), url.port().unwrap_or(PORT), deadline)?;
        let mut daemon = Self { stream, deadline };
        let greeting = packet::encode(&format!("git-upload-pack {path}\0host={host}\0"));
        daemon.send(greeting.as_bytes())?;
        Ok(daemon)
    }
}

impl Read for Daemon {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let patience = self.deadline.patience().map_err(io::Error::other)?;
        self.stream.set_read_timeout(Some(patience))?;
        self.stream.read(buffer)
    }
}

impl Transport for Daemon {
    fn send(&mut self, request: &[u8]) -> Result<(), Error> {
        for piece in request.chunks(LONGEST_PATH) {
            let limited = self
                .stream
                .set_write_timeout(Some(self.deadline.patience()?));
            let written = limited.and_then(|()| self.stream.write_all(piece));
            written.map_err(Error::network)?;
        }
        Ok(())
    }
}
