//! Translates a source that is a plain folder of manifests.
//!
//! Argo CD passes over a file that holds no manifest, where a component's folder would be refused.
//! So each such file is named in the component's `files.exclude`.

use secateur_crds::{Component, FileSelection};
use secateur_renderer::yaml;
use secateur_source::Tree;

use super::sources::Reading;
use crate::Error;
use crate::selection::{self, Purpose};

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

pub(super) fn fill(
    reading: &mut Reading<'_>,
    files: &Tree,
    path: &str,
    component: &mut Component,
) -> Result<(), Error> {
    let (settings, folder) = (reading.source.directory.clone(), files.subtree(path)?);
    reading.remark_on("source.directory", &settings.other, &["jsonnet"]);
    let mut chosen = FileSelection::default();
    let glob = |pattern: &str| (!pattern.is_empty()).then(|| glob(pattern, settings.recurse));
    chosen.recurse = (!settings.recurse).then_some(false);
    chosen.include.extend(glob(&settings.include));
    chosen.exclude.extend(glob(&settings.exclude));
    let (mut has_manifests, mut others) = (false, Vec::new());
    for file in selection::list(&folder, Some(&chosen), Purpose::Manifests)? {
        match file.rsplit_once('.').map_or("", |it| it.1) {
            _ if file.starts_with(".git/") => {}
            "jsonnet" => {
                let label = folder.label(&file);
                return Err(Error::Invalid(format!(
                    "it needs Jsonnet for {label}, which secateur does not run"
                )));
            }
            "yaml" | "yml" | "json" => {
                let is_hidden = file.starts_with('.') || file.contains("/.");
                match (holds_manifests(&folder.read(&file)?), is_hidden) {
                    (true, false) => has_manifests = true,
                    (true, true) => reading.remark(&format!("the hidden file {file} is not read")),
                    (false, false) => chosen.exclude.push(literal(&file)),
                    (false, true) => {}
                }
            }
            "txt" if file.contains(".y") || file.contains(".json") => {
                chosen.exclude.push(literal(&file))
            }
            _ => others.push(literal(&file)),
        }
    }
    // An empty folder is no error, and one with only a README would be.
    if !has_manifests {
        chosen.exclude.extend(others);
        chosen.exclude.push("**/.*".to_owned());
    }
    component.files = Some(chosen);
    Ok(())
}

/// A broken file counts if it looks like a manifest, so that it is an error and prunes nothing.
fn holds_manifests(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let has_kind =
        |documents: Vec<serde_json::Value>| documents.iter().any(|it| it["kind"].is_string());
    let looks_so = ["apiVersion", "kind", "metadata"]
        .iter()
        .all(|it| text.contains(it));
    let is_marked = text.contains(SKIP_MARKER);
    let starts_a_line = |it: &str| text.lines().any(|line| line.starts_with(it));
    let is_misspelt = starts_a_line("apiVersion:") && starts_a_line("metadata:");
    !is_marked && (is_misspelt || yaml::documents("", bytes).map_or(looks_so, has_kind))
}

/// Under Argo CD one star matches slashes too.
fn glob(pattern: &str, recurses: bool) -> String {
    let mut single = pattern.to_owned();
    while single.contains("**") {
        single = single.replace("**", "*");
    }
    if !recurses {
        return single;
    }
    // Our `**/` would match where there is no slash at all.
    single.replace('*', "**").replace("**/", "{**}/")
}

fn literal(path: &str) -> String {
    let escaped = |it: char| {
        "*?[]{}\\"
            .contains(it)
            .then_some('\\')
            .into_iter()
            .chain([it])
    };
    path.chars().flat_map(escaped).collect()
}
