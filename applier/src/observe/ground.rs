//! What a run stands on: the kinds, the Lease, the seed, the target namespace and the record CRD.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use secateur_cluster::{Client, Discovery, Failure, Form, Live, Resource};
use secateur_inventory::{ENGINE_LABEL, ObjectId, Owner, Seal, kinds};
use secateur_release::Seed;
use serde_json::{Value, json};

use crate::Cluster;
use crate::error::{Fault, Result};

pub(crate) struct Ground {
    pub(crate) discovery: Arc<Discovery>,
    /// An earlier run asked for it, so it may be out of date.
    pub(crate) is_remembered: bool,
    pub(crate) lacks_namespace: bool,
    /// The target namespace is being deleted, so nothing can be created in it.
    pub(crate) is_namespace_going: bool,
    pub(crate) record_crd: RecordCrd,
    /// An error here matters only to a chart that draws from the seed.
    pub(crate) stored_seed: Result<Option<Live>, Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordCrd {
    Absent,
    /// The operator's, or one of ours that has lost a part.
    Narrow,
    Wide,
    /// This user may not read it.
    Hidden,
}

pub(crate) fn lease_id(owner: &Owner) -> ObjectId {
    Resource::leases().id(&owner.namespace, &format!("secateur-{}", owner.name))
}

pub(crate) fn seed_id(owner: &Owner) -> ObjectId {
    Resource::secrets().id(&owner.namespace, &format!("secateur-seed-{}", owner.name))
}

impl Ground {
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

    /// `None` unless the seed is stored and sound.
    pub(crate) fn seal(&self) -> Option<Seal> {
        let secret = self.stored_seed.as_ref().ok()?.as_ref()?;
        Some(Seal::of_seed(&seed_bytes(secret)?))
    }

    /// The stored one, or else a new one that an apply stores if a chart draws from it.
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
    let is_guarded =
        crd["metadata"]["annotations"]["multiclusterengine.openshift.io/ignore"].is_string();
    match is_wide && is_guarded {
        true => RecordCrd::Wide,
        false => RecordCrd::Narrow,
    }
}
