//! Opens a TCP connection within the deadline of a fetch, for ssh and `git://`.

use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};

use crate::deadline::Deadline;
use crate::error::Symptom;
use crate::fetch::Fetch;
use crate::{Class, Error};

pub(crate) fn connect(fetch: &Fetch<'_>, host: &str, port: u16) -> Result<TcpStream, Error> {
    let connect = || to_any_address(host, port, fetch.deadline);
    (fetch.fetcher.outages()).attempt(&format!("{host}:{port}"), connect)
}

fn to_any_address(host: &str, port: u16, deadline: Deadline) -> Result<TcpStream, Error> {
    let offline = |why: &str| Error::new(Class::Unavailable, why).with(Symptom::Offline);
    let mut failure = offline("the name does not resolve");
    for address in (host, port).to_socket_addrs().into_iter().flatten() {
        let patience = deadline.left()?.min(deadline.connect);
        let stream = TcpStream::connect_timeout(&address, patience);
        failure = match stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return Ok(stream),
            Err(error) if error.kind() != ErrorKind::TimedOut => offline(&error.to_string()),
            Err(_) if patience < deadline.connect => deadline.passed(),
            Err(_) => deadline.unconnected(),
        };
    }
    Err(failure.within(&format!("cannot connect to {host} on port {port}")))
}
