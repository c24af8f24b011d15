//! An Engine's `onFailure`: what the controller does about a release that has failed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the controller does about a release that has failed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct OnFailure {
    /// `Stop` leaves the release as far as it came. `Rollback` goes back to the last one that did
    /// not fail. Default: `Stop`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<FailureAction>,
    /// How often the release is tried again before the action is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0, max = 1_000_000))]
    pub retries: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum FailureAction {
    #[default]
    Stop,
    Rollback,
}
