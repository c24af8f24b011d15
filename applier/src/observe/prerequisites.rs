//! Reads what a run needs before it can read the records or render anything.
//!
//! That is the served kinds, the seed, and the state of the target namespace and of the record CRD.
//! `execute::setup` later creates what is missing. The names of the seed and the Lease are here
//! too.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use secateur_cluster::{Client, Discovery, Failure, Form, Live, Resource};
use secateur_inventory::{ENGINE_LABEL, ObjectId, Owner, Seal, kinds};
use secateur_release::Seed;
use serde_json::{Value, json};

use crate::Cluster;
use crate::error::{Fault, Result};

/// The first things that a run reads from the cluster.
pub(crate) struct Prerequisites {
    pub(crate) discovery: Arc<Discovery>,
    /// `discovery` was cached by an earlier run, so it may be out of date.
    pub(crate) is_remembered: bool,
    /// The target namespace does not exist.
    pub(crate) lacks_namespace: bool,
    /// The target namespace is being deleted, so nothing can be created in it.
    pub(crate) is_namespace_going: bool,
    pub(crate) record_crd: RecordCrd,
    /// The seed's Secret. An error is kept for later, because a run that needs no seed must work
    /// for a user who may not read Secrets.
    pub(crate) stored_seed: Result<Option<Live>, Failure>,
}

/// Whether the cluster's CRD for records can store what we write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordCrd {
    Absent,
    /// It lacks a part that we need: it is the operator's version, or ours after an edit.
    Narrow,
    /// It has all that we need.
    Wide,
    /// This user may not read it.
    Hidden,
}

/// The Lease that lets only one run of the engine write at a time.
pub(crate) fn lease_id(owner: &Owner) -> ObjectId {
    Resource::leases().id(&owner.namespace, &format!("secateur-{}", owner.name))
}

/// The Secret that holds the engine's seed.
pub(crate) fn seed_id(owner: &Owner) -> ObjectId {
    Resource::secrets().id(&owner.namespace, &format!("secateur-seed-{}", owner.name))
}

impl Prerequisites {
    pub(crate) async fn read(cluster: &Cluster, client: &Client, owner: &Owner) -> Result<Self> {
        let (namespaces, crds, secrets) = (
            Resource::namespaces(),
            Resource::crds(),
            Resource::secrets(),
        );
        let ids = (
            namespaces.id("", &owner.namespace),
            crds.id("", kinds::RECORD_CRD),
            seed_id(owner),
        );
        let (discovery, namespace, crd, stored_seed) = futures::join!(
            cluster.0.discovery(client),
            client.get(&namespaces, &ids.0, Form::Metadata),
            client.get(&crds, &ids.1, Form::Whole),
            client.get(&secrets, &ids.2, Form::Whole),
        );
        let (discovery, is_remembered) = discovery?;
        let (lacks_namespace, is_namespace_going) = match namespace {
            Err(failure) if failure.is_forbidden() => (false, false),
            found => found?.map_or((true, false), |live| {
                (false, live.metadata.is_terminating())
            }),
        };
        let record_crd = match crd {
            Err(failure) if failure.is_forbidden() => RecordCrd::Hidden,
            crd => crd?.map_or(RecordCrd::Absent, |crd| width(&crd.body)),
        };
        Ok(Self {
            discovery,
            is_remembered,
            lacks_namespace,
            is_namespace_going,
            record_crd,
            stored_seed,
        })
    }

    /// What seals the digests in records. `None` unless the seed is stored and valid.
    pub(crate) fn seal(&self) -> Option<Seal> {
        let secret = self.stored_seed.as_ref().ok()?.as_ref()?;
        Some(Seal::of_seed(&seed_bytes(secret)?))
    }

    /// The stored seed, or else a new one that an apply stores if the release needs it.
    pub(crate) fn seed(&self, owner: &Owner) -> Result<Seed> {
        let mut bytes = [0; 32];
        let Ok(Some(secret)) = &self.stored_seed else {
            getrandom::fill(&mut bytes)
                .map_err(|error| Fault::Internal(format!("cannot draw a seed: {error}")))?;
            return Ok(Seed::provisional(bytes));
        };
        let damaged = || {
            Fault::Damaged(
                format!("{}/{}", owner.namespace, seed_id(owner).name),
                "a seed",
            )
        };
        bytes = seed_bytes(secret).ok_or_else(damaged)?;
        Ok(Seed::stored(bytes))
    }
}

fn seed_bytes(secret: &Live) -> Option<[u8; 32]> {
    let text = secret.body["data"]["seed"].as_str()?;
    STANDARD.decode(text).ok()?.try_into().ok()
}

/// The Secret that stores a seed.
pub(crate) fn seed_secret(owner: &Owner, seed: &Seed) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": seed_id(owner).name, "labels": {ENGINE_LABEL: owner.name}},
        "type": "secateur.dev/seed.v1",
        "immutable": true,
        "data": {"seed": STANDARD.encode(seed.bytes)},
    })
}

fn width(crd: &Value) -> RecordCrd {
    let mut versions = crd["spec"]["versions"].as_array().into_iter().flatten();
    let is_wide = versions.any(|version| {
        let spec = &version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
        version["name"] == "v1"
            && spec["managedResources"].is_object()
            && spec["replicas"].is_object()
            && version["subresources"]["scale"].is_object()
    });
    // This annotation tells the operator to leave the CRD alone instead of putting its own back.
    let is_guarded =
        crd["metadata"]["annotations"]["multiclusterengine.openshift.io/ignore"].is_string();
    if is_wide && is_guarded {
        RecordCrd::Wide
    } else {
        RecordCrd::Narrow
    }
}
