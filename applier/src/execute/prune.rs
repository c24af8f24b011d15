//! Deletes orphans, after all components have been applied. `lanes` says in which order.
//!
//! Time has passed since the plan, and an object may have changed hands or gained a keep mark. So
//! each delete names the state that the gate checked. If the server refuses it for that reason, the
//! object is read and checked again.

use std::sync::{Arc, Mutex, PoisonError};

use secateur_cluster::{Deleted, Form, Resource};
use secateur_inventory::gate::{Denial, Purpose};
use secateur_inventory::keeps::Keep;
use secateur_inventory::{Metadata, ObjectId, kinds};

use super::goal::{Goal, Target};
use super::write::ATTEMPTS;
use super::{Executor, all};
use crate::error::{Fault, Result};
use crate::observe::{Found, contents};
use crate::plan::{Fate, Orphan, describe};
use crate::{Action, Change};

/// What came of trying to delete one orphan.
pub(super) enum Pruned {
    Gone,
    /// It is being deleted, and is not gone yet.
    Terminating(Target),
    /// The object changed after the plan, as by gaining a keep mark, and must be left alone.
    Kept(Keep),
    /// The gate holds it, or something that has to stay has appeared in it.
    Held,
}

impl Executor<'_> {
    pub(super) async fn prune(&self) -> Result<()> {
        let schedule = self.execution.schedule;
        let staying = schedule
            .orphans
            .iter()
            .filter(|(_, o)| o.fate != Fate::Prune);
        all(staying.map(|(id, orphan)| self.leave(id, orphan))).await?;
        let deletes = schedule.orphans.values().any(|it| it.fate == Fate::Prune);
        if deletes || !schedule.removals.is_empty() {
            // The waits before this may have been long, so check that the Lease is still ours.
            self.execution.lock.confirm().await?;
        }
        self.prune_in_lanes().await
    }

    /// Deals with an orphan that is not deleted, because it is held, kept or already gone.
    async fn leave(&self, id: &ObjectId, orphan: &Orphan) -> Result<()> {
        self.untie(id).await?;
        if self.execution.schedule.is_made_again_by_a_hook(id) {
            self.progress().settled.insert(id.clone());
        } else if !orphan.is_pending() {
            self.settle(id, describe::of_orphan(self.execution.inputs, id, orphan));
        }
        Ok(())
    }

    /// Reports the change, and lets the orphan's entry leave its record.
    pub(super) fn settle(&self, id: &ObjectId, change: Change) {
        self.progress().settled.insert(id.clone());
        self.done(change);
    }

    /// Deletes the orphans concurrently. Returns those that are still terminating.
    pub(super) async fn prune_stage(
        &self,
        orphans: Vec<(&ObjectId, &Orphan)>,
    ) -> Result<Vec<Target>> {
        let terminating = Mutex::new(Vec::new());
        let orphans = orphans.into_iter();
        all(orphans.map(|(id, orphan)| self.prune_orphan(id, orphan, &terminating))).await?;
        Ok(terminating
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) async fn await_gone(&self, targets: Vec<Target>) -> Result<()> {
        let settle = |id: &ObjectId| _ = self.progress().settled.insert(id.clone());
        self.wait_and_tell("prune", targets, Goal::Gone, &settle)
            .await
    }

    async fn prune_orphan(
        &self,
        id: &ObjectId,
        orphan: &Orphan,
        terminating: &Mutex<Vec<Target>>,
    ) -> Result<()> {
        let Some(Found::Present(resource, live)) = self.execution.inputs.observed.objects.get(id)
        else {
            return Ok(());
        };
        let change = describe::of_orphan(self.execution.inputs, id, orphan);
        let relabelled = self.progress().relabelled.remove(id);
        let live = relabelled.unwrap_or_else(|| live.metadata.clone());
        match self.delete(id, resource, live).await? {
            Pruned::Gone => self.settle(id, change),
            Pruned::Kept(keep) => {
                self.settle(
                    id,
                    Change {
                        action: Action::Keep,
                        reason: keep.to_string(),
                        ..change
                    },
                );
            }
            Pruned::Terminating(target) => {
                if !orphan.is_terminating {
                    self.done(change);
                }
                terminating
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(target);
            }
            Pruned::Held => {}
        }
        Ok(())
    }

    /// Deletes the object as it was checked. If it has changed, it is checked again.
    pub(super) async fn delete(
        &self,
        id: &ObjectId,
        resource: &Arc<Resource>,
        mut live: Metadata,
    ) -> Result<Pruned> {
        for _ in 0..ATTEMPTS {
            let permit =
                match self
                    .execution
                    .schedule
                    .gate
                    .pass(Purpose::Prune, id, &live, self.owner)
                {
                    Err(Denial::Kept(keep)) => return Ok(Pruned::Kept(keep)),
                    _ if live.is_terminating() => {
                        return Ok(Pruned::Terminating(Target::new(id, resource, &live)));
                    }
                    Err(_) => return Ok(Pruned::Held),
                    Ok(permit) => permit,
                };
            if self.has_gained_obstacle(id).await? {
                return Ok(Pruned::Held);
            }
            match self.writer().await?.delete(resource, permit).await {
                Ok(Deleted::Gone) => return Ok(Pruned::Gone),
                Ok(Deleted::Terminating) => {
                    return Ok(Pruned::Terminating(Target::new(id, resource, &live)));
                }
                Err(failure) if !failure.is_conflict() => return Err(failure.into()),
                Err(_) => match self.client.get(resource, id, Form::Metadata).await? {
                    Some(now) => live = now.metadata,
                    None => return Ok(Pruned::Gone),
                },
            }
        }
        Err(Fault::Restless(id.clone()).into())
    }

    /// Whether something that must stay has appeared in a Namespace or CRD since the plan. The
    /// delete's precondition covers the object itself, but not what is in it.
    async fn has_gained_obstacle(&self, id: &ObjectId) -> Result<bool> {
        if !kinds::is_container(&id.kind) {
            return Ok(false);
        }
        let now = contents(
            &self.client,
            self.owner,
            self.execution.inputs.discovery,
            id,
        )
        .await?;
        Ok(now.obstacle.is_some())
    }
}
