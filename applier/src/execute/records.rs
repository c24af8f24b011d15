//! Grows the records before any object changes, and shrinks them afterwards.
//!
//! At every moment, each object that the engine may have created is in a record. So a run can be
//! killed anywhere, and the next one still knows what to prune (rule 6 in docs/safety-rules.md).
//! `plan::records` decides what is written ahead, and `known_records` sends the writes.

use secateur_cluster::{Form, Mode, Resource};
use secateur_inventory::{Contents, ENGINE_LABEL, Facts, ObjectId};
use secateur_release::{RenderedComponent, stored};

use super::known_records::{Draft, Operand};
use super::write::{ATTEMPTS, NO_SUCH_VERSION};
use super::{Executor, all};
use crate::error::{Fault, Result};

impl Executor<'_> {
    /// The name of the record that the component's entries are written to.
    pub(super) fn home(&self, component: &str) -> String {
        self.records().home(component)
    }

    /// Writes each record with its old and new entries together. This is the first step of a run.
    pub(super) async fn write_ahead(&self) -> Result<()> {
        if self.needs_setup() {
            self.writer().await?;
        }
        self.grow_records().await?;
        let components = self.execution.inputs.desired.components.iter();
        all(components.map(|component| self.move_in(component))).await
    }

    pub(super) async fn grow_records(&self) -> Result<()> {
        all(self.execution.schedule.ahead.iter().map(|ahead| {
            self.update_record(&ahead.name, |draft| {
                draft.contents = ahead.contents.clone();
                draft.replicas = ahead.replicas;
            })
        }))
        .await
    }

    /// Brings the component's stored delete hooks up to date, and retires its other records, such
    /// as one under a previous name. That is safe because its home record has all the entries by
    /// then.
    async fn move_in(&self, component: &RenderedComponent) -> Result<()> {
        let home = self.home(component.name());
        let digest = &component.facts.delete_hooks;
        if self
            .known_records
            .facts(&home)
            .await
            .is_some_and(|facts| facts.delete_hooks != *digest)
        {
            match digest {
                Some(_) => self.store_delete_hooks(component).await?,
                None => {
                    self.delete_own_secret(&stored::id(self.owner, component.name()))
                        .await?
                }
            }
            self.update_facts(&home, |facts| facts.delete_hooks = digest.clone())
                .await?;
        }
        // Our finalizer is only there during a removal, and this component is enabled again.
        self.update_record(&home, |draft| draft.has_finalizer = false)
            .await?;
        let records = self.records().of(component.name());
        for former in records.iter().filter(|record| record.metadata.name != home) {
            let Contents {
                component: old_name,
                facts,
                ..
            } = &former.contents;
            if old_name != component.name()
                && facts.as_ref().is_some_and(|f| f.delete_hooks.is_some())
            {
                self.delete_own_secret(&stored::id(self.owner, old_name))
                    .await?;
            }
            self.retire(&former.metadata.name, component.name()).await?;
        }
        Ok(())
    }

    /// Gets rid of a record that is no longer needed. One with an operand's finalizer is only
    /// emptied, because deleting it would tell the operand to clean up.
    pub(super) async fn retire(&self, name: &str, component: &str) -> Result<()> {
        let Some(record) = self.known_records.get(name).await else {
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
        if has_operand {
            Ok(())
        } else {
            self.delete_record(name, Operand::Spare).await
        }
    }

    /// Writes the Secret with the component's delete hooks, unless a Secret of that name is someone
    /// else's.
    async fn store_delete_hooks(&self, component: &RenderedComponent) -> Result<()> {
        let secret = stored::to_secret(self.owner, component.name(), &component.hooks);
        let mut secret = secret.map_err(|error| Fault::Internal(error.to_string()))?;
        let (secrets, id) = (
            Resource::secrets(),
            stored::id(self.owner, component.name()),
        );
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

    /// Deletes the Secret with the seed or with a component's delete hooks. Someone else's Secret
    /// of that name stays.
    pub(super) async fn delete_own_secret(&self, id: &ObjectId) -> Result<()> {
        let (secrets, gate) = (Resource::secrets(), &self.execution.schedule.gate);
        if let Some(live) = self.client.get(&secrets, id, Form::Metadata).await?
            && let Ok(permit) = gate.pass_bookkeeping(id, &live.metadata, self.owner)
        {
            self.writer().await?.delete(&secrets, permit).await?;
        }
        Ok(())
    }

    /// After a failure or a timeout: notes how far each component came, and drops no entry.
    pub(super) async fn note_outcomes(&self) -> Result<()> {
        let components = self.execution.inputs.desired.components.iter();
        all(components.map(|component| self.note_outcome(component.name()))).await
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

    /// Drops the entries that are settled, and marks each enabled component's release as finished.
    pub(super) async fn shrink_records(&self) -> Result<()> {
        let components = self.execution.inputs.desired.components.iter();
        let components = all(components.map(|component| self.shrink(component)));
        let removals = self.execution.schedule.removals.iter();
        let removals = all(removals.map(|removal| self.close_removal(removal)));
        let (components, removals) = futures::join!(components, removals);
        components.and(removals)
    }

    async fn shrink(&self, component: &RenderedComponent) -> Result<()> {
        let shrink = |Draft { contents, .. }: &mut Draft| {
            contents
                .entries
                .retain(|id, _| component.entries.contains_key(id) || self.is_pending(id));
            let facts = contents.facts.get_or_insert_default();
            finish(facts);
            // While an orphan is left, so is what the record knows about it.
            if contents.entries.len() == component.entries.len() {
                facts.helm_release = None;
                if let Some(hidden) = self.execution.schedule.hidden_fields.get(component.name()) {
                    facts.hidden_fields.clone_from(hidden);
                }
            }
        };
        self.update_record(&self.home(component.name()), shrink)
            .await
    }

    /// Whether an orphan's entry has to stay. It leaves only once its object is seen gone or is
    /// kept, since nothing would track the object afterwards.
    pub(super) fn is_pending(&self, id: &ObjectId) -> bool {
        self.execution.schedule.orphans.contains_key(id) && !self.progress().settled.contains(id)
    }
}

/// Clears the facts that describe a release in progress.
fn finish(facts: &mut Facts) {
    facts.pending = false;
    facts.hooks_done.clear();
    facts.install_hooks.clear();
    facts.failed_hook = None;
    facts.unapplied = false;
    facts.failure = None;
}
