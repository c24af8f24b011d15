//! A chart in memory: its files, its parsed metadata and default values, and its subcharts.
//!
//! It can be read from a folder, an archive or a map of files. A folder with no Chart.yaml is a
//! chart too, of plain manifests, so that callers treat both alike.

mod archive;
mod assemble;
mod folder;
mod ignore;
pub(crate) mod metadata;
mod plain;
mod quota;
mod stored;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::Error;
use crate::convert::JsonMap;
use quota::Quota;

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
    /// Set when there is no Chart.yaml: `files` are manifests, and nothing is a template. It is what
    /// errors call the folder.
    pub(crate) plain_folder: Option<String>,
    pub(crate) omits_crds: bool,
    pub(crate) keeps_integers: bool,
    pub(crate) skips_schema: bool,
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
    /// The name and version in Chart.yaml. Both are empty for a folder of plain manifests.
    pub fn name_and_version(&self) -> (&str, &str) {
        match self.0.plain_folder {
            Some(_) => ("", ""),
            None => (&self.0.metadata.name, &self.0.metadata.version),
        }
    }

    /// The text of its values.yaml, which is empty if there is none.
    pub fn values_text(&self) -> Bytes {
        self.0.files.get("values.yaml").cloned().unwrap_or_default()
    }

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
        Self::unpack(&label, file, &mut Quota::default(), 0)
    }

    /// Takes the files of a folder, and applies its `.helmignore`. `label` names it in errors.
    /// No files at all make a chart that renders nothing.
    pub fn from_files(label: &str, files: Files) -> Result<Self, Error> {
        Self::from_kept_files(label, not_ignored(label, files)?)
    }

    /// Manifests that a tool has built, by the files that they came from. None is left out, whatever
    /// its name.
    pub fn from_manifests(label: &str, files: Files) -> Self {
        Self(Arc::new(Contents {
            files,
            plain_folder: Some(label.trim_end_matches('/').to_owned()),
            ..Contents::default()
        }))
    }

    /// Unpacks a `.tgz`. `label` names it in errors.
    pub fn from_archive(label: &str, archive: &[u8]) -> Result<Self, Error> {
        Self::unpack(label, archive, &mut Quota::default(), 0)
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

    /// Has templates see an integer among the values as one, as they do after `--set`. Any other
    /// number must then be written as a float.
    pub fn with_integers(mut self) -> Self {
        Arc::make_mut(&mut self.0).keeps_integers = true;
        self
    }

    /// Renders whether or not the values fit the chart's schema.
    pub fn without_schema(mut self) -> Self {
        Arc::make_mut(&mut self.0).skips_schema = true;
        self
    }

    /// One of its own files, by its path from the chart's folder.
    pub fn file(&self, path: &str) -> Option<Bytes> {
        self.0.files.get(path).cloned()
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
}

/// Names the chart only: its files can be large, and its values secret.
impl fmt::Debug for Chart {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Chart").field(&self.name()).finish()
    }
}

/// The files of a folder that are applied as they stand.
pub fn manifest_files(label: &str, files: Files) -> Result<Files, Error> {
    plain::manifests(label, not_ignored(label, files)?)
}

fn not_ignored(label: &str, files: Files) -> Result<Files, Error> {
    let rules = files.get(".helmignore").map_or(&[][..], |text| text);
    Ignore::parse(label, rules)?.kept(files)
}
