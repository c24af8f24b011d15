//! The Engines that are stored on a cluster: reads them, asks their controller for something, and
//! waits for its answer.
//!
//! A request is a change to the Engine, and the answer is its status. So these commands need no
//! connection to the controller, and Kubernetes' RBAC decides who may use them.

use std::time::Duration;

use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use secateur_applier::{Class, Cluster};
use secateur_crds::{Engine, RECONCILE_ANNOTATION};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};

const API_VERSION: &str = "secateur.dev/v1alpha1";
const POLL: Duration = Duration::from_millis(200);
/// A wait that is shorter than this is not worth a line.
const QUIET: Duration = Duration::from_secs(2);

fn parse(object: Value) -> Result<Engine> {
    let name = object["metadata"]["name"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    serde_json::from_value(object).map_err(|error| {
        Error::Message(format!(
            "Engine {name} cannot be read: {error}; correct it, or upgrade secateur"
        ))
    })
}

/// `None` if the cluster has no Engine of this name.
pub async fn find(cluster: &Cluster, name: &str) -> Result<Option<Engine>> {
    let object = cluster.get(API_VERSION, "Engine", "", name).await?;
    object.map(parse).transpose()
}

/// Reads an Engine for a list. Its spec is left out, so that one that this version cannot read is
/// still listed.
pub fn without_spec(mut object: Value) -> Result<Engine> {
    object["spec"] = serde_json::json!({"suspend": object["spec"]["suspend"].as_bool()});
    parse(object)
}

/// Each Engine, [`without_spec`].
pub async fn list(cluster: &Cluster) -> Result<Vec<Engine>> {
    let mut listed = cluster
        .get(API_VERSION, "Engine", "", "")
        .await?
        .unwrap_or_default();
    let items = listed.get_mut("items").and_then(Value::as_array_mut);
    items
        .map(std::mem::take)
        .into_iter()
        .flatten()
        .map(without_spec)
        .collect()
}

/// What the controller last said of an Engine.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    pub name: String,
    pub ready: bool,
    /// The reason of its `Ready` condition. `Pending` until the controller has seen this spec.
    pub state: String,
    pub message: String,
    pub revision: Option<String>,
    /// When it last became ready, or stopped being so.
    pub since: Option<String>,
    pub held: usize,
    pub prune_digest: Option<String>,
}

impl Verdict {
    pub fn of(engine: &Engine) -> Self {
        let status = engine.status.clone().unwrap_or_default();
        let ready = status.conditions.iter().find(|it| it.type_ == "Ready");
        let since = ready.map(|it| it.last_transition_time.0.to_string());
        let ready = ready.filter(|_| status.observed_generation == engine.metadata.generation);
        let unseen = ("Pending", "no controller has seen this spec yet");
        let (state, message) = ready.map_or(unseen, |it| (&it.reason, &it.message));
        Self {
            name: engine.name_any(),
            ready: ready.is_some_and(|it| it.status == "True"),
            state: state.to_owned(),
            message: message.to_owned(),
            since,
            held: status
                .pending_prune
                .iter()
                .filter(|it| it.action == "hold")
                .count(),
            revision: status.revision,
            prune_digest: status.prune_digest,
        }
    }

    /// Whether the controller is still at work, and has met no failure.
    pub fn is_open(&self) -> bool {
        matches!(self.state.as_str(), "Pending" | "Progressing" | "Deleting")
    }
}

/// Whether the controller has answered the last request for a run.
pub fn is_answered(engine: &Engine) -> bool {
    let status = engine.status.as_ref();
    let handled = status.and_then(|it| it.last_handled_reconcile.as_ref());
    handled == engine.annotations().get(RECONCILE_ANNOTATION)
}

/// Merges `patch` into the Engine, and returns the result.
pub(crate) async fn ask(cluster: &Cluster, name: &str, patch: Value) -> Result<Engine> {
    let options = PatchParams {
        field_manager: Some("secateur-cli".to_owned()),
        ..PatchParams::default()
    };
    let engines = Api::<Engine>::all(cluster.client());
    let patched = engines.patch(name, &options, &Patch::Merge(patch)).await;
    patched.map_err(|error| {
        let (class, why) = match error {
            kube::Error::Api(it) => (Class::of_status(it.code, &it.reason), it.message),
            other => (Class::Internal, other.to_string()),
        };
        let name = name.to_owned();
        Error::Unchanged { name, why, class }
    })
}

/// Waits until the controller has dealt with the Engine as it was `asked`, and `is_done` holds.
/// `tell` gets a line for each state of a wait that lasts.
pub async fn answer(
    cluster: &Cluster,
    asked: &Engine,
    timeout: Duration,
    is_done: fn(&Engine) -> bool,
    tell: fn(&str),
) -> Result<Engine> {
    let (name, began, mut told) = (asked.name_any(), Instant::now(), String::new());
    loop {
        let gone = || Error::Message(format!("Engine {name} was deleted meanwhile"));
        let engine = find(cluster, &name).await?.ok_or_else(gone)?;
        // Someone may have asked again since, and the answer to that will do.
        let is_seen = is_answered(&engine);
        let verdict = Verdict::of(&engine);
        if is_seen && !verdict.is_open() && (!verdict.ready || is_done(&engine)) {
            return Ok(engine);
        }
        let state = if is_seen {
            verdict.message
        } else {
            "no controller has answered yet".to_owned()
        };
        if began.elapsed() >= timeout {
            return Err(Error::Message(format!(
                "Engine {name}: {state}\nthe request stands; raise --timeout, or follow it with `secateur status {name}`"
            )));
        }
        if began.elapsed() >= QUIET && state != told {
            tell(&format!("{name}: {state}"));
            told = state;
        }
        sleep(POLL).await;
    }
}
