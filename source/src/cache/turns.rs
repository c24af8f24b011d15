//! Threads that want the same thing take turns, so that all but the first find it in the cache.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::digest::Digest;

#[derive(Default)]
pub(crate) struct Turns {
    busy: Mutex<HashSet<Digest>>,
    freed: Condvar,
}

pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    key: Digest,
}

impl Turns {
    /// `None` when patience runs out.
    pub(crate) fn take(&self, key: &Digest, patience: Duration) -> Option<Turn<'_>> {
        let (mut busy, _) = self
            .freed
            .wait_timeout_while(self.busy(), patience, |busy| busy.contains(key))
            .unwrap_or_else(PoisonError::into_inner);
        busy.insert(key.clone()).then(|| Turn {
            turns: self,
            key: key.clone(),
        })
    }

    fn busy(&self) -> MutexGuard<'_, HashSet<Digest>> {
        self.busy.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.busy().remove(&self.key);
        self.turns.freed.notify_all();
    }
}
