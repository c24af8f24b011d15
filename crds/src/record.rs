//! The record of a component: the list of its objects, by which a later run knows what a new
//! release has dropped.
//!
//! Its names are those of the multicluster engine operator's resource, and its schema accepts all
//! that the operator's does, so that both can use one CRD.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// What a component has on the cluster.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[kube(
    group = "multicluster.openshift.io",
    version = "v1",
    kind = "InternalEngineComponent",
    shortname = "iec",
    namespaced,
    doc = "The record of one component of an engine: the objects that it may prune.",
    status = "RecordStatus",
    derive = "PartialEq",
    // Without this, the operator replaces the CRD at each start, and every list is dropped.
    annotation("multiclusterengine.openshift.io/ignore", "true"),
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct RecordSpec {
    /// The component's objects, sorted. Absent on a record that has never tracked any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_resources: Option<Vec<ManagedResource>>,
    /// The replicas of a component with `scale`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub replicas: Option<i32>,
}

// Read through an `Option`, so that a record with no `spec` at all has an empty one.
impl<'de> Deserialize<'de> for RecordSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stored {
            managed_resources: Option<Vec<ManagedResource>>,
            replicas: Option<i32>,
        }
        let stored = Option::<Stored>::deserialize(deserializer)?.unwrap_or_default();
        Ok(Self {
            managed_resources: stored.managed_resources,
            replicas: stored.replicas,
        })
    }
}

/// One object of a component.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub struct ManagedResource {
    /// Its API group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// Its namespace, if the kind has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// What an autoscaler reads through `/scale`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct RecordStatus {
    /// The replicas that the workload has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// The label selector of the workload's pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
}
