//! Says why a rollout or a Job did not end.
//!
//! A workload's own status only counts its pods. The cause is on a pod, or in an Event if the pod
//! could not be made, and both go with the sandbox, so the report has to carry it.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use serde_json::Value;

use super::sandbox_client::SandboxClient;
use crate::error::Result;

/// One line for each cause, sorted. Empty unless the run ran out of time.
pub(super) async fn find(
    client: &SandboxClient,
    error: &secateur_applier::Error,
) -> Result<Vec<String>> {
    let Some(awaited) = error.waiting() else {
        return Ok(Vec::new());
    };
    let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
    for pod in client.list("Pod", "status.phase=Pending").await? {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let owner = (pod.owner_references().first()).map_or(&name, |owner| &owner.uid);
        // One replica speaks for the others.
        if let Some(why) = obstacle(&pod.data["status"])
            && seen.insert((namespace.clone(), owner.clone(), why.clone()))
        {
            lines.push(format!("Pod {namespace}/{name}: {why}"));
        }
    }
    let mut events = client.list("Event", "reason=FailedCreate").await?;
    events.sort_by_key(|event| text(&event.data["lastTimestamp"]).to_owned());
    let mut latest = BTreeMap::new();
    for event in &events {
        let [kind, namespace, name] =
            ["kind", "namespace", "name"].map(|key| text(&event.data["involvedObject"][key]));
        let subject = format!("{kind} {namespace}/{name}: ");
        // An Event outlives its cause, so one about an object that is ready by now is left out.
        if awaited.iter().any(|line| line.starts_with(&subject)) {
            latest.insert(subject, text(&event.data["message"]));
        }
    }
    lines.extend(latest.into_iter().map(|(subject, why)| subject + why));
    lines.sort();
    Ok(lines)
}

/// The reason and message of the container or condition that holds a pod back.
fn obstacle(status: &Value) -> Option<String> {
    let items = |list: &str| status[list].as_array().into_iter().flatten();
    let containers = items("initContainerStatuses").chain(items("containerStatuses"));
    let mut reports = containers
        .map(|container| &container["state"]["waiting"])
        .chain(items("conditions"));
    reports.find_map(|report| {
        let message = report["message"].as_str()?;
        Some(format!("{}: {message}", text(&report["reason"])))
    })
}

fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}
