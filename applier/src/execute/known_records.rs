//! The records as this run knows them. Each is written only when it changes, and only over the
//! contents that were read.

use std::collections::BTreeMap;

use secateur_cluster::{Deleted, Form, Live, Mode, Resource};
use secateur_inventory::{Contents, FINALIZER, Facts, Keeper, ObjectId, Record, Seal};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Executor;
use super::write::{ATTEMPTS, NO_SUCH_VERSION};
use crate::error::{Fault, Result};
use crate::observe::Records;
use crate::plan::Schedule;

pub(super) struct KnownRecords(BTreeMap<String, Mutex<Option<Record>>>);

/// What a record is to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Draft {
    pub(super) contents: Contents,
    /// `None` leaves them as they are.
    pub(super) replicas: Option<i32>,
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
        // What an autoscaler sets meanwhile is not put back.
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

    fn says(&self, record: &Record, draft: &Draft) -> bool {
        record.contents == draft.contents
            && draft
                .replicas
                .is_none_or(|replicas| record.replicas == Some(replicas))
            && record.has_our_finalizer() == draft.has_finalizer
            && record.is_marked(self.owner)
    }

    /// `None` if the record is no longer as it is known.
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
                // Unlike a POST, an apply is not delayed while the CRD is new.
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

    /// Others may change a record's metadata, replicas and status under us, but not its contents.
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

    /// A status is no one's source of truth, so it is written without the Lease.
    pub(super) async fn publish_status(&self, name: &str, status: Value) -> Result<()> {
        let mut known = self.known_records.slot(name)?.lock().await;
        if known
            .as_ref()
            .is_none_or(|record| json!(record.status) == status)
        {
            return Ok(());
        }
        let (records, id) = (Resource::records(), self.record_id(name));
        match self
            .client
            .unfenced()
            .patch_status(&records, &id, status)
            .await
        {
            Err(failure) if failure.is_conflict() => self.progress().status_conflicts += 1,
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
