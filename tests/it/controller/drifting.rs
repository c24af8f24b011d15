//! Drift is repaired whatever becomes of the newest release, and without a fight.

use serde_json::json;

use super::rig::Tenant;
use crate::support::{assert_says, config_map, eventually};

#[test]
fn rule_29_each_component_is_repaired_to_what_was_last_applied_while_one_is_refused() {
    let shop = Tenant::new("half-refused");
    shop.chart("db", &[config_map("db", "one")]);
    shop.publish(
        "v1",
        &[config_map("web", "one"), config_map("other", "one")],
    );
    let _controller = shop.controller("");
    shop.declare(
        json!({"components": [{"name": "web", "chart": "web"}, {"name": "db", "chart": "db"}]}),
    );
    shop.becomes("Applied");
    shop.chart("db", &[config_map("db", "two")]);
    shop.publish(
        "v2",
        &[config_map("web", "two"), config_map("Invalid_name", "two")],
    );
    shop.reconcile("v2");
    shop.becomes("Invalid");

    shop.edit("web");
    shop.delete(&shop.object("configmaps", "db"));
    shop.delete(&shop.object("configmaps", "other"));
    for (name, value) in [("web", "one"), ("db", "two"), ("other", "one")] {
        shop.gets(name, value);
    }
    assert_says(&shop.becomes("Invalid"), &["Invalid_name"]);
}

#[test]
fn rule_29_drift_is_repaired_while_the_source_hangs_and_after_a_restart_without_it() {
    let shop = Tenant::new("sourceless");
    shop.publish("v1", &[config_map("web", "one")]);
    let mut controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    shop.server.hang();
    shop.annotate("reconcile", "now");
    eventually("the run is under way", || shop.server.waiting() == 1);
    shop.edit("web");
    shop.gets("web", "one");
    assert_eq!(shop.server.waiting(), 1);

    assert!(controller.terminate().success());
    shop.declare(json!({"source": {"git": {"url": "git://127.0.0.1:1/gone"}}}));
    shop.delete(&shop.object("configmaps", "web"));
    let _restarted = shop.controller("");
    shop.gets("web", "one");
    shop.becomes("SourceUnavailable");
    shop.edit("web");
    shop.gets("web", "one");
}

#[test]
fn rule_28_a_field_that_keeps_coming_back_is_named_with_the_entry_that_ends_it() {
    let shop = Tenant::new("contested");
    shop.publish(
        "v1",
        &[config_map("web", "one"), config_map("other", "one")],
    );
    let _controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    let url = format!("{}?fieldManager=tuner", shop.object("configmaps", "web"));
    let tune = || shop.api.merge(&url, &json!({"data": {"key": "tuned"}}));
    for _ in 0..4 {
        tune();
        shop.gets("web", "one");
    }
    let entry = json!({"kind": "ConfigMap", "name": "web", "paths": ["/data/key"]});
    let message = shop.becomes("Applied");
    assert_says(
        &message,
        &[
            "tuner keeps changing /data/key of ConfigMap contested/web",
            &entry.to_string(),
        ],
    );

    shop.declare(json!({"components": [{"name": "web", "chart": "web", "ignoreFields": [entry]}]}));
    assert_eq!(shop.becomes("Applied"), "1 component applied");
    tune();
    shop.edit("other");
    shop.gets("other", "one");
    assert_eq!(shop.value("web").as_deref(), Some("tuned"));
}

#[test]
fn rule_30_the_controller_goes_on_when_a_dependencys_values_have_come() {
    let shop = Tenant::new("values-to-come");
    let values = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "values"}, "data": {"values.yaml": "key: found"}});
    shop.chart("base", &[values.to_string()]);
    shop.publish("v1", &[config_map("web", "{{ .Values.key }}")]);
    let _controller = shop.controller("");
    let from = json!([{"kind": "ConfigMap", "name": "values"}]);
    shop.declare(json!({"components": [
        {"name": "base", "chart": "base"},
        {"name": "web", "chart": "web", "dependsOn": ["base"], "valuesFrom": from},
    ]}));
    shop.gets("web", "found");
    assert_eq!(shop.becomes("Applied"), "2 components applied");
}

#[test]
fn a_repair_renders_nothing_and_a_commit_only_what_it_touches() {
    let shop = Tenant::new("rendered-once");
    shop.chart("db", &[config_map("db", "one")]);
    shop.publish("v1", &[config_map("web", "one")]);
    let controller = shop.controller("");
    shop.declare(
        json!({"components": [{"name": "web", "chart": "web"}, {"name": "db", "chart": "db"}]}),
    );
    shop.becomes("Applied");
    let renders = || controller.metric("renders_total", "");
    assert_eq!(renders(), 2);

    shop.edit("db");
    shop.gets("db", "one");
    assert_eq!(renders(), 2);
    shop.publish("v2", &[config_map("web", "two")]);
    shop.reconcile("v2");
    shop.gets("web", "two");
    assert_eq!(renders(), 3);
}

#[test]
fn a_repair_builds_no_kustomize_folder_and_a_commit_only_those_that_it_touches() {
    let shop = Tenant::new("built-once");
    for name in ["cache", "db"] {
        shop.write(&format!("{name}/kustomization.yaml"), "resources: [a.yaml]");
        shop.write(&format!("{name}/a.yaml"), config_map(name, "one"));
    }
    shop.publish("v1", &[]);
    let controller = shop.controller("");
    let component = |name| json!({"name": name, "chart": name});
    shop.declare(json!({"components": [component("cache"), component("db")]}));
    shop.becomes("Applied");
    let work = || ["builds_total", "renders_total"].map(|it| controller.metric(it, ""));
    assert_eq!(work(), [2, 2]);

    shop.edit("db");
    shop.gets("db", "one");
    assert_eq!(work(), [2, 2]);
    shop.write("cache/a.yaml", config_map("cache", "two"));
    shop.publish("v2", &[]);
    shop.reconcile("v2");
    shop.gets("cache", "two");
    assert_eq!(work(), [3, 3]);
}
