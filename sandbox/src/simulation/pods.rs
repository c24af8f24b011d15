//! Takes a pod through its life, as the scheduler and the kubelet would, without running anything.
//!
//! There is one node, and every pod fits it: selectors, affinities and resource requests are not
//! looked at, since the user's own nodes are unknown. What can hold a pod back is in `needs`, and
//! `status` says it in the kubelet's terms.

mod needs;
mod status;

use http::Method;
use serde_json::{Value, json};

use super::world::{Kind, World, condition, is_terminating, items, name, namespace};
use super::write::Write;

pub(super) const NODE: &str = "sandbox";

/// It has no address, so the API server has nothing to dial for `kubectl logs` or `exec`.
pub(super) fn node() -> Value {
    let labels = json!({
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": NODE,
        "kubernetes.io/os": "linux",
    });
    json!({
        "metadata": {"name": NODE, "labels": labels},
        "status": {"conditions": [{"type": "Ready", "status": "True", "reason": "Simulated"}]},
    })
}

pub(super) fn any_uses(world: &World, claim: &Value) -> bool {
    let pods = world.all(Kind::Pod);
    pods.filter(|pod| namespace(pod) == namespace(claim))
        .any(|pod| needs::claims(pod).any(|it| it == name(claim)))
}

pub(super) fn next(world: &World, pod: &Value, now: &str) -> Option<Write> {
    let report = |status| Write::status(Kind::Pod, pod, status);
    let phase = &pod["status"]["phase"];
    let has_ended = phase == "Succeeded" || phase == "Failed";
    if is_terminating(pod) {
        // The Job controller keeps its finalizer on a pod until that has ended.
        if !has_ended {
            return report(status::stopped(pod, now));
        }
        let is_ours_to_finish = pod["metadata"]["deletionGracePeriodSeconds"] != 0;
        return is_ours_to_finish.then(|| Write::delete(Kind::Pod, pod));
    }
    if pod["spec"]["nodeName"].is_null() {
        return schedule(world, pod, now);
    }
    // A started container keeps what it has read, so it does not notice a Secret going.
    if phase != "Pending" {
        return None;
    }
    report(match needs::obstacle(world, pod) {
        Some(obstacle) => status::held_back(pod, &obstacle, now),
        None => status::started(pod, now),
    })
}

fn schedule(world: &World, pod: &Value, now: &str) -> Option<Write> {
    if items(&pod["spec"]["schedulingGates"]).next().is_some() {
        return None;
    }
    if let Some(why) = needs::unusable_claim(world, pod) {
        let is_said = condition(pod, "PodScheduled")["message"] == why;
        let status = status::unschedulable(&why, now);
        return Write::status(Kind::Pod, pod, status).filter(|_| !is_said);
    }
    let metadata = json!({"name": name(pod), "uid": pod["metadata"]["uid"]});
    let binding = json!({"metadata": metadata, "target": {"kind": "Node", "name": NODE}});
    Some(Write::to(Method::POST, Kind::Pod, pod, binding).under("binding"))
}
