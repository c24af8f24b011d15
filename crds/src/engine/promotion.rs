//! An Engine's `dependsOn` on other Engines, and the part of their status that answers it.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::duration;
use crate::schema::{DNS_SUBDOMAIN, DURATION};

/// Another Engine on the controller's cluster.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct Dependency {
    /// The name of the other Engine.
    #[schemars(pattern(DNS_SUBDOMAIN), length(max = 63))]
    pub name: String,
    /// Takes only a commit at which the other Engine was ready. Without it, the other Engine has to
    /// be ready now, at any revision. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_revision: Option<bool>,
    /// How long the other Engine must have been ready without a break, such as `30m`. Default: `0s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2))]
    pub ready_for: Option<String>,
}

impl Dependency {
    /// Whether only a commit that the other Engine has run may be taken. By default any may.
    pub fn same_revision(&self) -> bool {
        self.same_revision.unwrap_or(false)
    }

    /// `None` when `readyFor` is not a duration.
    pub fn ready_for(&self) -> Option<Duration> {
        duration::parse(self.ready_for.as_deref().unwrap_or("0s"))
    }
}

/// One revision that an Engine has run, and how long it was ready.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RevisionStatus {
    /// The revision of the source.
    pub revision: String,
    /// A digest of the repository and of the branch, tag or range that was followed there.
    pub reference: String,
    /// The last generation of the spec that was applied at this revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
    /// When the Engine took it.
    pub started_at: MicroTime,
    /// Since when it was ready without a break. Absent if it was not ready when last seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_since: Option<MicroTime>,
    /// When the Engine moved on, or the controller stopped looking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_until: Option<MicroTime>,
}

impl RevisionStatus {
    /// A revision that is not ready yet.
    pub fn new(revision: String, reference: String, started_at: MicroTime) -> Self {
        Self {
            revision,
            reference,
            generation: None,
            started_at,
            ready_since: None,
            ready_until: None,
        }
    }
}
