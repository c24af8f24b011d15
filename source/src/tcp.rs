use std::net::{TcpStream, ToSocketAddrs};

use crate::deadline::Deadline;
use crate::error::Symptom;
use crate::{Class, Error, limits};

/// Tries each of the host's addresses in turn.
pub(crate) fn connect(host: &str, port: u16, deadline: Deadline) -> Result<TcpStream, Error> {
    let mut reason = "the name does not resolve".to_owned();
    for address in (host, port).to_socket_addrs().into_iter().flatten() {
        let patience = deadline.left()?.min(limits::CONNECT_TIME);
        let stream = TcpStream::connect_timeout(&address, patience);
        match stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return Ok(stream),
            Err(error) => reason = error.to_string(),
        }
    }
    let message = format!("cannot connect to {host} on port {port}: {reason}");
    Err(Error::new(Class::Unavailable, message).with(Symptom::Offline))
}
