//! Permissive CRDs and empty Namespaces, for what a platform expects but does not ship.
//!
//! When a run fails for a missing kind or Namespace, the rehearsal asks for a stand-in and runs
//! again. The report lists them, since a stand-in validates nothing.

use std::collections::{BTreeMap, BTreeSet};

use secateur_applier::{Missing, Object};
use secateur_crds::Engine;
use serde_json::{Value, json};

use super::sandbox_client::{CRD, SandboxClient};
use crate::error::Result;

/// The stand-ins made so far. None is made twice, which is what ends the retries.
pub(super) struct StandIns<'a> {
    client: &'a SandboxClient,
    /// The owner label, so that a release that ships the real thing can take a stand-in over.
    labels: Value,
    /// A kind missing from one of these is an API that Kubernetes lacks, which is worth finding.
    built_in_groups: Vec<String>,
    /// The versions of each group and kind.
    kinds: BTreeMap<(String, String), Vec<String>>,
    namespaces: BTreeSet<String>,
}

impl<'a> StandIns<'a> {
    /// Call it before the sandbox has any CRD.
    pub(super) async fn new(client: &'a SandboxClient, engine: &Engine) -> Result<Self> {
        Ok(Self {
            client,
            labels: json!({engine.spec.owner_label(): engine.metadata.name}),
            built_in_groups: client.groups().await?,
            kinds: BTreeMap::new(),
            namespaces: BTreeSet::new(),
        })
    }

    /// Whether it made something new.
    pub(super) async fn provide(&mut self, missing: Missing<'_>) -> Result<bool> {
        let stand_in = match missing {
            Missing::Namespace(name) => self.namespace(name),
            Missing::Kind { api_version, kind } => self.definition(api_version, kind).await?,
        };
        if let Some(object) = &stand_in {
            self.client.apply(object).await?;
        }
        Ok(stand_in.is_some())
    }

    fn namespace(&mut self, name: &str) -> Option<Value> {
        let metadata = json!({"name": name, "labels": self.labels});
        let is_new = self.namespaces.insert(name.to_owned());
        is_new.then(|| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    }

    async fn definition(&mut self, api_version: &str, kind: &str) -> Result<Option<Value>> {
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        if !group.contains('.') || self.built_in_groups.iter().any(|known| known == group) {
            return Ok(None);
        }
        let (key, name) = ((group.to_owned(), kind.to_owned()), crd_name(group, kind));
        let real = self
            .client
            .cluster()
            .get("apiextensions.k8s.io/v1", CRD, "", &name);
        if !self.kinds.contains_key(&key) && real.await?.is_some() {
            return Ok(None);
        }
        let versions = self.kinds.entry(key).or_default();
        if versions.iter().any(|known| known == version) {
            return Ok(None);
        }
        versions.push(version.to_owned());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let served = versions.iter().enumerate().map(|(index, version)| {
            json!({"name": version, "served": true, "storage": index == 0, "schema": schema})
        });
        Ok(Some(json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": CRD,
            "metadata": {
                "name": name,
                "labels": self.labels,
                // The server asks for this in groups under k8s.io.
                "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"},
            },
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural(kind)},
                "versions": served.collect::<Vec<_>>(),
            },
        })))
    }

    /// A stand-in has the owner label and is in no record, so it would otherwise count as leaked.
    pub(super) fn made(&self, object: &Object) -> bool {
        match object.kind.as_str() {
            "Namespace" => self.namespaces.contains(&object.name),
            CRD => (self.kinds.keys()).any(|(group, kind)| crd_name(group, kind) == object.name),
            _ => false,
        }
    }

    pub(super) fn names(&self) -> Vec<String> {
        let kinds = self
            .kinds
            .keys()
            .map(|(group, kind)| format!("{kind}.{group}"));
        let namespaces = self
            .namespaces
            .iter()
            .map(|name| format!("Namespace {name}"));
        kinds.chain(namespaces).collect()
    }
}

fn crd_name(group: &str, kind: &str) -> String {
    format!("{}.{group}", plural(kind))
}

fn plural(kind: &str) -> String {
    let kind = kube::api::GroupVersionKind::gvk("", "", kind);
    kube::api::ApiResource::from_gvk(&kind).plural
}
