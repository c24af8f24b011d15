//! Where the keys of files that are encrypted with SOPS come from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretRef;

/// The keys for files that are encrypted with SOPS.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct Decryption {
    /// A Secret in `targetNamespace`. Each of its keys whose name ends in `.agekey` holds age keys.
    pub secret_ref: SecretRef,
}
