//! Files that are applied as they stand: plain manifests, and a component's `crds`.

use std::borrow::Cow;

use bytes::Bytes;
use secateur_renderer::{Chart, Files};
use secateur_source::{Kind, Tree};

use crate::inputs::Inputs;
use crate::notes::Notes;
use crate::outline::{self, Finding};
use crate::{Error, text};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// A longer file was written by a program, and such files run to megabytes.
const LONGEST_BY_HAND: usize = 64 << 10;
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A folder that has no Chart.yaml.
pub(crate) fn plain(label: &str, mut files: Files, notes: &Notes) -> Result<Chart, Error> {
    // This comes first, to explain a folder that is something else.
    Chart::from_files(label, files.clone())?;
    files.append(&mut in_folder(label, &files, notes)?);
    Ok(Chart::from_files(label, files)?)
}

/// The manifests in folders and files of CRDs, by their paths in the source.
pub(crate) fn crds(inputs: &Inputs<'_>, paths: &[String]) -> Result<Files, Error> {
    let mut all = Files::new();
    for path in paths {
        let tree = inputs.tree(path)?;
        if tree.kind(path)? == Kind::File {
            let mut bytes = tree.read(path)?;
            tidy(&tree.label(path), &mut bytes, inputs.notes)?;
            all.insert(path.clone(), bytes);
        } else {
            let folder = path.trim_end_matches('/');
            let files = crd_folder(tree, path, inputs.notes)?.into_iter();
            all.extend(files.map(|(name, bytes)| (format!("{folder}/{name}"), bytes)));
        }
    }
    Ok(all)
}

fn crd_folder(tree: &Tree, path: &str, notes: &Notes) -> Result<Files, Error> {
    let (label, files) = (tree.label(path), tree.files(path)?);
    let is_kustomization =
        |path: &&String| KUSTOMIZATIONS.contains(&path.rsplit('/').next().unwrap_or(path));
    if let Some(path) = files.keys().find(is_kustomization) {
        return Err(Error::Invalid(format!(
            "{label} is a Kustomize folder (it has {path}), which secateur does not build; \
             name the folder of the CRDs themselves, or commit the output of `kustomize build`"
        )));
    }
    match in_folder(&label, &files, notes)? {
        manifests if manifests.is_empty() => Err(Error::Invalid(format!(
            "{label} has no .yaml, .yml or .json file; remove it from `crds` if that is meant"
        ))),
        manifests => Ok(manifests),
    }
}

/// Hidden files and folders are for other tools.
fn in_folder(label: &str, files: &Files, notes: &Notes) -> Result<Files, Error> {
    let is_hidden = |path: &str| path.split('/').any(|part| part.starts_with('.'));
    let mut manifests = Files::new();
    for (path, bytes) in files.iter().filter(|(path, _)| !is_hidden(path)) {
        let label = format!("{}/{path}", label.trim_end_matches('/'));
        if is_manifest(path) {
            let mut bytes = bytes.clone();
            tidy(&label, &mut bytes, notes)?;
            manifests.insert(path.clone(), bytes);
        } else if path.strip_suffix(".txt").is_some_and(is_manifest) {
            // Editors add this unasked, and to pass the file over would prune its objects.
            return Err(Error::Invalid(format!(
                "{label} would not be applied; remove `.txt` from its name, or move it away"
            )));
        }
    }
    Ok(manifests)
}

fn is_manifest(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, end)| end);
    (EXTENSIONS.iter()).any(|known| extension.eq_ignore_ascii_case(known))
}

fn tidy(label: &str, bytes: &mut Bytes, notes: &Notes) -> Result<(), Error> {
    let text = text::decode(label, bytes)?;
    notes.add_if_blank(label, &text);
    refuse_repeated_keys(label, &text)?;
    if let Cow::Owned(text) = text {
        *bytes = text.into();
    }
    Ok(())
}

/// With no `---` between two manifests, the second would replace the first, which would be pruned.
fn refuse_repeated_keys(label: &str, text: &str) -> Result<(), Error> {
    let has_two_kinds = |document: &str| {
        let kinds = document.lines().filter(|line| line.starts_with("kind:"));
        kinds.count() > 1
    };
    if text.len() > LONGEST_BY_HAND && !text.split("\n---").any(has_two_kinds) {
        return Ok(());
    }
    match outline::survey(text).repeated.first() {
        None => Ok(()),
        Some(Finding { path, place }) => Err(Error::Invalid(format!(
            "{label}:{}: `{path}` is given twice; keep one, or put `---` between two manifests",
            place.line
        ))),
    }
}
