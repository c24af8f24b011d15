//! What a caller asks a [`Fetcher`](crate::Fetcher) for: a server, and a revision or version there.
//! Also the packaged chart that it gets back.

use std::fmt;

use bytes::Bytes;

use crate::error::printable;
use crate::{Credentials, Error, address};

/// A repository or registry. Its `Debug` shows no credential.
#[derive(Clone, Default)]
pub struct Remote {
    /// As the user wrote it. It may hold a login, so do not put it in a message.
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
    /// Whatever the server's `HEAD` is.
    DefaultBranch,
    /// The tip of this branch, never a tag of the same name.
    Branch(&'a str),
    /// This tag. If the server cannot be reached, the commit that it last had is used.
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

impl Version<'_> {
    /// The one of `available` that is meant, spelled as it is there.
    pub(crate) fn choose(self, available: &[&str]) -> Result<String, Error> {
        let chosen = match self {
            Self::Range(range) => (range.best)(available),
            Self::Exact(wanted) => {
                let find = |fits: &dyn Fn(&str) -> bool| available.iter().find(|v| fits(v));
                let bare = without_v(wanted);
                find(&|version| version == wanted)
                    .or_else(|| find(&|version| without_v(version) == bare))
                    .or_else(|| find(&|version| without_v(version).split('+').next() == Some(bare)))
                    .map(|version| (*version).to_owned())
            }
        };
        chosen.ok_or_else(|| self.absent(available))
    }

    pub(crate) fn absent(self, available: &[&str]) -> Error {
        let wanted = match self {
            Self::Exact(version) => format!("`{version}`"),
            Self::Range(range) => format!("in the range `{}`", range.text),
        };
        let known = match available.split_at_checked(5) {
            _ if available.is_empty() => "none".to_owned(),
            Some((some, rest @ [_, ..])) => format!("{} and {} more", some.join(", "), rest.len()),
            _ => available.join(", "),
        };
        let known = printable(&known);
        Error::not_found(format!("there is no version {wanted}; it has {known}"))
    }
}

/// Whether a name is a whole version such as `v1.2.3-rc.1`.
pub(crate) fn is_release(name: &str) -> bool {
    let core = without_v(name).split(['-', '+']).next().unwrap_or_default();
    core.split('.').count() == 3 && core.split('.').all(|part| part.parse::<u64>().is_ok())
}

fn without_v(version: &str) -> &str {
    version.strip_prefix('v').unwrap_or(version)
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote")
            .field(&address::label(&self.url))
            .finish()
    }
}

// The cache keys a reference by its `Debug`, so this has to show the whole range.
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

/// Says which remote an error came from, without its credentials.
pub(crate) fn unfetched(error: &Error, remote: &Remote) -> Error {
    error.within(&format!("cannot fetch {}", address::label(&remote.url)))
}
