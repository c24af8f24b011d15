//! What a load assumed, left out, or read in a way that may surprise.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::outline::{Finding, Survey};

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

    /// For values, which are read as Helm reads them. No note shows one: it may go into a Secret.
    pub(crate) fn add_survey(&self, label: &str, survey: &Survey) {
        for Finding { path, place } in &survey.repeated {
            self.add(format!(
                "{label}:{}: `{path}` is given twice, and the first is dropped; keep one.",
                place.line
            ));
        }
        for Finding { path, place } in &survey.respelt {
            self.add(format!(
                "{label}:{}: YAML reads `{path}` as a number, which loses its spelling (1.10 \
                 becomes 1.1); put it in quotes if it is text.",
                place.line
            ));
        }
    }

    fn all(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
