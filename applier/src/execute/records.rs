//! Rule 6: records grow before the objects change, and shrink after.

use secateur_cluster::{Form, Mode, Resource};
use secateur_inventory::{Contents, ENGINE_LABEL, Facts, ObjectId};
use secateur_release::{Part, stored};

use super::ledger::{Draft, Operand};
use super::write::{ATTEMPTS, NO_SUCH_VERSION};
use super::{Executor, all};
use crate::error::{Fault, Result};

impl Executor<'_> {
    pub(super) fn home(&self, component: &str) -> String {
        self.records().home(component)
    }

    pub(super) async fn write_ahead(&self) -> Result<()> {
        if self.needs_setup() {
            self.writer().await?;
        }
        all(self.task.schedule.ahead.iter().map(|ahead| {
            self.update_record(&ahead.name, |draft| {
                draft.contents = ahead.contents.clone();
                draft.replicas = ahead.replicas;
            })
        }))
        .await?;
        let parts = self.task.inputs.desired.parts.iter();
        all(parts.map(|part| self.move_in(part))).await
    }

    /// Once its home record has everything, a component needs no other.
    async fn move_in(&self, part: &Part) -> Result<()> {
        let home = self.home(part.name());
        let digest = &part.facts.delete_hooks;
        if self
            .ledger
            .facts(&home)
            .await
            .is_some_and(|facts| facts.delete_hooks != *digest)
        {
            match digest {
                Some(_) => self.store_delete_hooks(part).await?,
                None => {
                    self.delete_own_secret(&stored::id(self.owner, part.name()))
                        .await?
                }
            }
            self.update_facts(&home, |facts| facts.delete_hooks = digest.clone())
                .await?;
        }
        // It is there for a removal, which has been called off.
        self.update_record(&home, |draft| draft.has_finalizer = false)
            .await?;
        let records = self.records().of(part.name());
        for former in records.iter().filter(|record| record.metadata.name != home) {
            let Contents {
                component, facts, ..
            } = &former.contents;
            if component != part.name() && facts.as_ref().is_some_and(|f| f.delete_hooks.is_some())
            {
                self.delete_own_secret(&stored::id(self.owner, component))
                    .await?;
            }
            self.retire(&former.metadata.name, part.name()).await?;
        }
        Ok(())
    }

    /// Rule 9: deleting a record would start its operand's cleanup, so such a one is only emptied.
    pub(super) async fn retire(&self, name: &str, component: &str) -> Result<()> {
        let Some(record) = self.ledger.get(name).await else {
            return Ok(());
        };
        let has_operand = !record.foreign_finalizers().is_empty();
        if has_operand || record.has_our_finalizer() {
            let empty = |draft: &mut Draft| {
                draft.has_finalizer = false;
                draft.contents = Contents {
                    component: component.to_owned(),
                    facts: Some(Facts::default()),
                    ..Contents::default()
                };
            };
            self.update_record(name, empty).await?;
        }
        match has_operand {
            true => Ok(()),
            false => self.delete_record(name, Operand::Spare).await,
        }
    }

    /// Like any other write, it goes only over the state that was read.
    async fn store_delete_hooks(&self, part: &Part) -> Result<()> {
        let secret = stored::to_secret(self.owner, part.name(), &part.hooks);
        let mut secret = secret.map_err(|error| Fault::Internal(error.to_string()))?;
        let (secrets, id) = (Resource::secrets(), stored::id(self.owner, part.name()));
        let client = self.writer().await?;
        for _ in 0..ATTEMPTS {
            let live = client.get(&secrets, &id, Form::Metadata).await?;
            let live = live.map(|live| live.metadata);
            if live
                .as_ref()
                .is_some_and(|it| it.label(ENGINE_LABEL) != Some(&self.owner.name))
            {
                let place = format!("{}/{}", self.owner.namespace, id.name);
                return Err(Fault::ForeignSecret(place).into());
            }
            let version = live
                .as_ref()
                .map_or(NO_SUCH_VERSION, |it| &it.resource_version);
            secret["metadata"]["resourceVersion"] = version.into();
            match client
                .apply(&secrets, &id, &secret, Mode::Write, Form::Metadata)
                .await
            {
                Err(failure) if failure.is_conflict() => {}
                written => return Ok(written.map(drop)?),
            }
        }
        Err(Fault::Restless(id).into())
    }

    /// The seed, or a component's delete hooks. Someone else's Secret of that name stays.
    pub(super) async fn delete_own_secret(&self, id: &ObjectId) -> Result<()> {
        let (secrets, gate) = (Resource::secrets(), &self.task.schedule.gate);
        if let Some(live) = self.client.get(&secrets, id, Form::Metadata).await?
            && let Ok(permit) = gate.pass_bookkeeping(id, &live.metadata, self.owner)
        {
            self.writer().await?.delete(&secrets, permit).await?;
        }
        Ok(())
    }

    /// After a failure or a timeout: notes how far each component came, and drops no entry.
    pub(super) async fn note_outcomes(&self) -> Result<()> {
        let parts = self.task.inputs.desired.parts.iter();
        all(parts.map(|part| self.note_outcome(part.name()))).await
    }

    async fn note_outcome(&self, component: &str) -> Result<()> {
        let (is_complete, is_applied, failure) = {
            let progress = self.progress();
            let failure = progress.failures.get(component).cloned();
            (
                progress.completed.contains(component),
                progress.applied.contains(component),
                failure,
            )
        };
        let has_failed = failure.is_some();
        let note = |facts: &mut Facts| {
            if is_complete {
                return finish(facts);
            }
            facts.unapplied &= !is_applied;
            if is_applied || has_failed {
                facts.failure = failure;
            }
        };
        let noted = self.update_facts(&self.home(component), note).await;
        // What stopped the component may stop this write too, and is the error worth telling.
        if has_failed { Ok(()) } else { noted }
    }

    pub(super) async fn shrink_records(&self) -> Result<()> {
        let parts = self.task.inputs.desired.parts.iter();
        let parts = all(parts.map(|part| self.shrink(part)));
        let removals = self.task.schedule.removals.iter();
        let removals = all(removals.map(|removal| self.close_removal(removal)));
        let (parts, removals) = futures::join!(parts, removals);
        parts.and(removals)
    }

    async fn shrink(&self, part: &Part) -> Result<()> {
        let shrink = |Draft { contents, .. }: &mut Draft| {
            contents
                .entries
                .retain(|id, _| part.entries.contains_key(id) || self.is_pending(id));
            let facts = contents.facts.get_or_insert_default();
            finish(facts);
            // While an orphan is left, so is what the record knows about it.
            if contents.entries.len() == part.entries.len() {
                facts.helm_release = None;
                if let Some(hidden) = self.task.schedule.hidden_fields.get(part.name()) {
                    facts.hidden_fields.clone_from(hidden);
                }
            }
        };
        self.update_record(&self.home(part.name()), shrink).await
    }

    /// Rule 6: an entry leaves only once its object is seen gone or is released.
    pub(super) fn is_pending(&self, id: &ObjectId) -> bool {
        self.task.schedule.orphans.contains_key(id) && !self.progress().settled.contains(id)
    }
}

fn finish(facts: &mut Facts) {
    facts.pending = false;
    facts.hooks_done.clear();
    facts.install_hooks.clear();
    facts.failed_hook = None;
    facts.unapplied = false;
    facts.failure = None;
}
