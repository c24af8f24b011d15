//! A component waits for what its dependencies bring, and only for that.

use std::sync::LazyLock;

use secateur_sandbox::Options;
use serde_json::{Value, json};

use super::rig::{APPLY, Rig, change, config, deployment, finish, object, web, widget_crd, with};
use crate::support::{Api, assert_says, eventually, named};

/// A server of their own, since a dead conversion webhook is in the way of any list of all kinds.
static WITH_WEBHOOKS: LazyLock<Api> = LazyLock::new(|| {
    Api::start(Options {
        api_server_flags: vec!["--enable-admission-plugins=ValidatingAdmissionWebhook".to_owned()],
        ..Options::default()
    })
});

#[test]
fn rule_30_a_component_is_planned_when_its_kind_has_come_and_nothing_is_pruned_before() {
    let rig = Rig::new("late-kind");
    let (operator, moved, dropped) = (deployment("operator"), config("moved"), config("dropped"));
    let widget = object("late-kind.example.com/v1", "Widget", "first", json!({}));
    rig.apply(json!([{"name": "operator", "renders": [config("kept"), moved, dropped]}]));
    let uid = rig.uid(&moved);
    rig.set(json!([
        {"name": "operator", "renders": [config("kept"), operator]},
        {"name": "widgets", "dependsOn": ["operator"], "renders": [widget]},
        {"name": "last", "dependsOn": ["widgets"], "renders": [moved]},
    ]));
    let plan = rig.plan();
    assert_says(
        &plan["notes"].to_string(),
        &[
            "widgets waits for the kind Widget",
            "last waits for component widgets",
        ],
    );
    assert_eq!(named(&plan, "hold"), ["dropped", "moved"]);
    assert_eq!(change(&plan, "operator")["action"], "create");

    let error = rig.fails("apply engine.yaml --no-wait --timeout 1s");
    assert_says(
        &error,
        &["component widgets needs the kind Widget in late-kind.example.com/v1"],
    );
    assert!(rig.uid(&dropped).is_some());

    rig.remove(&operator);
    let run = rig.start(&format!("{APPLY} -o json"));
    rig.await_object(&operator);
    rig.create(&widget_crd("late-kind.example.com", &["v1"]));
    let report = finish(run).exits(0).json();
    assert_eq!(named(&report, "create"), ["first", "operator"]);
    assert_eq!(
        (named(&report, "unchanged"), named(&report, "prune")),
        (vec!["kept".to_owned()], vec!["dropped".to_owned()])
    );
    assert_eq!(rig.uid(&moved), uid);
    assert_eq!(rig.releases(), ["1 Applied", "2 Applied"]);
    rig.assert_quiet();
}

#[test]
fn rule_30_what_no_dependency_could_bring_is_an_error_before_any_write() {
    let rig = Rig::new("never-coming");
    let widget = object("never-coming.example.com/v1", "Widget", "first", json!({}));
    let values = json!([{"kind": "Secret", "name": "absent"}]);
    for (needs, expected) in [
        (json!({"renders": [widget]}), "install its CRD first"),
        (
            json!({"renders": [config("two")], "valuesFrom": values}),
            "Secret absent",
        ),
    ] {
        let dependant = with(json!({"name": "app", "dependsOn": ["base"]}), needs);
        rig.set(json!([{"name": "base", "renders": [config("one")]}, dependant]));
        rig.proxy.requests();
        assert_says(&rig.fails(APPLY), &[expected]);
        assert_eq!(rig.writes(), [""; 0]);
    }
}

#[test]
fn rule_30_values_come_from_an_object_that_a_dependency_renders_or_makes() {
    let rig = Rig::new("late-values");
    let values = |name, key: &str| {
        object(
            "v1",
            "ConfigMap",
            name,
            json!({"data": {"values.yaml": format!("{key}: found")}}),
        )
    };
    let template = with(
        config("app"),
        json!({"data": {"key": "{{ .Values.a }} {{ .Values.b }}"}}),
    );
    let from = ["rendered", "made"].map(|name| json!({"kind": "ConfigMap", "name": name}));
    let operator = deployment("operator");
    rig.set(json!([
        {"name": "base", "renders": [values("rendered", "a"), operator]},
        {"name": "app", "dependsOn": ["base"], "valuesFrom": from, "renders": [template]},
    ]));
    assert_says(
        &rig.plan()["notes"].to_string(),
        &["app waits for its values in ConfigMap rendered"],
    );
    let run = rig.start(APPLY);
    rig.await_object(&operator);
    rig.create(&values("made", "b"));
    finish(run).exits(0);
    assert_eq!(rig.live(&template)["data"]["key"], "found found");
    rig.assert_quiet();
}

#[test]
fn rule_30_a_dead_conversion_webhook_blocks_only_its_kind_and_its_repair_gets_through() {
    let rig = Rig::on(&WITH_WEBHOOKS, "dead-conversion");
    let crd = widget_crd("dead-conversion.example.com", &["v1", "v2"]);
    let widget = |size: u8| {
        object(
            "dead-conversion.example.com/v2",
            "Widget",
            "w",
            json!({"spec": {"size": size}}),
        )
    };
    let release = |crd: &Value, size, key: &str| {
        web(&[
            crd,
            &widget(size),
            &with(config("one"), json!({"data": {"key": key}})),
        ])
    };
    rig.apply(release(&crd, 1, "first"));
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}});
    let broken = with(
        crd.clone(),
        json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}),
    );
    rig.apply(release(&broken, 1, "first"));
    eventually("the webhook is in the way", || {
        rig.plan()["notes"]
            .to_string()
            .contains("conversion webhook")
    });

    rig.set(release(&broken, 2, "second"));
    assert_says(&rig.fails(APPLY), &["Widget dead-conversion/w"]);
    assert_eq!(rig.live(&config("one"))["data"]["key"], "second");
    rig.apply(release(&crd, 2, "second"));
    assert_eq!(rig.live(&widget(0))["spec"]["size"], 2);
}

#[test]
fn rule_30_a_dead_admission_webhook_does_not_stop_its_own_repair_and_is_named_if_dropped() {
    let rig = Rig::on(&WITH_WEBHOOKS, "dead-admission");
    let guard = |policy: &str| {
        let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["configmaps"]}]);
        let webhook = json!({
            "name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": rules,
            "failurePolicy": policy, "clientConfig": {"url": "https://127.0.0.1:1/"},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": rig.name}},
        });
        let kind = "ValidatingWebhookConfiguration";
        object(
            "admissionregistration.k8s.io/v1",
            kind,
            &rig.name,
            json!({"webhooks": [webhook]}),
        )
    };
    let changed = with(config("one"), json!({"data": {"key": "new"}}));
    rig.apply(web(&[&config("one"), &guard("Fail")]));
    rig.set(web(&[&changed]));
    eventually("the webhook is in the way", || {
        rig.plan()["notes"].to_string().contains("no dry run")
    });
    assert_says(
        &rig.fails(APPLY),
        &["ValidatingWebhookConfiguration dead-admission has the webhook"],
    );
    rig.apply(web(&[&changed, &guard("Ignore")]));
    assert_eq!(rig.live(&changed)["data"]["key"], "new");
}
