//! Runs one command on an ssh server, which is how git fetches over ssh. It is done in-process, so
//! no `ssh` program is needed and a Secret's key is never written to disk.

mod config;
mod git_command;
mod keys;
mod known_hosts;

use std::io::{self, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use russh::client::{self, Handle, Msg};
use russh::keys::PublicKeyOrCertificate;
use russh::{Channel, ChannelMsg};
use tokio::runtime::{self, Runtime};

use crate::deadline::Deadline;
use crate::error::printable;
use crate::fetch::Fetch;
use crate::{Class, Error, tcp};
use config::Settings;
pub(crate) use config::host_name;
use known_hosts::KnownHosts;

pub(crate) const DEFAULT_PORT: u16 = 22;
const MOST_STDERR_BYTES: usize = 4096;

/// As a URL gives it, before `~/.ssh/config` has had its say.
#[derive(Debug)]
pub(crate) struct Target {
    pub(crate) user: Option<String>,
    pub(crate) host: String,
    pub(crate) port: Option<u16>,
}

/// Reads as the command's output.
pub(crate) struct Command {
    channel: Channel<Msg>,
    _session: Handle<KnownHosts>,
    unread: Bytes,
    stderr: Vec<u8>,
    deadline: Deadline,
    runtime: Runtime,
}

/// Keeps russh's error out of the crate's public `From` impls.
#[derive(Debug)]
struct Failure(Error);

impl Command {
    pub(crate) fn start(fetch: &Fetch<'_>, target: &Target, command: &str) -> Result<Self, Error> {
        let settings = Settings::of(target, fetch.user())?;
        let known_hosts = KnownHosts::load(fetch, &settings)?;
        let stream = tcp::connect(fetch, &settings.host, settings.port)?;
        stream.set_nonblocking(true).map_err(Error::network)?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::new(Class::Internal, error.to_string()))?;
        let (session, channel) = wait(&runtime, fetch.deadline, async {
            let stream = tokio::net::TcpStream::from_std(stream).map_err(russh::Error::from)?;
            let mut config = client::Config::default();
            known_hosts.prefer_known(config.preferred.key.to_mut());
            let mut session = client::connect_stream(Arc::new(config), stream, known_hosts).await?;
            keys::log_in(&mut session, fetch, &settings).await?;
            let channel = session.channel_open_session().await?;
            channel.exec(true, command).await?;
            Ok((session, channel))
        })?;
        Ok(Self {
            channel,
            _session: session,
            unread: Bytes::new(),
            stderr: Vec::new(),
            deadline: fetch.deadline,
            runtime,
        })
    }

    pub(crate) fn write(&mut self, input: &[u8]) -> Result<(), Error> {
        let written = async { Ok(self.channel.data(input).await?) };
        wait(&self.runtime, self.deadline, written)
    }

    /// The caller knows how much output to expect, so its end is always an error.
    fn receive(&mut self) -> Result<(), Error> {
        let message = async { Ok(self.channel.wait().await) };
        match wait(&self.runtime, self.deadline, message)? {
            Some(ChannelMsg::Data { data }) => self.unread = data,
            Some(ChannelMsg::ExtendedData { data, .. }) => {
                let room = MOST_STDERR_BYTES - self.stderr.len();
                self.stderr.extend(data.iter().take(room));
            }
            None | Some(ChannelMsg::Eof | ChannelMsg::Close | ChannelMsg::Failure) => {
                let said = printable(&String::from_utf8_lossy(&self.stderr));
                return Err(if said.is_empty() {
                    Error::network(io::ErrorKind::UnexpectedEof.into())
                } else {
                    Error::not_found(format!("the server says: {said}"))
                });
            }
            Some(_) => {}
        }
        Ok(())
    }
}

impl Read for Command {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            self.receive().map_err(io::Error::other)?;
        }
        let length = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}

impl client::Handler for KnownHosts {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => self.check(key).map_err(Failure)?,
            // None is asked for.
            PublicKeyOrCertificate::Certificate(_) => return Ok(false),
        }
        Ok(true)
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        let message = format!("ssh failed: {}", printable(&error.to_string()));
        Self(Error::new(Class::Unavailable, message))
    }
}

fn wait<T>(
    runtime: &Runtime,
    deadline: Deadline,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Error> {
    let patience = deadline.patience()?;
    match runtime.block_on(async { tokio::time::timeout(patience, work).await }) {
        Ok(outcome) => outcome.map_err(|Failure(error)| error),
        Err(_) => Err(deadline.ran_out(patience)),
    }
}
