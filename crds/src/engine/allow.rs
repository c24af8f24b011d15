//! A component's `allow`, which bounds what it may render, as an Argo CD AppProject does.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a component may render. Each list has patterns with `*`: one of them must match, and none
/// that starts with `!`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct Allow {
    /// The namespaces of its objects. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<String>>,
    /// Its namespaced objects, as `GROUP/KIND/NAME`, such as `apps/*/*` or `!/Secret/*`. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaced: Option<Vec<String>>,
    /// Its cluster-scoped objects, in the same form. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_scoped: Option<Vec<String>>,
}
