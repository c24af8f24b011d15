//! Finds a component's chart in the source, a registry or a Helm repository.
//!
//! A chart in the source may name dependencies that are not in its `charts/` folder. They are
//! fetched here, at the versions in its lock file if it has one.

use secateur_crds::{ChartRef, Component, RepositoryChart, SecretRef};
use secateur_renderer::{Chart, Dependency, Files};
use secateur_source::{Archive, Kind, Remote, Tree, Version};

use super::inputs::Inputs;
use super::manifests;
use super::versions::{self, with_version};
use crate::document::{sops, text};
use crate::{Error, reader};

const DEPENDENCY_DEPTH: usize = 16;
/// A few charts that each name the next several times multiply at every level.
const MOST_DEPENDENCIES: usize = 1000;

pub(crate) fn load(
    inputs: &Inputs<'_>,
    chart: &ChartRef,
    component: &Component,
) -> Result<Chart, Error> {
    match chart {
        ChartRef::Location(url) if url.starts_with("oci://") => {
            let fetch = |version: Version<'_>| {
                (inputs.fetcher).oci_chart(&Remote::new(url), version, inputs.max_age)
            };
            let ask = || Ok(with_version("", fetch)??);
            unpack(&inputs.answers.charts.first(url, ask)?)
        }
        ChartRef::Location(path) => {
            let tree = inputs.tree(path)?;
            match manifests::folder(inputs, tree, path, component)? {
                Some(manifests) => Ok(manifests),
                None => from_tree(inputs, tree, path, 0, &mut 0),
            }
        }
        ChartRef::Repository(chart) if chart.verify.is_some() => verified(inputs, chart),
        ChartRef::Repository(chart) => from_repository(
            inputs,
            &chart.repository,
            chart.secret_ref.as_ref(),
            &chart.name,
            chart.version.as_deref().unwrap_or_default(),
        ),
    }
}

/// `loaded` counts the dependencies of the whole component.
fn from_tree(
    inputs: &Inputs<'_>,
    tree: &Tree,
    path: &str,
    depth: usize,
    loaded: &mut usize,
) -> Result<Chart, Error> {
    let label = tree.label(path);
    match tree.kind(path)? {
        Kind::Folder => {}
        Kind::File => return Ok(Chart::from_archive(&label, &tree.read(path)?)?),
        Kind::Absent => return Err(Error::Missing(format!("chart {label} does not exist"))),
    }
    if depth > DEPENDENCY_DEPTH {
        return Err(Error::Invalid(format!(
            "{label} is more than {DEPENDENCY_DEPTH} dependencies deep; does it depend on itself?"
        )));
    }
    let files = tree.files(path)?;
    if !files.contains_key("Chart.yaml") {
        return manifests::plain(inputs, &label, files);
    }
    check_values(inputs, &label, &files)?;
    let lock = ["Chart.lock", "requirements.lock"]
        .into_iter()
        .find_map(|name| Some((format!("{label}/{name}"), files.get(name)?.clone())));
    let mut chart = Chart::from_files(&label, files)?;
    for dependency in chart.missing_dependencies() {
        *loaded += 1;
        if *loaded > MOST_DEPENDENCIES {
            return Err(Error::Invalid(format!(
                "{label} brings the chart's dependencies past the limit of {MOST_DEPENDENCIES}"
            )));
        }
        let version = match &lock {
            Some((label, bytes)) => versions::locked(label, bytes, &dependency)?,
            None => dependency.version.clone(),
        };
        let Dependency {
            name, repository, ..
        } = &dependency;
        let found = if let Some(relative) = repository.strip_prefix("file://") {
            from_tree(inputs, &tree.subtree(path)?, relative, depth + 1, loaded)?
        } else if !repository.is_empty() {
            from_repository(inputs, repository, None, name, &version)?
        } else {
            return Err(Error::Invalid(format!(
                "{label} depends on `{name}`, which is not in its charts/ folder; \
                 put it there, or give its repository"
            )));
        };
        chart = chart.with_dependency(found);
    }
    Ok(chart)
}

fn from_repository(
    inputs: &Inputs<'_>,
    url: &str,
    secret: Option<&SecretRef>,
    name: &str,
    version: &str,
) -> Result<Chart, Error> {
    let remote = reader::remote(inputs.reader, url, inputs.namespace, secret)?;
    let fetch =
        |version: Version<'_>| (inputs.fetcher).helm_chart(&remote, name, version, inputs.max_age);
    let ask = || Ok(with_version(version, fetch)??);
    unpack(&inputs.answers.charts.first((url, name, version), ask)?)
}

/// The chart is read by the digest that was verified, so a tag that moves meanwhile changes nothing.
fn verified(inputs: &Inputs<'_>, chart: &RepositoryChart) -> Result<Chart, Error> {
    let url = format!("{}/{}", chart.repository.trim_end_matches('/'), chart.name);
    let remote = reader::remote(
        inputs.reader,
        &url,
        inputs.namespace,
        chart.secret_ref.as_ref(),
    )?;
    let artifacts = inputs.fetcher.artifacts(&remote, false, inputs.max_age);
    let version = chart.version.as_deref().unwrap_or_default();
    let resolve = || Ok(with_version(version, |it| artifacts.version(it))??);
    let digest = inputs.answers.digests.first((&url, version), resolve)?;
    let check = |keys: &_| Ok(artifacts.verify(&digest, keys)?);
    (inputs.context).verify_artifact(chart.verify.as_ref(), inputs.namespace, &digest, check)?;
    unpack(&artifacts.chart(&digest)?)
}

fn unpack(archive: &Archive) -> Result<Chart, Error> {
    Ok(Chart::from_archive(&archive.label, &archive.bytes)?)
}

/// The chart's own values, which the renderer reads as Helm does.
fn check_values(inputs: &Inputs<'_>, label: &str, files: &Files) -> Result<(), Error> {
    let is_misnamed =
        |name: &&String| matches!(&*name.to_lowercase(), "values.yaml" | "values.yml");
    if let Some(bytes) = files.get("values.yaml") {
        let label = format!("{label}/values.yaml");
        sops::refuse(&label, &text::decode(&label, bytes)?)?;
    } else if let Some(name) = files.keys().find(is_misnamed) {
        inputs.notes.add(format!(
            "{label}/{name} is not read, as under Helm; name it values.yaml."
        ));
    }
    Ok(())
}
