//! Refuses a pack in which a delta makes an object that the pack already has.
//!
//! libgit2 fails on such a pack too, but first builds every copy and frees none, so a few kilobytes
//! could use up all memory. Only an object's content shows that it is a repeat. We therefore work
//! through the deltas before libgit2 does, with a bounded number of bytes in hand.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;
use git2::{ObjectType, Oid};

use super::scan::{BLOB, COMMIT, ID_DELTA, Layout, OFFSET_DELTA, TAG, TREE};
use super::{delta, unstorable};
use crate::Error;
use crate::deadline::Deadline;

struct Search<'a> {
    pack: BufReader<&'a File>,
    layout: &'a Layout,
    largest: u64,
    deadline: Deadline,
    shared_sizes: HashSet<u64>,
    seen: HashSet<Oid>,
}

/// One object on the way from a whole one to the delta in hand.
struct Step {
    entry: usize,
    /// Dropped when room is short, and then made again from the steps before it.
    content: Option<Vec<u8>>,
    /// The deltas on it that are still to be made.
    deltas: Vec<usize>,
}

/// Holds `largest` bytes of bases, besides the base, delta and result in hand.
pub(super) fn refuse(
    pack: &File,
    layout: &mut Layout,
    largest: u64,
    deadline: Deadline,
) -> Result<(), Error> {
    layout.offset_deltas.sort_unstable();
    layout.id_deltas.sort_unstable();
    let mut search = Search {
        pack: BufReader::new(pack),
        layout,
        largest,
        deadline,
        shared_sizes: shared_sizes(layout),
        seen: HashSet::new(),
    };
    if search.shared_sizes.is_empty() {
        return Ok(());
    }
    for (position, entry) in layout.entries.iter().enumerate() {
        let kind = match entry.kind {
            COMMIT => ObjectType::Commit,
            TREE => ObjectType::Tree,
            TAG => ObjectType::Tag,
            // A larger file is sealed, so no delta can be made from it.
            BLOB if entry.size <= largest => ObjectType::Blob,
            _ => continue,
        };
        if search.needs_id(position) || !on(&layout.offset_deltas, &position).is_empty() {
            search.family(position, kind)?;
        }
    }
    Ok(())
}

/// The sizes that a delta's result shares with another object. No other object can be a repeat.
fn shared_sizes(layout: &Layout) -> HashSet<u64> {
    let mut counts = HashMap::<u64, u32>::new();
    for entry in &layout.entries {
        *counts.entry(entry.size).or_default() += 1;
    }
    let deltas = layout.entries.iter();
    let deltas = deltas.filter(|entry| matches!(entry.kind, OFFSET_DELTA | ID_DELTA));
    deltas
        .map(|entry| entry.size)
        .filter(|size| counts[size] > 1)
        .collect()
}

/// The deltas on one base, from a sorted list.
fn on<Base: Ord>(deltas: &[(Base, usize)], base: &Base) -> Vec<usize> {
    let from = &deltas[deltas.partition_point(|(other, _)| other < base)..];
    let found = from.iter().take_while(|(other, _)| other == base);
    found.map(|(_, delta)| *delta).collect()
}

impl Search<'_> {
    /// Visits a whole object and everything that is made from it, depth first.
    fn family(&mut self, whole: usize, kind: ObjectType) -> Result<(), Error> {
        let content = self.inflate(whole)?;
        let mut held = content.len();
        let mut path = vec![self.visit(whole, kind, content)?];
        while let Some(last) = path.last_mut() {
            let (next, base) = (last.deltas.pop(), last.content.take());
            held -= base.as_ref().map_or(0, Vec::len);
            let Some(next) = next else {
                path.pop();
                continue;
            };
            let base = base.map_or_else(|| self.make_again(&path), Ok)?;
            let content = delta::apply(&base, &self.inflate(next)?)?;
            if let Some(last) = path.last_mut().filter(|last| !last.deltas.is_empty()) {
                held += base.len();
                last.content = Some(base);
            }
            // The earliest steps are the last to be needed again.
            for step in &mut path {
                if held as u64 <= self.largest {
                    break;
                }
                held -= step.content.take().map_or(0, |content| content.len());
            }
            held += content.len();
            path.push(self.visit(next, kind, content)?);
        }
        Ok(())
    }

    fn visit(&mut self, entry: usize, kind: ObjectType, content: Vec<u8>) -> Result<Step, Error> {
        let mut deltas = on(&self.layout.offset_deltas, &entry);
        if self.needs_id(entry) {
            let id = Oid::hash_object(kind, &content).map_err(|e| unstorable(&e.message()))?;
            if !self.seen.insert(id) {
                return Err(unstorable(&format_args!(
                    "it has the object {id} more than once; have the repository repacked"
                )));
            }
            if let Ok(id) = id.as_bytes().try_into() {
                deltas.extend(on(&self.layout.id_deltas, id));
            }
        }
        let content = Some(content);
        Ok(Step {
            entry,
            content,
            deltas,
        })
    }

    /// Hashing is the slow part, so it is left to what may be a repeat or be named as a base.
    fn needs_id(&self, entry: usize) -> bool {
        let size = self.layout.entries[entry].size;
        self.shared_sizes.contains(&size) || !self.layout.id_deltas.is_empty()
    }

    /// The content of the last step.
    fn make_again(&mut self, path: &[Step]) -> Result<Vec<u8>, Error> {
        let mut content = None::<Vec<u8>>;
        for step in path {
            let stored = self.inflate(step.entry)?;
            content = Some(match content {
                Some(base) => delta::apply(&base, &stored)?,
                None => stored,
            });
        }
        Ok(content.unwrap_or_default())
    }

    /// `scan` has already inflated these bytes once, and held them to the limit.
    fn inflate(&mut self, entry: usize) -> Result<Vec<u8>, Error> {
        self.deadline.left()?;
        let mut bytes = Vec::new();
        let start = SeekFrom::Start(self.layout.entries[entry].data);
        self.pack
            .seek(start)
            .and_then(|_| ZlibDecoder::new(&mut self.pack).read_to_end(&mut bytes))
            .map_err(|error| unstorable(&error))?;
        Ok(bytes)
    }
}
