//! The readiness rules for built-in kinds.
//!
//! They follow kstatus, the library that Flux and other tools use, except that a Job is ready only
//! when it is complete. `health::of` has already checked that the status is not out of date.

use secateur_inventory::{GroupKind, kinds};
use serde_json::Value;

use super::{Health, NOT_OBSERVED, condition, explain, is_true, short_of};

/// The rule for a kind, or `None` if it has no rule of its own.
pub(super) fn rule(kind: &GroupKind) -> Option<fn(&Value) -> Health> {
    Some(match kind.pair() {
        ("apps", "Deployment") => deployment,
        ("apps", "StatefulSet") => stateful_set,
        ("apps", "DaemonSet") => daemon_set,
        ("apps", "ReplicaSet") => replica_set,
        ("", "PersistentVolumeClaim") => claim,
        kinds::JOB => job,
        kinds::POD => pod,
        kinds::CRD => crd,
        _ => return None,
    })
}

/// Said of a pod that gives no better reason.
pub(super) const NOT_READY: &str = "it is not ready";
const UPDATED: (&str, &str) = ("updatedReplicas", "replicas are updated");
const AVAILABLE: (&str, &str) = ("availableReplicas", "replicas are available");
const READY: (&str, &str) = ("readyReplicas", "replicas are ready");
const CREATED: (&str, &str) = ("replicas", "replicas exist");

fn waiting(why: &str) -> Health {
    Health::Waiting(why.to_owned())
}

fn replicas(object: &Value) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

/// Waiting, if there are more replicas than wanted, as while a rollout ends the old ones.
fn surplus(object: &Value) -> Option<Health> {
    let extra = object["status"]["replicas"].as_i64()? - replicas(object);
    (extra > 0).then(|| Health::Waiting(format!("{extra} old replicas have yet to end")))
}

/// Waiting, with the controller's reason, if it cannot create pods.
fn replica_failure(object: &Value) -> Option<Health> {
    let failure = condition(object, "ReplicaFailure");
    is_true(failure).then(|| Health::Waiting(explain(failure)))
}

fn deployment(object: &Value) -> Health {
    // Its controller starts no rollout until someone resumes it, so there is none to wait for.
    if object["spec"]["paused"] == true {
        return Health::Ready;
    }
    let progress = condition(object, "Progressing");
    if progress["reason"] == "ProgressDeadlineExceeded" {
        return Health::Failed(explain(progress));
    }
    // With the largest deadline, the controller reports no progress at all.
    let has_rolled_out = progress["reason"] == "NewReplicaSetAvailable"
        || object["spec"]["progressDeadlineSeconds"] == i32::MAX;
    let short = short_of(
        object,
        replicas(object),
        &[UPDATED, AVAILABLE, READY, CREATED],
    );
    match short
        .map(|short| replica_failure(object).unwrap_or(short))
        .or(surplus(object))
    {
        Some(health) => health,
        None if !has_rolled_out => waiting("its rollout has not finished"),
        None if !is_true(condition(object, "Available")) => waiting("it is not available"),
        None => Health::Ready,
    }
}

fn stateful_set(object: &Value) -> Health {
    let (strategy, status) = (&object["spec"]["updateStrategy"], &object["status"]);
    // Its pods are updated only when someone deletes them, so there is no rollout to wait for.
    if strategy["type"] == "OnDelete" {
        return Health::Ready;
    }
    let wanted = replicas(object);
    let rollout = || match strategy["rollingUpdate"]["partition"].as_i64() {
        Some(partition) => short_of(object, wanted - partition, &[UPDATED]),
        None if status["currentRevision"] != status["updateRevision"] => {
            Some(waiting("its rollout has not finished"))
        }
        None => short_of(
            object,
            wanted,
            &[("currentReplicas", "replicas are current")],
        ),
    };
    let short = short_of(object, wanted, &[READY, CREATED]).or(surplus(object));
    short.or_else(rollout).unwrap_or(Health::Ready)
}

fn daemon_set(object: &Value) -> Health {
    let mut counts = vec![
        ("currentNumberScheduled", "pods are scheduled"),
        ("numberAvailable", "pods are available"),
        ("numberReady", "pods are ready"),
    ];
    // Otherwise its pods are updated only when someone deletes them, which may be never.
    if object["spec"]["updateStrategy"]["type"] != "OnDelete" {
        counts.insert(1, ("updatedNumberScheduled", "pods are updated"));
    }
    let status = &object["status"];
    match status["observedGeneration"]
        .as_i64()
        .and(status["desiredNumberScheduled"].as_i64())
    {
        Some(wanted) => short_of(object, wanted, &counts).unwrap_or(Health::Ready),
        None => waiting(NOT_OBSERVED),
    }
}

fn replica_set(object: &Value) -> Health {
    let counts = [("fullyLabeledReplicas", "replicas exist"), AVAILABLE, READY];
    let short = replica_failure(object).or(short_of(object, replicas(object), &counts));
    short.or(surplus(object)).unwrap_or(Health::Ready)
}

fn claim(object: &Value) -> Health {
    if object["status"]["phase"] == "Bound" {
        Health::Ready
    } else {
        waiting("it is not bound")
    }
}

fn job(object: &Value) -> Health {
    // `FailureTarget` is set as soon as the Job is bound to fail, before its pods have ended.
    let failure = ["Failed", "FailureTarget"].map(|name| condition(object, name));
    if let Some(failure) = failure.into_iter().find(|failure| is_true(failure)) {
        Health::Failed(explain(failure))
    } else if is_true(condition(object, "Complete")) {
        Health::Ready
    } else {
        waiting("it is not complete")
    }
}

pub(super) fn pod(object: &Value) -> Health {
    let status = &object["status"];
    let lists = ["initContainerStatuses", "containerStatuses"].map(|list| status[list].as_array());
    let containers = lists.into_iter().flatten().flatten();
    // `PodInitializing` only says that another container is the one to look at.
    let stuck = containers
        .filter_map(|container| container["state"].get("waiting"))
        .min_by_key(|waiting| waiting["reason"] == "PodInitializing");
    let scheduled = condition(object, "PodScheduled");
    match (status["phase"].as_str(), stuck) {
        (Some("Succeeded"), _) => Health::Ready,
        (Some("Failed"), _) => Health::Failed(match status.get("reason") {
            Some(_) => explain(status),
            None => "its containers failed".to_owned(),
        }),
        _ if is_true(condition(object, "Ready")) => Health::Ready,
        (_, Some(stuck)) if stuck["reason"] == "CrashLoopBackOff" => Health::Failed(explain(stuck)),
        (_, Some(stuck)) => Health::Waiting(explain(stuck)),
        _ if scheduled["status"] == "False" => Health::Waiting(explain(scheduled)),
        _ => waiting(NOT_READY),
    }
}

fn crd(object: &Value) -> Health {
    let names = condition(object, "NamesAccepted");
    if names["status"] == "False" {
        Health::Failed(explain(names))
    } else if is_true(condition(object, "Established")) {
        Health::Ready
    } else {
        waiting("it is not established")
    }
}
