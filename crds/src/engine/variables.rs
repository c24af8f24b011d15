//! The references to ConfigMaps and Secrets whose keys are variables for manifests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ValuesKind;

/// A ConfigMap or Secret in `targetNamespace`, each of whose keys is a variable.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct SubstituteFrom {
    /// `ConfigMap` or `Secret`.
    pub kind: ValuesKind,
    /// Its name.
    pub name: String,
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
