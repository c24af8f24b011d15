//! Decides what to do with each object and record.
//!
//! [`schedule`] is a pure function of what is rendered and what was observed, so the same code
//! serves `plan`, `apply` and `compare`, and its tests need no cluster. When it lacks a fact, such
//! as the result of a dry run, it adds a `Question` to the schedule and carries on with an
//! assumption. The caller gets the answers and calls it again, until no question is left.
//!
//! It decides in this order:
//!
//! 1. `orphans` finds what is no longer rendered, and sets aside what must be kept.
//! 2. `holds` decides which deletes have to wait, and applies the approval.
//! 3. `deletes` sets up the gate that every delete must pass.
//! 4. `steps` decides about each rendered object and hook.
//! 5. `trackers` decides which objects lose the marks of Flux and Argo CD.
//! 6. `refusals` finds the components that the server's dry runs stop.
//! 7. `records` works out what the records must say before anything else is written.
//!
//! The resulting [`Schedule`] goes to `execute`, and `describe` turns it into the public `Plan`.

mod deletes;
pub(crate) mod describe;
pub(crate) mod hand_back;
mod holds;
mod orphans;
mod reasons;
mod records;
mod refusals;
pub(crate) mod snapshots;
mod steps;
mod sweep;
mod testing;
#[cfg(test)]
mod tests;
mod trackers;

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::gate::Gate;
use secateur_inventory::{HASH_ANNOTATION, ObjectId};

pub(crate) use holds::{Hold, digest};
pub(crate) use orphans::{Fate, Orphan};
pub(crate) use reasons::StepReason;
pub(crate) use records::{Ahead, Removal, note_hidden_fields};
pub(crate) use refusals::Checkpoint;
pub(crate) use steps::{HookRun, HookState, Step, asks_for_replace, immutable, unseen_end};
pub(crate) use trackers::Relabel;

use secateur_cluster::Discovery;
use secateur_release::{Desired, Object, Release};

use crate::Approval;
use crate::error::Result;
use crate::fields::hidden::Hidden;
use crate::observe::{Detail, Observed, Question};

/// All that the planner may look at.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub(crate) release: &'a Release,
    pub(crate) discovery: &'a Discovery,
    pub(crate) desired: &'a Desired,
    pub(crate) observed: &'a Observed,
    pub(crate) approval: &'a Approval,
    /// Whether objects that no other live engine owns may be taken over.
    pub(crate) adopt: bool,
    /// Whether the plan is to show the changed fields of every update.
    pub(crate) diffs: bool,
    pub(crate) prunes_nothing: bool,
    /// See [`Options::postponed`](crate::Options::postponed).
    pub(crate) postponed: &'a BTreeSet<(crate::Object, String)>,
}

/// The plan, in the form that is executed.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    /// What to do with each rendered object. It has the same keys as `Desired::objects`, so the two
    /// can be zipped.
    pub(crate) steps: BTreeMap<ObjectId, Step>,
    pub(crate) hooks: Vec<HookRun>,
    /// What Helm's hooks left and no hook of this run writes, each with its component. These are
    /// adopted by giving them our labels alone.
    pub(crate) inherited_hooks: BTreeMap<ObjectId, String>,
    /// The objects whose dry run was refused for a reason that nothing in the release could cure
    /// after that checkpoint.
    pub(crate) refused: BTreeMap<ObjectId, Checkpoint>,
    pub(crate) orphans: BTreeMap<ObjectId, Orphan>,
    /// The rendered objects and the orphans that lose the marks of Flux or Argo CD.
    pub(crate) relabels: BTreeMap<ObjectId, Relabel>,
    /// The disabled or removed components that still have records.
    pub(crate) removals: Vec<Removal>,
    /// What the records must say before anything else is written, so that a run which is cut off
    /// leaves no object unlisted.
    pub(crate) ahead: Vec<Ahead>,
    /// The replaces that a hold covers, each with that hold unless it is approved.
    pub(crate) held_replaces: BTreeMap<ObjectId, Option<Hold>>,
    /// Lets through the deletes of this schedule, and no other.
    pub(crate) gate: Gate,
    /// The fields with secret values, of each component for which they may have changed.
    pub(crate) hidden_fields: BTreeMap<String, Hidden>,
    /// What is skipped or assumed, for the user.
    pub(crate) notes: Vec<String>,
    /// The digest that approves the pending deletes.
    pub(crate) digest: String,
    /// While there are any, the schedule is a draft that may not be shown or executed.
    pub(crate) questions: BTreeSet<Question>,
}

impl Schedule {
    /// Whether the orphan is absent, but a delete hook is about to make it. To report it as
    /// "already gone" would mislead.
    pub(crate) fn is_made_again_by_a_hook(&self, id: &ObjectId) -> bool {
        let is_absent = |orphan: &Orphan| matches!(orphan.fate, Fate::Forget(_));
        self.orphans.get(id).is_some_and(is_absent) && self.hooks.iter().any(|it| it.id == *id)
    }
}

/// Plans one round of a repair: only the steps that undo drift, and no delete. `is_current` says
/// whether an object that is missing or unmarked belongs on the cluster as `inputs` has it.
pub(crate) fn repairs(inputs: Inputs, is_current: &dyn Fn(&Object) -> bool) -> Result<Schedule> {
    let mut all = Schedule::default();
    steps::decide(inputs, &mut all)?;
    all.questions
        .retain(|it| !matches!(it, Question::DryRun(_, _, Detail::Verdict)));
    for (object, step) in inputs.desired.objects.values().zip(all.steps.values_mut()) {
        let live = inputs.observed.live(&object.id);
        let has_lost_its_mark =
            live.is_some_and(|it| it.metadata.annotation(HASH_ANNOTATION).is_none());
        step.repairs_drift = match step.reason {
            StepReason::Edited => true,
            StepReason::New | StepReason::Missing => {
                inputs.observed.tracked.contains_key(&object.id) && is_current(object)
            }
            StepReason::ManifestChanged => has_lost_its_mark && is_current(object),
            _ => false,
        };
        step.writes &= step.repairs_drift;
    }
    Ok(Schedule {
        steps: all.steps,
        questions: all.questions,
        ..Schedule::default()
    })
}

/// Plans one round. The result is final only if it has no `questions`.
pub(crate) fn schedule(inputs: Inputs) -> Result<Schedule> {
    if let Some(sweep) = &inputs.release.sweep {
        return Ok(sweep::schedule(inputs, sweep));
    }
    if inputs.release.is_test {
        return testing::schedule(inputs);
    }
    let mut schedule = Schedule {
        orphans: orphans::find(inputs),
        ..Schedule::default()
    };
    records::add_bare_records(inputs, &mut schedule.orphans);
    let on_release = holds::place(inputs, &mut schedule.orphans, &mut schedule.questions);
    if let Some(hold) = &on_release {
        records::hold_cleanups(inputs, hold, &mut schedule.orphans);
    }
    if inputs.release.is_removal {
        // What a deleted engine lets go is shown as kept, so it must be out of an approval's reach.
        holds::spread(inputs, &mut schedule.orphans);
    }
    let replaces = holds::on_replaces(inputs, on_release.as_ref());
    // The digest covers prunes and holds alike, so approving does not change it.
    let pending = schedule.orphans.iter().filter(|(_, it)| it.is_pending());
    let pending = pending.map(|(id, _)| id).chain(replaces.keys());
    schedule.digest = digest(&inputs.release.owner, pending);
    holds::approve(inputs, &mut schedule, replaces);
    // An approval frees only some holds, and what it frees must not destroy what is still held.
    holds::spread(inputs, &mut schedule.orphans);
    schedule.removals = records::removals(inputs, &schedule.orphans);
    schedule.gate = deletes::gate(inputs, &schedule);
    steps::decide(inputs, &mut schedule)?;
    trackers::relabel(inputs, &mut schedule);
    schedule.refused = refusals::find(inputs, &schedule);
    schedule.ahead = records::ahead(inputs, &schedule)?;
    Ok(schedule)
}
