//! Bounds on what a source may make us read, each well above what real charts need.

use std::time::Duration;

use crate::Error;

pub(crate) const MIB: u64 = 1 << 20;

pub(crate) const FILE_BYTES: u64 = 100 * MIB;
pub(crate) const FOLDER_BYTES: u64 = 512 * MIB;
pub(crate) const FOLDER_ENTRIES: usize = 100_000;
pub(crate) const FOLDER_DEPTH: usize = 64;
pub(crate) const LINKS_PER_PATH: usize = 40;

pub(crate) const CACHE_BYTES: u64 = 2048 * MIB;
pub(crate) const FETCH_TIME: Duration = Duration::from_secs(300);

pub(crate) fn too_large(what: &str, limit: u64) -> Error {
    Error::invalid(format!(
        "{what} is larger than the limit of {} MiB",
        limit / MIB
    ))
}
