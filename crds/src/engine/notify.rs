//! An Engine's `notify`, and the part of its status by which a restarted controller neither loses
//! a notification nor sends one again.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretRef;

/// A service that is told what happens to an Engine.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
#[non_exhaustive]
pub struct Receiver {
    /// `Webhook`, `Slack` or `Teams` for a message; `GitHub` or `GitLab` for a commit status.
    #[serde(rename = "type")]
    pub service: Service,
    /// A Secret in `targetNamespace` with the key `address`, and perhaps `token` and `ca.crt`.
    pub secret_ref: SecretRef,
    /// Which of `Applied`, `Ready`, `Failed`, `RolledBack`, `Held`, `Pruned` and `DriftRepaired` to
    /// send. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Occasion>,
}

impl Receiver {
    /// What tells it from the Engine's other receivers, such as `Slack/alerts`.
    pub fn label(&self) -> String {
        format!("{:?}/{}", self.service, self.secret_ref.name)
    }

    /// Whether `events` lets this one through.
    pub fn wants(&self, occasion: Occasion) -> bool {
        self.events.is_empty() || self.events.contains(&occasion)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum Service {
    Webhook,
    Slack,
    Teams,
    GitHub,
    GitLab,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum Occasion {
    Applied,
    Ready,
    Failed,
    RolledBack,
    Held,
    Pruned,
    DriftRepaired,
}

/// What one receiver has been told, and what it is still to be told.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReceiverStatus {
    /// Its type and the name of its Secret.
    pub receiver: String,
    /// The events that still hold, and so are not sent again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub announced: Vec<String>,
    /// The notifications that it has not accepted yet, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<Notification>,
    /// Why the last attempt failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Notification {
    /// The same at every attempt to send it.
    pub id: String,
    /// What happened.
    pub event: Occasion,
    /// When it happened.
    pub time: Time,
    /// The revision that it is about, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The text for people.
    pub message: String,
    /// Of `Held`: the digest that approves the deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl Notification {
    /// One with no revision and no digest.
    pub fn new(id: String, event: Occasion, time: Time, message: String) -> Self {
        Self {
            id,
            event,
            time,
            revision: None,
            message,
            digest: None,
        }
    }
}
