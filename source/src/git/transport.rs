//! The ways to reach `git upload-pack`: HTTP, ssh and `git://`. Each is a stream of bytes to
//! `upload_pack`, which need not know which it has.

mod daemon;
mod http;

use std::io::Read;

use super::location::Location;
use super::packet;
use crate::fetch::Fetch;
use crate::{Error, ssh};

/// Reads as the server's refs, and after `send` as its reply.
pub(super) trait Transport: Read {
    fn send(&mut self, request: &[u8]) -> Result<(), Error>;

    /// Spares the server's log a complaint when nothing was wanted.
    fn hang_up(&mut self) {
        let _ = self.send(packet::FLUSH.as_bytes());
    }
}

pub(super) fn connect(fetch: &Fetch<'_>, location: &Location) -> Result<Box<dyn Transport>, Error> {
    Ok(match location {
        Location::Http(address) => Box::new(http::Http::connect(fetch, address)?),
        Location::Daemon(url) => Box::new(daemon::Daemon::connect(fetch, url)?),
        Location::Ssh { target, path } => Box::new(ssh::Command::start(
            fetch,
            target,
            &upload_pack_command(path)?,
        )?),
        Location::Local(_) => return Err(Error::invalid("a folder is not a server")),
    })
}

impl Transport for ssh::Command {
    fn send(&mut self, request: &[u8]) -> Result<(), Error> {
        self.write(request)
    }
}

/// The server gives this to a shell.
fn upload_pack_command(path: &str) -> Result<String, Error> {
    if path.is_empty() || path.starts_with('-') || path.contains(char::is_control) {
        return Err(Error::invalid("its path cannot name a repository"));
    }
    let path = path.replace('\'', r"'\''").replace('!', r"'\!'");
    Ok(format!("git-upload-pack '{path}'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_one_word_and_no_option() {
        let command = upload_pack_command("/ada's $HOME").unwrap();
        assert_eq!(command, r"git-upload-pack '/ada'\''s $HOME'");
        assert!(upload_pack_command("--help").is_err());
    }
}
