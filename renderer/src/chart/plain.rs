//! Picks the manifests out of a folder that has no Chart.yaml. A file that looks like a mistake is
//! an error, since to skip it would prune its objects.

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
    if let Some((path, problem)) = files.keys().find_map(|path| Some((path, mistake(path)?))) {
        let folder = label.trim_end_matches('/');
        return Err(Error::Chart(format!("{folder}/{path}: {problem}")));
    }
    files.retain(|path, _| is_manifest(path));
    if files.is_empty() {
        return Err(Error::Chart(format!(
            "{label} has no Chart.yaml and no .yaml, .yml or .json file"
        )));
    }
    Ok(files)
}

fn mistake(path: &str) -> Option<&'static str> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_named = |other: &str| name.eq_ignore_ascii_case(other);
    Some(match name {
        "kustomization.yaml" | "kustomization.yml" | "Kustomization" => {
            "this is a Kustomize folder among plain manifests; name it as a component's `path`"
        }
        "Chart.yaml" => "this is a chart inside a folder of manifests; name the chart's folder",
        _ if is_named("Chart.yaml") || is_named("Chart.yml") => {
            "a chart's file must be named Chart.yaml"
        }
        // Editors add this unasked, and to pass the file over would prune its objects.
        _ if name.strip_suffix(".txt").is_some_and(is_manifest) => {
            "this would not be applied; remove `.txt` from its name, or move it away"
        }
        _ => return None,
    })
}
