//! Finding a chart, and the dependencies that it does not carry.

use secateur_crds::{ChartRef, SecretRef};
use secateur_renderer::{Chart, Dependency, Files, VersionRange, yaml};
use secateur_source::{Archive, Kind, Range, Remote, Tree, Version};
use serde_json::Value;

use crate::inputs::Inputs;
use crate::{Error, cluster, sops};

const DEPENDENCY_DEPTH: usize = 16;
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(crate) fn load(inputs: &Inputs<'_>, chart: &ChartRef) -> Result<Chart, Error> {
    match chart {
        ChartRef::Location(url) if url.starts_with("oci://") => {
            let fetch = |version: Version<'_>| {
                (inputs.fetcher).oci_chart(&Remote::new(url), version, inputs.max_age)
            };
            unpack(&with_version("", fetch)??)
        }
        ChartRef::Location(path) => from_tree(inputs, inputs.tree(path)?, path, 0),
        ChartRef::Repository(chart) => from_repository(
            inputs,
            &chart.repository,
            chart.secret_ref.as_ref(),
            &chart.name,
            chart.version.as_deref().unwrap_or_default(),
        ),
    }
}

/// The manifests in folders and files of CRDs, by their paths in the source.
pub(crate) fn crds(inputs: &Inputs<'_>, paths: &[String]) -> Result<Files, Error> {
    let mut all = Files::new();
    for path in paths {
        let tree = inputs.tree(path)?;
        let mut files = Files::new();
        if tree.kind(path)? == Kind::File {
            files.insert(path.clone(), tree.read(path)?);
        } else {
            let found = tree.files(path)?;
            refuse_kustomize(&tree.label(path), &found)?;
            let manifests = found.into_iter().filter(|(name, _)| is_manifest(name));
            let folder = path.trim_end_matches('/');
            files.extend(manifests.map(|(name, bytes)| (format!("{folder}/{name}"), bytes)));
        }
        for (name, bytes) in &files {
            sops::refuse(|| tree.label(name), bytes)?;
        }
        all.append(&mut files);
    }
    Ok(all)
}

fn from_tree(inputs: &Inputs<'_>, tree: &Tree, path: &str, depth: usize) -> Result<Chart, Error> {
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
    refuse_unsupported(&label, &files)?;
    let lock = ["Chart.lock", "requirements.lock"]
        .into_iter()
        .find_map(|name| Some((format!("{label}/{name}"), files.get(name)?.clone())));
    let mut chart = Chart::from_files(&label, files)?;
    for dependency in chart.missing_dependencies() {
        let version = match &lock {
            Some((label, bytes)) => locked_version(label, bytes, &dependency)?,
            None => dependency.version.clone(),
        };
        let Dependency {
            name, repository, ..
        } = &dependency;
        let found = if let Some(relative) = repository.strip_prefix("file://") {
            from_tree(inputs, &tree.subtree(path)?, relative, depth + 1)?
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

fn locked_version(label: &str, lock: &[u8], wanted: &Dependency) -> Result<String, Error> {
    let documents = yaml::documents(label, lock)?;
    let range = parse_range(&wanted.version)?;
    let fits = |entry: &&Value| {
        let repository = entry["repository"].as_str().unwrap_or_default();
        // The lock has the URL that an alias such as `@stable` stood for.
        let is_alias = !wanted.repository.contains("://");
        entry["name"] == *wanted.name
            && (is_alias
                || repository.trim_end_matches('/') == wanted.repository.trim_end_matches('/'))
    };
    let entries = documents.iter().flat_map(|d| d["dependencies"].as_array());
    let mut versions = (entries.flatten().filter(fits)).filter_map(|e| e["version"].as_str());
    let version = versions.find(|version| *version == wanted.version || range.matches(version));
    version.map(str::to_owned).ok_or_else(|| {
        Error::Invalid(format!(
            "{label} has no `{}` at version `{}`; run `helm dependency update`",
            wanted.name, wanted.version
        ))
    })
}

fn from_repository(
    inputs: &Inputs<'_>,
    url: &str,
    secret: Option<&SecretRef>,
    name: &str,
    version: &str,
) -> Result<Chart, Error> {
    let remote = cluster::remote(inputs.reader, url, inputs.namespace, secret)?;
    let fetch =
        |version: Version<'_>| (inputs.fetcher).helm_chart(&remote, name, version, inputs.max_age);
    unpack(&with_version(version, fetch)??)
}

fn unpack(archive: &Archive) -> Result<Chart, Error> {
    Ok(Chart::from_archive(&archive.label, &archive.bytes)?)
}

/// A full version is asked for exactly, so that the cache can answer with no network.
fn with_version<T>(text: &str, fetch: impl FnOnce(Version<'_>) -> T) -> Result<T, Error> {
    if VersionRange::is_one_version(text) {
        return Ok(fetch(Version::Exact(text)));
    }
    with_range(text, |range| fetch(Version::Range(range)))
}

pub(crate) fn with_range<T>(text: &str, fetch: impl FnOnce(Range<'_>) -> T) -> Result<T, Error> {
    let range = parse_range(text)?;
    let best = |candidates: &[&str]| range.best(candidates.iter().copied()).map(str::to_owned);
    let text = if text.is_empty() { "*" } else { text };
    Ok(fetch(Range { text, best: &best }))
}

fn parse_range(text: &str) -> Result<VersionRange, Error> {
    VersionRange::parse(if text.is_empty() { "*" } else { text })
        .map_err(|error| Error::Invalid(format!("version `{text}`: {error}")))
}

fn refuse_unsupported(label: &str, files: &Files) -> Result<(), Error> {
    let is_chart = files.contains_key("Chart.yaml");
    if !is_chart {
        refuse_kustomize(label, files)?;
    }
    for (name, bytes) in files {
        // A chart may carry encrypted files for other tools, as long as it does not apply them.
        let is_applied = match is_chart {
            true => name == "values.yaml" || name.starts_with("templates/"),
            false => is_manifest(name),
        };
        if is_applied {
            sops::refuse(|| format!("{label}/{name}"), bytes)?;
        }
    }
    Ok(())
}

fn refuse_kustomize(label: &str, files: &Files) -> Result<(), Error> {
    let is_kustomization =
        |path: &&String| KUSTOMIZATIONS.contains(&path.rsplit('/').next().unwrap_or(path));
    match files.keys().find(is_kustomization) {
        None => Ok(()),
        Some(path) => Err(Error::Invalid(format!(
            "{label} is a Kustomize folder (it has {path}), which secateur does not build; \
             commit the output of `kustomize build`, or use `patches`"
        ))),
    }
}

fn is_manifest(name: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, end)| end.to_lowercase());
    matches!(extension.as_deref(), Some("yaml" | "yml" | "json"))
}
