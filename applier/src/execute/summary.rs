//! Builds the `Outcome` of a run from the executor's progress.
//!
//! It is built after a failure too, since the command line and the Engine's status both have to say
//! how far the run came and what is left.

use std::collections::BTreeMap;

use secateur_crds::{ComponentState, ComponentStatus};
use secateur_inventory::ObjectId;

use super::Executor;
use crate::error::{Fault, Result};
use crate::observe::Found;
use crate::plan::{self, Fate, Hold};
use crate::{Error, Outcome, changes};

/// How many of a component's waits its status names. The status has to fit in one object.
const MOST_WAITS: usize = 20;

/// Fails if there are any `ids`, with an error for each of their unreachable API groups.
pub(super) fn unreachable<'a>(ids: impl Iterator<Item = &'a ObjectId>) -> Result<()> {
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for id in ids {
        by_group
            .entry(id.kind.group.clone())
            .or_default()
            .push(id.to_string());
    }
    let errors = by_group
        .into_iter()
        .map(|(group, objects)| Fault::Unreachable { group, objects });
    Error::of_all(errors.map(|fault| Err(fault.into())))
}

fn status(name: &str, state: ComponentState) -> ComponentStatus {
    ComponentStatus {
        name: name.to_owned(),
        state,
        waiting_for: Vec::new(),
        message: None,
    }
}

impl Executor<'_> {
    /// Fails if an orphan could not be checked because its kind is unreachable.
    pub(super) fn unreachable_orphans(&self) -> Result<()> {
        let orphans = self.execution.schedule.orphans.iter();
        unreachable(
            orphans
                .filter(|(_, o)| o.fate == Fate::Hold(Hold::Unreachable))
                .map(|(id, _)| id),
        )
    }

    /// Notes the status that a component's result amounts to.
    pub(super) fn note_status(&self, name: &str, result: &Result<()>) {
        let is_removed = self.execution.inputs.release.removes(name);
        let status = match result.as_ref().map_err(|error| (error, error.waiting())) {
            Ok(()) if is_removed => status(name, ComponentState::Removing),
            Ok(()) => status(name, ComponentState::Ready),
            Err((error, None)) => ComponentStatus {
                message: Some(error.to_string()),
                ..status(name, ComponentState::Failed)
            },
            Err((error, Some(waiting))) => {
                let state = if is_removed {
                    ComponentState::Removing
                } else if error.awaits_dependency() {
                    ComponentState::Pending
                } else {
                    ComponentState::Progressing
                };
                let waiting_for = waiting.iter().take(MOST_WAITS).cloned().collect();
                ComponentStatus {
                    waiting_for,
                    ..status(name, state)
                }
            }
        };
        self.progress().statuses.insert(name.to_owned(), status);
    }

    pub(super) fn summary(&self, result: Result<()>) -> Outcome {
        let (inputs, schedule) = (self.execution.inputs, self.execution.schedule);
        let orphans = schedule.orphans.iter();
        let pending: Vec<_> = orphans
            .filter(|(id, o)| o.is_pending() && self.is_pending(id))
            .collect();
        let mut progress = std::mem::take(&mut *self.progress());
        let mut rendered = inputs.desired.components.iter();
        let is_incomplete = rendered.any(|it| !progress.completed.contains(it.name()))
            || !inputs.release.deferred.is_empty();
        let is_undone = |id: &&ObjectId| !progress.written.contains_key(id);
        let replaces: Vec<_> = schedule.held_replaces.keys().filter(is_undone).collect();
        let undone = pending.iter().map(|(id, _)| *id).chain(replaces.clone());
        let approved = pending.iter().filter(|(_, it)| it.is_approved);
        let mut outcome = Outcome {
            notes: progress.notes,
            done: progress.done,
            pending_prune: pending
                .iter()
                .map(|(id, o)| plan::describe::of_orphan(inputs, id, o))
                .collect(),
            // Pruning has shrunk the set, so this is the digest that the next plan will have.
            prune_digest: (!pending.is_empty()).then(|| plan::digest(self.owner, undone)),
            approved: approved
                .map(|(id, _)| *id)
                .chain(replaces)
                .map(ObjectId::key)
                .collect(),
            status_conflicts: progress.status_conflicts,
            is_unfinished: is_incomplete && !self.was_whole_before(),
            tests: progress.tests,
            number: progress.number,
            error: result.err(),
            ..Outcome::default()
        };
        changes::sort(&mut outcome.done);
        changes::sort(&mut outcome.pending_prune);
        for component in inputs
            .desired
            .components
            .iter()
            .filter(|_| inputs.release.sweep.is_none())
        {
            let name = component.name();
            let noted = progress.statuses.remove(name);
            outcome
                .components
                .push(noted.unwrap_or_else(|| status(name, ComponentState::Pending)));
            let has_changed = outcome.done.iter().any(|change| change.component == name);
            if let Some(notes) = component
                .notes
                .as_ref()
                .filter(|_| has_changed && progress.completed.contains(name))
            {
                outcome
                    .release_notes
                    .insert(name.to_owned(), self.client.redactor().text(notes));
            }
        }
        let suspended = inputs.release.set_aside.iter().filter(|it| it.suspend());
        outcome
            .components
            .extend(suspended.map(|it| ComponentStatus {
                message: Some("suspended".to_owned()),
                ..status(&it.name, ComponentState::Pending)
            }));
        for name in schedule.removals.iter().map(|removal| &removal.component) {
            if pending
                .iter()
                .any(|(_, orphan)| orphan.tracked.component == *name)
            {
                let noted = progress.statuses.remove(name);
                outcome
                    .components
                    .push(noted.unwrap_or_else(|| status(name, ComponentState::Removing)));
            }
        }
        let rendered = inputs
            .desired
            .objects_and_hooks()
            .filter(|object| !object.is_blocked);
        let hooks = self.due_delete_hooks();
        let mut resources: Vec<_> = rendered
            .chain(hooks)
            .map(|object| &object.resource)
            .collect();
        for (id, _) in &pending {
            if let Some(Found::Present(resource, _)) = inputs.observed.objects.get(id) {
                resources.push(resource);
            }
        }
        resources.dedup();
        outcome.kinds = resources
            .into_iter()
            .map(|resource| resource.to_served_kind())
            .collect();
        outcome
    }
}
