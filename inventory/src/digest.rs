//! Computes the SHA-256 digests behind owner-ids, input digests and derived keys.
//!
//! Many of these are stored on clusters, so the way in which they are computed must not change.

use sha2::{Digest, Sha256};

/// Hashes a list of byte strings. Each is preceded by its length, so that `["ab", "c"]` and `["a",
/// "bc"]` have different digests.
pub fn sha256<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// Encodes bytes as lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(bytes)
}
