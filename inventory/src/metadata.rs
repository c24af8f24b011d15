//! Holds the fields of a live object's `metadata` that secateur reads.
//!
//! The cluster crate parses them from each object that it receives. Ownership, keep marks and the
//! delete gate are judged from metadata alone, so many reads need not fetch the rest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::split_api_version;

/// What is read of a live object's `metadata`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub deletion_timestamp: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
    pub managed_fields: Vec<ManagedFields>,
}

/// An entry of `metadata.ownerReferences`: an object whose deletion can take this one along.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

/// An entry of `metadata.managedFields`: the fields that one writer of the object owns.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ManagedFields {
    pub manager: String,
    pub operation: String,
    pub api_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    pub fields_type: String,
    /// The set of fields, left as JSON text. Parsed, the sets of thousands of objects would take
    /// most of a run's memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields_v1: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
}

impl Metadata {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// Whether the object has been deleted, and only waits for its finalizers or grace period.
    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        let mut references = self.owner_references.iter();
        references.find(|reference| reference.controller == Some(true))
    }
}

impl OwnerReference {
    pub(crate) fn is_multicluster_engine(&self) -> bool {
        self.group_kind() == ("multicluster.openshift.io", "MultiClusterEngine")
    }

    pub(crate) fn is_engine(&self) -> bool {
        self.group_kind() == ("secateur.dev", "Engine")
    }

    fn group_kind(&self) -> (&str, &str) {
        (split_api_version(&self.api_version).0, &self.kind)
    }
}
