//! SHA-256 digests, which verify downloads and name the entries of the cache.

use std::fmt;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::Error;
use crate::error::Symptom;

/// A SHA-256. Always 64 hex digits, and so safe as a file name or in a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Digest(String);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(HEXLOWER.encode(&Sha256::digest(bytes)))
    }

    /// Differs when the same bytes are divided differently.
    pub(crate) fn of_parts<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let hashes = parts.into_iter().map(|part| Self::of(part.as_ref()).0);
        Self::of(hashes.collect::<String>().as_bytes())
    }

    /// With or without `sha256:`.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let hex = text.strip_prefix("sha256:").unwrap_or(text);
        if hex.len() != 64 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let text = crate::error::printable(text);
            return Err(Error::invalid(format!(
                "the digest `{text}` is not `sha256:` and 64 hex digits"
            )));
        }
        Ok(Self(hex.to_ascii_lowercase()))
    }

    pub(crate) fn hex(&self) -> &str {
        &self.0
    }

    pub(crate) fn verify(&self, bytes: &[u8], label: &str) -> Result<(), Error> {
        let actual = Self::of(bytes);
        if actual == *self {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{label} has the digest {actual} and should have {self}; it was damaged or replaced, so tell its publisher"
        )).with(Symptom::WrongDigest))
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        Self::parse(&text)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}
