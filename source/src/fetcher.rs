use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use crate::cache::{Cache, Turns};
use crate::git::Fetch;
use crate::job::Job;
use crate::{Archive, Error, Mode, Options, Reference, Remote, Repository, Tree, Version};
use crate::{address, helm, oci};

/// Fetches through one cache. Clones share it. Making one does no I/O.
///
/// `max_age` is how old an answer about something that can move (a branch, a tag, an index) may be.
#[derive(Clone)]
pub struct Fetcher(Arc<Shared>);

struct Shared {
    options: Options,
    cache: Cache,
    turns: Turns,
    invalidations: Mutex<HashMap<String, SystemTime>>,
}

impl Fetcher {
    pub fn new(options: Options) -> Self {
        Self(Arc::new(Shared {
            cache: Cache::new(&options.cache, options.cache_bytes),
            options,
            turns: Turns::default(),
            invalidations: Mutex::default(),
        }))
    }

    pub fn mode(&self) -> Mode {
        self.0.options.mode
    }

    /// The files of one commit. Submodules are fetched when a path leads into them.
    pub fn git(
        &self,
        remote: &Remote,
        reference: Reference<'_>,
        max_age: Duration,
    ) -> Result<Tree, Error> {
        let job = Job::new(self, remote, max_age);
        let tree = Fetch::new(&job).and_then(|fetch| fetch.tree(reference));
        tree.map_err(|error| unfetched(&error, remote))
    }

    /// Every branch and tag, with all their history.
    pub fn git_history(&self, remote: &Remote, max_age: Duration) -> Result<Repository, Error> {
        let job = Job::new(self, remote, max_age);
        let history = Fetch::new(&job).and_then(|fetch| fetch.history());
        history.map_err(|error| unfetched(&error, remote))
    }

    /// The chart at `oci://HOST/PATH`. A `:TAG` or `@DIGEST` in the URL wins over a range.
    pub fn oci_chart(
        &self,
        remote: &Remote,
        version: Version<'_>,
        max_age: Duration,
    ) -> Result<Archive, Error> {
        let chart = oci::chart(&Job::new(self, remote, max_age), None, version);
        chart.map_err(|error| unfetched(&error, remote))
    }

    /// A chart in a Helm repository, or under an `oci://` prefix.
    ///
    /// In place of a URL, `@NAME` or `alias:NAME` is a repository that `helm repo add` saved.
    pub fn helm_chart(
        &self,
        remote: &Remote,
        name: &str,
        version: Version<'_>,
        max_age: Duration,
    ) -> Result<Archive, Error> {
        let job = Job::new(self, remote, max_age);
        let chart = if remote.url.starts_with("oci://") {
            oci::chart(&job, Some(name), version)
        } else {
            helm::chart(&job, name, version)
        };
        let repository = address::label(&remote.url);
        chart.map_err(|error| error.within(&format!("cannot fetch {name} from {repository}")))
    }

    /// Makes the next fetch of this repository ask the server, whatever its `max_age`.
    pub fn invalidate(&self, url: &str) {
        self.invalidations()
            .insert(address::label(url), SystemTime::now());
    }

    pub(crate) fn invalidated(&self, url: &str) -> Option<SystemTime> {
        self.invalidations().get(&address::label(url)).copied()
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn turns(&self) -> &Turns {
        &self.0.turns
    }

    fn invalidations(&self) -> MutexGuard<'_, HashMap<String, SystemTime>> {
        self.0
            .invalidations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn unfetched(error: &Error, remote: &Remote) -> Error {
    error.within(&format!("cannot fetch {}", address::label(&remote.url)))
}
