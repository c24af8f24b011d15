//! Reads one of the operator's charts as the operator does: without its `values.yaml`, its schema,
//! its `crds/` or a check of its dependencies. Helm's way would render other objects.

use secateur_renderer::{Chart, yaml};
use secateur_source::Tree;
use serde_json::Value;

use crate::Error;

const ABOUT: &str = "Chart.yaml";

pub(super) fn load(tree: &Tree, path: &str) -> Result<Chart, Error> {
    let (label, mut files) = (tree.label(path), tree.files(path)?);
    files.remove("values.yaml");
    files.remove("values.schema.json");
    if let Some(bytes) = files.get_mut(ABOUT) {
        let documents = yaml::documents(&format!("{label}/{ABOUT}"), bytes)?;
        if let Some(Value::Object(mut about)) = documents.into_iter().next()
            && about.remove("dependencies").is_some()
        {
            *bytes = Value::from(about).to_string().into();
        }
    }
    Ok(Chart::from_files(&label, files)?.templates_only())
}
