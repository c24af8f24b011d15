//! A component's `helm`: what Helm's own flags can say, and its other fields cannot.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Source;

/// More ways to give a chart its values. With this field, an entry of `valuesFiles` may also be a
/// URL, `$chart/PATH` for a file of the chart itself, or `$NAME/PATH` for one of `sources`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct HelmOptions {
    /// Single values, as `helm --set` takes them. They win over all others, and a later one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<SetValue>,
    /// Further repositories with files of values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<ValuesSource>,
    /// Passes over an entry of `valuesFiles` that does not exist. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore_missing_files: Option<bool>,
    /// Does not check the values against the chart's schema. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_schema_validation: Option<bool>,
}

/// One value, from `value` or from `file`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct SetValue {
    /// Its path, such as `ingress.hosts[0].name`.
    pub name: String,
    /// `3`, `true` and `null` are not text, and `{a,b}` is a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Keeps `value` as text, as `--set-string` does. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub string: Option<bool>,
    /// The file whose text is the value, written like an entry of `valuesFiles`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// A repository that paths can start with, as `$NAME/`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct ValuesSource {
    /// Its name, without the `$`.
    pub name: String,
    /// Default: the Engine's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = super::source::without_rules)]
    pub source: Option<Source>,
}
