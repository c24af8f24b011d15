//! One conversation with `git upload-pack`, in version 0 of gitprotocol-pack(5).
//!
//! libgit2 indexes and reads what arrives, but does not fetch it: its transports need a second
//! TLS library, take no client certificate, and set CAs and timeouts for the whole process.

use std::io::{BufReader, Read};
use std::iter;

use git2::Oid;

use super::location::Location;
use super::packet;
use super::refs::{Refs, Tip, whole_id};
use super::transport::{self, Transport};
use crate::fetch::Fetch;
use crate::{Class, Error, limits};

/// The acknowledgements of this many fit in a pipe, so both ends are never writing at once.
const MOST_HAVES: usize = 256;

const PACK_BAND: u8 = 1;
const ERROR_BAND: u8 = 3;

pub(super) struct UploadPack {
    transport: BufReader<Box<dyn Transport>>,
    capabilities: Vec<String>,
    pub(super) refs: Refs,
}

#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    /// One commit without its parents.
    Snapshot(Oid),
    History {
        tips: &'a [Oid],
        held: &'a [Oid],
    },
}

impl UploadPack {
    pub(super) fn connect(fetch: &Fetch<'_>, location: &Location) -> Result<Self, Error> {
        let mut transport = BufReader::new(transport::connect(fetch, location)?);
        let (refs, capabilities) = advertisement(&mut transport)?;
        Ok(Self {
            transport,
            capabilities,
            refs,
        })
    }

    pub(super) fn serves_any_commit(&self) -> bool {
        self.offers("allow-reachable-sha1-in-want")
    }

    /// Gives the pack, piece by piece.
    pub(super) fn fetch(
        &mut self,
        wanted: Wanted<'_>,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>, Error>>, Error> {
        let request = self.request(wanted)?;
        self.transport.get_mut().send(request.as_bytes())?;
        let (mut received, mut in_pack) = (0, false);
        let mut next_piece = move || loop {
            let packet = packet::read(&mut self.transport)?;
            received += 4 + packet.as_ref().map_or(0, Vec::len) as u64;
            if received > limits::PACK_BYTES {
                return Err(limits::too_large("the repository", limits::PACK_BYTES));
            }
            match packet.as_deref() {
                None if in_pack => return Ok(None),
                Some([PACK_BAND, piece @ ..]) => {
                    in_pack = true;
                    return Ok(Some(piece.to_vec()));
                }
                Some([ERROR_BAND, reason @ ..]) => {
                    return Err(packet::refusal(Class::Unavailable, reason));
                }
                // The request ends with `done`, so acknowledgements and shallow lines change nothing.
                _ => {}
            }
        };
        Ok(iter::from_fn(move || next_piece().transpose()))
    }

    fn request(&self, wanted: Wanted<'_>) -> Result<String, Error> {
        let band = ["side-band-64k", "side-band"]
            .into_iter()
            .find(|c| self.offers(c));
        let mut capabilities = vec![band.ok_or_else(packet::not_git)?];
        // Azure DevOps refuses a client without multi_ack.
        let extras = ["multi_ack_detailed", "ofs-delta", "no-progress", "shallow"];
        capabilities.extend(extras.into_iter().filter(|c| self.offers(c)));
        let (tips, held) = match &wanted {
            Wanted::Snapshot(tip) => (std::slice::from_ref(tip), &[][..]),
            Wanted::History { tips, held } => (*tips, *held),
        };
        let mut first_only = Some(format!(" {}", capabilities.join(" ")));
        let mut request = String::new();
        for tip in tips {
            let capabilities = first_only.take().unwrap_or_default();
            request += &packet::encode(&format!("want {tip}{capabilities}\n"));
        }
        if matches!(wanted, Wanted::Snapshot(_)) && self.offers("shallow") {
            request += &packet::encode("deepen 1\n");
        }
        request += packet::FLUSH;
        for id in held.iter().take(MOST_HAVES) {
            request += &packet::encode(&format!("have {id}\n"));
        }
        Ok(request + &packet::encode("done\n"))
    }

    fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offer| offer == capability)
    }
}

impl Drop for UploadPack {
    fn drop(&mut self) {
        self.transport.get_mut().hang_up();
    }
}

fn advertisement(from: &mut dyn Read) -> Result<(Refs, Vec<String>), Error> {
    let (mut refs, mut capabilities, mut received) = (Refs::default(), Vec::new(), 0);
    while let Some(packet) = packet::read(from)? {
        received += 4 + packet.len() as u64;
        if received > limits::REFS_BYTES {
            return Err(limits::too_large("its list of refs", limits::REFS_BYTES));
        }
        let line = String::from_utf8_lossy(&packet);
        let (line, offers) = line.split_once('\0').unwrap_or((&line, ""));
        if capabilities.is_empty() {
            capabilities.extend(offers.split_whitespace().map(str::to_owned));
        }
        match line.trim_end().split_once(' ') {
            Some(("version" | "shallow", _)) => {}
            Some((id, name)) => add(&mut refs, id, name)?,
            None => return Err(packet::not_git()),
        }
    }
    Ok((refs, capabilities))
}

fn add(refs: &mut Refs, id: &str, name: &str) -> Result<(), Error> {
    let id = whole_id(id).ok_or_else(|| match id.len() {
        64 => Error::invalid("it uses SHA-256 object ids, and only SHA-1 can be read"),
        _ => packet::not_git(),
    })?;
    if let Some(tag) = name.strip_suffix("^{}") {
        refs.0
            .entry(tag.to_owned())
            .and_modify(|tip| tip.commit = id);
    } else {
        let (object, commit) = (id, id);
        refs.0.insert(name.to_owned(), Tip { object, commit });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_advertisement_that_is_cut_or_damaged_anywhere_never_panics() {
        let (tag, commit) = ("a".repeat(40), "b".repeat(40));
        let first = packet::encode(&format!("{tag} refs/tags/v1\0side-band shallow\n"));
        let whole = first + &packet::encode(&format!("{commit} refs/tags/v1^{{}}\n")) + "0000";
        let (refs, capabilities) = advertisement(&mut whole.as_bytes()).unwrap();
        assert_eq!(refs.0["refs/tags/v1"].commit.to_string(), commit);
        assert_eq!(capabilities, ["side-band", "shallow"]);
        for at in 0..whole.len() {
            assert!(advertisement(&mut &whole.as_bytes()[..at]).is_err(), "{at}");
            for byte in [0, b' ', b'1', b'f', 0xff] {
                let mut damaged = whole.clone().into_bytes();
                damaged[at] = byte;
                let read = advertisement(&mut &damaged[..]);
                assert!(read.is_err() || read.is_ok_and(|(refs, _)| refs.0.len() <= 2));
            }
        }
    }
}
