//! The `Engine`. Doc comments on fields become the descriptions in its schema.
//!
//! An including spec overlays an included one, so "not set" must differ from the default: such
//! fields are `Option`s, each with a method of the same name that supplies the default.

pub(crate) mod allow;
pub(crate) mod component;
pub(crate) mod decryption;
pub(crate) mod failure;
pub(crate) mod health;
pub(crate) mod helm;
pub(crate) mod notify;
pub(crate) mod patch;
pub(crate) mod promotion;
pub(crate) mod shaping;
pub(crate) mod source;
pub(crate) mod status;
pub(crate) mod values;
pub(crate) mod variables;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::time::Duration;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{DNS_LABEL, DNS_SUBDOMAIN, DURATION, LABEL_KEY, any_object};
use crate::{
    Component, Decryption, Dependency, EngineStatus, FailureAction, OnFailure, PatchTarget,
    Receiver, Source, SubstituteFrom, UnsetVariables, Values, ValuesFrom, duration,
};

/// The label that names an object's engine, unless `ownerLabel` gives another.
const DEFAULT_OWNER_LABEL: &str = "backplaneconfig.name";

/// What to install, from where, and what may be deleted.
#[expect(
    clippy::duplicated_attributes,
    reason = "several columns have the same type"
)]
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "secateur.dev",
    version = "v1alpha1",
    kind = "Engine",
    doc = "A platform of charts, upgraded as one. What a new release drops is deleted.",
    status = "EngineStatus",
    derive = "PartialEq",
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(name = "Revision", type_ = "string", json_path = ".status.revision"),
    printcolumn(
        name = "Status",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    ),
    printcolumn(
        name = "Prune digest",
        type_ = "string",
        json_path = ".status.pruneDigest",
        priority = "1"
    ),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    )
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, extend("x-kubernetes-validations" = [
    {
        "rule": "self.targetNamespace == oldSelf.targetNamespace",
        "message": "targetNamespace is immutable, because the records live there",
    },
    {
        "rule": format!(
            "(has(self.ownerLabel) ? self.ownerLabel : '{DEFAULT_OWNER_LABEL}') == \
             (has(oldSelf.ownerLabel) ? oldSelf.ownerLabel : '{DEFAULT_OWNER_LABEL}')"
        ),
        "message": "ownerLabel is immutable, because the installed objects carry it",
    },
]))]
pub struct EngineSpec {
    /// The default namespace of the components, and the home of their records. Created if absent.
    /// Immutable.
    // An included Engine may leave it out, so its absence is found after the overlay.
    #[serde(default)]
    #[schemars(!default, pattern(DNS_LABEL), length(max = 63))]
    pub target_namespace: String,
    /// Where paths point. Without it they are relative to the Engine's own file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The path of an Engine, MultiClusterEngine or MultiClusterHub in the source; `flux:PATH` or
    /// `argo:PATH` for what those tools deploy from it; or `cluster:mce/NAME` or
    /// `cluster:mch/NAMESPACE/NAME` for an operator's live resource. This spec overlays it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include: Option<String>,
    /// `Apply` installs the release. `Sweep` only deletes what earlier releases left behind, on
    /// approval, beside whatever does install it. Default: `Apply`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// How often the controller polls the source, such as `30s` or `1h30m`. Default: `5m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2))]
    pub interval: Option<String>,
    /// Under the controller, a release that is not ready after this long has failed. Default: no
    /// limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2))]
    pub timeout: Option<String>,
    /// What the controller does about a release that has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<OnFailure>,
    /// Other Engines that the controller waits for before it starts a release of this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Dependency>,
    /// Whom the controller tells of releases, failures, holds and repairs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10))]
    pub notify: Vec<Receiver>,
    /// Stops the controller from acting on this Engine. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
    /// The label whose value names this engine on each of its objects. Immutable. Default:
    /// `backplaneconfig.name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(LABEL_KEY), length(max = 317))]
    pub owner_label: Option<String>,
    /// Takes over existing objects that no other engine owns. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopt: Option<bool>,
    /// What may be deleted without approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<Prune>,
    /// How many releases are stored as snapshots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<HistoryLimit>,
    /// A ServiceAccount in `targetNamespace`, impersonated for every read and write of components.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_SUBDOMAIN), length(max = 253))]
    pub service_account_name: Option<String>,
    /// A remote cluster for the controller to install on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_config: Option<KubeConfig>,
    /// Paths of values files for every component. A later one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values_files: Vec<String>,
    /// Values from ConfigMaps and Secrets for every component. They win over `valuesFiles`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values_from: Vec<ValuesFrom>,
    /// Values for every component. They win over `valuesFrom`.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub values: Values,
    /// The keys for manifests and values files that are encrypted with SOPS. The command line also
    /// uses the user's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decryption: Option<Decryption>,
    /// ConfigMaps and Secrets with variables for every component that is not a chart. A later one
    /// wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub substitute_from: Vec<SubstituteFrom>,
    /// Variables for `${NAME}` in every component that is not a chart. They win over
    /// `substituteFrom`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub substitute: BTreeMap<String, String>,
    /// What a variable with no value and no default is: an `Error`, or `Empty` with a note, as under
    /// Flux. Default: `Error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset_variables: Option<UnsetVariables>,
    /// Objects to leave out of every component that is not a chart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omit: Vec<PatchTarget>,
    /// The parts of the platform, one chart each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub components: Vec<Component>,
}

impl EngineSpec {
    /// `None` when `interval` is not a positive duration.
    pub fn interval(&self) -> Option<Duration> {
        duration::positive(self.interval.as_deref().unwrap_or("5m"))
    }

    /// `None` when `timeout` is not set, or is not a positive duration.
    pub fn timeout(&self) -> Option<Duration> {
        duration::positive(self.timeout.as_deref()?)
    }

    /// `onFailure.action`, which is `Stop` unless it is set.
    pub fn failure_action(&self) -> FailureAction {
        let action = self.on_failure.as_ref().and_then(|it| it.action);
        action.unwrap_or_default()
    }

    /// `onFailure.retries`, if it is set.
    pub fn failure_retries(&self) -> Option<u32> {
        self.on_failure.as_ref()?.retries
    }

    /// Whether `mode` is `Sweep`.
    pub fn only_sweeps(&self) -> bool {
        self.mode == Some(Mode::Sweep)
    }

    /// Whether the controller must leave this Engine alone. By default it need not.
    pub fn suspend(&self) -> bool {
        self.suspend.unwrap_or(false)
    }

    /// The key of the label that marks this engine's objects, with its default.
    pub fn owner_label(&self) -> &str {
        self.owner_label.as_deref().unwrap_or(DEFAULT_OWNER_LABEL)
    }

    /// Whether existing objects that no engine owns are taken over. By default they are not.
    pub fn adopt(&self) -> bool {
        self.adopt.unwrap_or(false)
    }

    /// `prune.mode`, which is `Automatic` unless it is set.
    pub fn prune_mode(&self) -> PruneMode {
        let mode = self.prune.as_ref().and_then(|prune| prune.mode);
        mode.unwrap_or_default()
    }

    /// `prune.limit`. `None` means that there is no limit.
    pub fn prune_limit(&self) -> Option<u32> {
        self.prune.as_ref()?.limit
    }

    /// `prune.allowKinds`: the usually held kinds that may be deleted without approval.
    pub fn prune_allow_kinds(&self) -> &[String] {
        let kinds = self.prune.as_ref().and_then(|p| p.allow_kinds.as_deref());
        kinds.unwrap_or_default()
    }

    /// `history.limit`, with its default.
    pub fn history_limit(&self) -> usize {
        let limit = self.history.as_ref().and_then(|history| history.limit);
        limit.map_or(10, |limit| usize::from(limit.get()))
    }

    /// The component of this name, whether it is enabled or not.
    pub fn component(&self, name: &str) -> Option<&Component> {
        self.components.iter().find(|c| c.name == name)
    }

    /// The components that are rendered and applied, in the order in which they are written.
    pub fn enabled_components(&self) -> impl Iterator<Item = &Component> {
        self.components.iter().filter(|c| c.enabled())
    }
}

/// What may be deleted without approval.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Prune {
    /// `Automatic` deletes orphans, `Approve` holds them until their digest is approved, and
    /// `Never` only keeps them in the record. Default: `Automatic`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<PruneMode>,
    /// Holds every orphan for approval when there are more than this. Default: no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0, max = 1_000_000))]
    pub limit: Option<u32>,
    /// Which of `Namespace`, `CustomResourceDefinition`, `PersistentVolume`,
    /// `PersistentVolumeClaim`, `HiveConfig` and `ClusterManager` are deleted like any other kind
    /// instead of being held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_kinds: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum PruneMode {
    #[default]
    Automatic,
    Approve,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum Mode {
    Apply,
    Sweep,
}

/// How many releases are stored as snapshots.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct HistoryLimit {
    /// The number of releases to keep. The last one that was ready stays too. Default: `10`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 1, max = 65_535))]
    pub limit: Option<NonZeroU16>,
}

/// A remote cluster.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct KubeConfig {
    /// The Secret that holds the kubeconfig, in `targetNamespace` of the controller's cluster.
    pub secret_ref: KubeConfigSecret,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct KubeConfigSecret {
    /// The name of the Secret.
    pub name: String,
    /// The key of the kubeconfig. Default: `value`, else `value.yaml`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}
