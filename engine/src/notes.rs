//! Collects what a load assumed, left out, or read in a way that may surprise. These are no errors:
//! they end up in [`Resolved::notes`](crate::Resolved::notes), for the user to read.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Kept sorted, so that their order does not depend on which component was loaded first.
#[derive(Default)]
pub(crate) struct Notes(Mutex<BTreeSet<String>>);

impl Notes {
    pub(crate) fn add(&self, note: String) {
        self.all().insert(note);
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.all()).into_iter().collect()
    }

    /// A command that failed while writing a file often leaves it empty, and the objects that it
    /// held would then be pruned.
    pub(crate) fn add_if_blank(&self, label: &str, text: &str) {
        if text.trim_start().is_empty() {
            self.add(format!(
                "{label} is empty; put a comment in it if that is meant."
            ));
        }
    }

    fn all(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
