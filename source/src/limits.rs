//! Bounds on what a source may make us read, each well above what real charts need.

use std::io::Read;
use std::time::Duration;

use crate::Error;

pub(crate) const MIB: u64 = 1 << 20;

pub(crate) const FILE_BYTES: u64 = 100 * MIB;
pub(crate) const FOLDER_BYTES: u64 = 512 * MIB;
pub(crate) const FOLDER_ENTRIES: usize = 100_000;
pub(crate) const FOLDER_DEPTH: usize = 64;
pub(crate) const LINKS_PER_PATH: usize = 40;

pub(crate) const ARCHIVE_BYTES: u64 = 100 * MIB;
pub(crate) const INDEX_BYTES: u64 = 128 * MIB;
pub(crate) const INDEX_ENTRIES: usize = 500_000;
pub(crate) const MANIFEST_BYTES: u64 = 4 * MIB;
pub(crate) const TAGS: usize = 100_000;
pub(crate) const TAG_PAGES: usize = 1000;

pub(crate) const PACK_BYTES: u64 = 1024 * MIB;
pub(crate) const PACK_OBJECTS: u32 = 5_000_000;
pub(crate) const REFS_BYTES: u64 = 64 * MIB;

pub(crate) const REDIRECTS: usize = 10;
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(15);
pub(crate) const SILENCE_TIME: Duration = Duration::from_secs(60);
pub(crate) const CACHE_BYTES: u64 = 2048 * MIB;
pub(crate) const FETCH_TIME: Duration = Duration::from_secs(300);

/// All that a server sends, unless that is more than `limit`.
pub(crate) fn read(from: impl Read, limit: u64, what: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match from.take(limit + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 > limit => Err(too_large(what, limit)),
        Ok(_) => Ok(bytes),
        Err(error) => Err(Error::network(error)),
    }
}

pub(crate) fn too_large(what: &str, limit: u64) -> Error {
    Error::invalid(format!(
        "{what} is larger than the limit of {} MiB",
        limit / MIB
    ))
}
