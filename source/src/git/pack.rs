//! Indexing a pack, so that libgit2 never holds an object past the limit in memory.
//!
//! libgit2 hashes a whole object as a stream, but allocates whatever a delta declares, and later
//! whatever it is asked to read. Its own cap is one unsafe setting for the process, and would
//! close a repository for a large file that no chart uses.

mod delta;
mod input;
mod repeats;
mod scan;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use git2::Indexer;

use crate::deadline::Deadline;
use crate::{Class, Error};
use input::Input;

/// The header of a blob of 2^53 bytes.
const SEAL: [u8; 9] = [0xb0, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01];

/// Writes `pack-NAME.pack` and its `.idx` into an empty folder, and gives the name.
///
/// A file past `largest` is stored, but cannot be read. Anything else past it is refused.
pub(super) fn index(
    mut pieces: impl Iterator<Item = Result<Vec<u8>, Error>>,
    folder: &Path,
    largest: u64,
    deadline: Deadline,
) -> Result<String, Error> {
    let failed = |why: &dyn Display| deadline.left().err().unwrap_or_else(|| unstorable(why));
    let mut indexer = Indexer::new(None, folder, 0o600, false).map_err(|e| failed(&e.message()))?;
    indexer.progress(move |_| deadline.left().is_ok());
    let mut pass_on = |piece: &[u8]| indexer.write_all(piece).map_err(|error| failed(&error));
    let mut layout = scan::pack(Input::new(&mut pieces, &mut pass_on), largest)?;
    let pack = received(folder).map_err(|error| failed(&error))?;
    seal(&pack, &layout.large_files).map_err(|error| failed(&error))?;
    repeats::refuse(&pack, &mut layout, largest, deadline)?;
    // libgit2 needs the memory next.
    drop(layout);
    indexer.commit().map_err(|error| failed(&error.message()))
}

/// The folder's one file, which the indexer has written under a name of its own.
fn received(folder: &Path) -> io::Result<File> {
    let file = fs::read_dir(folder)?
        .next()
        .ok_or(io::ErrorKind::NotFound)??;
    OpenOptions::new().read(true).write(true).open(file.path())
}

/// Overwrites the header of the entry at each offset.
///
/// A delta, a tree or a tag can name a large file as its base, subtree or commit, and libgit2 reads
/// an object whole before it looks at what it is. Once sealed, it is too large to be tried.
fn seal(pack: &File, offsets: &[u64]) -> io::Result<()> {
    offsets
        .iter()
        .try_for_each(|offset| pack.write_all_at(&SEAL, *offset))
}

pub(super) fn unstorable(why: &dyn Display) -> Error {
    let message = format!("what the server sent cannot be stored: {why}");
    Error::new(Class::Unavailable, message)
}
