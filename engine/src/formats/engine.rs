//! Our own format: an `Engine` in a file. Of its metadata, only the name is used.

use secateur_crds::{Engine, EngineSpec};
use serde::Deserialize;

use crate::document::Document;
use crate::{Error, validate};

pub(super) const API_VERSION: &str = "secateur.dev/v1alpha1";
pub(super) const KIND: &str = "Engine";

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

pub(super) fn read(document: &Document) -> Result<Engine, Error> {
    let EngineFile { metadata, spec } = document.read()?;
    validate::part(&spec).map_err(|fault| document.error(fault))?;
    Ok(Engine::new(&metadata.name, spec))
}
