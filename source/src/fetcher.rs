#![expect(unused_variables, reason = "the transports are being written")]
use std::time::Duration;

use crate::{Archive, Class, Error, Mode, Options, Reference, Remote, Repository, Tree, Version};

#[derive(Clone, Default)]
pub struct Credentials(());

impl Credentials {
    /// Reads the decoded data of a Secret with Flux's keys.
    pub fn from_secret(
        data: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, Error> {
        Err(missing())
    }
}

/// Fetches through one cache. Clones share it. Making one does no I/O.
///
/// `max_age` is how old an answer about something that can move (a branch, a tag, an index) may be.
#[derive(Clone)]
pub struct Fetcher(Options);

impl Fetcher {
    pub fn new(options: Options) -> Self {
        Self(options)
    }

    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// The files of one commit. Submodules are fetched when a path leads into them.
    pub fn git(
        &self,
        remote: &Remote,
        reference: Reference<'_>,
        max_age: Duration,
    ) -> Result<Tree, Error> {
        Err(missing())
    }

    /// Every branch and tag, with all their history.
    pub fn git_history(&self, remote: &Remote, max_age: Duration) -> Result<Repository, Error> {
        Err(missing())
    }

    /// The chart at `oci://HOST/PATH`. A `:TAG` or `@DIGEST` in the URL wins over a range.
    pub fn oci_chart(
        &self,
        remote: &Remote,
        version: Version<'_>,
        max_age: Duration,
    ) -> Result<Archive, Error> {
        Err(missing())
    }

    /// A chart in a Helm repository, or under an `oci://` prefix.
    pub fn helm_chart(
        &self,
        remote: &Remote,
        name: &str,
        version: Version<'_>,
        max_age: Duration,
    ) -> Result<Archive, Error> {
        Err(missing())
    }

    /// Makes the next fetch of this repository ask the server, whatever its `max_age`.
    pub fn invalidate(&self, url: &str) {}
}

fn missing() -> Error {
    Error::new(Class::Internal, "fetching is not built yet")
}
