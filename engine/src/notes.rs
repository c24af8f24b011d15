//! What a load assumed, left out, or read in a way that may surprise.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Sorted, since components load side by side.
#[derive(Default)]
pub(crate) struct Notes(Mutex<BTreeSet<String>>);

impl Notes {
    pub(crate) fn add(&self, note: String) {
        self.all().insert(note);
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.all()).into_iter().collect()
    }

    /// A failed export leaves such a file, and what it held is then pruned.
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
