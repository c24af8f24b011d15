//! The kinds of document that can define a platform.
//!
//! Each becomes an Engine, so nothing after the loader needs to know which it was. `engine` reads
//! our own format, `mce` translates an operator's resource, and `overlay` lays one spec over
//! another. A new kind of document gets a module here and a variant of [`Definition`]. A format that
//! is a whole repository, such as `flux`, gets a variant of [`translation::Format`].

mod argo;
mod engine;
mod flux;
pub(crate) mod mce;
pub(crate) mod overlay;
pub(crate) mod translation;

use secateur_crds::Engine;
use serde_json::Value;

use crate::Error;
use crate::document::Document;
use crate::validate::{FieldError, names};
use engine::{API_VERSION, KIND};
use mce::{Catalog, MultiClusterEngine};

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

/// A parsed document, before its `include` or its translation is worked in.
pub(crate) enum Definition {
    Engine(Box<Engine>),
    MultiClusterEngine(Box<MultiClusterEngine>),
}

impl Definition {
    /// Picks the format by the document's `kind`.
    pub(crate) fn read(document: &Document) -> Result<Self, Error> {
        let field = |name: &str| document.value[name].as_str().unwrap_or_default();
        let catalog = Catalog::all()
            .into_iter()
            .find(|it| it.kind == field("kind"));
        let api_version = match (catalog, field("kind")) {
            (Some(catalog), _) => &catalog.api_version,
            (None, KIND) => API_VERSION,
            (None, other) => {
                let problem = "this is not an Engine, a MultiClusterEngine or a MultiClusterHub";
                let kinds = Catalog::all().map(|it| it.kind.as_str());
                let advice = match other {
                    "" => format!("start it with `apiVersion: {API_VERSION}` and `kind: {KIND}`"),
                    _ => names::suggest(other, [KIND].into_iter().chain(kinds)),
                };
                return Err(document.error(FieldError::new("kind", problem, advice)));
            }
        };
        if field("apiVersion") != api_version {
            let problem = format!("unknown apiVersion `{}`", field("apiVersion"));
            let advice = format!("write `apiVersion: {api_version}`");
            return Err(document.error(FieldError::new("apiVersion", problem, advice)));
        }
        known_fields(&document.value).map_err(|fault| document.error(fault))?;
        if let Some(catalog) = catalog {
            let mce = MultiClusterEngine::read(catalog, document)?;
            return Ok(Self::MultiClusterEngine(Box::new(mce)));
        }
        Ok(Self::Engine(Box::new(engine::read(document)?)))
    }
}

/// Refuses unknown fields at the top and in `metadata`. A `spec` that is misspelt or wrongly
/// indented would otherwise be ignored, and whatever it enabled would be pruned.
fn known_fields(document: &Value) -> Result<(), FieldError> {
    for (parent, fields, known) in [
        ("", document, &TOP_FIELDS[..]),
        ("metadata.", &document["metadata"], &METADATA_FIELDS),
    ] {
        let mut keys = fields.as_object().into_iter().flat_map(|map| map.keys());
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            let path = format!("{parent}{key}");
            let advice = names::suggest(key, known.iter().copied());
            return Err(FieldError::new(
                &path,
                format!("unknown field `{path}`"),
                advice,
            ));
        }
    }
    Ok(())
}
