//! What [`apply`](crate::apply) returns. Nothing here holds a Secret's value.
//!
//! A run that fails may have written much, so its error is one field of the outcome.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::ServedKind;
use secateur_crds::ComponentStatus;

use crate::{Change, Error, Plan};

/// How far a run came.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The plan that the run followed. `None` if the run ended before it had one.
    pub plan: Option<Plan>,
    /// The changes that were carried out, sorted like the plan's.
    pub done: Vec<Change>,
    /// The state of each enabled component, and of each removed one that has objects left.
    pub components: Vec<ComponentStatus>,
    /// The orphans that are not gone yet: those held, still terminating, or not reached by the run.
    pub pending_prune: Vec<Change>,
    /// The digest that approves `pending_prune`, unless that is empty.
    pub prune_digest: Option<String>,
    /// Approved objects that are not gone yet, for [`Approval::Carried`](crate::Approval::Carried).
    pub approved: BTreeSet<String>,
    /// What came to light only while the plan was carried out.
    pub notes: Vec<String>,
    /// NOTES.txt of each component that changed.
    pub release_notes: BTreeMap<String, String>,
    /// The kinds of the rendered and the pending objects, to watch.
    pub kinds: BTreeSet<ServedKind>,
    /// Whether the run wrote anything.
    pub wrote: bool,
    /// The UID and `resourceVersion` that each write left, to tell its watch event from others'.
    pub versions: Vec<(String, String)>,
    /// Writes of a record's status that met a conflict. The next run makes up for them.
    pub status_conflicts: usize,
    /// Why the run did not finish. `None` if it succeeded, which it can with objects still held.
    pub error: Option<Error>,
}

impl Outcome {
    pub(crate) fn failed(error: Error) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}
