//! What [`apply`](crate::apply) returns. Nothing here holds a Secret's value.
//!
//! A run that fails may have written much, so its error is one field of the outcome.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Class, ServedKind};
use secateur_crds::ComponentStatus;

use crate::error::Fault;
use crate::{Change, Error, Object, Plan};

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
    /// The run began to apply a release that has never been in place as a whole, and did not
    /// complete every component. So it is the release that is at fault, and not a later outage or a
    /// prune that is stuck.
    pub is_unfinished: bool,
    /// The release's number in the history, if it has a snapshot.
    pub number: Option<u32>,
    /// The result of each test, in a run that only tests.
    pub tests: Vec<TestResult>,
    /// Why the run did not finish. `None` if it succeeded, which it can with objects still held.
    pub error: Option<Error>,
}

/// How one of a chart's test Pods or Jobs ended.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct TestResult {
    pub component: String,
    #[serde(flatten)]
    pub object: Object,
    /// `None` if it passed.
    pub failure: Option<String>,
    /// The last lines that its containers printed, if it did not pass.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
}

impl Outcome {
    /// Whether the release itself has failed or ran out of time. Another run that was in the way, a
    /// busy server and an interruption say nothing about it.
    pub fn is_failed_release(&self) -> bool {
        let is_its_fault = |error: &Error| {
            !matches!(error.class(), Class::Conflict | Class::RateLimited)
                && !matches!(*error.0, Fault::Interrupted)
        };
        self.is_unfinished && self.error.as_ref().is_some_and(is_its_fault)
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}
