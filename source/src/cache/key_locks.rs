//! Lets only one thread at a time fetch a given thing. The others wait, and then find it in the
//! cache, so many Engines with one source cause one download.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::digest::Digest;

#[derive(Default)]
pub(crate) struct KeyLocks {
    busy: Mutex<HashSet<Digest>>,
    freed: Condvar,
}

pub(crate) struct KeyGuard<'a> {
    key_locks: &'a KeyLocks,
    key: Digest,
}

impl KeyLocks {
    /// Waits until no other thread holds `key`. `None` if that takes longer than `patience`.
    pub(crate) fn take(&self, key: &Digest, patience: Duration) -> Option<KeyGuard<'_>> {
        let (mut busy, _) = self
            .freed
            .wait_timeout_while(self.busy(), patience, |busy| busy.contains(key))
            .unwrap_or_else(PoisonError::into_inner);
        busy.insert(key.clone()).then(|| KeyGuard {
            key_locks: self,
            key: key.clone(),
        })
    }

    fn busy(&self) -> MutexGuard<'_, HashSet<Digest>> {
        self.busy.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for KeyGuard<'_> {
    fn drop(&mut self) {
        self.key_locks.busy().remove(&self.key);
        self.key_locks.freed.notify_all();
    }
}
