//! Values for charts, and the references to ConfigMaps and Secrets that hold some.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::DNS_LABEL;

/// A chart's values, as in a values file.
pub type Values = serde_json::Map<String, serde_json::Value>;

/// Values from one key of a ConfigMap or Secret.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct ValuesFrom {
    /// `ConfigMap` or `Secret`.
    pub kind: ValuesKind,
    /// Its name.
    pub name: String,
    /// Its namespace. With this, an object that a component's folder renders is read from there, and
    /// any other from the cluster. Default: `targetNamespace` on the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_LABEL), length(max = 63))]
    pub namespace: Option<String>,
    /// The key to read. Default: `values.yaml`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values_key: Option<String>,
    /// A dotted path, such as `auth.password`, at which the key's text is set as one string.
    /// Without it the text is read as a values file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_path: Option<String>,
    /// Reads `targetPath` and the text as `helm --set` does, and lets the result win over inline
    /// `values`, as Flux does. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_set: Option<bool>,
    /// Whether the object or the key may be absent. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
}

impl ValuesFrom {
    /// The key `values.yaml` of this object in `targetNamespace`.
    pub fn new(kind: ValuesKind, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            namespace: None,
            values_key: None,
            target_path: None,
            as_set: None,
            optional: None,
        }
    }

    /// The key to read, which is `values.yaml` unless it is set.
    pub fn values_key(&self) -> &str {
        self.values_key.as_deref().unwrap_or("values.yaml")
    }

    /// Whether a missing object or key is passed over. By default it is an error.
    pub fn optional(&self) -> bool {
        self.optional.unwrap_or(false)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
pub enum ValuesKind {
    ConfigMap,
    Secret,
}

impl ValuesKind {
    /// The kind as Kubernetes spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }
}
