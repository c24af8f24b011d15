//! Says what a wait is for, and whether an object has reached it.
//!
//! `wait` does the watching and the polling, and asks here about each state that it sees.

use std::sync::Arc;

use secateur_cluster::{Live, Resource, View};
use secateur_crds::HealthCheck;
use secateur_inventory::{FINALIZER, Metadata, ObjectId, kinds};

use crate::health::{self, Health};

/// An object to wait on. The UID tells it from a later object of the same name.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) id: ObjectId,
    pub(super) resource: Arc<Resource>,
    pub(super) uid: String,
    /// The generation that we wrote or saw. A watch that shows an earlier one is lagging behind.
    pub(super) generation: i64,
    /// Its status may tell of a failure that this run has just mended, as by creating the Secret that
    /// its pods lacked. So a failure does not end the wait.
    pub(super) may_recover: bool,
}

/// The state that a wait ends at.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// The object is healthy, by these `healthChecks` or by the rule for its kind.
    Ready(&'a [HealthCheck]),
    /// A CRD's kind is served.
    Established,
    /// A hook's Job or Pod has run to its end.
    Finished,
    /// The object has been deleted, and its finalizers have let it go.
    Gone,
    /// A deleted record has no finalizer left but ours.
    CleanedUp,
}

impl Target {
    pub(super) fn new(id: &ObjectId, resource: &Arc<Resource>, live: &Metadata) -> Self {
        Self {
            id: id.clone(),
            resource: resource.clone(),
            uid: live.uid.clone(),
            generation: live.generation,
            may_recover: false,
        }
    }

    /// Judges the target by what a watch has seen. `None` if that cannot tell, so that the object
    /// has to be read.
    pub(super) fn in_view(&self, view: &View, goal: Goal) -> Option<Health> {
        // An object also leaves a watch when our label is removed, so leaving does not prove a
        // delete. But if a Job had ended in its last state, that is how it ended.
        if let Some(last) = view
            .deleted
            .get(&self.uid)
            .filter(|_| self.id.kind.pair() == kinds::JOB)
        {
            let health = goal.of(self, Some(last));
            return (!matches!(health, Health::Waiting(_))).then_some(health);
        }
        let live = view
            .objects
            .get(&self.id.name)
            .filter(|_| view.failure.is_none())?;
        let is_current =
            live.metadata.uid == self.uid && live.metadata.generation >= self.generation;
        is_current.then(|| goal.of(self, Some(live)))
    }
}

impl Goal<'_> {
    /// Judges the target by `live`, which is `None` if no object of its name exists.
    pub(super) fn of(self, target: &Target, live: Option<&Live>) -> Health {
        let id = &target.id;
        let same = live.filter(|live| live.metadata.uid == target.uid);
        match (self, live) {
            (Self::Gone, _) => same.map_or(Health::Ready, |live| finalizers(live, "")),
            (Self::CleanedUp, _) => match same {
                Some(live)
                    if live
                        .metadata
                        .finalizers
                        .iter()
                        .any(|name| name != FINALIZER) =>
                {
                    finalizers(live, FINALIZER)
                }
                _ => Health::Ready,
            },
            (_, None) => Health::Failed("it was deleted during the wait".to_owned()),
            (Self::Ready(checks), Some(live)) => match health::of(id, &live.body, checks) {
                Health::Failed(why) if target.may_recover => Health::Waiting(why),
                health => health,
            },
            (Self::Finished, Some(live)) if id.kind.pair() == kinds::POD => {
                match (
                    live.body["status"]["phase"].as_str(),
                    health::of(id, &live.body, &[]),
                ) {
                    (Some("Succeeded" | "Failed"), health) => health,
                    _ => Health::Waiting("it has not ended".to_owned()),
                }
            }
            (Self::Established | Self::Finished, Some(live)) => health::of(id, &live.body, &[]),
        }
    }

    /// The heading of the error for a wait that ran out of time.
    pub(super) fn timed_out(self, subject: &str) -> String {
        match self {
            Self::Gone => "these are still being deleted".to_owned(),
            Self::CleanedUp => format!("the operand of {subject} has not finished cleaning up"),
            Self::Finished => format!("a hook of component {subject} has not finished"),
            Self::Ready(_) | Self::Established => format!("component {subject} is not ready"),
        }
    }
}

/// Waiting, with the names of the finalizers that keep the object.
fn finalizers(live: &Live, except: &str) -> Health {
    let mut names: Vec<_> = live
        .metadata
        .finalizers
        .iter()
        .map(String::as_str)
        .collect();
    // A Namespace has further finalizers in its spec.
    let in_spec = live.body["spec"]["finalizers"]
        .as_array()
        .into_iter()
        .flatten();
    names.extend(in_spec.filter_map(|name| name.as_str()));
    names.retain(|name| *name != except);
    Health::Waiting(match names[..] {
        [] => "it is terminating".to_owned(),
        _ => format!("it has the finalizers {}", names.join(", ")),
    })
}
