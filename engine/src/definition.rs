//! The two kinds of document that define a platform.

use secateur_crds::{Engine, EngineSpec};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::document::Document;
use crate::fault::Fault;
use crate::mce::{self, MultiClusterEngine};
use crate::{Error, names, validate};

const API_VERSION: &str = "secateur.dev/v1alpha1";
const KIND: &str = "Engine";

pub(crate) enum Definition {
    Engine(Box<Engine>),
    MultiClusterEngine(Box<MultiClusterEngine>),
}

/// Stricter than [`Engine`], which passes over unknown top-level fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EngineFile {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default, rename = "status")]
    _status: IgnoredAny,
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
        if api_version == mce::API_VERSION {
            let mce = MultiClusterEngine::read(document)?;
            return Ok(Self::MultiClusterEngine(Box::new(mce)));
        }
        let EngineFile { metadata, spec, .. } = document.read()?;
        validate::part(&spec).map_err(|fault| document.error(fault))?;
        Ok(Self::Engine(Box::new(Engine::new(&metadata.name, spec))))
    }
}
