//! The statuses that the simulated node reports, in the form that a kubelet gives them.
//!
//! A container does at once what it was made for: it ends if its pod may end, and otherwise runs
//! for ever. The annotation in `EXIT_CODE` makes it fail instead.

use serde_json::{Value, json};

use super::needs::Obstacle;
use crate::simulation::world::{condition, items, text};

/// On a pod: the code that its containers exit with.
const EXIT_CODE: &str = "sandbox.secateur.dev/exit-code";
/// A container that fails will fail every time, so its count skips ahead, past any usual
/// `backoffLimit` of a Job.
const RESTARTS: i64 = 1000;
/// The exit code of a process that was killed.
const KILLED: i64 = 137;

pub(super) fn unschedulable(why: &str, now: &str) -> Value {
    json!({"conditions": [{
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": why,
        "lastTransitionTime": now,
    }]})
}

/// The containers before the one that is held back are not shown as started. That keeps this
/// status the same from one look to the next.
pub(super) fn held_back(pod: &Value, obstacle: &Obstacle, now: &str) -> Value {
    let state = |container: &Value| match obstacle {
        // A real kubelet says this in an Event, and leaves the message empty.
        Obstacle::Volume(why) => waiting("ContainerCreating", why),
        Obstacle::Environment {
            container: name,
            why,
        } if container["name"] == *name => waiting("CreateContainerConfigError", why),
        Obstacle::Environment { .. } => json!({"waiting": {"reason": "PodInitializing"}}),
    };
    whole(pod, "Pending", state, state, now)
}

pub(super) fn started(pod: &Value, now: &str) -> Value {
    let code = text(&pod["metadata"]["annotations"][EXIT_CODE]).parse::<u8>();
    let code = i64::from(code.unwrap_or(0));
    let running = json!({"running": {"startedAt": now}});
    let (phase, state) = match (text(&pod["spec"]["restartPolicy"]), code) {
        ("Always", 0) => ("Running", running.clone()),
        (_, 0) => ("Succeeded", ended(0, now)),
        ("Never", _) => ("Failed", ended(code, now)),
        _ => {
            let why = format!("it keeps exiting with code {code}");
            ("Running", waiting("CrashLoopBackOff", &why))
        }
    };
    let of_init = |container: &Value| {
        let is_sidecar = container["restartPolicy"] == "Always";
        if is_sidecar && phase == "Running" {
            running.clone()
        } else {
            ended(0, now)
        }
    };
    whole(pod, phase, of_init, |_| state.clone(), now)
}

/// Of a pod that was deleted before it had ended.
pub(super) fn stopped(pod: &Value, now: &str) -> Value {
    let (phase, code) = if condition(pod, "Ready")["status"] == "True" {
        ("Succeeded", 0)
    } else {
        ("Failed", KILLED)
    };
    whole(pod, phase, |_| ended(0, now), |_| ended(code, now), now)
}

fn waiting(reason: &str, message: &str) -> Value {
    json!({"waiting": {"reason": reason, "message": message}})
}

fn ended(code: i64, now: &str) -> Value {
    let reason = if code == 0 { "Completed" } else { "Error" };
    json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}})
}

/// `of_init` and `of_main` give the state of each init container and each other one.
fn whole(
    pod: &Value,
    phase: &str,
    of_init: impl Fn(&Value) -> Value,
    of_main: impl Fn(&Value) -> Value,
    now: &str,
) -> Value {
    let spec = &pod["spec"];
    let init = items(&spec["initContainers"]).map(|it| container(it, of_init(it)));
    let main = items(&spec["containers"]).map(|it| container(it, of_main(it)));
    let (init, main): (Vec<_>, Vec<_>) = (init.collect(), main.collect());
    let is_ready = main.iter().all(|container| container["ready"] == true);
    let conditions = [
        ("PodScheduled", true),
        ("Initialized", init.is_empty() || phase != "Pending"),
        ("ContainersReady", is_ready),
        ("Ready", is_ready),
    ];
    let conditions = conditions.map(|(name, holds)| {
        let (status, before) = (if holds { "True" } else { "False" }, condition(pod, name));
        if before["status"] == status {
            before.clone()
        } else {
            json!({"type": name, "status": status, "lastTransitionTime": now})
        }
    });
    json!({
        "phase": phase,
        "startTime": pod["status"]["startTime"].as_str().unwrap_or(now),
        "conditions": conditions,
        // The server drops an empty list, which would then look like a change still to be made.
        "initContainerStatuses": Some(init).filter(|list| !list.is_empty()),
        "containerStatuses": main,
    })
}

fn container(spec: &Value, state: Value) -> Value {
    let is_running = state.get("running").is_some();
    let is_crashing = state["waiting"]["reason"] == "CrashLoopBackOff";
    json!({
        "name": spec["name"],
        "image": spec["image"],
        "imageID": "",
        "ready": is_running,
        "started": is_running,
        "restartCount": if is_crashing { RESTARTS } else { 0 },
        "state": state,
        "lastState": {},
    })
}
