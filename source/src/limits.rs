//! Bounds on what a source may make us read, each well above what real charts need.

use std::io::Read;
use std::time::Duration;

use crate::Error;

const KIB: u64 = 1 << 10;
pub(crate) const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

pub(crate) const FILE_BYTES: u64 = 100 * MIB;
pub(crate) const FOLDER_BYTES: u64 = 512 * MIB;
pub(crate) const FOLDER_ENTRIES: usize = 100_000;
pub(crate) const FOLDER_DEPTH: usize = 64;
pub(crate) const PATH_DEPTH: usize = 256;
pub(crate) const LINKS_PER_PATH: usize = 40;
pub(crate) const LINK_BYTES: u64 = 4 * KIB;

pub(crate) const ARCHIVE_BYTES: u64 = 100 * MIB;
pub(crate) const INDEX_BYTES: u64 = 128 * MIB;
pub(crate) const INDEX_ENTRIES: usize = 500_000;
pub(crate) const INDEX_ANCHORS: usize = 500_000;
pub(crate) const INDEX_FIELD_BYTES: u64 = 16 * KIB;
/// A manifest, a token or a page of tags.
pub(crate) const REGISTRY_ANSWER_BYTES: u64 = 4 * MIB;
/// Those read in search of one chart, through an image index and any within it.
pub(crate) const MANIFESTS: usize = 32;
/// All the layers that are taken from one artifact, packed or unpacked. It is held in memory.
pub(crate) const ARTIFACT_BYTES: u64 = 128 * MIB;
pub(crate) const ARTIFACT_LAYERS: usize = 1000;
pub(crate) const ARTIFACT_PATH_BYTES: usize = 4096;
/// The manifests and layers that are read in search of an artifact's signature.
pub(crate) const SIGNATURE_PARTS: usize = 200;
/// The annotated tags of one commit that are tried for a signature.
pub(crate) const SIGNED_TAGS: usize = 16;
pub(crate) const TAG_BYTES: u64 = MIB;
pub(crate) const TAGS: usize = 100_000;
pub(crate) const TAG_PAGES: usize = 1000;

pub(crate) const PACK_BYTES: u64 = GIB;
pub(crate) const PACK_OBJECTS: u32 = 2_000_000;
/// Such a file is still hashed.
pub(crate) const UNREAD_FILE_BYTES: u64 = GIB;
pub(crate) const REFS_BYTES: u64 = 64 * MIB;
pub(crate) const GITMODULES_BYTES: u64 = MIB;

pub(crate) const REDIRECTS: usize = 10;
/// Of one request, while the server says that it is busy or failing.
pub(crate) const ATTEMPTS: u32 = 5;
pub(crate) const RETRY_PAUSE: Duration = Duration::from_secs(60);
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(15);
pub(crate) const SILENCE_TIME: Duration = Duration::from_secs(60);
pub(crate) const FETCH_TIME: Duration = Duration::from_secs(300);
pub(crate) const CACHE_BYTES: u64 = 2 * GIB;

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
    let limit = match limit {
        GIB.. => format!("{} GiB", limit / GIB),
        MIB.. => format!("{} MiB", limit / MIB),
        _ => format!("{} KiB", limit / KIB),
    };
    Error::invalid(format!("{what} is larger than the limit of {limit}"))
}
