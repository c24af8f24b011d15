//! Decides what to do with each object and record. No I/O: what it lacks, it asks for.

mod holds;
mod orphans;
mod records;
pub(crate) mod report;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::ObjectId;

pub(crate) use holds::{Hold, digest};
pub(crate) use orphans::{Fate, Orphan};
pub(crate) use records::{Ahead, Removal};
pub(crate) use steps::{HookRun, Step, conflict, immutable};

use crate::cluster::Discovery;
use crate::desired::Desired;
use crate::error::Result;
use crate::observe::{Observed, Question};
use crate::{Approval, Release};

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
    holds::place(inputs, &mut schedule.orphans, &mut schedule.questions);
    schedule.digest = digest(&inputs.release.owner, &schedule.orphans);
    holds::approve(inputs.approval, &schedule.digest, &mut schedule.orphans);
    holds::spread(inputs, &mut schedule.orphans);
    schedule.removals = records::removals(inputs, &schedule.orphans);
    schedule.ahead = records::ahead(inputs, &schedule.orphans)?;
    steps::decide(inputs, &mut schedule)?;
    Ok(schedule)
}
