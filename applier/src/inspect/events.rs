//! Reads the Kubernetes Events about one object.
//!
//! They only add to what is known, so a failure to read them is returned as text, to be shown in
//! their place.

use std::cmp::Reverse;

use secateur_cluster::{Client, Form, Resource, Selector};
use secateur_crds::Engine;
use serde_json::{Value, json};

use crate::Cluster;

const MOST_READ: usize = 1000;
const MOST_SHOWN: usize = 15;

/// A Kubernetes Event, with secret values hidden.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterEvent {
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
    /// How often it happened.
    pub count: u64,
    /// When it last did.
    pub time: jiff::Timestamp,
}

/// What the controller has recorded about an Engine on this cluster, the newest first.
pub async fn engine_events(
    cluster: &Cluster,
    engine: &Engine,
) -> Result<Vec<ClusterEvent>, String> {
    let object = json!({"metadata": {"uid": engine.metadata.uid}});
    of(&cluster.0.session(), &object).await
}

pub(super) async fn of(client: &Client, object: &Value) -> Result<Vec<ClusterEvent>, String> {
    let metadata = &object["metadata"];
    // That is where the Events about a cluster-scoped object go.
    let namespace = metadata["namespace"].as_str().or(Some("default"));
    let uid = metadata["uid"].as_str().unwrap_or_default().to_owned();
    let about = Selector::Field("involvedObject.uid", uid);
    let resource = Resource::known(("", "Event"), "events");
    let listed = client.list_up_to(MOST_READ, &resource, namespace, &about, Form::Whole);
    let listed = listed.await.map_err(|failure| failure.to_string())?;
    let mut events = Vec::from_iter(listed.items.iter().map(|it| read(client, &it.body)));
    events.sort_by_key(|it| Reverse(it.time));
    events.truncate(MOST_SHOWN);
    Ok(events)
}

/// An Event has its count and time in other fields if it was written through `events.k8s.io`.
fn read(client: &Client, event: &Value) -> ClusterEvent {
    let text = |key| {
        client
            .redactor()
            .text(event[key].as_str().unwrap_or_default())
    };
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    let time = times.iter().find_map(|it| it.as_str()?.parse().ok());
    let count = event["series"]["count"]
        .as_u64()
        .or(event["count"].as_u64());
    ClusterEvent {
        is_warning: event["type"] == "Warning",
        reason: text("reason"),
        message: text("message"),
        count: count.unwrap_or(1),
        time: time.unwrap_or_default(),
    }
}
