//! Resolves each branch, tag and version range only once for a whole command.
//!
//! A fleet loads its release once for each cluster, since values come from the cluster. Without
//! this, a push between two loads would give the clusters different commits or chart versions.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use secateur_source::{Archive, Tree};

use crate::Error;

/// By default nothing is kept, and each question is asked again.
#[derive(Clone, Default)]
pub(crate) struct FixedAnswers {
    pub(crate) trees: AnswerCache<Tree>,
    pub(crate) charts: AnswerCache<Archive>,
    /// Of tags and version ranges in registries.
    pub(crate) digests: AnswerCache<String>,
}

impl FixedAnswers {
    pub(crate) fn fixed() -> Self {
        Self {
            trees: AnswerCache::keeping(),
            charts: AnswerCache::keeping(),
            digests: AnswerCache::keeping(),
        }
    }
}

type Slots<T> = BTreeMap<String, Arc<Mutex<Option<T>>>>;

#[derive(Clone)]
pub(crate) struct AnswerCache<T>(Option<Arc<Mutex<Slots<T>>>>);

impl<T> Default for AnswerCache<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone> AnswerCache<T> {
    pub(crate) fn keeping() -> Self {
        Self(Some(Arc::default()))
    }

    /// The first answer that anyone got. A failure is not kept: it may come from one cluster's
    /// credentials, and must not stop the others.
    pub(crate) fn first(
        &self,
        question: impl std::fmt::Debug,
        ask: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(slots) = &self.0 else {
            return ask();
        };
        let slot = {
            let mut slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
            slots.entry(format!("{question:?}")).or_default().clone()
        };
        // Held while asking, so that whoever has the same question waits for this answer.
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(answer) => Ok(answer.clone()),
            None => Ok(slot.insert(ask()?).clone()),
        }
    }
}
