//! Joins Helm's version ranges, which the renderer parses, to the fetcher, which only knows how to
//! list versions. Neither of those crates depends on the other.

use secateur_renderer::{Dependency, VersionError, VersionRange, yaml};
use secateur_source::{Range, Version};
use serde_json::Value;

use crate::Error;

/// Reads `text` as Helm reads `--version`, and calls `fetch` with the result.
///
/// A full version is asked for exactly, so that the cache can answer with no network. Anything else
/// is a range. A [`Version`] borrows the parsed range, which is why it is lent and not returned.
pub fn with_chart_version<T>(
    text: &str,
    fetch: impl FnOnce(Version<'_>) -> T,
) -> Result<T, VersionError> {
    if VersionRange::is_one_version(text) {
        return Ok(fetch(Version::Exact(text)));
    }
    lend_range(text, |range| fetch(Version::Range(range)))
}

/// As [`with_chart_version`], for a version in an Engine or a chart, which may be left empty.
pub(crate) fn with_version<T>(
    text: &str,
    fetch: impl FnOnce(Version<'_>) -> T,
) -> Result<T, Error> {
    with_chart_version(or_any(text), fetch).map_err(invalid(text))
}

/// For a source's `semver`, which picks among tags even when it is a full version.
pub(crate) fn with_range<T>(text: &str, fetch: impl FnOnce(Range<'_>) -> T) -> Result<T, Error> {
    lend_range(or_any(text), fetch).map_err(invalid(text))
}

fn lend_range<T>(text: &str, fetch: impl FnOnce(Range<'_>) -> T) -> Result<T, VersionError> {
    let range = VersionRange::parse(text)?;
    let best = |candidates: &[&str]| range.best(candidates.iter().copied()).map(str::to_owned);
    Ok(fetch(Range { text, best: &best }))
}

fn or_any(text: &str) -> &str {
    if text.is_empty() { "*" } else { text }
}

fn invalid(text: &str) -> impl FnOnce(VersionError) -> Error {
    move |error| Error::Invalid(format!("version `{text}`: {error}"))
}

/// The version that a chart's lock file has for `wanted`. A lock that no longer fits is an error.
pub(crate) fn locked(label: &str, lock: &[u8], wanted: &Dependency) -> Result<String, Error> {
    let documents = yaml::documents(label, lock)?;
    let range = VersionRange::parse(or_any(&wanted.version)).map_err(invalid(&wanted.version))?;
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
