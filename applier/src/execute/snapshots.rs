//! Stores a release's snapshot before its objects are written, and its outcome afterwards.
//!
//! Snapshots help later runs, and this one does not need its own. So a refusal to store one is a
//! note, and the release goes on.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Failure, Form, Mode, Resource};
use secateur_inventory::{ENGINE_LABEL, Metadata};
use serde_json::{Value, json};

use super::{Executor, all};
use crate::Wait;
use crate::error::{Fault, Result};
use crate::observe::{self, Snapshot, Snapshots};
use crate::plan::snapshots;
use crate::snapshot::{self, Packable, Standing, StoredComponent, Summary};

impl Executor<'_> {
    fn snapshots(&self) -> &Snapshots {
        &self.execution.inputs.observed.stored.snapshots
    }

    /// It is worked out once, since that digests every rendered object's hash.
    fn due_snapshot(&self) -> Option<&Summary> {
        let (inputs, schedule) = (self.execution.inputs, self.execution.schedule);
        let due = || snapshots::due(inputs, schedule, self.client.now().as_second());
        self.due_snapshot.get_or_init(due).as_ref()
    }

    /// Stores the snapshot if one is due, and returns it with its serial number.
    pub(super) async fn store_snapshot(&self) -> Result<Option<(u32, Snapshot)>> {
        let (inputs, schedule) = (self.execution.inputs, self.execution.schedule);
        let Some(mut summary) = self.due_snapshot().cloned() else {
            return Ok(None);
        };
        if self.snapshots().are_hidden {
            self.note_no_history("this user may not list Secrets in targetNamespace");
            return Ok(None);
        }
        let last = self.snapshots().all.keys().next_back();
        let serial = last.map_or(1, |last| last.saturating_add(1));
        let carried = self.carried_over().await?;
        let has_hidden_fields = |name: &str| {
            let found = schedule.hidden_fields.get(name);
            let recorded = || self.records().facts(name).map(|it| &it.hidden_fields);
            found.or_else(recorded).is_some_and(|it| !it.is_empty())
        };
        let (release, redactor) = (inputs.release, self.client.redactor());
        let contents = snapshot::contents(
            release,
            inputs.desired,
            carried,
            redactor,
            has_hidden_fields,
        );
        let secrets = snapshot::to_secrets(self.owner, &contents, serial, &mut summary);
        let secrets = secrets.map_err(|error| Fault::Internal(error.to_string()))?;
        // A user who may not store it would otherwise take the Lease in every idle run.
        if !schedule.steps.values().any(|step| step.writes)
            && let Err(refusal) = self.create_part(serial, 0, &secrets[0], Mode::DryRun).await
            && refusal.is_forbidden()
        {
            self.note_no_history(&refusal.to_string());
            return Ok(None);
        }
        self.writer().await?;
        let mut stored = Snapshot::default();
        // The first part has the summary. It goes last, so a snapshot that has one is complete.
        for (part, secret) in secrets.iter().enumerate().rev() {
            match self.create_part(serial, part, secret, Mode::Write).await {
                Ok(created) => stored.secrets.insert(0, created),
                Err(refusal) if refusal.code().is_some() => {
                    self.note_no_history(&refusal.to_string());
                    return Ok(Some((serial, stored)));
                }
                Err(failure) => return Err(failure.into()),
            }
        }
        stored.summary = Some(summary);
        Ok(Some((serial, stored)))
    }

    /// The installed components that this run sets aside, each from the snapshot that it was last
    /// written from.
    async fn carried_over(&self) -> Result<Vec<StoredComponent<Packable<'static>>>> {
        let release = self.execution.inputs.release;
        let is_aside = |name: &String| match release.engine.spec.component(name) {
            Some(_) => release.set_aside.iter().any(|it| it.name == *name),
            None => release.leaves_alone(name),
        };
        let names = self.records().iter().map(|(name, _)| name);
        let mut wanted = BTreeSet::from_iter(names.filter(|name| is_aside(name)));
        let mut found = BTreeMap::new();
        for (serial, summary) in self.snapshots().in_use() {
            if wanted.is_empty() {
                break;
            }
            let read = observe::snapshots::read(&self.client, self.owner, serial, summary).await?;
            for stored in read.into_iter().flat_map(|it| it.components) {
                if !wanted.contains(&stored.name) {
                    continue;
                }
                let sides = self
                    .records()
                    .facts(&stored.name)
                    .zip(stored.particulars.as_ref());
                if sides.is_some_and(|(facts, it)| {
                    !facts.unapplied && facts.input_digest == it.input_digest
                }) {
                    wanted.remove(&stored.name);
                }
                found.insert(stored.name.clone(), stored);
            }
        }
        Ok(found.into_values().collect())
    }

    /// Whether the release of this run has been in place as a whole before.
    pub(super) fn was_whole_before(&self) -> bool {
        let newest = self.snapshots().readable().next().map(|(_, it)| it);
        let number = self.due_snapshot().or(newest).map(|it| it.number);
        let release = number.and_then(|number| self.snapshots().of_release(number));
        release.is_some_and(|(_, it)| it.outcome.is_whole())
    }

    async fn create_part(
        &self,
        serial: u32,
        part: usize,
        secret: &Value,
        mode: Mode,
    ) -> Result<Metadata, Failure> {
        let (secrets, id) = (
            Resource::secrets(),
            snapshot::secret_id(self.owner, serial, part),
        );
        match self.client.create(&secrets, &id, secret, mode).await {
            // The reply to our own request may have been lost, and the request sent again.
            Err(failure) if failure.is_conflict() => {
                let live = self.client.get(&secrets, &id, Form::Metadata).await?;
                let is_ours = |it: &Metadata| it.label(ENGINE_LABEL) == Some(&self.owner.name);
                live.map(|it| it.metadata).filter(is_ours).ok_or(failure)
            }
            created => Ok(created?.metadata),
        }
    }

    fn note_no_history(&self, why: &str) {
        self.progress().notes.push(format!(
            "No snapshot of this release is stored: {why}. Without one there is no rollback to it, \
             a field that the next release drops stays if someone else has taken it over, and drift is \
             repaired only while the source can be read."
        ));
    }

    /// Notes how the run ended in the newest snapshot, and deletes those that are spent. `stored` is
    /// the one that this run stored.
    pub(super) async fn conclude_snapshot(
        &self,
        stored: Option<(u32, Snapshot)>,
        result: &Result<()>,
    ) -> Result<()> {
        let inputs = self.execution.inputs;
        let is_stored = match &stored {
            Some((_, snapshot)) => snapshot.summary.is_some(),
            None => self.due_snapshot().is_none(),
        };
        let mut has_written = stored.is_some();
        let mut now = self.snapshots().clone();
        now.all.extend(stored);
        let number = now.readable().next().map(|(_, it)| it.number);
        self.progress().number = number.filter(|_| is_stored);
        let newest = now.all.values_mut().rfind(|it| it.summary.is_some());
        if let Some(Snapshot {
            summary: Some(summary),
            secrets,
        }) = newest
            && let Some(first) = secrets.first_mut()
            && let Some(outcome) = self.standing(result)
            && is_stored
            && !inputs.release.is_removal
            // A run of some components says nothing about a release of others.
            && (inputs.release.scope.only.is_empty() || inputs.release.scope.only == summary.only)
            && !summary.outcome.is_whole()
            && summary.outcome != outcome
        {
            summary.outcome = outcome;
            let (resource, version) = (Resource::secrets(), &first.resource_version);
            let id = resource.id(&self.owner.namespace, &first.name);
            let patch = json!({"metadata": {"annotations": summary.to_annotation()}});
            match self
                .writer()
                .await?
                .patch(&resource, &id, version, patch)
                .await
            {
                Ok(patched) => (*first, has_written) = (patched.metadata, true),
                // The next run tries again.
                Err(refusal) if refusal.code().is_some() => return Ok(()),
                Err(failure) => return Err(failure.into()),
            }
        }
        if !has_written {
            return Ok(());
        }
        let spent = snapshots::spent(&now, inputs.release.engine.spec.history_limit());
        now.all.retain(|serial, _| spent.contains(serial));
        self.delete_snapshots(&now.all).await
    }

    /// What the result says about the release. `None` if the run was only cut short.
    fn standing(&self, result: &Result<()>) -> Option<Standing> {
        let options = self.execution.options;
        Some(match result {
            Ok(()) if !self.execution.inputs.release.deferred.is_empty() => Standing::Progressing,
            Ok(()) if options.wait == Wait::Ready => Standing::Ready,
            Ok(()) => Standing::Applied,
            Err(error) if error.is_busy() || options.stop.is_stopped() => return None,
            // With no time to wait, the caller means to run again until the release is ready.
            Err(error)
                if error.is_not_ready() && options.timeout.is_zero() && !options.is_overdue =>
            {
                Standing::Progressing
            }
            Err(_) => Standing::Failed,
        })
    }

    pub(super) async fn delete_snapshots(&self, snapshots: &BTreeMap<u32, Snapshot>) -> Result<()> {
        let mut deletes = Vec::new();
        for snapshot in snapshots.values() {
            deletes.push(self.delete_snapshot(snapshot));
        }
        all(deletes).await
    }

    /// The first part goes first, so that what is left of a snapshot is never taken for a whole one.
    async fn delete_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let (secrets, gate) = (Resource::secrets(), &self.execution.schedule.gate);
        for secret in &snapshot.secrets {
            let id = secrets.id(&self.owner.namespace, &secret.name);
            let Ok(permit) = gate.pass_bookkeeping(&id, secret, self.owner) else {
                continue;
            };
            match self.writer().await?.delete(&secrets, permit).await {
                Err(failure) if failure.is_conflict() => self.delete_own_secret(&id).await?,
                Err(refusal) if refusal.is_forbidden() => {
                    let note = format!("An old snapshot stays: {refusal}.");
                    self.progress().notes.push(note);
                    break;
                }
                deleted => _ = deleted?,
            }
        }
        Ok(())
    }
}
