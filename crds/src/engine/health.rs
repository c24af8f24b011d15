//! A component's `healthChecks`, which tell the applier when an object of a custom kind is ready.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{self, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::schema::{JSON_POINTER, any_value};

/// When objects of one kind are ready, and when they have failed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct HealthCheck {
    /// The kind of the objects. Without it, every kind of their group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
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
    /// An object has failed, and the wait ends at once, when any of these holds. In a file, one
    /// CEL expression may stand for the list.
    #[serde(
        default,
        deserialize_with = "tests_or_expression",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub failed: Vec<HealthTest>,
    /// A CEL expression that must be true for an object to be ready, as in Flux.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<String>,
    /// A CEL expression. While it is true, an object has neither failed nor become ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_progress: Option<String>,
    /// Flux's way to give `group`, such as `cert-manager.io/v1`. The version is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
}

impl HealthCheck {
    /// The API group of its objects, from `group` or `apiVersion`. `None` means any.
    pub fn group(&self) -> Option<&str> {
        let in_version = || {
            Some(
                self.api_version
                    .as_ref()?
                    .split_once('/')
                    .unwrap_or_default()
                    .0,
            )
        };
        self.group.as_deref().or_else(in_version)
    }
}

// A derived untagged enum would hide which field is wrong.
fn tests_or_expression<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<HealthTest>, D::Error> {
    input.deserialize_any(TestsVisitor)
}

struct TestsVisitor;

impl<'de> de::Visitor<'de> for TestsVisitor {
    type Value = Vec<HealthTest>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string with a CEL expression, or a list of tests")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let expression = Some(text.to_owned());
        Ok(vec![HealthTest {
            expression,
            ..HealthTest::default()
        }])
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}

/// A `condition` with its `status`, a `path` with `equals` or `equalsPath`, or an `expression`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields, extend(
    "oneOf" = [
        {"required": ["condition"]},
        {"required": ["path", "equals"]},
        {"required": ["path", "equalsPath"]},
        {"required": ["expression"]},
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
    /// A CEL expression, in which each of the object's top-level fields is a variable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
}

impl HealthTest {
    /// The status that `condition` must have, which is `True` unless it is set.
    pub fn status(&self) -> &str {
        self.status.as_deref().unwrap_or("True")
    }
}
