//! Finds the images for the operator's charts.
//!
//! The operator takes them from its environment, so its repository does not have them. One that
//! nobody gives becomes a placeholder, which is enough for a plan but makes `apply` refuse.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::Values;
use secateur_renderer::{Files, merge_values};
use serde::Deserialize;
use serde_json::json;

use super::MultiClusterEngine;
use super::catalog::Catalog;
use super::live::{LiveSettings, with_prefix};
use crate::{Error, Precondition};

const PLACEHOLDER_REGISTRY: &str = "placeholder.invalid";

/// One entry of the ConfigMap of image overrides.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Override {
    image_key: String,
    image_remote: String,
    image_name: String,
    image_digest: String,
    image_tag: String,
}

/// The installed operator's images, then those of `environment`, then the ConfigMap's.
pub(super) fn gather(
    mce: &MultiClusterEngine,
    live: Option<&LiveSettings>,
    environment: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, Error> {
    let mut images = BTreeMap::new();
    for variables in live
        .map(|live| &live.operator)
        .into_iter()
        .chain([environment])
    {
        for prefix in &mce.catalog.operator.image_prefixes {
            images.extend(with_prefix(variables, prefix));
        }
    }
    if let Some(repository) = mce.annotation(&mce.catalog.annotations.image_repository) {
        for image in images.values_mut() {
            *image = format!("{repository}/{}", image.rsplit('/').next().unwrap_or(image));
        }
    }
    for (label, bytes) in live.iter().flat_map(|live| &live.image_overrides) {
        let entries: Vec<Override> = serde_json::from_slice(bytes)
            .map_err(|error| Error::Invalid(format!("{label} is not a list of images: {error}")))?;
        for entry in entries {
            let version = match (entry.image_digest.as_str(), entry.image_tag.as_str()) {
                ("", "") => {
                    let key = entry.image_key;
                    return Err(Error::Invalid(format!(
                        "{label} gives `{key}` no digest or tag"
                    )));
                }
                ("", tag) => format!(":{tag}"),
                (digest, _) => format!("@{digest}"),
            };
            let image = format!("{}/{}{version}", entry.image_remote, entry.image_name);
            images.insert(entry.image_key, image);
        }
    }
    Ok(images)
}

/// Adds a placeholder for each image that the templates name and `values` lacks; returns their keys.
pub(super) fn fill(chart: &Files, values: &mut Values) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for (_, bytes) in chart
        .iter()
        .filter(|(path, _)| path.starts_with("templates/"))
    {
        let text = String::from_utf8_lossy(bytes);
        let after = text.split(".imageOverrides.").skip(1);
        let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        keys.extend(after.filter_map(|rest| rest.split(is_end).next().map(str::to_owned)));
    }
    let given = values.get("global").map(|global| &global["imageOverrides"]);
    keys.retain(|key| given.is_none_or(|given| given[key].is_null()));
    let images: BTreeMap<_, _> = keys.iter().map(|key| (key, placeholder(key))).collect();
    let global = json!({"imageOverrides": images});
    merge_values(values, Values::from_iter([("global".to_owned(), global)]));
    keys
}

pub(super) fn placeholder(key: &str) -> String {
    format!("{PLACEHOLDER_REGISTRY}/{key}:unknown")
}

pub(super) fn refusal(catalog: &Catalog, missing: &BTreeSet<String>) -> Precondition {
    let prefix = catalog
        .operator
        .image_prefixes
        .last()
        .map_or("", String::as_str);
    let variables: Vec<String> = missing
        .iter()
        .map(|key| format!("{prefix}{}", key.to_uppercase()))
        .collect();
    Precondition::failed(format!(
        "some images are not known; set these variables, or name a ConfigMap of images in the \
         annotation {}: {}",
        catalog.annotations.image_overrides[0],
        variables.join(", ")
    ))
}
