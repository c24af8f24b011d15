//! A component of an Engine: one chart, with the settings for rendering, applying and pruning it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{DNS_LABEL, DNS_SUBDOMAIN, JSON_POINTER, any_object, any_value};
use crate::{
    ChartRef, CommonMetadata, CopyRule, Decryption, FileSelection, HealthCheck, OnRemoval, Patch,
    PatchTarget, Source, SubstituteFrom, Values, ValuesFrom,
};

/// One chart of the platform, with a record of its own.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, transform = declare_path)]
pub struct Component {
    /// The name of the component and of its record.
    #[schemars(pattern(DNS_LABEL), length(max = 63))]
    pub name: String,
    /// A path to a chart, a `.tgz`, a Kustomize folder or a folder of plain manifests;
    /// `oci://host/path:tag`; or `{name, repository, version, secretRef, verify}`. Required unless
    /// there are `crds`, or the included Engine gives it.
    #[serde(alias = "path")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_value")]
    pub chart: Option<ChartRef>,
    /// Its own repository or artifact, in which its `chart`, `valuesFiles` and `crds` are found.
    /// Default: the Engine's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = super::source::without_rules)]
    pub source: Option<Source>,
    /// A disabled component is pruned like a removed one. Default: `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Leaves the component to someone else: nothing of it is applied or pruned, and its record
    /// stays as it is. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub externally_managed: Option<bool>,
    /// Pauses the component: nothing of it is written or pruned until this is taken away. Default:
    /// `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
    /// Runs the chart's test hooks at the end of each install and upgrade, which fails if one of
    /// them does. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<bool>,
    /// The namespace of the release. Default: `targetNamespace`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_LABEL), length(max = 63))]
    pub namespace: Option<String>,
    /// `Release.Name` in templates. Default: the component's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_SUBDOMAIN), length(max = 53))]
    pub release_name: Option<String>,
    /// Paths of values files. They win over all of the engine's values, and a later one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values_files: Vec<String>,
    /// Values from ConfigMaps and Secrets. They win over `valuesFiles`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values_from: Vec<ValuesFrom>,
    /// Values that win over all others.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub values: Values,
    /// Paths of folders or files of CustomResourceDefinitions that are kept outside the chart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crds: Vec<String>,
    /// Components that must be ready, at this revision, before this one is applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(pattern(DNS_LABEL)))]
    pub depends_on: Vec<String>,
    /// Names that this component had before. It takes over their records and objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(pattern(DNS_LABEL)))]
    pub previous_names: Vec<String>,
    /// Objects of releases that predate the records. Each is pruned if it carries the owner label
    /// and no component renders it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub legacy_resources: Vec<LegacyResource>,
    /// Fields that are left to whoever else sets them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore_fields: Vec<FieldRule>,
    /// Fields of a kustomization, such as `namespace`, `images`, `components` and `patches`. They are
    /// laid over the folder's own, or over one that lists the folder's files. For a chart they
    /// change what it renders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub kustomize: Option<Values>,
    /// Puts together the folder in which its paths start, from the files of one or more sources. A
    /// later rule overwrites an earlier one's files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copy: Vec<CopyRule>,
    /// Which files to take, of a folder with no kustomization. Without `kustomize`, it makes any
    /// folder one of plain manifests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<FileSelection>,
    /// Rendered objects to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omit: Vec<PatchTarget>,
    /// Labels and annotations for each of its objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub common_metadata: Option<CommonMetadata>,
    /// With `false`, an object that it drops stays on the cluster and leaves the record, as all do
    /// when the component is removed. Default: `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<bool>,
    /// What becomes of its objects when the component is removed: `Delete`, `Hold` for approval, or
    /// `Keep`. The last two run none of its delete hooks. Default: `Delete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_removal: Option<OnRemoval>,
    /// Leaves out the `crds` folders of its chart. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_crds: Option<bool>,
    /// The keys for its encrypted files. Default: the Engine's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decryption: Option<Decryption>,
    /// Changes to the rendered objects, applied in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// Readiness rules for custom kinds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub health_checks: Vec<HealthCheck>,
    /// Makes the component's record a target for an autoscaler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    /// ConfigMaps and Secrets with variables. They win over all of the engine's, and a later one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub substitute_from: Vec<SubstituteFrom>,
    /// Variables for `${NAME}` in its manifests, unless it is a chart. They win over all others.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub substitute: BTreeMap<String, String>,
    /// Replaces `${NAME}` in its inline `values` too. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub substitute_values: Option<bool>,
    /// Creates its `namespace` if that is absent. It is never changed or deleted. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_namespace: Option<bool>,
    /// With `createNamespace`, labels and annotations that are kept up on that Namespace. An existing
    /// one then has to be adopted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_metadata: Option<CommonMetadata>,
    /// Whose annotations order its objects: `Helm`'s hooks, or `Argo` CD's hooks and sync waves.
    /// Default: `Helm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lifecycle: Option<Lifecycle>,
    /// With `lifecycle: Argo`, sync options such as `Prune=confirm` for each object that does not set
    /// them itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sync_options: Vec<String>,
    /// Makes it an error to render any other object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<crate::Allow>,
    /// Values as Helm's flags give them, and files of values from other places.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helm: Option<crate::HelmOptions>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum Lifecycle {
    #[default]
    Helm,
    Argo,
}

/// The API server drops a field that the schema lacks, and an alias gets no entry by itself.
fn declare_path(schema: &mut schemars::Schema) {
    if let Some(fields) = schema.get_mut("properties") {
        fields["path"] = serde_json::json!({
            "description": "Another name for `chart`, which reads better for a folder. Give only one of them.",
            "type": "string",
        });
    }
}

impl Component {
    /// Whether it is rendered and applied. One that is not is pruned, unless externally managed.
    pub fn enabled(&self) -> bool {
        self.enabled.unwrap_or(true) && !self.externally_managed()
    }

    /// Whether it is left to someone else. By default it is not.
    pub fn externally_managed(&self) -> bool {
        self.externally_managed.unwrap_or(false)
    }

    /// Whether it is paused. By default it is not.
    pub fn suspend(&self) -> bool {
        self.suspend.unwrap_or(false)
    }

    /// Whether what it drops is deleted. By default it is.
    pub fn prune(&self) -> bool {
        self.prune.unwrap_or(true)
    }

    /// Whether its test hooks are part of each release. By default they are not.
    pub fn test(&self) -> bool {
        self.test.unwrap_or(false)
    }

    /// `lifecycle`, which is `Helm` unless it is set.
    pub fn lifecycle(&self) -> Lifecycle {
        self.lifecycle.unwrap_or_default()
    }

    /// The namespace of its release: its own, or else the Engine's `target_namespace`.
    pub fn namespace<'a>(&'a self, target_namespace: &'a str) -> &'a str {
        self.namespace.as_deref().unwrap_or(target_namespace)
    }

    /// `Release.Name` in its templates: the component's name, unless another is set.
    pub fn release_name(&self) -> &str {
        self.release_name.as_deref().unwrap_or(&self.name)
    }
}

/// An object that an untracked release may have left.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct LegacyResource {
    /// Its API group and version, such as `apps/v1`.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// Its namespace, if the kind has them. Default: the component's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// Fields of some objects.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct FieldRule {
    /// The kind of the objects, or `*` for any.
    pub kind: String,
    /// Their API group; `""` is the core group. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Their name. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Their namespace. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// JSON pointers, such as `/spec/replicas`.
    #[schemars(length(min = 1), inner(pattern(JSON_POINTER)))]
    pub paths: Vec<String>,
}

/// How the record's `/scale` subresource reaches a workload.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Scale {
    /// The dotted path of the value that sets the replicas, such as `web.replicas`.
    #[schemars(pattern(r"^[^.]+(\.[^.]+)*$"))]
    pub values_path: String,
    /// The rendered workload whose pods the autoscaler measures.
    pub workload: Workload,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Workload {
    /// Its kind, such as `Deployment`.
    pub kind: String,
    /// Its name.
    pub name: String,
}
