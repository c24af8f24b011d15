//! Decides what to do with each object and record. No I/O: what it lacks, it asks for.

mod deletes;
mod holds;
mod orphans;
mod records;
pub(crate) mod report;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::ObjectId;
use secateur_inventory::gate::Gate;

pub(crate) use holds::{Hold, digest};
pub(crate) use orphans::{Fate, Orphan};
pub(crate) use records::{Ahead, Removal, note_hidden_fields};
pub(crate) use steps::{HookRun, HookState, Step, conflict, immutable, unseen_end};

use secateur_cluster::Discovery;
use secateur_release::{Desired, Release};

use crate::Approval;
use crate::error::Result;
use crate::fields::hidden::Hidden;
use crate::observe::{Observed, Question};

#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub(crate) release: &'a Release,
    pub(crate) discovery: &'a Discovery,
    pub(crate) desired: &'a Desired,
    pub(crate) observed: &'a Observed,
    pub(crate) approval: &'a Approval,
    pub(crate) adopt: bool,
    pub(crate) diffs: bool,
}

/// The plan, in the form that is executed.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    pub(crate) steps: BTreeMap<ObjectId, Step>,
    pub(crate) hooks: Vec<HookRun>,
    pub(crate) orphans: BTreeMap<ObjectId, Orphan>,
    pub(crate) removals: Vec<Removal>,
    /// Rule 6: what the records must say before anything else is written.
    pub(crate) ahead: Vec<Ahead>,
    /// The replaces that a hold covers, each with that hold unless it is approved.
    pub(crate) held_replaces: BTreeMap<ObjectId, Option<Hold>>,
    /// Lets through the deletes of this schedule, and no other.
    pub(crate) gate: Gate,
    /// The fields with secret values, of each component for which they may have changed.
    pub(crate) hidden_fields: BTreeMap<String, Hidden>,
    /// What is skipped or assumed, for the user.
    pub(crate) notes: Vec<String>,
    pub(crate) digest: String,
    /// While there are any, the schedule is a draft that may not be shown or executed.
    pub(crate) questions: BTreeSet<Question>,
}

pub(crate) fn schedule(inputs: Inputs) -> Result<Schedule> {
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
    let pending = schedule.orphans.iter().filter(|(_, it)| it.is_pending());
    let pending = pending.map(|(id, _)| id).chain(replaces.keys());
    schedule.digest = digest(&inputs.release.owner, pending);
    holds::approve(inputs, &mut schedule, replaces);
    holds::spread(inputs, &mut schedule.orphans);
    schedule.removals = records::removals(inputs, &schedule.orphans);
    schedule.gate = deletes::gate(inputs, &schedule);
    steps::decide(inputs, &mut schedule)?;
    schedule.ahead = records::ahead(inputs, &schedule)?;
    Ok(schedule)
}
