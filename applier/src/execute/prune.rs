//! Rules 8 and 10: deletes the orphans, in the reverse of the install order.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use secateur_inventory::{Metadata, ObjectId};

use super::goal::{Goal, Target};
use super::write::ATTEMPTS;
use super::{Executor, all};
use crate::cluster::{Deleted, Form, Resource};
use crate::error::{Fault, Result};
use crate::kinds::{self, Stage};
use crate::observe::{Found, contents};
use crate::plan::{Fate, Orphan, report};
use crate::{Action, Change, Wait};
use secateur_inventory::keeps::{self, Keep};

pub(super) enum Pruned {
    Gone,
    Terminating(Target),
    /// It changed after the plan, and now is to be left alone.
    Kept(Keep),
    /// Something that has to stay has appeared in it.
    Held,
}

impl Executor<'_> {
    pub(super) async fn prune(&self) -> Result<()> {
        let schedule = self.task.schedule;
        let staying = schedule
            .orphans
            .iter()
            .filter(|(_, o)| o.fate != Fate::Prune);
        all(staying.map(|(id, orphan)| self.leave(id, orphan))).await?;
        // A delete hook's own objects go after it has run.
        let hooks: BTreeSet<_> = self.due_delete_hooks().map(|hook| &hook.id).collect();
        let mut doomed = Vec::new();
        for (id, orphan) in &schedule.orphans {
            if orphan.fate == Fate::Prune && !orphan.is_record && !hooks.contains(id) {
                doomed.push((Stage::of(&id.kind), id, orphan));
            }
        }
        if !doomed.is_empty() || !schedule.removals.is_empty() {
            self.task.lock.confirm().await?;
        }
        self.begin_removals().await?;
        for stage in Stage::ALL.into_iter().rev() {
            let of_stage = doomed
                .iter()
                .filter(|(of, ..)| *of == stage)
                .map(|(_, id, o)| (*id, *o));
            let is_last = doomed.iter().all(|(of, ..)| *of >= stage);
            let needs_controller = stage == Stage::CustomResources && !is_last;
            let waits = needs_controller || self.task.options.wait != Wait::OnlyForOrder;
            let terminating = self.prune_stage(of_stage.collect()).await?;
            if waits {
                self.await_gone(terminating).await?;
            }
        }
        self.end_removals().await
    }

    /// An orphan that is held, kept or already gone.
    async fn leave(&self, id: &ObjectId, orphan: &Orphan) -> Result<()> {
        self.untie(id).await?;
        if !orphan.is_pending() {
            self.settle(id, report::of_orphan(self.task.inputs, id, orphan));
        }
        Ok(())
    }

    pub(super) fn settle(&self, id: &ObjectId, change: Change) {
        self.progress().settled.insert(id.clone());
        self.done(change);
    }

    /// Gives those that are still terminating.
    async fn prune_stage(&self, orphans: Vec<(&ObjectId, &Orphan)>) -> Result<Vec<Target>> {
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
        let Some(Found::Present(resource, live)) = self.task.inputs.observed.objects.get(id) else {
            return Ok(());
        };
        let change = report::of_orphan(self.task.inputs, id, orphan);
        let helm_release = self.task.inputs.helm_release(&orphan.tracked.component);
        match self
            .delete(id, resource, live.metadata.clone(), helm_release)
            .await?
        {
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
        helm_release: Option<&str>,
    ) -> Result<Pruned> {
        for _ in 0..ATTEMPTS {
            if let Some(keep) = keeps::keep(&live, self.owner, helm_release) {
                return Ok(Pruned::Kept(keep));
            }
            if live.is_terminating() {
                return Ok(Pruned::Terminating(Target::new(id, resource, &live)));
            }
            if self.has_gained_obstacle(id).await? {
                return Ok(Pruned::Held);
            }
            match self.writer().await?.delete(resource, id, &live).await {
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

    /// A precondition covers the Namespace or CRD itself, but not what is in it.
    async fn has_gained_obstacle(&self, id: &ObjectId) -> Result<bool> {
        if !kinds::is_container(&id.kind) {
            return Ok(false);
        }
        let now = contents(&self.client, self.owner, self.task.inputs.discovery, id).await?;
        Ok(now.obstacle.is_some())
    }
}
