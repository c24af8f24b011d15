//! Every write is in the plan, every delete passes one gate, and a delete shows what goes with it.

use serde_json::{Value, json};

use super::rig::{
    APPLY, Rig, annotated, change, claim, config, deployment, hook, job, object, owned_by, web,
    widget_crd, with, with_policy,
};
use crate::support::{assert_says, named};

const ARGO: &str = "argocd.argoproj.io/sync-options";

fn recreated(object: Value) -> Value {
    annotated(object, json!({"secateur.dev/recreate": "true"}))
}

/// A StatefulSet that is set to delete its claims.
fn database(size: &str) -> Value {
    let volume = with(
        claim("data"),
        json!({"spec": {"resources": {"requests": {"storage": size}}}}),
    );
    let spec = json!({
        "serviceName": "db", "volumeClaimTemplates": [volume],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
    });
    recreated(with(
        deployment("db"),
        json!({"kind": "StatefulSet", "spec": spec}),
    ))
}

#[test]
fn rule_20_a_takeover_shows_the_fields_that_it_removes_and_no_default() {
    let rig = Rig::new("shows-takeover");
    let container =
        json!([{"name": "app", "image": "app:1", "env": [{"name": "OLD", "value": "x"}]}]);
    let old = with(
        deployment("app"),
        json!({"spec": {"minReadySeconds": 9, "template": {"spec": {"containers": container}}}}),
    );
    let collection = "/apis/apps/v1/namespaces/shows-takeover/deployments";
    let path = format!("{collection}?fieldManager=kubectl-client-side-apply");
    rig.api
        .call("POST", &path, "application/json", old.to_string());
    rig.set(web(&[&deployment("app")]));
    let plan = rig.succeeds("plan engine.yaml --adopt -o json").json();
    let diff = change(&plan, "app")["diff"].as_array().unwrap().iter();
    let removed: Vec<_> = diff
        .filter(|it| it["after"].is_null())
        .map(|it| &it["path"])
        .collect();
    assert_eq!(
        removed,
        [
            "spec.minReadySeconds",
            "spec.template.spec.containers[name=app].env"
        ]
    );
    rig.succeeds(&format!("{APPLY} --adopt"));
    assert!(rig.live(&old)["spec"]["minReadySeconds"].is_null());
}

#[test]
fn rule_20_a_hold_on_the_release_holds_delete_hooks_whatever_else_holds_the_objects() {
    let rig = Rig::new("holds-hooks");
    let db = json!({"name": "db", "renders": [claim("data"), hook(job("wipe"), "pre-delete")]});
    let site = json!({"name": "web", "renders": [config("one")]});
    let set = |components: Value| {
        rig.set_spec(json!({"components": components, "prune": {"mode": "Approve"}}))
    };
    rig.end_jobs(&[], &[]);
    set(json!([site, db]));
    rig.succeeds(APPLY);
    rig.succeeds("delete engine.yaml --no-wait");
    rig.succeeds(APPLY);
    set(json!([site]));
    rig.succeeds(APPLY);
    assert_eq!(named(&rig.plan(), "hold"), ["data", "db", "wipe"]);
    assert_eq!(rig.jobs_run(), [""; 0]);
    rig.approve();
    assert_eq!(rig.jobs_run(), ["wipe"]);
    assert!(rig.uid(&claim("data")).is_none());
}

#[test]
fn rule_20_no_hook_touches_another_components_object() {
    let rig = Rig::new("spares-others");
    let cleanup = with_policy(hook(config("shared"), "pre-delete"), "hook-succeeded");
    let old = json!({"name": "old", "renders": [config("two"), cleanup]});
    let site = json!({"name": "web", "renders": [with(config("shared"), json!({"data": {"key": "web"}}))]});
    rig.apply(json!([old]));
    rig.set(json!([old, site]));
    assert_says(&rig.fails(APPLY), &["component web", "component old"]);
    let run = rig.apply(json!([site]));
    assert_says(&run.stdout, &["another component has that object"]);
    assert_eq!(rig.live(&cleanup)["data"]["key"], "web");
    assert!(rig.uid(&config("two")).is_none());
}

#[test]
fn rule_20_a_plan_says_when_a_hook_is_deleted_and_a_mark_stops_that() {
    let rig = Rig::new("shows-policy");
    let brief = |object| with_policy(hook(object, "pre-install"), "hook-succeeded");
    let confirm = annotated(brief(config("confirm")), json!({ARGO: "Prune=confirm"}));
    let hooks = [brief(config("brief")), brief(claim("disk")), confirm];
    rig.set(web(&[&config("one"), &hooks[0], &hooks[1], &hooks[2]]));
    let plan = rig.plan();
    assert_eq!(change(&plan, "brief")["deletes"], json!(["hook-succeeded"]));
    assert!(change(&plan, "disk")["deletes"].is_null());
    rig.succeeds(APPLY);
    assert_eq!(
        hooks.map(|hook| rig.uid(&hook).is_some()),
        [false, true, true]
    );
}

#[test]
fn rule_20_a_replace_waits_for_approval_like_a_prune() {
    let rig = Rig::new("holds-replace");
    let frozen = |value| {
        recreated(with(
            config("frozen"),
            json!({"immutable": true, "data": {"key": value}}),
        ))
    };
    let set = |value, mode| {
        rig.set_spec(json!({"components": web(&[&frozen(value)]), "prune": {"mode": mode}}))
    };
    set("old", "Approve");
    rig.succeeds(APPLY);
    for (mode, advice) in [("Never", "change prune.mode"), ("Approve", "--approve")] {
        set("new", mode);
        rig.proxy.requests();
        assert_eq!(named(&rig.plan(), "hold"), ["frozen"]);
        assert_says(&rig.fails(APPLY), &["nothing was written", advice]);
        assert_eq!(rig.writes(), [""; 0]);
    }
    rig.approve();
    assert_eq!(rig.live(&frozen(""))["data"]["key"], "new");
}

#[test]
fn rule_20_a_saved_hold_never_turns_into_a_prune() {
    let rig = Rig::new("saved-hold");
    let space = object("v1", "Namespace", "saved-hold-data", json!({}));
    let kept = with(
        config("kept"),
        json!({"metadata": {"namespace": "saved-hold-data"}}),
    );
    let set = |renders: &[&Value]| {
        rig.set_spec(json!({"components": web(renders), "prune": {"allowKinds": ["Namespace"]}}))
    };
    set(&[&config("one"), &space]);
    rig.succeeds(APPLY);
    rig.create(&annotated(
        kept.clone(),
        json!({"helm.sh/resource-policy": "keep"}),
    ));
    set(&[&config("one")]);
    rig.succeeds("plan engine.yaml --out new.json");
    // The first release bound no holds, and showed them only in the part for people.
    let mut old: Value = serde_json::from_str(&rig.read("new.json")).unwrap();
    old["basis"]
        .as_object_mut()
        .unwrap()
        .remove("held")
        .unwrap();
    rig.write("old.json", old.to_string());
    rig.succeeds("apply --plan old.json");
    rig.remove(&kept);
    for file in ["new.json", "old.json"] {
        assert_says(
            &rig.fails(&format!("apply --plan {file}")),
            &["was held, and would now be deleted"],
        );
    }
    assert!(rig.uid(&space).is_some());
}

#[test]
fn rule_20_a_saved_plan_can_be_approved_with_its_delete_hooks() {
    let rig = Rig::new("saved-approval");
    let db = json!({"name": "db", "renders": [config("two"), hook(config("bye"), "pre-delete")]});
    let site = json!({"name": "web", "renders": [config("one")]});
    rig.apply(json!([site, db]));
    rig.set_spec(json!({"components": [site], "prune": {"mode": "Approve"}}));
    let digest = rig
        .succeeds("plan engine.yaml --out plan.json -o json")
        .json()["pruneDigest"]
        .take();
    rig.succeeds(&format!(
        "apply --plan plan.json --approve {}",
        digest.as_str().unwrap()
    ));
    assert!(rig.writes().contains(&"PATCH configmaps/bye".to_owned()));
    assert!(rig.api.get(&rig.record("db")).is_none());
}

#[test]
fn rule_21_a_replace_leaves_the_claims_and_a_prune_that_would_not_is_held() {
    let rig = Rig::new("keeps-claims");
    let (set, disk) = (database("1Gi"), claim("data-db-0"));
    rig.apply(web(&[&config("one"), &set]));
    let first = rig.live(&set);
    rig.create(&owned_by(disk.clone(), &first));
    rig.apply(web(&[&config("one"), &database("2Gi")]));
    assert_ne!(rig.live(&set)["metadata"]["uid"], first["metadata"]["uid"]);
    assert!(rig.uid(&disk).is_some() && rig.live(&disk)["metadata"]["ownerReferences"].is_null());

    rig.create(&owned_by(disk.clone(), &rig.live(&set)));
    rig.apply(web(&[&config("one")]));
    let plan = rig.plan();
    let held = change(&plan, "db");
    assert_eq!(
        (&held["action"], &held["takes"]),
        (&json!("hold"), &json!({"PersistentVolumeClaim": 1}))
    );
    rig.edit(
        &disk,
        json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}),
    );
    rig.approve();
    assert!(rig.uid(&set).is_some(), "no approval takes a kept claim");
}

#[test]
fn rule_21_a_custom_resource_that_owns_claims_is_held() {
    let rig = Rig::new("owns-claims");
    let crd = widget_crd("owns-claims.example.com", &["v1"]);
    let [cluster, plain] = ["cluster", "plain"]
        .map(|name| object("owns-claims.example.com/v1", "Widget", name, json!({})));
    rig.apply(web(&[&config("one"), &crd, &cluster, &plain]));
    rig.create(&owned_by(claim("data"), &rig.live(&cluster)));
    rig.set(web(&[&config("one"), &crd]));
    let plan = rig.plan();
    assert_eq!(
        [named(&plan, "hold"), named(&plan, "prune")],
        [["cluster"], ["plain"]]
    );
    rig.set_spec(json!({"components": web(&[&config("one"), &crd]), "prune": {"allowKinds": ["PersistentVolumeClaim"]}}));
    assert_eq!(named(&rig.plan(), "prune"), ["cluster", "plain"]);
}

#[test]
fn rule_21_a_dropped_engine_is_held_with_a_count_and_is_not_ready_before_its_status() {
    let (rig, child) = (Rig::new("parent"), Rig::new("parent-child"));
    child.apply(web(&[&config("one"), &config("two")]));
    let engine: Value = serde_yaml::from_str(&child.read("engine.yaml")).unwrap();
    let crd = json!(secateur_crds::ENGINE_CRD);
    rig.set(web(&[&config("one"), &crd, &engine]));
    assert_says(
        &rig.fails("apply engine.yaml --adopt --timeout 1s"),
        &["Engine parent-child: its controller"],
    );
    rig.apply(web(&[&config("one"), &crd]));
    let plan = rig.plan();
    let held = change(&plan, "parent-child");
    assert_eq!(
        (&held["action"], &held["takes"]),
        (&json!("hold"), &json!({"ConfigMap": 2}))
    );
}

#[test]
fn rule_21_argos_marks_hold_and_keep() {
    let rig = Rig::new("argo-marks");
    let marked = |name: &str, option| annotated(config(name), json!({ARGO: option}));
    let all = |component: &str| {
        let of = |suffix, option| marked(&format!("{component}-{suffix}"), option);
        json!([
            of("prune", "Prune=confirm"),
            of("ask", "Delete=confirm"),
            of("stay", "Delete=false"),
            config(component)
        ])
    };
    rig.apply(
        json!([{"name": "web", "renders": all("web")}, {"name": "db", "renders": all("db")}]),
    );
    rig.set(web(&[&config("web")]));
    let plan = rig.plan();
    assert_eq!(named(&plan, "hold"), ["db-ask", "db-prune", "web-prune"]);
    assert_eq!(named(&plan, "keep"), ["db-stay"]);
    assert_eq!(named(&plan, "prune"), ["db", "web-ask", "web-stay"]);
    rig.approve();
    assert_eq!(
        ["db-ask", "db-stay"].map(|name| rig.uid(&config(name)).is_some()),
        [false, true]
    );
}

#[test]
fn rule_21_a_namespace_that_kubernetes_never_deletes_is_released() {
    let rig = Rig::new("immortal");
    rig.set(web(&[
        &config("one"),
        &object("v1", "Namespace", "kube-public", json!({})),
    ]));
    rig.succeeds(&format!("{APPLY} --adopt"));
    assert_says(
        &rig.apply(web(&[&config("one")])).stdout,
        &["never deletes it"],
    );
    assert_eq!(rig.entries("web").len(), 1);
}
