//! What to fetch.

use std::fmt;

use bytes::Bytes;

use crate::Credentials;

/// A repository or registry. Its `Debug` shows no credential.
#[derive(Clone, Default)]
pub struct Remote {
    pub url: String,
    /// When they hold no login or key, a user's own are tried.
    pub credentials: Credentials,
}

/// A range of versions, which the caller knows how to read.
#[derive(Clone, Copy)]
pub struct Range<'a> {
    /// For messages.
    pub text: &'a str,
    /// Gives the best of the candidates that is in the range.
    pub best: &'a dyn Fn(&[&str]) -> Option<String>,
}

/// Which commit of a git repository.
#[derive(Clone, Copy, Debug)]
pub enum Reference<'a> {
    DefaultBranch,
    Branch(&'a str),
    Tag(&'a str),
    /// A full or abbreviated id.
    Commit(&'a str),
    /// Whatever a user would give git: a tag, a branch, `refs/...`, a commit or `main~2`.
    Revision(&'a str),
    /// The best tag.
    Range(Range<'a>),
}

/// Which version of a chart.
#[derive(Clone, Copy, Debug)]
pub enum Version<'a> {
    /// A version, with or without a `v`; in a registry, any tag.
    Exact(&'a str),
    Range(Range<'a>),
}

/// A packaged chart whose digest has been verified.
#[derive(Clone)]
#[non_exhaustive]
pub struct Archive {
    /// The `.tgz`.
    pub bytes: Bytes,
    /// `sha256:` and the hash of `bytes`.
    pub digest: String,
    /// How to name it in a message, with the version that was chosen.
    pub label: String,
}

impl Remote {
    /// With no credentials of its own.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            credentials: Credentials::default(),
        }
    }
}

impl fmt::Debug for Range<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Range").field(&self.text).finish()
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Archive").field(&self.label).finish()
    }
}
