//! A component's `healthChecks`, which tell the applier when an object of a custom kind is ready.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{JSON_POINTER, any_value};

/// When objects of one kind are ready, and when they have failed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct HealthCheck {
    /// The kind of the objects.
    pub kind: String,
    /// Their API group. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Their name. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// An object is ready when all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ready: Vec<HealthTest>,
    /// An object has failed, and the wait ends at once, when any of these holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<HealthTest>,
}

/// A `condition` with its `status`, or a `path` with `equals` or `equalsPath`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, extend(
    "oneOf" = [
        {"required": ["condition"]},
        {"required": ["path", "equals"]},
        {"required": ["path", "equalsPath"]},
    ],
    "x-kubernetes-validations" = [{
        "rule": "has(self.condition) ? !has(self.path) && !has(self.equalsPath) : !has(self.status)",
        "message": "give condition and status, or path with equals or equalsPath",
    }],
))]
pub struct HealthTest {
    /// The type of an entry in `status.conditions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// The status of that condition. Default: `"True"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^(True|False|Unknown)$"))]
    pub status: Option<String>,
    /// A JSON pointer into the object, such as `/status/phase`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(JSON_POINTER))]
    pub path: Option<String>,
    /// The value that `path` must have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_value")]
    pub equals: Option<serde_json::Value>,
    /// A JSON pointer to the value that `path` must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(JSON_POINTER))]
    pub equals_path: Option<String>,
}

impl HealthTest {
    /// The status that `condition` must have, which is `True` unless it is set.
    pub fn status(&self) -> &str {
        self.status.as_deref().unwrap_or("True")
    }
}
