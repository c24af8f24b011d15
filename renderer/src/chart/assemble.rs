//! Sorts a flat map of files into a chart and its subcharts. Folders and archives both end up here.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::{Chart, Contents, Files, Metadata, Quota, archive, plain};
use crate::convert::JsonMap;

use crate::{Error, values_file};

impl Chart {
    /// The files that `.helmignore` leaves.
    pub(super) fn from_kept_files(label: &str, files: Files) -> Result<Self, Error> {
        let mut quota = Quota::default();
        for (path, contents) in &files {
            quota.admit(label, path, contents.len() as u64)?;
        }
        if files.contains_key("Chart.yaml") {
            return Self::assemble(label, files, &mut quota, 0);
        }
        Ok(Self(Arc::new(Contents {
            files: plain::manifests(label, files)?,
            plain_folder: Some(label.trim_end_matches('/').to_owned()),
            ..Contents::default()
        })))
    }

    pub(super) fn unpack(
        label: &str,
        archive: impl std::io::Read,
        quota: &mut Quota,
        depth: usize,
    ) -> Result<Self, Error> {
        let files = archive::read(label, archive, quota)?;
        Self::assemble(label, files, quota, depth)
    }

    fn assemble(
        label: &str,
        mut files: Files,
        quota: &mut Quota,
        depth: usize,
    ) -> Result<Self, Error> {
        files.values_mut().for_each(strip_byte_order_mark);
        let metadata = Metadata::read(label, &files, &mut quota.yaml)?;
        let values = match files.get("values.yaml") {
            Some(text) => {
                values_file::read(&format!("{label}/values.yaml"), text, &mut quota.yaml)?
            }
            None => JsonMap::new(),
        };
        let mut subcharts = Vec::new();
        for (name, mut files) in take_subcharts(&mut files) {
            let label = format!("{label}/charts/{name}");
            quota.admit_subchart(&label, depth + 1)?;
            subcharts.push(match files.remove("") {
                Some(archive) if name.ends_with(".tgz") => {
                    Self::unpack(&label, &archive[..], quota, depth + 1)?
                }
                _ => Self::assemble(&label, files, quota, depth + 1)?,
            });
        }
        Ok(Self(Arc::new(Contents {
            metadata,
            values,
            files,
            subcharts,
            ..Contents::default()
        })))
    }
}

fn strip_byte_order_mark(contents: &mut Bytes) {
    if contents.starts_with(b"\xef\xbb\xbf") {
        *contents = contents.slice(3..);
    }
}

/// The files under each entry of `charts/`. An entry that is a file has the empty path.
fn take_subcharts(files: &mut Files) -> BTreeMap<String, Files> {
    let mut subcharts = BTreeMap::<String, Files>::new();
    files.retain(|path, contents| {
        let Some(inside) = path
            .strip_prefix("charts/")
            .filter(|_| !path.ends_with(".prov"))
        else {
            return true;
        };
        let (name, path) = inside.split_once('/').unwrap_or((inside, ""));
        if !name.starts_with(['_', '.']) {
            let files = subcharts.entry(name.to_owned()).or_default();
            files.insert(path.to_owned(), contents.clone());
        }
        false
    });
    subcharts
}
