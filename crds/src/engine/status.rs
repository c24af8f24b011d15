//! The status that the controller writes to an Engine, for people and for other tools to read.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ReceiverStatus, RevisionStatus};

/// What the controller last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EngineStatus {
    /// `Ready`, `Reconciling` and `Stalled`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The generation of the spec that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The value of the `secateur.dev/reconcile` annotation that this status answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_reconcile: Option<String>,
    /// The revision of the source that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The state of each component.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<ComponentStatus>,
    /// Objects that are held, or still to be pruned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_prune: Vec<PendingPrune>,
    /// The value of the `secateur.dev/approve` annotation that approves `pendingPrune`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune_digest: Option<String>,
    /// The revisions that the Engine has run, newest first, for those that depend on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<RevisionStatus>,
    /// The state of each receiver in `notify`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notifications: Vec<ReceiverStatus>,
}

impl EngineStatus {
    /// Where `pendingPrune` is cut off, so that the status fits into the Engine however large the
    /// release is. `pruneDigest` covers the rest too.
    pub const MOST_PENDING: usize = 500;
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentStatus {
    /// The name of the component.
    pub name: String,
    /// `Pending`, `Progressing`, `Ready`, `Failed` or `Removing`.
    pub state: ComponentState,
    /// The components and objects that it waits for, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_for: Vec<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum ComponentState {
    Pending,
    Progressing,
    Ready,
    Failed,
    Removing,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingPrune {
    /// The component whose record lists the object.
    pub component: String,
    /// `prune` or `hold`.
    pub action: String,
    /// Why.
    pub reason: String,
    /// The object's API group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, if the kind has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}
