//! Turns the lines of a plan that cannot be carried out into errors.
//!
//! `plan` shows a conflict or a held replace as one line among others. `apply` calls these checks
//! before it executes, so that it fails as a whole instead of leaving half a release.

use secateur_release::Release;

use crate::error::{Fault, Result};
use crate::observe::{Snapshots, Trackers};
use crate::plan::{Hold, Schedule};
use crate::{Action, Options, Plan};

/// Fails if the newest release is a rollback from the very thing that the Engine still asks for.
pub(super) fn of_rejected(
    release: &Release,
    snapshots: &Snapshots,
    options: &Options,
) -> Result<()> {
    let newest = snapshots
        .readable()
        .next()
        .and_then(|(_, it)| it.rollback.as_ref());
    match newest.zip(options.wanted.as_ref()) {
        Some((rollback, wanted))
            if release.rollback.is_none() && rollback.rejected.covers(wanted) =>
        {
            Err(Fault::Rejected.into())
        }
        _ => Ok(()),
    }
}

/// Fails if the release renders objects that exist and are someone else's.
pub(super) fn of_conflicts(plan: &Plan, adopts: bool) -> Result<()> {
    let conflicts = plan
        .changes
        .iter()
        .filter(|it| it.action == Action::Conflict);
    let objects: Vec<_> = conflicts
        .map(|it| format!("{} {}", it.object, it.reason))
        .collect();
    if objects.is_empty() {
        return Ok(());
    }
    let advice = if adopts {
        "nothing was written; an engine that still exists has to drop them first"
    } else {
        "nothing was written; pass --adopt, or set spec.adopt, to take them over"
    };
    Err(Fault::Conflicts { objects, advice }.into())
}

/// Fails while Flux or Argo CD would write or delete what the run adopts.
pub(super) fn of_active_trackers(trackers: &Trackers) -> Result<()> {
    if trackers.obstacles.is_empty() {
        return Ok(());
    }
    Err(Fault::ActiveTrackers(trackers.obstacles.clone()).into())
}

/// Fails if a replace is held. A held orphan can wait while the release goes ahead, but a replace
/// is part of the release.
pub(super) fn of_held_replaces(schedule: &Schedule) -> Result<()> {
    let replaces = schedule.held_replaces.iter();
    let held: Vec<_> = replaces
        .filter_map(|(id, hold)| Some((id, hold.as_ref()?)))
        .collect();
    if held.is_empty() {
        return Ok(());
    }
    let digest = &schedule.digest;
    let advice = if held.iter().map(|it| it.1).all(Hold::is_approvable) {
        format!(
            "to allow it, pass --approve {digest}, or annotate the Engine secateur.dev/approve={digest}"
        )
    } else {
        "delete them yourself, or change prune.mode".to_owned()
    };
    let objects = held
        .iter()
        .map(|(id, hold)| format!("{id}: {hold}"))
        .collect();
    Err(Fault::HeldReplace { objects, advice }.into())
}
