//! Asks a workload's pods why it is not ready, and what they printed.
//!
//! A Deployment says only that 0 of 2 replicas are available. That the image cannot be pulled is on
//! the pod. This only adds to a message, so a pod that cannot be read is no error.

use secateur_cluster::{Client, Form, Live, Resource, Selector};
use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

use super::{Health, built_in, condition, explain};

/// Enough to find one that is stuck, in a workload of any size.
const MOST_PODS: usize = 500;
const LOG_LINES: usize = 50;

pub(crate) fn resource() -> Resource {
    Resource::known(kinds::POD, "pods").in_version("v1")
}

/// The pods that the object's `spec.selector` selects, the newest first, or the Pod itself.
pub(crate) async fn of(client: &Client, id: &ObjectId, object: &Value) -> Vec<Value> {
    if id.kind.pair() == kinds::POD {
        return vec![object.clone()];
    }
    let Some(labels) = secateur_release::selector(&object["spec"]["selector"]) else {
        return Vec::new();
    };
    let (namespace, selector) = (id.namespace.as_deref(), Selector::Labels(labels));
    let listed = client
        .list_up_to(MOST_PODS, &resource(), namespace, &selector, Form::Whole)
        .await;
    let pods = listed.into_iter().flat_map(|it| it.items);
    let pods = pods.filter(|it| !it.metadata.is_terminating());
    let mut pods = Vec::from_iter(pods.map(|Live { body, .. }| body));
    let born = |pod: &Value| {
        pod["metadata"]["creationTimestamp"]
            .as_str()
            .map(str::to_owned)
    };
    pods.sort_by_cached_key(|pod| std::cmp::Reverse(born(pod)));
    pods
}

/// `why` the workload is not ready, and after it the reason that one of its pods gives.
pub(crate) async fn explained(client: &Client, id: &ObjectId, object: &Value, why: &str) -> String {
    if id.kind.pair() == kinds::POD {
        return why.to_owned();
    }
    let pods = of(client, id, object).await;
    let found = pods.iter().find_map(|pod| {
        Some((
            pod["metadata"]["name"].as_str()?,
            trouble(pod)? + advice(object, pod),
        ))
    });
    match found {
        Some((name, trouble)) => client
            .redactor()
            .text(&format!("{why}; pod {name}: {trouble}")),
        None => why.to_owned(),
    }
}

/// A StatefulSet that starts its pods in order waits for a broken one to be ready before it replaces
/// it, and so for ever. That is what a rollback or a fix of one usually runs into.
fn advice(workload: &Value, pod: &Value) -> &'static str {
    let wanted = &workload["status"]["updateRevision"];
    let is_outdated =
        wanted.is_string() && pod["metadata"]["labels"]["controller-revision-hash"] != *wanted;
    if is_outdated && workload["spec"]["podManagementPolicy"] == "OrderedReady" {
        "; it is of an earlier revision, which its StatefulSet does not replace while it is not ready, so delete that pod"
    } else {
        ""
    }
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    let lists =
        ["initContainerStatuses", "containerStatuses"].map(|it| pod["status"][it].as_array());
    lists.into_iter().flatten().flatten()
}

/// What is wrong with the pod, if anything is.
pub(crate) fn trouble(pod: &Value) -> Option<String> {
    let why = match built_in::pod(pod) {
        Health::Ready => return None,
        Health::Waiting(why) | Health::Failed(why) => why,
    };
    // `CrashLoopBackOff` does not say that the memory ran out. The container's last end does.
    let exit = containers(pod)
        .filter(|it| it["ready"] != true)
        .find_map(|container| {
            let ended = container["state"].get("terminated");
            let ended = ended.or(container["lastState"].get("terminated"))?;
            let code = ended["exitCode"].as_i64().filter(|code| *code != 0)?;
            let [name, reason] = [&container["name"], &ended["reason"]].map(Value::as_str);
            Some(format!(
                "container {} ended with {} (exit code {code})",
                name?,
                reason.unwrap_or("Error")
            ))
        });
    let readiness = condition(pod, "Ready");
    Some(match exit {
        Some(exit) => format!("{why}; {exit}"),
        None if why == built_in::NOT_READY && readiness["status"] == "False" => explain(readiness),
        None => why,
    })
}

/// The last lines of each container of the Pod, or of the Job's newest one, with secret values hidden.
pub(crate) async fn log(client: &Client, id: &ObjectId, object: &Value) -> String {
    let Some(pod) = of(client, id, object).await.into_iter().next() else {
        return String::new();
    };
    let namespace = id.namespace.as_deref().unwrap_or_default();
    let id = resource().id(
        namespace,
        pod["metadata"]["name"].as_str().unwrap_or_default(),
    );
    let lists = ["initContainers", "containers"].map(|it| pod["spec"][it].as_array());
    let names = lists
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|it| it["name"].as_str());
    let mut log = String::new();
    for name in Vec::from_iter(names) {
        let lines = client.log(&resource(), &id, name, LOG_LINES).await;
        for line in lines.unwrap_or_else(|failure| failure.to_string()).lines() {
            log += &format!("[{name}] {line}\n");
        }
    }
    log
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_gives_its_own_reason() {
        let waiting = |reason: &str, last: Value| {
            json!({"phase": "Running", "containerStatuses": [
                {"name": "app", "state": {"waiting": {"reason": reason}}, "lastState": last}]})
        };
        let killed = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        let condition = |phase, name, status, reason| json!({"phase": phase, "conditions": [{"type": name, "status": status, "reason": reason}]});
        for (status, expected) in [
            (
                waiting("ImagePullBackOff", json!({})),
                Some("ImagePullBackOff"),
            ),
            (
                waiting("CrashLoopBackOff", killed),
                Some("CrashLoopBackOff; container app ended with OOMKilled (exit code 137)"),
            ),
            (
                condition("Pending", "PodScheduled", "False", "Unschedulable"),
                Some("Unschedulable"),
            ),
            (
                condition("Running", "Ready", "False", "ContainersNotReady"),
                Some("ContainersNotReady"),
            ),
            (condition("Running", "Ready", "True", ""), None),
        ] {
            assert_eq!(trouble(&json!({"status": status})).as_deref(), expected);
        }
    }
}
