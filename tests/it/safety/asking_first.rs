//! In an upgrade, a component's changes are dry-run before its first write.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, Rig, config, deployment, hook, job, object, web, widget_crd, with};
use crate::support::{assert_says, eventually};

fn changed(name: &str) -> Value {
    with(config(name), json!({"data": {"key": "new"}}))
}

#[test]
fn rule_29_a_refusal_leaves_its_component_and_dependants_untouched_and_the_others_go_on() {
    let rig = Rig::new("refused-first");
    let (app, migration) = (deployment("app"), hook(job("migration"), "pre-upgrade"));
    let release = |map: fn(&str) -> Value, rest: &[&Value]| {
        json!([
            {"name": "web", "renders": Vec::from_iter(rest.iter().copied().chain([&map("web")]))},
            {"name": "edge", "dependsOn": ["web"], "renders": [map("edge")]},
            {"name": "db", "renders": [map("db")]},
            {"name": "backup", "dependsOn": ["db"], "renders": [map("backup")]},
        ])
    };
    rig.apply(release(config, &[&app, &config("dropped")]));
    let invalid = with(app.clone(), json!({"spec": {"replicas": -1}}));
    rig.set(release(changed, &[&invalid, &migration]));
    assert_says(
        &rig.plan()["notes"].to_string(),
        &["leave component web as it is", "spec.replicas"],
    );
    assert_says(
        &rig.fails(APPLY),
        &["spec.replicas", "component web were left as they are"],
    );
    rig.fails(APPLY);
    let values = ["web", "edge", "db", "backup", "dropped"]
        .map(|it| rig.live(&config(it))["data"]["key"].take());
    assert_eq!(values, ["value", "value", "new", "new", "value"]);
    assert_eq!(rig.uid(&migration), None);
    assert!(rig.facts("web")["failure"].is_string());
}

#[test]
fn rule_29_a_policys_denial_stops_a_component_before_its_first_write() {
    let rig = Rig::new("denied-first");
    let (root, rules) = (
        "/apis/admissionregistration.k8s.io/v1",
        json!([{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["deployments"]}]),
    );
    let only_here =
        json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": rig.name}}});
    for (kind, plural, spec) in [
        (
            "ValidatingAdmissionPolicy",
            "validatingadmissionpolicies",
            json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": "object.spec.replicas < 3", "message": "too many"}]}),
        ),
        (
            "ValidatingAdmissionPolicyBinding",
            "validatingadmissionpolicybindings",
            json!({"policyName": rig.name, "validationActions": ["Deny"], "matchResources": only_here}),
        ),
    ] {
        let policy = object(
            "admissionregistration.k8s.io/v1",
            kind,
            &rig.name,
            json!({"spec": spec}),
        );
        rig.api
            .apply(&format!("{root}/{plural}/{}", rig.name), "test", policy);
    }
    rig.apply(web(&[&config("one"), &deployment("app")]));
    rig.set(web(&[
        &changed("one"),
        &with(deployment("app"), json!({"spec": {"replicas": 3}})),
    ]));
    eventually("the policy is in force", || {
        rig.plan()["notes"].to_string().contains("too many")
    });
    assert_says(&rig.fails(APPLY), &["too many"]);
    assert_eq!(rig.live(&config("one"))["data"]["key"], "value");
}

#[test]
fn rule_29_a_refusal_that_the_release_cures_stops_nothing() {
    let rig = Rig::new("cured");
    let crd = |size: &str| {
        let mut crd = widget_crd("cured.example.com", &["v1"]);
        let spec = json!({"type": "object", "properties": {"size": {"type": size}}});
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
            json!({"type": "object", "properties": {"spec": spec}});
        crd
    };
    let widget = |size: Value| {
        object(
            "cured.example.com/v1",
            "Widget",
            "w",
            json!({"spec": {"size": size}}),
        )
    };
    let app = deployment("app");
    rig.apply(web(&[&crd("integer"), &widget(1.into()), &app]));

    // As charts do it: a hook deletes the workload whose selector changes.
    let labels = json!({"app": "app", "tier": "web"});
    let relabelled = json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
    let (api, url) = (rig.api, rig.url(&app));
    rig.proxy.inject(move |request| {
        if request.writes() && request.path.ends_with("/configmaps/cleanup") {
            api.call("DELETE", &url, "application/json", String::new());
        }
        Fault::None
    });
    let cleanup = hook(config("cleanup"), "pre-upgrade");
    rig.apply(web(&[
        &crd("string"),
        &widget("large".into()),
        &with(app.clone(), relabelled),
        &cleanup,
    ]));
    assert_eq!(rig.live(&widget(Value::Null))["spec"]["size"], "large");
    assert_eq!(rig.live(&app)["spec"]["selector"]["matchLabels"], labels);
}

#[test]
fn rule_13_the_immutable_field_of_a_stateful_set_is_named() {
    let rig = Rig::new("named-field");
    let set = |service: &str| {
        let spec = with(
            deployment("db")["spec"].take(),
            json!({"serviceName": service}),
        );
        object("apps/v1", "StatefulSet", "db", json!({"spec": spec}))
    };
    rig.apply(web(&[&set("db")]));
    rig.set(web(&[&with(
        set("peers"),
        json!({"spec": {"replicas": 3}}),
    )]));
    assert_says(
        &rig.fails(APPLY),
        &["because spec.serviceName cannot change"],
    );
}
