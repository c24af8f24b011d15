//! Removes a disabled or removed component, and last of all a deleted engine.
//!
//! `lanes` calls `begin_removal` before it prunes the component's objects, and `end_removal` after.
//! The record goes last, in `close_removal`, so that a run which is cut off can resume. See rules 9
//! and 25 in docs/safety-rules.md.

use std::sync::Arc;

use secateur_cluster::Resource;
use secateur_inventory::Facts;
use secateur_release::{Object, Phase, stored};

use super::Executor;
use super::goal::{Goal, Target};
use super::known_records::{Draft, Operand};
use super::prune::Pruned;
use crate::Wait;
use crate::error::Result;
use crate::observe::seed_id;
use crate::plan::{Fate, Removal, describe};

impl<'a> Executor<'a> {
    /// The removals whose cleanup is neither held nor forbidden by `prune.mode`.
    pub(super) fn permitted_removals(&self) -> impl Iterator<Item = &'a Removal> + use<'a> {
        self.execution
            .schedule
            .removals
            .iter()
            .filter(|removal| removal.may_clean_up)
    }

    fn delete_hooks(&self, removal: &Removal) -> &'a [Object] {
        let stored = &self.execution.inputs.observed.stored;
        stored.delete_hooks_of(&removal.component)
    }

    pub(super) fn due_delete_hooks(&self) -> impl Iterator<Item = &'a Object> {
        self.permitted_removals()
            .flat_map(|removal| self.delete_hooks(removal))
    }

    /// The names of the component's records, including a spare that this run wrote ahead.
    fn record_names(&self, removal: &Removal) -> Vec<String> {
        let records = self.records().of(&removal.component);
        let mut names: Vec<_> = records
            .iter()
            .map(|record| record.metadata.name.clone())
            .collect();
        let home = self.home(&removal.component);
        let is_planned = self
            .execution
            .schedule
            .ahead
            .iter()
            .any(|ahead| ahead.name == home);
        if is_planned && home != removal.component && !names.contains(&home) {
            names.push(home);
        }
        names
    }

    /// The record that notes which delete hooks have run.
    fn facts_record(&self, removal: &Removal) -> String {
        let latest = self.records().latest(&removal.component);
        let lasting =
            latest.filter(|record| !record.metadata.is_terminating() || record.has_our_finalizer());
        lasting.map_or_else(
            || self.home(&removal.component),
            |record| record.metadata.name.clone(),
        )
    }

    /// What comes before the prune: the `pre-delete` hooks, then the operand's cleanup.
    pub(super) async fn begin_removal(&self, removal: &Removal) -> Result<()> {
        let result = async {
            let hooks = self.delete_hooks(removal);
            self.run_hooks(&self.facts_record(removal), hooks, Phase::PreDelete)
                .await?;
            for name in self.record_names(removal) {
                self.shake_hands(&name, removal).await?;
            }
            Ok(())
        };
        let result = result.await;
        self.note_status(&removal.component, &result);
        result
    }

    /// Tells an operand to clean up, and waits until it has.
    ///
    /// The signal is the deletion of the record, and the operand answers by removing its finalizer.
    /// We add our own finalizer first, so that the record and its entries outlast the operand's.
    async fn shake_hands(&self, name: &str, removal: &Removal) -> Result<()> {
        let was_planned = self
            .known_records
            .get(name)
            .await
            .is_some_and(|r| !r.foreign_finalizers().is_empty());
        let record = self.refresh_record(name).await?;
        let Some(record) = record.filter(|record| !record.foreign_finalizers().is_empty()) else {
            return Ok(());
        };
        // The finalizer appeared after the plan, so nobody was shown this cleanup.
        if !was_planned {
            return Err(self.record_changed(name).into());
        }
        if !record.metadata.is_terminating() {
            self.update_record(name, |draft| draft.has_finalizer = true)
                .await?;
            self.delete_record(name, Operand::Tell).await?;
        }
        let target = Target::new(
            &self.record_id(name),
            &Arc::new(Resource::records()),
            &record.metadata,
        );
        self.wait(&removal.component, vec![target], Goal::CleanedUp)
            .await?;
        self.refresh_record(name).await.map(drop)
    }

    /// What comes after the prune: the `post-delete` hooks, then the objects of all delete hooks.
    pub(super) async fn end_removal(&self, removal: &Removal) -> Result<()> {
        let (hooks, record) = (self.delete_hooks(removal), self.facts_record(removal));
        let ran = self.run_hooks(&record, hooks, Phase::PostDelete).await;
        self.note_status(&removal.component, &ran);
        ran?;
        let mut terminating = Vec::new();
        for hook in hooks {
            terminating.extend(self.prune_hook(hook).await?);
        }
        if self.execution.options.wait != Wait::OnlyForOrder {
            self.await_gone(terminating).await?;
        }
        self.progress().completed.insert(removal.component.clone());
        Ok(())
    }

    /// Prunes a delete hook's object, and returns it if it is still terminating. It may have been
    /// created since the plan, so it is read first.
    async fn prune_hook(&self, hook: &Object) -> Result<Option<Target>> {
        let orphan = self.execution.schedule.orphans.get(&hook.id);
        let Some(orphan) =
            orphan.filter(|it| it.tracked.component == hook.component && !hook.is_blocked)
        else {
            return Ok(None);
        };
        self.progress().settled.remove(&hook.id);
        let pruned = match self.read(hook).await? {
            None => Pruned::Gone,
            Some(live) => self.delete(&hook.id, &hook.resource, live.metadata).await?,
        };
        if orphan.fate == Fate::Prune {
            self.done(describe::of_orphan(self.execution.inputs, &hook.id, orphan));
        }
        match pruned {
            Pruned::Terminating(target) => return Ok(Some(target)),
            Pruned::Held if !matches!(orphan.fate, Fate::Keep(_)) => {}
            _ => _ = self.progress().settled.insert(hook.id.clone()),
        }
        Ok(None)
    }

    /// Shrinks the component's records, and deletes those that have nothing left to remember.
    pub(super) async fn close_removal(&self, removal: &Removal) -> Result<()> {
        let schedule = self.execution.schedule;
        let mut own = schedule
            .orphans
            .values()
            .filter(|o| o.tracked.component == removal.component);
        let is_over = if removal.may_clean_up {
            self.progress().completed.contains(&removal.component)
        } else {
            !own.any(|orphan| orphan.is_pending())
        };
        let is_hook = |id: &_| self.delete_hooks(removal).iter().any(|hook| hook.id == *id);
        for name in self.record_names(removal) {
            let Some(mut contents) = self
                .known_records
                .get(&name)
                .await
                .map(|record| record.contents)
            else {
                continue;
            };
            // Until the removal is over, a delete hook may yet make its object.
            contents
                .entries
                .retain(|id, _| self.is_pending(id) || (!is_over && is_hook(id)));
            if is_over && let Some(facts) = &mut contents.facts {
                if facts.delete_hooks.is_some() {
                    self.delete_own_secret(&stored::id(self.owner, &contents.component))
                        .await?;
                }
                // The facts are reset so that enabling the component again is a fresh install.
                *facts = Facts {
                    helm_release: facts.helm_release.take(),
                    hidden_fields: std::mem::take(&mut facts.hidden_fields),
                    ..Facts::default()
                };
            }
            let id = self.record_id(&name);
            if is_over && contents.entries.is_empty() {
                self.retire(&name, &removal.component).await?;
                if let Some(orphan) = schedule.orphans.get(&id).filter(|it| it.is_pending()) {
                    self.settle(&id, describe::of_orphan(self.execution.inputs, &id, orphan));
                }
            } else {
                self.update_record(&name, |draft: &mut Draft| draft.contents = contents)
                    .await?;
                // As an orphan, the record stood for the cleanup. It stays for what is still held.
                self.progress().settled.extend(is_over.then_some(id));
            }
        }
        Ok(())
    }

    /// Once a deleted engine has nothing left, its seed, snapshots and Lease go too.
    pub(super) async fn remove_engine(&self) -> Result<()> {
        let execution = &self.execution;
        if !execution.inputs.release.is_removal
            || execution
                .schedule
                .orphans
                .keys()
                .any(|id| self.is_pending(id))
        {
            return Ok(());
        }
        match &execution.prerequisites.stored_seed {
            Ok(None) => {}
            // A user who may not read Secrets cannot have stored one.
            Err(failure) if failure.is_forbidden() => {}
            Ok(Some(_)) | Err(_) => self.delete_own_secret(&seed_id(self.owner)).await?,
        }
        if execution.prerequisites.stored_seed.is_ok() {
            for component in execution.inputs.observed.stored.stand_ins.keys() {
                self.delete_own_secret(&stored::id(self.owner, component))
                    .await?;
            }
        }
        self.delete_snapshots(&execution.inputs.observed.stored.snapshots.all)
            .await?;
        if execution.lock.exists().await {
            self.writer().await?;
            execution
                .lock
                .delete(&execution.schedule.gate, self.owner)
                .await?;
        }
        Ok(())
    }
}
