use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, Rig, config, deployment, finish, object, web, widget_crd, with};
use crate::support::{assert_says, eventually, named};

const OPERAND: &str = "example.com/cleanup";

fn two_components() -> Value {
    json!([{"name": "web", "renders": [config("one")]}, {"name": "db", "renders": [config("two")]}])
}

fn finalizers(rig: &Rig, record: &str) -> Value {
    rig.api.get(&rig.record(record)).unwrap_or_default()["metadata"]["finalizers"].take()
}

fn set_finalizers(rig: &Rig, record: &str, finalizers: Value) {
    rig.api.merge(
        &rig.record(record),
        &json!({"metadata": {"finalizers": finalizers}}),
    );
}

#[test]
fn rule_06_the_record_grows_first_and_shrinks_last() {
    let rig = Rig::new("ahead");
    rig.apply(web(&[&config("old")]));
    rig.apply(web(&[&config("new")]));
    let mut writes = rig.writes();
    writes.retain(|write| !write.contains("leases") && !write.contains("secrets"));
    let record = "PATCH internalenginecomponents/web";
    assert_eq!(
        writes,
        [
            record,
            "PATCH configmaps/new",
            "DELETE configmaps/old",
            record
        ]
    );
}

#[test]
fn rule_08_a_custom_resource_is_gone_before_its_controller_is_pruned() {
    let rig = Rig::new("reverse");
    let crd = widget_crd("reverse.example.com", &["v1"]);
    let widget = object("reverse.example.com/v1", "Widget", "first", json!({}));
    rig.apply(web(&[
        &crd,
        &widget,
        &deployment("operator"),
        &config("one"),
    ]));
    rig.edit(&widget, json!({"metadata": {"finalizers": [OPERAND]}}));
    rig.set(web(&[&crd, &config("one")]));
    assert_says(
        &rig.fails("apply engine.yaml --no-wait --timeout 1s"),
        &["Widget reverse/first", OPERAND],
    );
    assert!(rig.uid(&deployment("operator")).is_some() && rig.entries("web").len() == 4);
    let run = rig.start(APPLY);
    rig.edit(&widget, json!({"metadata": {"finalizers": null}}));
    finish(run).exits(0);
    assert!(rig.uid(&deployment("operator")).is_none() && rig.entries("web").len() == 2);
}

#[test]
fn rule_06_a_terminating_object_stays_in_its_record() {
    let rig = Rig::new("lingers");
    rig.apply(web(&[&config("one"), &config("two")]));
    rig.edit(
        &config("two"),
        json!({"metadata": {"finalizers": [OPERAND]}}),
    );
    rig.apply(web(&[&config("one")]));
    assert!(rig.entries("web").contains("two"));
    rig.assert_quiet();
    rig.edit(&config("two"), json!({"metadata": {"finalizers": null}}));
    assert_eq!(named(&rig.plan(), "forget"), ["two"]);
    rig.succeeds(APPLY);
    assert!(!rig.entries("web").contains("two"));
}

#[test]
fn rule_09_the_operand_cleans_up_before_the_prune() {
    let rig = Rig::new("handshake");
    rig.apply(two_components());
    set_finalizers(&rig, "db", json!([OPERAND]));
    rig.set(web(&[&config("one")]));
    let run = rig.start(APPLY);
    eventually("the record is deleted", || {
        rig.api.uid(&rig.record("db")).is_none()
    });
    assert_eq!(
        finalizers(&rig, "db"),
        json!([OPERAND, "secateur.dev/prune"])
    );
    assert!(rig.uid(&config("two")).is_some());
    set_finalizers(&rig, "db", json!(["secateur.dev/prune"]));
    finish(run).exits(0);
    assert!(rig.uid(&config("two")).is_none() && rig.api.get(&rig.record("db")).is_none());
}

#[test]
fn rule_09_enabled_again_a_component_keeps_its_objects_and_entries() {
    let rig = Rig::new("called-off");
    rig.apply(two_components());
    let uid = rig.uid(&config("two"));
    set_finalizers(&rig, "db", json!([OPERAND]));
    rig.set(web(&[&config("one")]));
    assert_says(&rig.fails("apply engine.yaml --timeout 1s"), &[OPERAND]);
    rig.apply(two_components());
    assert_eq!(finalizers(&rig, "db"), json!([OPERAND]));
    assert!(rig.entries("db.spare").contains("two"));
    rig.assert_quiet();
    set_finalizers(&rig, "db", Value::Null);
    rig.apply(two_components());
    assert!(rig.entries("db").contains("two") && rig.api.get(&rig.record("db.spare")).is_none());
    assert_eq!(rig.uid(&config("two")), uid);
}

#[test]
fn rule_09_a_rename_never_starts_the_cleanup() {
    let rig = Rig::new("no-cleanup");
    rig.apply(web(&[&config("one")]));
    set_finalizers(&rig, "web", json!([OPERAND]));
    rig.apply(json!([{"name": "site", "previousNames": ["web"], "renders": [config("one")]}]));
    assert!(rig.api.uid(&rig.record("web")).is_some() && rig.entries("web").is_empty());
    rig.set(json!([{"name": "site", "renders": [config("one")]}]));
    rig.assert_quiet();
}

#[test]
fn a_second_run_waits_for_the_lease() {
    let rig = Rig::new("queue");
    rig.set(web(&[&deployment("app")]));
    let first = rig.start("apply engine.yaml --timeout 120s");
    rig.await_object(&deployment("app"));
    rig.set(web(&[&deployment("app"), &config("later")]));
    assert_says(
        &rig.fails("apply engine.yaml --no-wait --timeout 1s"),
        &["holds the Lease"],
    );
    let second = rig.start(APPLY);
    assert!(rig.uid(&config("later")).is_none());
    rig.make_ready(&deployment("app"));
    finish(first).exits(0);
    finish(second).exits(0);
    assert!(rig.entries("web").contains("later"));
}

#[test]
fn a_run_that_lost_its_lease_prunes_nothing() {
    let rig = Rig::new("usurped");
    rig.apply(web(&[&config("one"), &config("old")]));
    let (api, lease) = (rig.api, rig.lease());
    rig.proxy.once(
        |request| request.is("PATCH", "/one"),
        move || {
            api.merge(&lease, &json!({"spec": {"holderIdentity": "another"}}));
            Fault::None
        },
    );
    rig.set(web(&[&with(
        config("one"),
        json!({"data": {"key": "new"}}),
    )]));
    assert_says(&rig.fails(APPLY), &["lost its Lease"]);
    assert!(rig.uid(&config("old")).is_some());
    assert_eq!(
        rig.api.get(&rig.lease()).unwrap()["spec"]["holderIdentity"],
        "another"
    );
}

#[test]
fn a_run_that_was_overtaken_plans_again() {
    let rig = Rig::new("overtaken");
    rig.apply(web(&[&config("one")]));
    rig.set(web(&[&config("one"), &config("theirs")]));
    let mut other = rig.command(APPLY);
    rig.write(
        "ours.yaml",
        rig.read("engine.yaml").replace("charts/web", "ours/web"),
    );
    rig.chart("ours/web", &[config("ours").to_string()]);
    rig.proxy.once(
        |request| request.writes(),
        move || {
            assert!(other.output().unwrap().status.success());
            Fault::None
        },
    );
    rig.succeeds("apply ours.yaml --no-wait");
    assert!(rig.entries("web").into_iter().eq(["ours"]) && rig.uid(&config("theirs")).is_none());
}
