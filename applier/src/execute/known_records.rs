//! Reads, writes and deletes records, and remembers their latest state during a run.
//!
//! The rest of the executor says what a record should contain, and this module writes it if it
//! differs. A write names the `resourceVersion` last seen. On a conflict the record is read again:
//! others may have changed its metadata, replicas or status, but changed contents end the run.

use std::collections::BTreeMap;

use secateur_cluster::{Class, Deleted, Form, Live, Mode, Resource};
use secateur_crds::RecordStatus;
use secateur_inventory::{Contents, FINALIZER, Facts, Keeper, ObjectId, Record, Seal};
use serde_json::json;
use tokio::sync::Mutex;

use super::Executor;
use super::write::{ATTEMPTS, NO_SUCH_VERSION};
use crate::error::{Fault, Result};
use crate::observe::Records;
use crate::plan::Schedule;

/// The latest state of each record, by name, or `None` if it does not exist. Each has its own lock,
/// so that concurrent components take turns on one record without blocking the others.
pub(super) struct KnownRecords(BTreeMap<String, Mutex<Option<Record>>>);

/// What a record is to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Draft {
    pub(super) contents: Contents,
    /// The record's `spec.replicas`. `None` leaves it as it is.
    pub(super) replicas: Option<i32>,
    /// Whether the record carries our finalizer.
    pub(super) has_finalizer: bool,
}

/// What deleting a record does if it has gained an operand's finalizer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    /// Starts its cleanup.
    Tell,
    /// Leaves the record in place, and fails.
    Spare,
}

impl KnownRecords {
    pub(super) fn new(records: &Records, schedule: &Schedule, seal: Option<Seal>) -> Self {
        let planned = schedule
            .ahead
            .iter()
            .map(|ahead| (ahead.name.clone(), None));
        let existing = records.all().cloned().map(|mut record| {
            // What a lost seed sealed must look the same here as when the record is read again.
            if let Some((seal, facts)) = seal.zip(record.contents.facts.as_mut()) {
                seal.open(facts);
            }
            (record.metadata.name.clone(), Some(record))
        });
        Self(
            planned
                .chain(existing)
                .map(|(name, record)| (name, Mutex::new(record)))
                .collect(),
        )
    }

    fn slot(&self, name: &str) -> Result<&Mutex<Option<Record>>> {
        let unplanned = || Fault::Internal(format!("record {name} is not in the plan"));
        Ok(self.0.get(name).ok_or_else(unplanned)?)
    }

    pub(super) async fn get(&self, name: &str) -> Option<Record> {
        self.0.get(name)?.lock().await.clone()
    }

    pub(super) async fn facts(&self, name: &str) -> Option<Facts> {
        self.0
            .get(name)?
            .lock()
            .await
            .as_ref()?
            .contents
            .facts
            .clone()
    }
}

impl Executor<'_> {
    fn parse_record(&self, live: Live) -> Result<Record> {
        let mut record = Record::parse(live.metadata, &live.body).map_err(Fault::Record)?;
        Records::open(
            &mut record,
            self.owner,
            self.execution.inputs.discovery,
            self.seal,
        );
        Ok(record)
    }

    pub(super) fn record_id(&self, name: &str) -> ObjectId {
        Resource::records().id(&self.owner.namespace, name)
    }

    pub(super) async fn update_facts(
        &self,
        name: &str,
        change: impl FnOnce(&mut Facts),
    ) -> Result<()> {
        self.update_record(name, |draft| {
            change(draft.contents.facts.get_or_insert_default())
        })
        .await
    }

    /// Applies `change` to the record, creating it if need be. Nothing is sent if nothing changes.
    pub(super) async fn update_record(
        &self,
        name: &str,
        change: impl FnOnce(&mut Draft),
    ) -> Result<()> {
        let mut known = self.known_records.slot(name)?.lock().await;
        let mut draft = Draft {
            contents: known
                .as_ref()
                .map(|record| record.contents.clone())
                .unwrap_or_default(),
            replicas: None,
            has_finalizer: known.as_ref().is_some_and(Record::has_our_finalizer),
        };
        change(&mut draft);
        // A count that the record already has is not sent, so that a retry cannot undo what an
        // autoscaler has set meanwhile.
        draft
            .replicas
            .take_if(|replicas| known.as_ref().and_then(|r| r.replicas) == Some(*replicas));
        for _ in 0..ATTEMPTS {
            if known
                .as_ref()
                .is_some_and(|record| self.says(record, &draft))
            {
                return Ok(());
            }
            match self.send_record(name, known.as_ref(), &draft).await? {
                Some(live) => {
                    // Removing the last finalizer of a deleted record makes it go.
                    let is_gone =
                        live.metadata.is_terminating() && live.metadata.finalizers.is_empty();
                    *known = Some(self.parse_record(live)?).filter(|_| !is_gone);
                    return Ok(());
                }
                None => {
                    let was_dying = known.as_ref().is_some_and(|r| r.metadata.is_terminating());
                    *known = self
                        .read_again(name, known.as_ref(), Some(&draft.contents))
                        .await?;
                    if known.is_none() && was_dying && draft.contents.entries.is_empty() {
                        return Ok(());
                    }
                }
            }
        }
        Err(self.record_changed(name).into())
    }

    /// Whether the record already says all that the draft does.
    fn says(&self, record: &Record, draft: &Draft) -> bool {
        record.contents == draft.contents
            && draft
                .replicas
                .is_none_or(|replicas| record.replicas == Some(replicas))
            && record.has_our_finalizer() == draft.has_finalizer
            && record.is_marked(self.owner)
    }

    /// Writes the draft. Returns `None` if the record has changed or gone since it was `known`.
    async fn send_record(
        &self,
        name: &str,
        known: Option<&Record>,
        draft: &Draft,
    ) -> Result<Option<Live>> {
        let (client, records, id) = (
            self.writer().await?,
            Resource::records(),
            self.record_id(name),
        );
        let mut contents = draft.contents.clone();
        if let Some((seal, facts)) = self.seal.zip(contents.facts.as_mut()) {
            seal.close(facts);
        }
        let mut object = contents.to_object(name, self.owner);
        if let Some(replicas) = draft.replicas {
            object["spec"]["replicas"] = replicas.into();
        }
        if draft.has_finalizer != known.is_some_and(Record::has_our_finalizer) {
            let mut finalizers = known.map(Record::foreign_finalizers).unwrap_or_default();
            finalizers.extend(draft.has_finalizer.then_some(FINALIZER));
            object["metadata"]["finalizers"] = finalizers.into();
        }
        let sent = match known.map(|record| &record.metadata) {
            Some(metadata) => {
                if self.owner.is_tied_to_operator(metadata) {
                    object["metadata"]["ownerReferences"] =
                        json!(self.owner.references_without_operator(metadata));
                }
                client
                    .patch(&records, &id, &metadata.resource_version, object)
                    .await
            }
            None => {
                // If someone else creates the record first, this must fail, so it names a version
                // that cannot match. It is an apply because the server delays a POST while the CRD
                // is new.
                object["metadata"]["resourceVersion"] = NO_SUCH_VERSION.into();
                client
                    .apply(&records, &id, &object, Mode::Write, Form::Whole)
                    .await
            }
        };
        match sent {
            Err(failure) if failure.is_conflict() || failure.is_gone() => Ok(None),
            sent => Ok(Some(sent?)),
        }
    }

    /// Reads a record anew, and fails if someone else has changed its contents. They may equal
    /// `sent`, since our own write can land with its reply lost.
    async fn read_again(
        &self,
        name: &str,
        known: Option<&Record>,
        sent: Option<&Contents>,
    ) -> Result<Option<Record>> {
        let Some(live) = self
            .client
            .get(&Resource::records(), &self.record_id(name), Form::Whole)
            .await?
        else {
            return Ok(None);
        };
        let is_ours = matches!(
            Keeper::of(&live.metadata, self.owner),
            Keeper::Us | Keeper::Operator
        );
        let record = self.parse_record(live)?;
        let expected = [known.map(|known| &known.contents), sent];
        if is_ours && expected.contains(&Some(&record.contents)) {
            Ok(Some(record))
        } else {
            Err(self.record_changed(name).into())
        }
    }

    pub(super) async fn refresh_record(&self, name: &str) -> Result<Option<Record>> {
        let mut known = self.known_records.slot(name)?.lock().await;
        *known = self.read_again(name, known.as_ref(), None).await?;
        Ok(known.clone())
    }

    /// Deletes the record, or at least starts its deletion if it has finalizers.
    pub(super) async fn delete_record(&self, name: &str, operand: Operand) -> Result<()> {
        let mut known = self.known_records.slot(name)?.lock().await;
        for _ in 0..ATTEMPTS {
            let Some(record) = known
                .as_ref()
                .filter(|record| !record.metadata.is_terminating())
            else {
                return Ok(());
            };
            if operand == Operand::Spare && !record.foreign_finalizers().is_empty() {
                break;
            }
            let (records, id) = (Resource::records(), self.record_id(name));
            let gate = &self.execution.schedule.gate;
            let permit = gate.pass_bookkeeping(&id, &record.metadata, self.owner);
            let permit = permit.map_err(|why| Fault::Denied { id, why })?;
            *known = match self.writer().await?.delete(&records, permit).await {
                Ok(Deleted::Gone) => None,
                Err(failure) if !failure.is_conflict() => return Err(failure.into()),
                _ => self.read_again(name, Some(record), None).await?,
            };
        }
        Err(self.record_changed(name).into())
    }

    /// Writes a record's status if it differs. No run decides anything from it, so it is written
    /// without the Lease, and a conflict is only counted.
    pub(super) async fn publish_status(&self, name: &str, status: RecordStatus) -> Result<()> {
        let mut known = self.known_records.slot(name)?.lock().await;
        if known.as_ref().is_none_or(|record| record.status == status) {
            return Ok(());
        }
        let (records, id) = (Resource::records(), self.record_id(name));
        // A selector that is gone has to be sent as a null, or the old one would stay.
        let patch = json!({"replicas": status.replicas, "selector": status.selector});
        match self
            .client
            .unfenced()
            .patch_status(&records, &id, patch)
            .await
        {
            Err(failure) if failure.class() == Class::Conflict => {
                self.progress().status_conflicts += 1
            }
            Err(failure) => return Err(failure.into()),
            Ok(live) => {
                let written = self.parse_record(live)?;
                known
                    .iter_mut()
                    .filter(|k| k.contents == written.contents)
                    .for_each(|k| *k = written.clone());
            }
        }
        Ok(())
    }

    pub(super) fn record_changed(&self, name: &str) -> Fault {
        Fault::RecordChanged(format!("{}/{name}", self.owner.namespace))
    }
}
