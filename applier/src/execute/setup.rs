//! Sets up what must exist before a run's first write.
//!
//! That is the target namespace, the Lease, the record CRD and the seed, in that order. It happens
//! when some part of the executor first asks for `writer`, so a run with nothing to change does not
//! take the Lease.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use secateur_cluster::{Class, Client, Form, Mode, Resource};
use secateur_inventory::{Contents, kinds};
use serde_json::json;
use tokio::sync::OnceCell;

use super::{Execution, Executor};
use crate::error::{Fault, Result};
use crate::observe::{RecordCrd, seed_id, seed_secret};

/// The server takes a moment to serve a CRD's new schema.
const PROBES: u32 = 200;
const PROBE_PAUSE: Duration = Duration::from_millis(25);

/// Makes sure that the setup is tried only once, however many components ask for it.
#[derive(Default)]
pub(super) struct Once {
    done: OnceCell<()>,
    was_tried: AtomicBool,
}

impl Executor<'_> {
    /// The client to write with. The first call does the setup, and takes the Lease.
    pub(super) async fn writer(&self) -> Result<&Client> {
        let set_up = || async {
            // After a failure the cell would let the next caller try again. The first has the
            // error.
            if self.setup.was_tried.swap(true, Ordering::Relaxed) {
                Err(Fault::Skipped.into())
            } else {
                self.set_up().await
            }
        };
        self.setup.done.get_or_try_init(set_up).await?;
        Ok(&self.client)
    }

    /// Whether there is something to set up even if no object or record changes.
    pub(super) fn needs_setup(&self) -> bool {
        self.needs_seed()
            || (self.needs_records()
                && self.execution.prerequisites.record_crd == RecordCrd::Narrow)
    }

    fn needs_seed(&self) -> bool {
        let Execution { seed, inputs, .. } = &self.execution;
        seed.is_provisional && inputs.desired.needs_seed() && inputs.release.sweep.is_none()
    }

    fn needs_records(&self) -> bool {
        !self.execution.schedule.ahead.is_empty()
    }

    async fn set_up(&self) -> Result<()> {
        let prerequisites = self.execution.prerequisites;
        // Making the namespace again, only to hold a Lease, would leave it behind.
        let release = self.execution.inputs.release;
        if (release.is_removal || release.sweep.is_some())
            && (prerequisites.lacks_namespace || prerequisites.is_namespace_going)
        {
            self.execution.lock.go_without();
            return Ok(());
        }
        if prerequisites.lacks_namespace {
            self.create_namespace().await?;
        }
        self.execution.lock.take().await?;
        if self.needs_records() {
            self.widen_record_crd().await?;
        }
        if self.needs_seed() {
            self.store_seed().await?;
        }
        Ok(())
    }

    /// Creates the target namespace. The Lease lives there, so this write has to come before it.
    async fn create_namespace(&self) -> Result<()> {
        let (client, namespaces) = (self.client.unfenced(), Resource::namespaces());
        let id = namespaces.id("", &self.owner.namespace);
        let mut namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": id.name}});
        // If a component renders this Namespace too, it must be ours when that component applies
        // it.
        if self
            .execution
            .inputs
            .desired
            .objects_and_hooks()
            .any(|object| object.id == id)
        {
            for (key, value) in self.owner.labels() {
                namespace["metadata"]["labels"][key] = value.into();
            }
        }
        match client
            .create(&namespaces, &id, &namespace, Mode::Write)
            .await
        {
            Err(failure) if !failure.is_conflict() => Err(failure.into()),
            _ => Ok(()),
        }
    }

    /// Installs or updates the record CRD if need be, and waits until the server stores entries.
    async fn widen_record_crd(&self) -> Result<()> {
        let probes = match self.execution.prerequisites.record_crd {
            RecordCrd::Wide => return Ok(()),
            RecordCrd::Hidden => 1,
            RecordCrd::Absent | RecordCrd::Narrow => {
                let documents =
                    secateur_renderer::yaml::documents("CRD", secateur_crds::RECORD_CRD.as_bytes());
                let crd = documents
                    .map_err(|error| Fault::Internal(error.to_string()))?
                    .pop();
                let crds = Resource::crds();
                let id = crds.id("", kinds::RECORD_CRD);
                self.client
                    .apply(
                        &crds,
                        &id,
                        &crd.unwrap_or_default(),
                        Mode::Write,
                        Form::Metadata,
                    )
                    .await?;
                self.execution.cluster.forget_discovery();
                PROBES
            }
        };
        for _ in 0..probes {
            if self.keeps_lists().await? {
                return Ok(());
            }
            tokio::time::sleep(PROBE_PAUSE).await;
        }
        Err(Fault::NarrowRecordCrd.into())
    }

    /// Asks by a dry run whether the server stores a record's entries. Under a schema that lacks
    /// the field, it would drop them without an error.
    async fn keeps_lists(&self) -> Result<bool> {
        let records = Resource::records();
        let id = records.id(&self.owner.namespace, "secateur.probe");
        let probe = Contents::default().to_object(&id.name, self.owner);
        match self
            .client
            .apply(&records, &id, &probe, Mode::DryRun, Form::Whole)
            .await
        {
            Ok(answer) => Ok(answer.body["spec"]["managedResources"].is_array()),
            Err(failure) if matches!(failure.class(), Class::NotFound | Class::Invalid) => {
                Ok(false)
            }
            Err(failure) => Err(failure.into()),
        }
    }

    async fn store_seed(&self) -> Result<()> {
        let (secrets, id) = (Resource::secrets(), seed_id(self.owner));
        let secret = seed_secret(self.owner, &self.execution.seed);
        match self
            .client
            .create(&secrets, &id, &secret, Mode::Write)
            .await
        {
            Err(failure) if failure.is_conflict() => {}
            created => return Ok(created.map(drop)?),
        }
        // The Secret exists. Either the reply to our own write was lost, or another run stored its
        // seed first and we must render again with that one.
        match self.client.get(&secrets, &id, Form::Whole).await? {
            Some(stored) if stored.body["data"] == secret["data"] => Ok(()),
            _ => Err(Fault::Overtaken.into()),
        }
    }
}
