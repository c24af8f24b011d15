//! Decrypts the files that SOPS writes: YAML, JSON, dotenv, INI and binary.
//!
//! [`decrypt`] takes a file's name and bytes, and gives its plain bytes. It opens age keys itself,
//! and leaves every other kind to the user's `sops` program. Where there is no key, [`disguise`]
//! gives the same file with a placeholder for each value. Nothing here writes to a disk, and no error
//! quotes a value.
//!
//! `formats` reads a file into trees and writes them out again. `values` decrypts a tree and checks
//! its MAC, with the data key that `keys` finds in its `metadata`.
//!
//! The [`Redactor`] keeps these values, and those of any Secret, out of all output.

mod error;
mod formats;
mod keys;
mod metadata;
mod program;
mod redact;
mod tree;
mod values;

pub use error::Error;
pub use keys::Keys;
pub use redact::{Finder, Redactor};

use error::Problem;
use formats::{File, Sealed};

/// A file as it was before it was encrypted, without its comments.
#[non_exhaustive]
pub struct Plain {
    pub bytes: Vec<u8>,
    /// The texts and numbers that were encrypted, which no output may show.
    pub secrets: Vec<String>,
}

/// Whether [`decrypt`] may have anything to do. It only looks at the text, and parses nothing.
pub fn looks_encrypted(bytes: &[u8]) -> bool {
    let text = str::from_utf8(bytes).unwrap_or_default();
    formats::Format::of(text.trim_start_matches('\u{feff}')).is_some()
}

/// Whether this is what [`disguise`] puts in place of a text.
pub fn is_placeholder(text: &[u8]) -> bool {
    let tag = text.strip_prefix(b"encrypted");
    tag.is_some_and(|it| it.len() == 15 && it.iter().all(u8::is_ascii_hexdigit))
}

/// `None` if the file is not encrypted. `name` is for errors, and its extension tells a binary file
/// from JSON.
pub fn decrypt(name: &str, bytes: &[u8], keys: &Keys) -> Result<Option<Plain>, Error> {
    rewrite(name, bytes, |sealed, secrets| {
        match keys.data_key(&sealed.metadata) {
            Ok(key) => values::decrypt(sealed, &key, secrets),
            Err(problem) if keys.may_run_sops() && sealed.metadata.needs_sops() => {
                program::decrypt(sealed, secrets, problem)
            }
            Err(problem) => Err(problem),
        }
    })
}

/// Like [`decrypt`], with a placeholder for each value. It changes when the ciphertext does, so two
/// revisions can be compared. The result must never be applied.
pub fn disguise(name: &str, bytes: &[u8]) -> Result<Option<Plain>, Error> {
    rewrite(name, bytes, values::disguise)
}

fn rewrite(
    name: &str,
    bytes: &[u8],
    mut open: impl FnMut(&mut Sealed, &mut Vec<String>) -> Result<(), Problem>,
) -> Result<Option<Plain>, Error> {
    let mut work = || {
        let Some(mut file) = File::read(name, bytes)? else {
            return Ok(None);
        };
        let mut secrets = Vec::new();
        for sealed in &mut file.sealed {
            open(sealed, &mut secrets)?;
        }
        let bytes = file.write();
        Ok(Some(Plain { bytes, secrets }))
    };
    work().map_err(|problem| Error::new(name, problem))
}
