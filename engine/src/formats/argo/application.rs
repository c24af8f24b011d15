//! The fields of an Argo CD Application that secateur reads.
//!
//! Each type keeps the fields that it does not know in `other`, so that a note can name them.

use std::collections::BTreeMap;

use secateur_crds::{CommonMetadata, Values};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

pub(super) const GROUP: &str = "argoproj.io";
pub(super) const KINDS: [&str; 3] = ["Application", "ApplicationSet", "AppProject"];

/// Whether it is one of the resources that tell Argo CD what to do.
pub(super) fn is_argos(object: &Value) -> bool {
    let group = object["apiVersion"]
        .as_str()
        .and_then(|it| it.split_once('/'));
    group.is_some_and(|it| it.0 == GROUP) && KINDS.iter().any(|kind| object["kind"] == *kind)
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Application {
    pub(super) metadata: Metadata,
    pub(super) spec: Spec,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) labels: Values,
    pub(super) annotations: Values,
    pub(super) finalizers: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub(super) project: String,
    /// These become a [`Source`] once their `.argocd-source.yaml` is worked in.
    pub(super) source: Option<Value>,
    pub(super) sources: Vec<Value>,
    pub(super) source_hydrator: Option<Value>,
    pub(super) destination: Destination,
    pub(super) sync_policy: SyncPolicy,
    pub(super) ignore_differences: Vec<Difference>,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Destination {
    pub(super) server: String,
    pub(super) name: String,
    pub(super) namespace: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SyncPolicy {
    pub(super) automated: Option<Automated>,
    pub(super) sync_options: Vec<String>,
    pub(super) managed_namespace_metadata: Option<CommonMetadata>,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Automated {
    pub(super) enabled: Option<bool>,
    pub(super) prune: bool,
    pub(super) self_heal: bool,
    pub(super) allow_empty: bool,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Difference {
    pub(super) group: String,
    pub(super) kind: String,
    pub(super) name: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) json_pointers: Vec<String>,
    pub(super) jq_path_expressions: Vec<String>,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Source {
    #[serde(rename = "repoURL")]
    pub(super) repo_url: String,
    pub(super) target_revision: String,
    pub(super) path: String,
    pub(super) chart: String,
    #[serde(rename = "ref")]
    pub(super) reference: Option<String>,
    pub(super) name: String,
    pub(super) tag_prefix: String,
    pub(super) helm: Helm,
    pub(super) kustomize: Kustomize,
    pub(super) directory: Directory,
    pub(super) plugin: Option<Value>,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Helm {
    pub(super) release_name: String,
    pub(super) namespace: String,
    pub(super) value_files: Vec<String>,
    pub(super) ignore_missing_value_files: bool,
    pub(super) values: String,
    pub(super) values_object: Option<Values>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) file_parameters: Vec<Parameter>,
    pub(super) skip_crds: bool,
    pub(super) skip_schema_validation: bool,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) value: String,
    pub(super) force_string: bool,
    pub(super) path: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Kustomize {
    pub(super) name_prefix: Option<String>,
    pub(super) name_suffix: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) images: Vec<String>,
    pub(super) replicas: Vec<Replicas>,
    pub(super) common_labels: BTreeMap<String, String>,
    pub(super) label_without_selector: bool,
    pub(super) label_include_templates: bool,
    pub(super) common_annotations: BTreeMap<String, String>,
    pub(super) common_annotations_envsubst: bool,
    pub(super) patches: Vec<Values>,
    pub(super) components: Vec<String>,
    pub(super) ignore_missing_components: bool,
    #[serde(flatten)]
    pub(super) other: Values,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Replicas {
    pub(super) name: String,
    /// A number, or one in quotes.
    pub(super) count: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Directory {
    pub(super) recurse: bool,
    pub(super) include: String,
    pub(super) exclude: String,
    #[serde(flatten)]
    pub(super) other: Values,
}

/// Reads a resource, or a part of one, as the API server would hand it to Argo CD.
pub(super) fn typed<T: DeserializeOwned>(mut value: Value) -> Result<T, Error> {
    drop_nulls(&mut value);
    serde_path_to_error::deserialize(value)
        .map_err(|error| Error::Invalid(format!("{}: {}", error.path(), error.inner())))
}

/// Charts leave many a field without a value. Among a chart's own values, null has a meaning.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            let is_free = |key: &str| matches!(key, "valuesObject" | "elements");
            let typed = fields.iter_mut().filter(|(key, _)| !is_free(key));
            typed.for_each(|(_, value)| drop_nulls(value));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Whether a field that is present says no more than its absence would.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

impl Metadata {
    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key)?.as_str()
    }
}

impl Spec {
    /// `sources` wins over `source`, and either over the source that a hydrator starts from.
    pub(super) fn all_sources(&self) -> Vec<&Value> {
        if !self.sources.is_empty() {
            return self.sources.iter().collect();
        }
        let dry = self.source_hydrator.as_ref().map(|it| &it["drySource"]);
        self.source.as_ref().or(dry).into_iter().collect()
    }
}

impl Source {
    /// What tells it from the Application's other sources.
    pub(super) fn label(&self) -> &str {
        let folder = self.path.rsplit('/').find(|it| !matches!(*it, "" | "."));
        let own = [self.name.as_str(), &self.chart]
            .into_iter()
            .find(|it| !it.is_empty());
        own.or(folder).unwrap_or("top")
    }
}

impl Helm {
    pub(super) fn is_set(&self) -> bool {
        *self != Self::default()
    }
}

impl Destination {
    pub(super) const OWN_SERVER: &str = "https://kubernetes.default.svc";
    pub(super) const OWN_NAME: &str = "in-cluster";

    /// The name or address of its cluster, which is empty if it gives neither.
    pub(super) fn cluster(&self) -> &str {
        match self.server.as_str() {
            _ if self.is_own_cluster() => Self::OWN_NAME,
            "" => &self.name,
            server => server.rsplit('@').next().unwrap_or(server),
        }
    }

    /// Whether it is the cluster that Argo CD itself runs on.
    pub(super) fn is_own_cluster(&self) -> bool {
        let server = self.server.trim_end_matches('/').trim_end_matches(":443");
        match server.trim_end_matches(".cluster.local") {
            "" => self.name == Self::OWN_NAME,
            server => server == Self::OWN_SERVER,
        }
    }
}
