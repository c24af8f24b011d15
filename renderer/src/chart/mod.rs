//! A chart's files, read and sorted into their roles.

mod allowance;
mod archive;
mod folder;
mod ignore;
pub(crate) mod metadata;
mod plain;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::convert::JsonMap;
use crate::limits::{SUBCHART_DEPTH, SUBCHARTS};
use crate::{Error, values};
use allowance::Allowance;
use ignore::Ignore;
use metadata::Metadata;

/// Contents by path, with `/` between folders.
pub type Files = BTreeMap<String, Bytes>;

/// A Helm chart with its subcharts, or a folder of plain manifests. Cloning is cheap.
#[derive(Clone)]
pub struct Chart(pub(crate) Arc<Contents>);

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub(crate) metadata: Metadata,
    pub(crate) values: JsonMap,
    /// Everything but the subcharts.
    pub(crate) files: Files,
    pub(crate) subcharts: Vec<Chart>,
    /// There is no Chart.yaml: `files` are manifests, and nothing is a template.
    pub(crate) is_plain: bool,
    pub(crate) omits_crds: bool,
}

/// A subchart that Chart.yaml asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
}

impl Chart {
    /// Reads a folder or a `.tgz` archive.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let label = path.display().to_string();
        if path.is_dir() {
            return match folder::read(path)? {
                files if files.is_empty() => Err(Error::Chart(format!("{label} is empty"))),
                files => Self::from_kept_files(&label, files),
            };
        }
        let file = std::fs::File::open(path)
            .map_err(|error| Error::Chart(format!("cannot read the chart {label}: {error}")))?;
        Self::unpack(&label, file, &mut Allowance::default(), 0)
    }

    /// Takes the files of a folder, and applies its `.helmignore`. `label` names it in errors.
    /// No files at all make a chart that renders nothing.
    pub fn from_files(label: &str, mut files: Files) -> Result<Self, Error> {
        let ignore = Ignore::parse(label, files.get(".helmignore").map_or(&[], |text| text))?;
        files.retain(|path, _| !ignore.hides_file_or_its_folders(path));
        Self::from_kept_files(label, files)
    }

    pub fn from_archive(label: &str, archive: &[u8]) -> Result<Self, Error> {
        Self::unpack(label, archive, &mut Allowance::default(), 0)
    }

    /// The dependencies that are not in `charts/`. A chart with any cannot be rendered.
    pub fn missing_dependencies(&self) -> Vec<Dependency> {
        let mut missing: Vec<Dependency> = Vec::new();
        for wanted in self.0.metadata.dependencies.iter().flatten() {
            let dependency = Dependency {
                name: wanted.name.clone(),
                version: wanted.version.clone(),
                repository: wanted.repository.clone(),
            };
            let is_present = self.0.subcharts.iter().any(|sub| sub.name() == wanted.name);
            if !is_present && !missing.contains(&dependency) {
                missing.push(dependency);
            }
        }
        missing
    }

    /// Adds a subchart as if it were in `charts/`.
    pub fn with_dependency(mut self, dependency: Self) -> Self {
        Arc::make_mut(&mut self.0).subcharts.push(dependency);
        self
    }

    /// Leaves the `crds/` folders out of what is rendered. Templates can still read them.
    pub fn templates_only(mut self) -> Self {
        Arc::make_mut(&mut self.0).omits_crds = true;
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.metadata.name
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = (&String, &Bytes)> {
        let files = self.0.files.iter();
        files.filter(|(path, _)| path.starts_with("templates/"))
    }

    /// What templates see as `.Files`.
    pub(crate) fn other_files(&self) -> impl Iterator<Item = (&String, &Bytes)> {
        self.0.files.iter().filter(|(path, _)| match path.as_str() {
            "Chart.yaml" | "Chart.lock" | "values.yaml" | "values.schema.json" => false,
            "requirements.yaml" | "requirements.lock" => self.0.metadata.api_version == "v1",
            path => !path.starts_with("templates/"),
        })
    }

    /// In the order of a walk through the folders.
    pub(crate) fn crds(&self) -> Vec<(&String, &Bytes)> {
        let is_crd = |path: &str| path.starts_with("crds/") && plain::is_manifest(path);
        let mut crds: Vec<_> = self.0.files.iter().filter(|file| is_crd(file.0)).collect();
        crds.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
        crds
    }

    fn from_kept_files(label: &str, files: Files) -> Result<Self, Error> {
        let mut allowance = Allowance::default();
        for (path, contents) in &files {
            allowance.admit(label, path, contents.len() as u64)?;
        }
        if files.contains_key("Chart.yaml") {
            return Self::assemble(label, files, &mut allowance, 0);
        }
        Ok(Self(Arc::new(Contents {
            files: plain::manifests(label, files)?,
            is_plain: true,
            ..Contents::default()
        })))
    }

    fn unpack(
        label: &str,
        archive: impl std::io::Read,
        allowance: &mut Allowance,
        depth: usize,
    ) -> Result<Self, Error> {
        let files = archive::read(label, archive, allowance)?;
        Self::assemble(label, files, allowance, depth)
    }

    fn assemble(
        label: &str,
        mut files: Files,
        allowance: &mut Allowance,
        depth: usize,
    ) -> Result<Self, Error> {
        allowance.charts += 1;
        if depth > SUBCHART_DEPTH || allowance.charts > SUBCHARTS {
            return Err(too_many_subcharts(label));
        }
        files.values_mut().for_each(strip_byte_order_mark);
        let metadata = Metadata::read(label, &files, &mut allowance.yaml)?;
        let values = match files.get("values.yaml") {
            Some(text) => values::read(&format!("{label}/values.yaml"), text, &mut allowance.yaml)?,
            None => JsonMap::new(),
        };
        let mut subcharts = Vec::new();
        for (name, mut files) in take_subcharts(&mut files) {
            let label = format!("{label}/charts/{name}");
            subcharts.push(match files.remove("") {
                Some(archive) if name.ends_with(".tgz") => {
                    Self::unpack(&label, &archive[..], allowance, depth + 1)?
                }
                _ => Self::assemble(&label, files, allowance, depth + 1)?,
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

/// Names the chart only: its files can be large, and its values secret.
impl fmt::Debug for Chart {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Chart").field(&self.name()).finish()
    }
}

pub(crate) fn too_many_subcharts(label: &str) -> Error {
    Error::Chart(format!(
        "{label}: the limit is {SUBCHARTS} subcharts, {SUBCHART_DEPTH} levels deep"
    ))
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
