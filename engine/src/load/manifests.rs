//! Reads the files that are applied without templating: a folder of plain manifests, and a
//! component's `crds`. They are only decoded and decrypted here; the renderer parses them.

use bytes::Bytes;
use secateur_crds::Component;
use secateur_renderer::{Chart, Files, Weight, manifest_files};
use secateur_source::{Kind, Tree};

use super::inputs::Inputs;
use super::kustomize;
use crate::Error;
use crate::document::text;
use crate::selection::{self, Purpose};

/// A Kustomize folder, or the chosen `files` of a plain one. `None` leaves the path to be read whole.
pub(crate) fn folder(
    inputs: &Inputs<'_>,
    tree: &Tree,
    path: &str,
    component: &Component,
) -> Result<Option<Chart>, Error> {
    if tree.kind(path)? != Kind::Folder {
        return Ok(None);
    }
    let folder = tree.subtree(path)?;
    let own = selection::kustomization_in(&folder, ".")?;
    let is_chart = folder.kind("Chart.yaml")? == Kind::File;
    // A folder that is both stays a chart, unless the component says `kustomize`.
    match (is_chart, own, &component.kustomize) {
        (.., None) if component.files.is_some() => {}
        (true, None, _) | (true, _, None) => return Ok(None),
        (false, None, None) => {}
        _ => return kustomize::component(inputs, tree, path, own, component).map(Some),
    }
    let Some(chosen) = &component.files else {
        return Ok(None);
    };
    let mut files = Files::new();
    for name in selection::list(&folder, Some(chosen), Purpose::Manifests)? {
        let bytes = folder.read(&name)?;
        inputs.budget.charge(bytes.len())?;
        files.insert(name, bytes);
    }
    plain(inputs, &tree.label(path), files).map(Some)
}

/// A folder that has no Chart.yaml.
pub(crate) fn plain(inputs: &Inputs<'_>, label: &str, files: Files) -> Result<Chart, Error> {
    Ok(Chart::from_files(label, in_folder(inputs, label, files)?)?)
}

/// The manifests in folders and files of CRDs, by their paths in the source.
pub(crate) fn crds(inputs: &Inputs<'_>, paths: &[String]) -> Result<Files, Error> {
    let mut all = Files::new();
    for path in paths {
        let tree = inputs.tree(path)?;
        if tree.kind(path)? == Kind::File {
            let mut bytes = tree.read(path)?;
            inputs.budget.charge(bytes.len())?;
            tidy(inputs, &tree.label(path), &mut bytes)?;
            all.insert(path.clone(), bytes);
        } else {
            let folder = path.trim_end_matches('/');
            let label = tree.label(path);
            let files = tree.files(path)?;
            inputs.budget.charge(files.weight())?;
            let files = in_folder(inputs, &label, files)?;
            if files.is_empty() {
                return Err(Error::Invalid(format!(
                    "{label} is empty; remove it from `crds` if that is meant"
                )));
            }
            let files = files.into_iter();
            all.extend(files.map(|(name, bytes)| (format!("{folder}/{name}"), bytes)));
        }
    }
    Ok(all)
}

fn in_folder(inputs: &Inputs<'_>, label: &str, files: Files) -> Result<Files, Error> {
    let mut manifests = manifest_files(label, files)?;
    for (path, bytes) in &mut manifests {
        tidy(
            inputs,
            &format!("{}/{path}", label.trim_end_matches('/')),
            bytes,
        )?;
    }
    Ok(manifests)
}

fn tidy(inputs: &Inputs<'_>, label: &str, bytes: &mut Bytes) -> Result<(), Error> {
    let text = text::decode(label, bytes)?;
    inputs.notes.add_if_blank(label, &text);
    if text.as_bytes() != *bytes {
        *bytes = text.into_owned().into();
    }
    *bytes = inputs.decrypt(label, bytes.clone())?;
    Ok(())
}
