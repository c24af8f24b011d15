//! Where an Engine's files and a component's chart come from. The source crate fetches them.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{self, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

/// Where the paths of an Engine or of a component point: one of `git` and `oci`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, extend("x-kubernetes-validations" = [{
    "rule": "has(self.git) != has(self.oci)",
    "message": "give one of git and oci",
}]))]
pub struct Source {
    /// A git repository.
    // It is empty beside `oci`, since its type is released. `Source::git` tells the two apart.
    #[serde(default, skip_serializing_if = "GitSource::is_empty")]
    pub git: GitSource,
    /// An artifact in an OCI registry, as `flux push artifact` and `oras push` make them.
    // Boxed, since every Engine and every component has room for a source, and few are artifacts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<Box<OciSource>>,
}

impl Source {
    /// The git repository, unless the source is an artifact.
    pub fn git(&self) -> Option<&GitSource> {
        self.oci.is_none().then_some(&self.git)
    }

    /// The URL of the repository, of either kind.
    pub fn url(&self) -> &str {
        self.oci.as_ref().map_or(&self.git.url, |oci| &oci.url)
    }

    /// The folder that paths start from, if it is not the root.
    pub fn path(&self) -> Option<&str> {
        let path = self.oci.as_ref().map_or(&self.git.path, |oci| &oci.path);
        path.as_deref()
    }

    /// The Secret with its credentials.
    pub fn secret_ref(&self) -> Option<&SecretRef> {
        let of_git = &self.git.secret_ref;
        (self.oci.as_ref().map_or(of_git, |oci| &oci.secret_ref)).as_ref()
    }

    /// Who must have signed it.
    pub fn verify(&self) -> Option<&Verify> {
        let of_git = &self.git.verify;
        (self.oci.as_ref().map_or(of_git, |oci| &oci.verify)).as_ref()
    }
}

impl From<GitSource> for Source {
    fn from(git: GitSource) -> Self {
        Self { git, oci: None }
    }
}

impl From<OciSource> for Source {
    fn from(oci: OciSource) -> Self {
        let (git, oci) = (GitSource::default(), Some(Box::new(oci)));
        Self { git, oci }
    }
}

/// The schema of a component's source. The API server multiplies the cost of a rule by the longest
/// list that a request could hold, and would refuse the CRD. So only the loader checks these rules.
pub(crate) fn without_rules(schema: &mut schemars::Schema) {
    schema.remove("x-kubernetes-validations");
    schemars::transform::transform_subschemas(&mut without_rules, schema);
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
    /// Takes only a commit, or a tag, with an SSH signature by one of the Secret's `allowed_signers`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,
}

impl GitSource {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// An artifact at one of `tag`, `digest` and `semver`, else at the tag `latest`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, extend("x-kubernetes-validations" = [{
    "rule": "[has(self.tag), has(self.digest), has(self.semver)].filter(x, x).size() <= 1",
    "message": "give at most one of tag, digest and semver",
}]))]
#[non_exhaustive]
pub struct OciSource {
    /// `oci://host/path`, with no tag or digest.
    #[schemars(pattern("^oci://"))]
    pub url: String,
    /// A tag to follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The digest of its manifest, as `sha256:HEX`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^sha256:[0-9a-f]{64}$"))]
    pub digest: Option<String>,
    /// A version range, such as `^2.1`. The highest tag in it is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub semver: Option<String>,
    /// The folder of the artifact that paths start from. Default: its root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Takes one layer of the artifact. Default: each layer that has a file name, or else the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer_selector: Option<LayerSelector>,
    /// Whether the registry speaks plain HTTP. Default: only one on loopback may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insecure: Option<bool>,
    /// Credentials for the registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
    /// Takes only an artifact with a cosign signature by one of the Secret's `*.pub` keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,
}

/// One layer of an artifact.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct LayerSelector {
    /// The first layer of this media type is taken.
    #[schemars(length(min = 1))]
    pub media_type: String,
}

impl LayerSelector {
    /// The first layer of this media type.
    pub fn new(media_type: impl Into<String>) -> Self {
        let media_type = media_type.into();
        Self { media_type }
    }
}

/// Who must have signed a commit, a tag, an artifact or a chart.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct Verify {
    /// The Secret with the public keys.
    pub secret_ref: SecretRef,
}

impl Verify {
    /// By the keys in the Secret of this name.
    pub fn new(secret: impl Into<String>) -> Self {
        let name = secret.into();
        let secret_ref = SecretRef { name };
        Self { secret_ref }
    }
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
    /// Only under an `oci://` prefix: takes a chart only with a cosign signature by one of the keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,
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
