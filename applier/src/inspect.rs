//! Looks closely at one of an engine's objects: its live manifest, its events, and what its failing
//! pods say.
//!
//! Unlike a run, this renders nothing, so it does not come across the secret values by itself.
//! `secrets` gathers them first, and all that is returned has them hidden. See rules 16 and 23 in
//! docs/safety-rules.md.

mod events;
mod secrets;

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use secateur_cluster::{Client, Form};
use secateur_crds::Engine;
use secateur_inventory::{GroupKind, ObjectId};
use secateur_release::Release;
use serde_json::Value;
use tokio::time::timeout;

pub use events::{ClusterEvent, engine_events};

use crate::error::{Fault, Result};
use crate::health::{claims, pods};
use crate::observe::{self, Found, Prerequisites, Records};
use crate::{Cluster, Object, State, status};

/// The pods of one workload mostly fail for the same reason.
const MOST_PODS: usize = 3;
const LOG_LINES: usize = 40;
/// A pod is often in trouble because its node is, and the rest must not wait for that.
const LOG_TIME: Duration = Duration::from_secs(5);

/// One object as it is now. Nothing here holds a secret value.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inspection {
    pub object: Object,
    /// The component whose record lists it.
    pub component: String,
    pub state: State,
    pub reason: String,
    /// `None` if it is not on the cluster.
    pub manifest: Option<Value>,
    /// The newest first, or why they cannot be read.
    pub events: Result<Vec<ClusterEvent>, String>,
    /// The label selector of its pods, if it has one.
    pub pod_selector: Option<String>,
    /// Some of its pods that are not ready, the newest first.
    pub pods: Vec<TroubledPod>,
}

/// A pod that is not ready.
#[derive(Debug)]
#[non_exhaustive]
pub struct TroubledPod {
    pub name: String,
    pub reason: String,
    pub events: Result<Vec<ClusterEvent>, String>,
    /// The name of each container, with its last lines or why they cannot be read.
    pub logs: Vec<(String, Result<String, String>)>,
}

/// Inspects an object that one of the engine's records lists; any other is an error. `namespace` is
/// empty for a cluster-scoped one.
///
/// `home` has the Secrets that the Engine takes values from. It is `cluster`, unless the Engine has a
/// `kubeConfig`.
pub async fn inspect(
    cluster: &Cluster,
    home: &Cluster,
    engine: &Engine,
    [api_version, kind, namespace, name]: [&str; 4],
) -> Result<Inspection> {
    let client = cluster.0.session();
    let release = Release::new(engine.clone(), String::new(), BTreeMap::new());
    let prerequisites = Prerequisites::read(cluster, &client, &release.owner).await?;
    let records = Records::read(&client, &release, &prerequisites, true).await?;
    let namespace = Some(namespace).filter(|it| !it.is_empty());
    let id = GroupKind::of(api_version, kind).object(namespace, name);
    let listed = records.iter().find_map(|(component, own)| {
        let version = own.iter().find_map(|it| it.contents.entries.get(&id))?;
        Some((component, version.as_str()))
    });
    let unlisted = || Fault::NoSuch(format!("engine {} lists no {id}", release.owner.name));
    let (component, version) = listed.ok_or_else(unlisted)?;
    let (owner, discovery) = (&release.owner, &prerequisites.discovery);
    let wanted = [(&id, version)].into();
    let found = observe::find(&client, owner, discovery, wanted, |_| Form::Whole).await?;
    let settings = engine.spec.component(component);
    let checks = settings.map_or(&[][..], |it| &it.health_checks);
    let (state, reason) = status::state(&id, found.get(&id), checks);
    let mut inspection = Inspection {
        object: Object::of(&id, version),
        component: component.clone(),
        state,
        reason,
        manifest: None,
        events: Ok(Vec::new()),
        pod_selector: None,
        pods: Vec::new(),
    };
    let Some(Found::Present(_, live)) = found.get(&id) else {
        return Ok(inspection);
    };
    if claims::is_claim(&id, checks) && claims::awaits_consumer(&client, &live.body).await? {
        (inspection.state, inspection.reason) = (State::Ready, claims::IDLE.to_owned());
    }
    let mut troubled = Vec::new();
    if inspection.state != State::Ready {
        let all = pods::of(&client, &id, &live.body).await.into_iter();
        troubled.extend(all.filter_map(|pod| Some((pods::trouble(&pod)?, pod))));
        troubled.truncate(MOST_PODS);
    }
    let users = Vec::from_iter(troubled.iter().map(|it| &it.1).chain([&live.body]));
    let known = secrets::gather(&client, home, &release, &records, &users).await?;
    inspection.manifest = Some(known.hide(client.redactor(), &id, live.body.clone()));
    inspection.reason = client.redactor().text(&inspection.reason);
    inspection.events = events::of(&client, &live.body).await;
    inspection.pod_selector = secateur_release::selector(&live.body["spec"]["selector"]);
    let questions = troubled
        .iter()
        .map(|(reason, pod)| question(&client, pod, reason));
    inspection.pods = join_all(Vec::from_iter(questions)).await;
    Ok(inspection)
}

async fn question(client: &Client, pod: &Value, reason: &str) -> TroubledPod {
    let [namespace, name] =
        ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap_or_default());
    let id = pods::resource().id(namespace, name);
    let mut reads = Vec::new();
    for list in ["initContainers", "containers"] {
        for container in pod["spec"][list].as_array().map_or(&[][..], Vec::as_slice) {
            reads.push(log(
                client,
                &id,
                container["name"].as_str().unwrap_or_default(),
            ));
        }
    }
    TroubledPod {
        name: name.to_owned(),
        reason: client.redactor().text(reason),
        events: events::of(client, pod).await,
        logs: join_all(reads).await,
    }
}

async fn log(client: &Client, pod: &ObjectId, container: &str) -> (String, Result<String, String>) {
    let resource = pods::resource();
    let lines = match timeout(LOG_TIME, client.log(&resource, pod, container, LOG_LINES)).await {
        Ok(lines) => lines.map_err(|failure| failure.to_string()),
        Err(_) => Err(format!(
            "cannot read the log of {pod}: its node does not answer"
        )),
    };
    (container.to_owned(), lines)
}
