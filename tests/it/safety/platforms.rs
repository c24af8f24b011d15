//! What real clusters do and a clean one does not: they warn, refuse, and bind volumes late.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, Rig, change, claim, config, deployment, object, web, widget_crd, with};
use crate::support::{Api, Project, assert_says};

#[test]
fn rule_27_an_api_that_refuses_a_version_in_a_create_gets_a_plain_one() {
    const GROUP: &str = "own-storage.example.com";
    let rig = Rig::new("plain-create");
    let crd = widget_crd(GROUP, &["v1"]);
    let widget = |spec: Value| {
        object(
            &format!("{GROUP}/v1"),
            "Widget",
            "one",
            json!({"spec": spec}),
        )
    };
    let first = widget(json!({"size": 1, "dropped": true}));
    rig.apply(web(&[&crd]));
    let (api, url) = (rig.api, rig.url(&first));
    rig.proxy.inject(move |request| {
        if request.is("PATCH", "/widgets/one") && api.get(&url).is_none() {
            Fault::Status(500)
        } else {
            Fault::None
        }
    });
    rig.apply(web(&[&crd, &first]));
    assert_eq!(rig.live(&first)["spec"], first["spec"]);
    rig.assert_quiet();

    // Its fields are ours as if it had been applied, so one that a release drops goes.
    rig.apply(web(&[&crd, &widget(json!({"size": 1}))]));
    assert_eq!(rig.live(&first)["spec"], json!({"size": 1}));
}

#[test]
fn rule_27_the_error_names_the_orphan_that_has_a_fixed_port() {
    let rig = Rig::new("fixed-port");
    let spec = json!({"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30053}]}});
    let service = |name| object("v1", "Service", name, spec.clone());
    rig.apply(web(&[&service("old")]));
    rig.set(web(&[&service("new")]));
    assert_says(
        &rig.fails(APPLY),
        &[
            "already allocated",
            "Service fixed-port/old has the node port 30053",
        ],
    );
    rig.remove(&service("old"));
    rig.succeeds(APPLY);
}

/// Not through the proxy, which passes no headers on.
#[test]
fn rule_29_a_warning_of_the_server_is_one_note_in_a_plan_and_in_a_run() {
    let project = Project::on_cluster("warned");
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/warn": "baseline"}}});
    let namespace = with(object("v1", "Namespace", "warned", json!({})), labels);
    Api::shared().apply("/api/v1/namespaces/warned", "test", namespace);
    let release = |on_host: bool| {
        let pods = json!({"spec": {"template": {"spec": {"hostPID": on_host}}}});
        project.release(&["a", "b"].map(|name| with(deployment(name), pods.clone()).to_string()));
    };
    let notes = |line: &str| project.succeeds(&format!("{line} -o json")).json()["notes"].take();
    release(false);
    project.succeeds(APPLY);
    release(true);
    let note = "Asked to apply Deployment warned/a and 1 more, the server warns: would violate \
                PodSecurity \"baseline:latest\": host namespaces (hostPID=true)";
    assert_eq!(notes("plan engine.yaml"), json!([note]));
    assert_eq!(notes(APPLY), json!([note]));
}

#[test]
fn rule_30_a_paused_deployment_and_a_claim_without_a_consumer_are_not_awaited() {
    const WAIT: &str = "apply engine.yaml --timeout 2s";
    let rig = Rig::new("not-awaited");
    let of_class = |name: &str, mode: &str| {
        let body = json!({"provisioner": "example.com/disks", "volumeBindingMode": mode});
        let class = object("storage.k8s.io/v1", "StorageClass", name, body);
        rig.api.apply(
            &format!("/apis/storage.k8s.io/v1/storageclasses/{name}"),
            "test",
            class,
        );
        with(claim(name), json!({"spec": {"storageClassName": name}}))
    };
    let late = of_class("late", "WaitForFirstConsumer");
    let paused = with(deployment("paused"), json!({"spec": {"paused": true}}));
    rig.set(web(&[&late, &paused]));
    rig.succeeds(WAIT);
    assert_eq!(rig.state(), "ready");

    let node = json!({"volume.kubernetes.io/selected-node": "one"});
    rig.edit(&late, json!({"metadata": {"annotations": node}}));
    rig.set(web(&[&late, &paused, &of_class("at-once", "Immediate")]));
    assert_says(
        &rig.fails(WAIT),
        &["late: it is not bound", "at-once: it is not bound"],
    );
}

/// A timeout of zero is how the controller runs: it does not wait for a holder that is at work.
#[test]
fn a_lease_that_is_dated_in_the_future_expires_like_any_other() {
    let rig = Rig::new("future-lease");
    rig.apply(web(&[&config("one")]));
    let spec = json!({"holderIdentity": "restored", "renewTime": "2999-01-01T00:00:00.000000Z"});
    rig.api.merge(&rig.lease(), &json!({"spec": spec}));
    rig.set(web(&[&config("one"), &config("two")]));
    rig.succeeds("apply engine.yaml --no-wait --timeout 0s");
    assert!(rig.uid(&config("two")).is_some());
}

#[test]
fn many_held_namespaces_share_one_list_of_each_kind_unless_that_is_forbidden() {
    let rig = Rig::new("many-spaces");
    let spaces = Vec::from_iter(
        (0..8).map(|at| object("v1", "Namespace", &format!("many-{at}"), json!({}))),
    );
    let one = config("one");
    rig.apply(web(&Vec::from_iter(spaces.iter().chain([&one]))));
    rig.create(&object(
        "v1",
        "Service",
        "inside",
        json!({"metadata": {"namespace": "many-3"}, "spec": {"ports": [{"port": 80}]}}),
    ));
    rig.set(web(&[&one]));
    let lists_of_a_plan = || {
        rig.proxy.requests();
        let plan = rig.plan();
        assert_eq!(change(&plan, "many-3")["takes"]["Service"], 1);
        assert_eq!(change(&plan, "many-4")["takes"]["Service"], Value::Null);
        let requests = rig.proxy.requests();
        requests
            .iter()
            .filter(|it| it.is("GET", "/services"))
            .count()
    };
    assert_eq!(lists_of_a_plan(), 1);
    rig.proxy.once(
        |request| request.path == "/api/v1/services",
        || Fault::Status(403),
    );
    assert_eq!(lists_of_a_plan(), 1 + spaces.len());
}
