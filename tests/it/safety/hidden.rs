//! A value that was hidden stays hidden, and no stored digest helps to guess it.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, Rig, change, config, hook, secret, with};
use crate::support::assert_says;

const PASSWORD: &str = "correct-horse";

fn settings(level: &str) -> Value {
    let data = json!({"url": "db://{{ .Values.password | default `none` }}@host", "level": level});
    with(config("settings"), json!({"data": data}))
}

/// Installs `settings` with a password from a Secret.
fn install(name: &str) -> Rig {
    let rig = Rig::new(name);
    let values = json!({"values.yaml": format!("password: {PASSWORD}")});
    rig.create(&with(secret("values"), json!({"stringData": values})));
    let renders = json!([
        settings("low"),
        config("one"),
        hook(config("installing"), "pre-install")
    ]);
    let from = json!([{"kind": "Secret", "name": "values"}]);
    rig.set(json!([{"name": "web", "valuesFrom": from, "renders": renders}]));
    rig
}

fn set_facts(rig: &Rig, facts: Value) {
    let annotations = json!({"secateur.dev/release": facts.to_string()});
    rig.api.merge(
        &rig.record("web"),
        &json!({"metadata": {"annotations": annotations}}),
    );
}

#[track_caller]
fn assert_hides_only_the_password(rig: &Rig) {
    let plan = rig.plan();
    let diff = &change(&plan, "settings")["diff"];
    assert_eq!(
        [&diff[0]["before"], &diff[1]["before"]],
        ["low", "(hidden)"]
    );
    assert!(!plan.to_string().contains(PASSWORD));
}

#[test]
fn rule_23_a_value_stays_hidden_when_its_source_is_dropped_and_its_object_moves() {
    let rig = install("stays-hidden");
    rig.succeeds(APPLY);
    rig.remove(&secret("values"));
    rig.set(json!([{"name": "web", "renders": [config("one")]}, {"name": "api", "renders": [settings("high")]}]));
    assert_hides_only_the_password(&rig);
    // The record is written ahead of the object, and must not forget while the value is still there.
    rig.proxy.inject(|it| {
        if it.writes() && it.is("PATCH", "/settings") {
            Fault::Status(403)
        } else {
            Fault::None
        }
    });
    rig.fails(APPLY);
    rig.proxy.heal();
    assert_hides_only_the_password(&rig);
    rig.succeeds(APPLY);
    assert!(rig.facts("web")["hiddenFields"].is_null());
}

#[test]
fn rule_23_a_value_stays_hidden_though_its_record_is_from_the_first_release() {
    let rig = install("hidden-of-old");
    rig.succeeds(APPLY);
    set_facts(
        &rig,
        json!({"revision": 1, "inputDigest": "ab", "time": 1, "install": true}),
    );
    rig.set(json!([{"name": "web", "renders": [settings("high")]}]));
    assert_hides_only_the_password(&rig);
}

#[test]
fn rule_23_a_plain_digest_is_sealed_with_no_object_rewritten() {
    let rig = install("sealed");
    rig.proxy.inject(|it| {
        if it.method == "POST" && it.path.ends_with("/secrets") {
            Fault::Status(403)
        } else {
            Fault::None
        }
    });
    assert_says(&rig.succeeds(APPLY).stdout, &["plain digests"]);
    let plain = rig.facts("web")["inputDigest"].take();
    let plain = &plain.as_str().unwrap()[..12];
    rig.proxy.heal();
    rig.proxy.requests();

    rig.succeeds(APPLY);
    assert!(
        !rig.writes()
            .iter()
            .any(|write| write.contains("configmaps"))
    );
    assert!(!rig.facts("web").to_string().contains(plain));
    assert_eq!(rig.facts("web")["revision"], 1);
    rig.assert_quiet();

    rig.succeeds("delete engine.yaml");
    rig.succeeds(APPLY);
    let stored = [rig.facts("web"), rig.live(&config("installing"))];
    assert!(!json!(stored).to_string().contains(plain));
}
