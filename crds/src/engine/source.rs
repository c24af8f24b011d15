//! Where an Engine's files and a component's chart come from. The source crate fetches them.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{self, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

/// Where an Engine's paths point.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Source {
    /// A git repository.
    pub git: GitSource,
}

/// A git repository at one of `branch`, `tag`, `commit` and `semver`, else at its default branch.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, extend("x-kubernetes-validations" = [{
    "rule": "[has(self.branch), has(self.tag), has(self.commit), has(self.semver)].filter(x, x).size() <= 1",
    "message": "give at most one of branch, tag, commit and semver",
}]))]
pub struct GitSource {
    /// An `https`, `http`, `ssh`, `git` or `file` URL, or `user@host:path`.
    #[schemars(length(min = 1))]
    pub url: String,
    /// A branch to follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// A tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// A commit id.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^[0-9a-fA-F]{7,64}$"))]
    pub commit: Option<String>,
    /// A version range, such as `^2.1`. The highest tag in it is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub semver: Option<String>,
    /// The folder of the repository that paths start from. Default: its root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Credentials for the repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

/// A Secret in `targetNamespace`, with the keys of Flux's Secrets.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct SecretRef {
    /// The name of the Secret.
    pub name: String,
}

/// Where a component's chart is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ChartRef {
    /// A path in the source, or an `oci://` reference.
    Location(String),
    Repository(RepositoryChart),
}

/// A chart in a Helm repository or under an `oci://` prefix.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RepositoryChart {
    /// Both this and `repository` are empty where only an included chart's `version` is overridden.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub repository: String,
    /// A version or a range. Default: the highest that is not a pre-release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

// A derived untagged enum would hide which field is wrong.
impl<'de> Deserialize<'de> for ChartRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ChartRefVisitor)
    }
}

struct ChartRefVisitor;

impl<'de> de::Visitor<'de> for ChartRefVisitor {
    type Value = ChartRef;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a path, an oci:// reference, or {name, repository, version}")
    }

    fn visit_str<E: de::Error>(self, location: &str) -> Result<ChartRef, E> {
        Ok(ChartRef::Location(location.to_owned()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<ChartRef, A::Error> {
        RepositoryChart::deserialize(MapAccessDeserializer::new(map)).map(ChartRef::Repository)
    }
}
