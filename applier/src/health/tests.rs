//! Tables of statuses, each with the verdict that it should get.

use secateur_inventory::GroupKind;
use serde_json::{Value, json};

use super::{Health, of};

fn verdict(kind: &str, status: Value, checks: Value) -> &'static str {
    let (api_version, kind) = kind.split_once(' ').expect("apiVersion and kind");
    let id = GroupKind::of(api_version, kind).object(Some("a"), "b");
    let object = json!({"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
    let checks: Vec<_> = serde_json::from_value(checks).expect("checks");
    match of(&id, &object, &checks) {
        Health::Ready => "ready",
        Health::Waiting(_) => "waiting",
        Health::Failed(_) => "failed",
    }
}

fn with(name: &str, status: &str) -> Value {
    json!({"conditions": [{"type": name, "status": status}]})
}

fn counts(changes: Value) -> Value {
    let mut status = json!({
        "observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2,
        "availableReplicas": 2, "currentReplicas": 2,
        "conditions": [
            {"type": "Available", "status": "True"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ],
    });
    json_patch::merge(&mut status, &changes);
    status
}

#[test]
fn rule_18_each_kind_is_ready_by_its_own_rule() {
    let late =
        json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
    let stale =
        json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
    for (kind, status, expected) in [
        ("apps/v1 Deployment", counts(json!({})), "ready"),
        ("apps/v1 Deployment", json!({}), "waiting"),
        (
            "apps/v1 Deployment",
            counts(json!({"observedGeneration": 1})),
            "waiting",
        ),
        (
            "apps/v1 Deployment",
            counts(json!({"replicas": 3})),
            "waiting",
        ),
        (
            "apps/v1 Deployment",
            counts(json!({"conditions": late})),
            "failed",
        ),
        (
            "apps/v1 Deployment",
            counts(json!({"conditions": late, "observedGeneration": 1})),
            "waiting",
        ),
        ("apps/v1 StatefulSet", counts(json!({})), "ready"),
        (
            "apps/v1 StatefulSet",
            counts(json!({"updateRevision": "new"})),
            "waiting",
        ),
        (
            "apps/v1 DaemonSet",
            json!({"desiredNumberScheduled": 0}),
            "waiting",
        ),
        (
            "apps/v1 DaemonSet",
            json!({"desiredNumberScheduled": 0, "observedGeneration": 2}),
            "ready",
        ),
        (
            "batch/v1 Job",
            json!({"active": 1, "startTime": "x"}),
            "waiting",
        ),
        ("batch/v1 Job", with("Complete", "True"), "ready"),
        ("batch/v1 Job", with("Failed", "True"), "failed"),
        (
            "v1 PersistentVolumeClaim",
            json!({"phase": "Pending"}),
            "waiting",
        ),
        ("v1 Pod", with("Ready", "True"), "ready"),
        ("a.example.com/v1 Widget", Value::Null, "ready"),
        ("a.example.com/v1 Widget", with("Ready", "False"), "waiting"),
        ("a.example.com/v1 Widget", stale, "waiting"),
        ("a.example.com/v1 Widget", with("Stalled", "True"), "failed"),
        ("a.example.com/v1 Deployment", json!({}), "ready"),
        (
            "grove.io/v1alpha1 PodCliqueSet",
            counts(json!({"readyReplicas": 0})),
            "ready",
        ),
        (
            "grove.io/v1alpha1 PodCliqueSet",
            counts(json!({"observedGeneration": null})),
            "waiting",
        ),
        (
            "grove.io/v1alpha1 PodClique",
            counts(json!({"readyReplicas": 1})),
            "waiting",
        ),
        (
            "grove.io/v1alpha1 PodCliqueScalingGroup",
            counts(json!({"updatedReplicas": 1})),
            "waiting",
        ),
    ] {
        assert_eq!(
            verdict(kind, status.clone(), json!([])),
            expected,
            "{kind} {status}"
        );
    }
}

#[test]
fn rule_18_a_health_check_wins_over_the_ready_condition() {
    let checks = json!([{
        "kind": "Widget",
        "ready": [{"path": "/status/up", "equalsPath": "/spec/replicas"}],
        "failed": [{"condition": "Broken"}],
    }]);
    for (status, expected) in [
        (json!({"up": 2}), "ready"),
        (with("Ready", "True"), "waiting"),
        (with("Broken", "True"), "failed"),
    ] {
        assert_eq!(
            verdict("a.example.com/v1 Widget", status, checks.clone()),
            expected
        );
    }
}

#[test]
fn pod_that_cannot_start_gives_its_own_reason() {
    let waiting = |reason| json!([{"state": {"waiting": {"reason": reason}}}]);
    let containers = |init, main| json!({"initContainerStatuses": waiting(init), "containerStatuses": waiting(main)});
    let unscheduled = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    for (status, expected) in [
        (
            containers("CrashLoopBackOff", "PodInitializing"),
            Health::Failed("CrashLoopBackOff".into()),
        ),
        (
            containers("ErrImagePull", "PodInitializing"),
            Health::Waiting("ErrImagePull".into()),
        ),
        (
            containers("PodInitializing", "ErrImagePull"),
            Health::Waiting("ErrImagePull".into()),
        ),
        (
            json!({"conditions": [unscheduled]}),
            Health::Waiting("Unschedulable".into()),
        ),
    ] {
        let id = GroupKind::of("v1", "Pod").object(Some("a"), "b");
        assert_eq!(of(&id, &json!({"status": status}), &[]), expected);
    }
}

#[test]
fn rule_18_expressions_are_asked_in_fluxs_order() {
    let rule = |api_version: &str| {
        json!([{
            "apiVersion": api_version, "kind": "Database",
            "inProgress": "has(status.busy)",
            "failed": "status.phase == 'Broken'",
            "current": "status.phase == 'Up'",
            "ready": [{"expression": "status.copies == spec.replicas"}],
        }])
    };
    for (status, expected) in [
        (json!({}), "waiting"),
        (json!({"phase": "Broken", "busy": 1}), "waiting"),
        (json!({"phase": "Broken"}), "failed"),
        (json!({"phase": "Starting", "copies": 2}), "waiting"),
        (json!({"phase": "Up", "copies": 1}), "waiting"),
        (
            json!({"phase": "Up", "copies": 2, "observedGeneration": 1}),
            "waiting",
        ),
        (json!({"phase": "Up", "copies": 2}), "ready"),
    ] {
        let kind = "example.com/v1 Database";
        assert_eq!(
            verdict(kind, status.clone(), rule("example.com/v2")),
            expected,
            "{status}"
        );
    }
    assert_eq!(
        verdict("example.com/v1 Database", json!({}), rule("v1")),
        "ready"
    );
}

#[test]
fn rule_18_rule_for_a_kind_wins_over_one_for_its_group() {
    let rules = json!([
        {"apiVersion": "example.com/v1", "current": "false"},
        {"kind": "Database", "failed": "true"},
    ]);
    for (kind, expected) in [
        ("example.com/v1 Database", "failed"),
        ("example.com/v1 Queue", "waiting"),
        ("example.org/v1 Queue", "ready"),
    ] {
        assert_eq!(verdict(kind, json!({}), rules.clone()), expected, "{kind}");
    }
}
