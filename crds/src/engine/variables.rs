//! The references to ConfigMaps and Secrets whose keys are variables for manifests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ValuesKind;
use crate::schema::DNS_LABEL;

/// A ConfigMap or Secret, each of whose keys is a variable.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct SubstituteFrom {
    /// `ConfigMap` or `Secret`.
    pub kind: ValuesKind,
    /// Its name.
    pub name: String,
    /// Its namespace. With this, an object that a component's folder renders is read from there, and
    /// any other from the cluster. Default: `targetNamespace` on the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_LABEL), length(max = 63))]
    pub namespace: Option<String>,
    /// Whether it may be absent. Default: `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
}

impl SubstituteFrom {
    /// Whether a missing object is passed over. By default it is an error.
    pub fn optional(&self) -> bool {
        self.optional.unwrap_or(false)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum UnsetVariables {
    Error,
    Empty,
}
