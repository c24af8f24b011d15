//! Git's pkt-line framing, from gitprotocol-common(5), in which `upload_pack` speaks on every
//! transport.

use std::io::Read;

use crate::error::printable;
use crate::{Class, Error};

pub(super) const FLUSH: &str = "0000";

pub(super) fn encode(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

/// `None` is a flush, which ends a section. The server's `ERR` is an error.
pub(super) fn read(from: &mut dyn Read) -> Result<Option<Vec<u8>>, Error> {
    let mut header = [0; 4];
    from.read_exact(&mut header).map_err(Error::network)?;
    let length = str::from_utf8(&header).ok();
    let length = match length.and_then(|hex| usize::from_str_radix(hex, 16).ok()) {
        Some(0) => return Ok(None),
        Some(length @ 4..) => length - 4,
        _ => return Err(not_git()),
    };
    let mut packet = vec![0; length];
    from.read_exact(&mut packet).map_err(Error::network)?;
    match packet.strip_prefix(b"ERR ") {
        Some(reason) => Err(refusal(Class::NotFound, reason)),
        None => Ok(Some(packet)),
    }
}

pub(super) fn refusal(class: Class, reason: &[u8]) -> Error {
    let reason = printable(&String::from_utf8_lossy(reason));
    Error::new(class, format!("the server says: {reason}"))
}

pub(super) fn not_git() -> Error {
    Error::invalid("the server does not speak git's smart protocol; check the URL")
}
