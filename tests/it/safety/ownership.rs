use serde_json::json;

use super::proxy::Fault;
use super::rig::{APPLY, OWNER, Rig, annotated, config, deployment, object, web, with};
use crate::support::{assert_says, named};

#[test]
fn rule_02_two_components_that_differ_on_an_object_are_both_named() {
    let rig = Rig::new("differ");
    let other = with(config("one"), json!({"data": {"key": "other"}}));
    rig.set(json!([{"name": "first", "renders": [config("one")]}, {"name": "second", "renders": [other]}]));
    assert_says(
        &rig.fails(APPLY),
        &["first", "second", "ConfigMap differ/one"],
    );
    assert!(rig.writes().is_empty());
}

#[test]
fn rule_03_two_engines_never_take_or_delete_each_others_objects() {
    let (ours, theirs) = (Rig::new("engine-a"), Rig::new("engine-b"));
    let shared = with(
        config("shared"),
        json!({"metadata": {"namespace": "engine-a"}}),
    );
    ours.apply(web(&[&config("one"), &shared]));
    theirs.set(web(&[&shared]));
    assert_says(
        &theirs.fails(&format!("{APPLY} --adopt")),
        &["belongs to the engine engine-a"],
    );
    assert!(theirs.writes().is_empty());
    ours.edit(
        &shared,
        json!({"metadata": {"labels": {"secateur.dev/owner-id": "another"}}}),
    );
    ours.apply(web(&[&config("one")]));
    assert!(ours.uid(&shared).is_some() && !ours.entries("web").contains("shared"));
}

#[test]
fn rule_04_an_object_that_appears_during_the_run_is_not_overwritten() {
    let rig = Rig::new("appears");
    let (api, url) = (rig.api, rig.url(&config("one")));
    let theirs = with(config("one"), json!({"data": {"key": "theirs"}}));
    rig.proxy.once(
        |request| request.is("PATCH", "/one"),
        move || {
            api.apply(&url, "someone", theirs);
            Fault::None
        },
    );
    rig.set(web(&[&config("one")]));
    assert_says(&rig.fails(APPLY), &["without this engine's label"]);
    assert_eq!(rig.live(&config("one"))["data"]["key"], "theirs");
}

#[test]
fn rule_04_adopting_clears_what_kubectl_left_and_restarts_no_pod() {
    let rig = Rig::new("clears");
    let old = annotated(deployment("app"), json!({"old": "x"}));
    let url = rig.url(&old).replace(
        "/deployments/app",
        "/deployments?fieldManager=kubectl-client-side-apply",
    );
    rig.api
        .call("POST", &url, "application/json", old.to_string());
    let before = rig.edit(&old, json!({"metadata": {"annotations": {"by-hand": "x"}}}));
    rig.set(web(&[&deployment("app")]));
    rig.succeeds(&format!("{APPLY} --adopt"));
    let after = rig.live(&old);
    assert_eq!(
        (&after["metadata"]["uid"], &after["spec"]),
        (&before["metadata"]["uid"], &before["spec"])
    );
    let annotations = &after["metadata"]["annotations"];
    assert!(annotations["old"].is_null() && annotations["by-hand"] == "x");
    rig.assert_quiet();
}

#[test]
fn rule_10_an_object_that_changes_just_before_its_delete_is_judged_again() {
    for (name, patch, survives) in [
        ("late-label", json!({"labels": {OWNER: null}}), true),
        (
            "late-mark",
            json!({"annotations": {"helm.sh/resource-policy": "keep"}}),
            true,
        ),
        ("late-edit", json!({"annotations": {"note": "x"}}), false),
    ] {
        let rig = Rig::new(name);
        rig.apply(web(&[&config("one"), &config("two")]));
        let (api, url) = (rig.api, rig.url(&config("two")));
        rig.proxy.once(
            |request| request.is("DELETE", "/two"),
            move || {
                api.merge(&url, &json!({"metadata": patch}));
                Fault::None
            },
        );
        rig.apply(web(&[&config("one")]));
        assert_eq!(rig.uid(&config("two")).is_some(), survives, "{name}");
        assert_eq!(rig.entries("web").len(), 1, "{name}");
    }
}

#[test]
fn rule_12_a_namespace_with_a_kept_or_foreign_object_stays_held() {
    let rig = Rig::new("spaces");
    let space = object("v1", "Namespace", "spaces-data", json!({}));
    rig.apply(web(&[&config("one"), &space]));
    let inside = with(
        config("theirs"),
        json!({"metadata": {"namespace": "spaces-data", "labels": {OWNER: "hub"}}}),
    );
    rig.create(&inside);
    rig.set(web(&[&config("one")]));
    let approve = || {
        let digest = rig.plan()["pruneDigest"].take();
        rig.succeeds(&format!("{APPLY} --approve {}", digest.as_str().unwrap()));
    };
    assert_says(
        &rig.plan().to_string(),
        &[
            "contains ConfigMap spaces-data/theirs",
            "would also delete 1 ConfigMap",
        ],
    );
    approve();
    assert!(rig.uid(&space).is_some() && rig.entries("web").contains("spaces-data"));
    rig.edit(&inside, json!({"metadata": {"labels": null}}));
    approve();
    assert!(rig.uid(&space).is_none());
}

#[test]
fn rule_12_the_garbage_collector_does_not_get_a_held_claim_through_its_owner() {
    let rig = Rig::new("collected");
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec}));
    rig.apply(web(&[&config("one"), &config("owner"), &claim]));
    let uid = rig.uid(&config("owner"));
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid});
    rig.edit(&claim, json!({"metadata": {"ownerReferences": [owner]}}));
    let run = rig.apply(web(&[&config("one")]));
    assert_says(
        &run.stdout,
        &["held with PersistentVolumeClaim collected/data"],
    );
    assert!(rig.uid(&config("owner")) == uid && rig.uid(&claim).is_some());
}

#[test]
fn a_record_that_has_lost_its_list_is_an_error() {
    let rig = Rig::new("lost-list");
    rig.apply(web(&[&config("one"), &config("two")]));
    rig.api.merge(
        &rig.record("web"),
        &json!({"spec": {"managedResources": null}}),
    );
    rig.set(web(&[&config("one")]));
    assert_says(&rig.fails(APPLY), &["has lost its list"]);
}

#[test]
fn a_changed_owner_label_is_refused() {
    let rig = Rig::new("relabel");
    rig.apply(web(&[&config("one")]));
    rig.set_spec(json!({"ownerLabel": "example.com/owner", "components": web(&[&config("one")])}));
    assert_says(
        &rig.fails(APPLY),
        &["ownerLabel backplaneconfig.name", "strand"],
    );
}

#[test]
fn an_object_dropped_only_because_lookup_finds_it_is_held() {
    let rig = Rig::new("once");
    let text = "{{ if not (lookup \"v1\" \"ConfigMap\" .Release.Namespace \"once\") }}\n\
        {apiVersion: v1, kind: ConfigMap, metadata: {name: once}}\n{{ end }}";
    rig.apply(web(&[&config("one"), &json!(text)]));
    assert_eq!(named(&rig.plan(), "hold"), ["once"]);
    rig.assert_quiet();
}
