//! The fields that say which of a folder's files a component takes, and what all its objects get.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Source;

/// Chooses among the files of a folder that has no kustomization.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct FileSelection {
    /// Whether subfolders are read. Default: `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurse: Option<bool>,
    /// Globs for paths from the folder, of which a file must match one. `*` stays within a name, and
    /// `**` does not. Default: every file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    /// Globs for the files to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
}

/// Labels and annotations for the objects themselves, and not for their selectors or templates.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct CommonMetadata {
    /// They win over an object's own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// They win over an object's own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

/// Copies files into the folder that a component sees, as a rule of Flux's ArtifactGenerator does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct CopyRule {
    /// Where `from` is, written as a component's `source`. Default: the Engine's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub source: Option<Source>,
    /// A file, a folder, or a glob such as `apps/base/**`, whose files keep the part of their path
    /// that it matches.
    pub from: String,
    /// A folder. For a single file it is the new name, unless it ends in `/`.
    pub to: String,
    /// Globs for the files to leave out. One with no `/` matches a name at any depth.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// Merges a file into the one that is there, as values are merged. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge: Option<bool>,
}

impl CopyRule {
    /// With nothing left out, and nothing merged.
    pub fn new(source: Option<Source>, from: impl Into<String>, to: impl Into<String>) -> Self {
        Self {
            source,
            from: from.into(),
            to: to.into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum OnRemoval {
    Delete,
    Hold,
    Keep,
}
