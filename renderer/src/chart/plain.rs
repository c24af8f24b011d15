//! A folder without Chart.yaml.

use super::Files;
use crate::Error;

pub(super) fn is_manifest(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Keeps the manifests. Hidden files and folders are for other tools.
pub(super) fn manifests(label: &str, mut files: Files) -> Result<Files, Error> {
    if files.is_empty() {
        return Ok(files);
    }
    files.retain(|path, _| !path.split('/').any(|part| part.starts_with('.')));
    for path in files.keys() {
        let problem = match path.rsplit('/').next().unwrap_or(path) {
            "kustomization.yaml" | "kustomization.yml" | "Kustomization" => {
                "Kustomize is not supported; commit its output, or use the component's `patches`"
            }
            "Chart.yaml" => "this is a chart inside a folder of manifests; name the chart's folder",
            "Chart.yml" | "chart.yaml" | "chart.yml" => "a chart's file must be named Chart.yaml",
            _ => continue,
        };
        return Err(Error::Chart(format!("{label}/{path}: {problem}")));
    }
    files.retain(|path, _| is_manifest(path));
    if files.is_empty() {
        return Err(Error::Chart(format!(
            "{label} has no Chart.yaml and no .yaml, .yml or .json file"
        )));
    }
    Ok(files)
}
