//! Where the keys of files that are encrypted with SOPS come from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretRef;
use crate::schema::DNS_LABEL;

/// The keys for files that are encrypted with SOPS.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct Decryption {
    /// A Secret. Each of its keys whose name ends in `.agekey` holds age keys.
    pub secret_ref: SecretRef,
    /// The namespace of that Secret. Default: `targetNamespace`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_LABEL), length(max = 63))]
    pub namespace: Option<String>,
}
