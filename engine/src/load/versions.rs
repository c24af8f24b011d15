//! Helm's version ranges, in the form that the fetcher takes, and the versions in a chart's lock.

use secateur_renderer::{Dependency, VersionRange, yaml};
use secateur_source::{Range, Version};
use serde_json::Value;

use crate::Error;

/// A full version is asked for exactly, so that the cache can answer with no network.
pub(crate) fn with_version<T>(
    text: &str,
    fetch: impl FnOnce(Version<'_>) -> T,
) -> Result<T, Error> {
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

pub(crate) fn locked(label: &str, lock: &[u8], wanted: &Dependency) -> Result<String, Error> {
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
