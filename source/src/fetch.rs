//! One fetch in progress: whom it is for, how fresh it must be and when it has to end.
//!
//! The protocols make their cache keys here. That is what keeps the controller's tenants apart,
//! although they share one cache.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::{Answer, Cache, KeyGuard};
use crate::credentials::User;
use crate::deadline::Deadline;
use crate::digest::Digest;
use crate::error::Symptom;
use crate::{Credentials, Error, Fetcher, Mode, Remote};

pub(crate) struct Fetch<'a> {
    pub(crate) fetcher: &'a Fetcher,
    pub(crate) remote: &'a Remote,
    pub(crate) deadline: Deadline,
    started: SystemTime,
    /// An answer from before this is stale.
    oldest: SystemTime,
}

impl<'a> Fetch<'a> {
    pub(crate) fn new(fetcher: &'a Fetcher, remote: &'a Remote, max_age: Duration) -> Self {
        let started = SystemTime::now();
        let aged = started.checked_sub(max_age);
        let oldest = aged.max(fetcher.invalidated(&remote.url));
        Self {
            fetcher,
            remote,
            deadline: Deadline::of(fetcher.options()),
            started,
            oldest: oldest.unwrap_or(SystemTime::UNIX_EPOCH),
        }
    }

    /// The same fetch, led on to another server.
    pub(crate) fn for_remote(&self, remote: &'a Remote) -> Self {
        Self { remote, ..*self }
    }

    pub(crate) fn cache(&self) -> &'a Cache {
        self.fetcher.cache()
    }

    pub(crate) fn credentials(&self) -> &'a Credentials {
        &self.remote.credentials
    }

    /// `None` for a tenant of the controller, who must not get this machine's logins or files.
    pub(crate) fn user(&self) -> Option<User<'a>> {
        let options = self.fetcher.options();
        (options.mode == Mode::User).then(|| User::new(&options.environment, self.deadline))
    }

    /// A key in the cache. A tenant's keys also cover its URL and credentials, so it finds only
    /// what a server has sent for those very credentials.
    pub(crate) fn key(&self, parts: &[&str]) -> Digest {
        let scope = match self.fetcher.mode() {
            Mode::User => Digest::of(b""),
            Mode::Service => Digest::of_parts([&self.remote.url, self.credentials().fingerprint()]),
        };
        Digest::of_parts([scope.hex()].iter().chain(parts))
    }

    /// Waits for any other thread that is fetching the same thing.
    pub(crate) fn lock_key(&self, key: &Digest) -> Result<KeyGuard<'a>, Error> {
        let guard = self.fetcher.key_locks().take(key, self.deadline.left()?);
        guard.ok_or_else(|| self.deadline.passed())
    }

    pub(crate) fn is_fresh<T>(&self, answer: &Answer<T>) -> bool {
        // An answer from the future means that the clock was set back.
        (self.oldest..=SystemTime::now()).contains(&answer.asked)
    }

    pub(crate) fn fresh_answer<T: DeserializeOwned>(&self, question: &Digest) -> Option<T> {
        let answer = self.cache().answer(question)?;
        self.is_fresh(&answer).then_some(answer.value)
    }

    pub(crate) fn any_answer<T: DeserializeOwned>(&self, question: &Digest) -> Option<T> {
        Some(self.cache().answer(question)?.value)
    }

    /// Cached bytes, if a server has sent them to this tenant. Content is stored once for all
    /// tenants, so knowing its digest must not be enough to read it.
    pub(crate) fn content(&self, digest: &Digest) -> Option<Bytes> {
        self.any_answer::<()>(&self.key(&["received", digest.hex()]))?;
        self.cache().content(digest)
    }

    pub(crate) fn keep_content(&self, bytes: &[u8]) -> Result<Digest, Error> {
        let digest = self.cache().keep_content(bytes)?;
        self.remember(&self.key(&["received", digest.hex()]), ())?;
        Ok(digest)
    }

    /// Caches an answer under the time at which this fetch began. A push that is announced during
    /// the fetch thus makes it stale.
    pub(crate) fn remember(&self, question: &Digest, value: impl Serialize) -> Result<(), Error> {
        let asked = self.started;
        self.cache().keep_answer(question, &Answer { asked, value })
    }
}

/// Lets a pinned version be used offline. A server that answers, even with an error, is believed.
pub(crate) fn or_last_known<T>(
    fetched: Result<T, Error>,
    last_known: impl FnOnce() -> Option<T>,
) -> Result<T, Error> {
    match fetched {
        Err(error) if error.shows(Symptom::Offline) => {
            let known = last_known().ok_or_else(|| error.clone())?;
            tracing::warn!("{error}; using the cached copy of this pinned version");
            Ok(known)
        }
        fetched => fetched,
    }
}
