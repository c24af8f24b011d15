//! The two kinds of document that define a platform.

use secateur_crds::{Engine, EngineSpec};
use serde::Deserialize;
use serde_json::Value;

use crate::document::Document;
use crate::fault::Fault;
use crate::mce::{self, MultiClusterEngine};
use crate::{Error, names, validate};

const API_VERSION: &str = "secateur.dev/v1alpha1";
const KIND: &str = "Engine";
const TOP_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub(crate) enum Definition {
    Engine(Box<Engine>),
    MultiClusterEngine(Box<MultiClusterEngine>),
}

#[derive(Deserialize)]
struct EngineFile {
    #[serde(default)]
    metadata: Metadata,
    spec: EngineSpec,
}

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(default)]
    name: String,
}

impl Definition {
    pub(crate) fn read(document: &Document) -> Result<Self, Error> {
        let field = |name: &str| document.value[name].as_str().unwrap_or_default();
        let api_version = match field("kind") {
            KIND => API_VERSION,
            mce::KIND => mce::API_VERSION,
            other => {
                let problem = "this is not an Engine or a MultiClusterEngine";
                let advice = match other {
                    "" => format!("start it with `apiVersion: {API_VERSION}` and `kind: {KIND}`"),
                    _ => names::suggest(other, [KIND, mce::KIND]),
                };
                return Err(document.error(Fault::new("kind", problem, advice)));
            }
        };
        if field("apiVersion") != api_version {
            let problem = format!("unknown apiVersion `{}`", field("apiVersion"));
            let advice = format!("write `apiVersion: {api_version}`");
            return Err(document.error(Fault::new("apiVersion", problem, advice)));
        }
        known_fields(&document.value).map_err(|fault| document.error(fault))?;
        if api_version == mce::API_VERSION {
            let mce = MultiClusterEngine::read(document)?;
            return Ok(Self::MultiClusterEngine(Box::new(mce)));
        }
        let EngineFile { metadata, spec } = document.read()?;
        validate::part(&spec).map_err(|fault| document.error(fault))?;
        Ok(Self::Engine(Box::new(Engine::new(&metadata.name, spec))))
    }
}

/// A `spec` that is misspelt or wrongly indented would leave the defaults, and prune the rest.
fn known_fields(document: &Value) -> Result<(), Fault> {
    for (parent, fields, known) in [
        ("", document, &TOP_FIELDS[..]),
        ("metadata.", &document["metadata"], &METADATA_FIELDS),
    ] {
        let mut keys = fields.as_object().into_iter().flat_map(|map| map.keys());
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            let path = format!("{parent}{key}");
            let advice = names::suggest(key, known.iter().copied());
            return Err(Fault::new(&path, format!("unknown field `{path}`"), advice));
        }
    }
    Ok(())
}
