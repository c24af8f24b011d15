//! Reads the files that are applied without templating: a folder of plain manifests, and a
//! component's `crds`. They are only decoded here; the renderer parses them.

use bytes::Bytes;
use secateur_renderer::{Chart, Files, Weight, manifest_files};
use secateur_source::Kind;

use super::inputs::Inputs;
use crate::Error;
use crate::document::text;
use crate::notes::Notes;

/// A folder that has no Chart.yaml.
pub(crate) fn plain(label: &str, files: Files, notes: &Notes) -> Result<Chart, Error> {
    Ok(Chart::from_files(label, in_folder(label, files, notes)?)?)
}

/// The manifests in folders and files of CRDs, by their paths in the source.
pub(crate) fn crds(inputs: &Inputs<'_>, paths: &[String]) -> Result<Files, Error> {
    let mut all = Files::new();
    for path in paths {
        let tree = inputs.tree(path)?;
        if tree.kind(path)? == Kind::File {
            let mut bytes = tree.read(path)?;
            inputs.budget.charge(bytes.len())?;
            tidy(&tree.label(path), &mut bytes, inputs.notes)?;
            all.insert(path.clone(), bytes);
        } else {
            let folder = path.trim_end_matches('/');
            let label = tree.label(path);
            let files = tree.files(path)?;
            inputs.budget.charge(files.weight())?;
            let files = in_folder(&label, files, inputs.notes)?;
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

fn in_folder(label: &str, files: Files, notes: &Notes) -> Result<Files, Error> {
    let mut manifests = manifest_files(label, files)?;
    for (path, bytes) in &mut manifests {
        tidy(
            &format!("{}/{path}", label.trim_end_matches('/')),
            bytes,
            notes,
        )?;
    }
    Ok(manifests)
}

fn tidy(label: &str, bytes: &mut Bytes, notes: &Notes) -> Result<(), Error> {
    let text = text::decode(label, bytes)?;
    notes.add_if_blank(label, &text);
    if text.as_bytes() != *bytes {
        *bytes = text.into_owned().into();
    }
    Ok(())
}
