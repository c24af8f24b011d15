//! The crate's entry point, and the state that all fetches share.
//!
//! The methods that fetch are beside their protocols, in `git`, `oci` and `helm`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use url::Url;

use crate::cache::{Cache, KeyLocks};
use crate::outages::Outages;
use crate::{Mode, Options, Remote, address, mirror};

/// Fetches through one cache. Clones share it. Making one does no I/O.
///
/// `max_age` is how old an answer about something that can move (a branch, a tag, an index) may be.
#[derive(Clone)]
pub struct Fetcher(Arc<Shared>, Outages);

struct Shared {
    options: Options,
    cache: Cache,
    key_locks: KeyLocks,
    invalidations: Mutex<HashMap<String, SystemTime>>,
}

impl Fetcher {
    /// Make one for the whole process and clone it, so that threads which want the same thing share
    /// one download.
    pub fn new(options: Options) -> Self {
        let shared = Arc::new(Shared {
            cache: Cache::new(&options.cache, options.cache_bytes),
            options,
            key_locks: KeyLocks::default(),
            invalidations: Mutex::default(),
        });
        Self(shared, Outages::default())
    }

    /// The same fetcher, for the fetches of one release. It and its clones wait only once for a
    /// server that cannot be reached.
    pub fn for_one_load(&self) -> Self {
        Self(self.0.clone(), Outages::remembering())
    }

    /// Whether it works for the user of this machine or for tenants.
    pub fn mode(&self) -> Mode {
        self.0.options.mode
    }

    /// Makes the next fetch of this repository ask the server, whatever its `max_age`.
    pub fn invalidate(&self, url: &str) {
        // A fetch knows only the mirror's URL.
        let fetched = self.mirror_of(url);
        let label = address::label(fetched.as_deref().unwrap_or(url));
        self.invalidations().insert(label, SystemTime::now());
    }

    pub(crate) fn invalidated(&self, url: &str) -> Option<SystemTime> {
        self.invalidations().get(&address::label(url)).copied()
    }

    pub(crate) fn mirror_of(&self, url: &str) -> Option<String> {
        mirror::rewritten(&self.options().mirrors, url)
    }

    /// Credentials were given for the server that `remote` names, so no other one gets them.
    pub(crate) fn mirrored(&self, remote: &Remote) -> Remote {
        let Some(url) = self.mirror_of(&remote.url) else {
            return remote.clone();
        };
        let servers = Url::parse(&remote.url).ok().zip(Url::parse(&url).ok());
        let credentials =
            if servers.is_some_and(|(home, there)| address::same_server(&home, &there)) {
                remote.credentials.clone()
            } else {
                remote.credentials.trust_only()
            };
        Remote { url, credentials }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(crate) fn outages(&self) -> &Outages {
        &self.1
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn key_locks(&self) -> &KeyLocks {
        &self.0.key_locks
    }

    fn invalidations(&self) -> MutexGuard<'_, HashMap<String, SystemTime>> {
        self.0
            .invalidations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
