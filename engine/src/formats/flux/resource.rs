//! One of Flux's own resources, as a Kustomization rendered it, and the small types that their specs
//! share. Every version of a kind is read alike, since later ones only added and removed fields.

use std::collections::BTreeSet;
use std::fmt;

use secateur_crds::PatchTarget;
use secateur_inventory::split_api_version;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

/// The namespace, and the name of the source and the root, that Flux is installed with.
pub(super) const BOOTSTRAP: &str = "flux-system";
const DOMAINS: [&str; 2] = ["fluxcd.io", "fluxcd.controlplane.io"];
const PART_OF: &str = "app.kubernetes.io/part-of";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Key {
    pub(super) fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Resource {
    pub(super) key: Key,
    /// With no field that is null, and without a HelmRelease's values.
    pub(super) spec: Value,
    pub(super) values: Value,
    /// Whether `values` still have their variables, to be put in when the component is loaded.
    pub(super) has_open_values: bool,
    /// Whether its Kustomization would leave it on the cluster once it is dropped.
    pub(super) is_marked_to_stay: bool,
    /// The secret values in it.
    pub(super) secrets: Vec<String>,
    /// See [`Substituted`](crate::formats::translation::Substituted).
    pub(super) unset: BTreeSet<String>,
    pub(super) unread: BTreeSet<String>,
}

impl Resource {
    pub(super) fn of(object: &Value, default_namespace: &str) -> Self {
        let metadata = &object["metadata"];
        let namespace = metadata["namespace"].as_str().unwrap_or(default_namespace);
        let mut spec = object["spec"].clone();
        let values = spec.as_object_mut().and_then(|it| it.remove("values"));
        for (name, field) in spec.as_object_mut().into_iter().flatten() {
            // There a null deletes a field.
            if !name.starts_with("patches") && name != "postRenderers" {
                drop_nulls(field);
            }
        }
        if let Some(fields) = spec.as_object_mut() {
            fields.retain(|_, it| !it.is_null());
        }
        Self {
            key: Key::new(text(&object["kind"]), namespace, text(&metadata["name"])),
            spec,
            values: values.unwrap_or_default(),
            is_marked_to_stay: has_mark(object, "prune", "disabled")
                || has_mark(object, "reconcile", "disabled"),
            ..Self::default()
        }
    }

    /// The fields of its spec that `T` has. The error quotes no value, which may be secret.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_path_to_error::deserialize(&self.spec).map_err(|error| {
            let (path, message) = (error.path().to_string(), error.inner().to_string());
            let place = format!("spec.{path}");
            let place = place.trim_end_matches('.');
            Error::Invalid(if message.contains(" field `") {
                format!("{self}: {place}: {message}")
            } else {
                format!("{self}: {place} has a value of the wrong type")
            })
        })
    }

    pub(super) fn refuse(&self, problem: impl fmt::Display) -> Error {
        Error::Invalid(format!("{self} {problem}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.fmt(f)
    }
}

/// A `sourceRef`, a `chartRef` or an entry of `dependsOn`.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Reference {
    #[serde(default)]
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) namespace: Option<String>,
}

impl Reference {
    /// One with no kind or namespace has those of `owner`.
    pub(super) fn key(&self, owner: &Key) -> Key {
        let kind = Some(&self.kind).filter(|it| !it.is_empty());
        let namespace = self.namespace.as_ref().filter(|it| !it.is_empty());
        Key::new(
            kind.unwrap_or(&owner.kind),
            namespace.unwrap_or(&owner.namespace),
            &self.name,
        )
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether it has this label or annotation of kustomize-controller.
pub(super) fn has_mark(object: &Value, name: &str, word: &str) -> bool {
    let key = format!("kustomize.toolkit.fluxcd.io/{name}");
    let marks = ["labels", "annotations"].map(|it| text(&object["metadata"][it][&key]));
    marks.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// Whether it is of one of Flux's kinds.
pub(super) fn is_resource(object: &Value) -> bool {
    let group = split_api_version(text(&object["apiVersion"])).0;
    let mut starts = DOMAINS.iter().filter_map(|it| group.strip_suffix(it));
    starts.any(|it| it.is_empty() || it.ends_with('.'))
}

/// Whether [`flux_itself`] picks it.
pub(super) fn is_flux(object: &Value) -> bool {
    is_resource(object) || object["metadata"]["labels"][PART_OF] == "flux"
}

/// Flux's resources and its installation.
pub(super) fn flux_itself() -> Vec<PatchTarget> {
    let resources = PatchTarget {
        group: Some(r"(.*\.)?fluxcd(\.controlplane)?\.io".to_owned()),
        ..PatchTarget::default()
    };
    let installation = PatchTarget {
        label_selector: Some(format!("{PART_OF}=flux")),
        ..PatchTarget::default()
    };
    vec![resources, installation]
}

/// A path from the top of a source, which Flux does not let it leave. The top itself is empty.
pub(super) fn clean(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            name => names.push(name),
        }
    }
    names.join("/")
}

/// Whether a clean path is this folder, or lies in it.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    folder.is_empty() || rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
}

/// The API server does the same.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, it| !it.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
