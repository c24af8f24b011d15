//! Holds a schedule with all that it was planned from, and runs the planner until that is final.

use std::cell::LazyCell;

use secateur_cluster::Resource;
use secateur_inventory::kinds::RECORD_CRD;
use secateur_release::{Desired, Release, Seed};

use super::{Pass, Run};
use crate::error::Result;
use crate::observe::{Found, Observed, Origin, Prerequisites, RecordCrd};
use crate::plan::{self, Inputs, Schedule};
use crate::{Action, Approval, Fingerprint, Plan};

/// A schedule, together with all that it was planned from.
pub(super) struct Planned {
    /// The run's release, less the components that have to wait.
    pub(super) release: Release,
    pub(super) prerequisites: Prerequisites,
    pub(super) seed: Seed,
    pub(super) now: i64,
    pub(super) desired: Desired,
    pub(super) observed: Observed,
    pub(super) approval: Approval,
    pub(super) schedule: Schedule,
    /// The fingerprint with no approval given. A saved plan was made that way, so this is the one
    /// to compare it with.
    pub(super) unapproved: Option<Fingerprint>,
    /// What was found out before the planner ran, for the user.
    pub(super) notes: Vec<String>,
}

impl Planned {
    pub(super) fn inputs<'a>(&'a self, run: &'a Run) -> Inputs<'a> {
        Inputs {
            release: &self.release,
            discovery: &self.prerequisites.discovery,
            desired: &self.desired,
            observed: &self.observed,
            approval: &self.approval,
            adopt: run.adopts(),
            diffs: run.diffs,
            prunes_nothing: run.pass == Pass::AfterSavedPlan,
            postponed: &run.options.postponed,
        }
    }

    /// The schedule as the public plan.
    pub(super) fn report(&self, run: &Run) -> Plan {
        let (inputs, redactor) = (self.inputs(run), run.client.redactor());
        let mut plan = plan::describe::plan(inputs, &self.schedule, redactor, self.now);
        plan.notes
            .extend(self.notes.iter().cloned().chain(self.setup_notes(run)));
        if plan.count(Action::Conflict) > 0 && !run.adopts() {
            let note = "`apply` stops at a conflict. Pass --adopt, or set spec.adopt, to take over what no other engine owns.";
            plan.notes.push(note.to_owned());
        }
        plan
    }

    /// Notes that announce the writes to objects that belong to no component.
    fn setup_notes(&self, run: &Run) -> Vec<String> {
        let namespace = Resource::namespaces().id("", &run.release.owner.namespace);
        let creates =
            self.prerequisites.lacks_namespace && !self.desired.objects.contains_key(&namespace);
        let verb = match self.prerequisites.record_crd {
            RecordCrd::Absent => Some("installs"),
            RecordCrd::Narrow => Some("widens"),
            RecordCrd::Wide | RecordCrd::Hidden => None,
        };
        let notes = [
            creates.then(|| format!("This also creates the target {namespace}.")),
            verb.map(|verb| format!("This also {verb} the CRD of the records, {RECORD_CRD}.")),
        ];
        let needs_records = !self.schedule.ahead.is_empty();
        notes
            .into_iter()
            .flatten()
            .filter(|_| needs_records)
            .collect()
    }

    /// Plans until the planner has no more questions.
    pub(super) async fn settle(&mut self, run: &Run<'_>) -> Result<()> {
        loop {
            self.schedule = plan::schedule(self.inputs(run))?;
            let questions = std::mem::take(&mut self.schedule.questions);
            if questions.is_empty() {
                let mut schedule = std::mem::take(&mut self.schedule);
                let finder = LazyCell::new(|| run.client.redactor().finder());
                plan::note_hidden_fields(self.inputs(run), &mut schedule, &finder);
                self.schedule = schedule;
                return Ok(());
            }
            let (owner, discovery) = (&run.release.owner, &self.prerequisites.discovery);
            self.observed
                .ask(run.client, owner, discovery, &self.desired, questions)
                .await?;
        }
    }

    /// Whether the plan relies on the list of served kinds being current: it takes a recorded
    /// object's or a tracker's kind to be missing, or it has asked what a delete would take along.
    pub(super) fn trusts_discovery(&self) -> bool {
        let is_missing = |id| {
            matches!(
                self.observed.objects.get(id),
                Some(Found::Unserved | Found::Unreachable)
            )
        };
        let mut tracked = self.observed.tracked.iter();
        tracked.any(|(id, tracked)| tracked.origin == Origin::Record && is_missing(id))
            || !self.observed.answers.contents.is_empty()
            || self.observed.trackers.trusts_discovery
    }
}
