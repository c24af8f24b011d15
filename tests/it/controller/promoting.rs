use serde_json::{Value, json};

use super::rig::Tenant;
use crate::support::{assert_says, config_map, deployment, eventually};

/// Follows staging's repository. Each tenant is a shard, so the two have different controllers.
fn follow(production: &Tenant, staging: &Tenant, dependency: Value) {
    let source = json!({"git": {"url": staging.server.url, "branch": "main"}});
    production.declare(json!({"source": source, "dependsOn": [dependency]}));
}

fn release(staging: &Tenant, value: &str, others: &[String]) {
    staging.publish(value, &[&[config_map("web", value)], others].concat());
    staging.reconcile(value);
}

fn says(tenant: &Tenant, part: &str) {
    eventually(part, || {
        tenant.status()["conditions"][0]["message"]
            .to_string()
            .contains(part)
    });
}

#[test]
fn production_takes_the_newest_commit_that_passed_while_it_was_down() {
    let (staging, production) = (Tenant::new("proves"), Tenant::new("trails"));
    let stuck = [deployment("app", "app")];
    staging.publish("v1", &[config_map("web", "v1")]);
    let controllers = (staging.controller(""), production.controller(""));
    follow(
        &production,
        &staging,
        json!({"name": "proves", "sameRevision": true}),
    );
    assert_says(
        &production.becomes("DependencyNotReady"),
        &["Engine proves, which does not exist"],
    );
    staging.declare(json!({}));
    production.gets("web", "v1");
    assert_eq!(production.becomes("Applied"), "1 component applied");

    release(&staging, "v2", &stuck);
    says(
        &production,
        "the next release waits for Engine proves to be ready at ",
    );
    production.edit("web");
    production.gets("web", "v1");

    drop(controllers.1);
    release(&staging, "v3", &[]);
    staging.becomes("Applied");
    let passed = staging.status()["revision"].take();
    release(&staging, "v4", &stuck);
    drop(controllers.0);
    let _controllers = (staging.controller(""), production.controller(""));
    production.gets("web", "v3");
    production.reconcile("again");
    assert_eq!(production.status()["revision"], passed);
}

#[test]
fn commit_that_has_not_soaked_is_left_until_it_has() {
    let (staging, production) = (Tenant::new("soaks"), Tenant::new("awaits"));
    staging.publish("v1", &[config_map("web", "v1")]);
    let _controllers = (staging.controller(""), production.controller(""));
    staging.declare(json!({}));
    let soak = |time: &str| {
        follow(
            &production,
            &staging,
            json!({"name": "soaks", "sameRevision": true, "readyFor": time}),
        )
    };
    soak("1h");
    says(&production, "for 1h, until ");
    assert_eq!(production.value("web"), None);
    soak("2s");
    production.gets("web", "v1");
    // Only the end of the two seconds can wake it: its interval is an hour.
    release(&staging, "v2", &[]);
    production.gets("web", "v2");
}

#[test]
fn changed_spec_waits_for_a_ready_dependency_and_a_cycle_is_printed() {
    let shop = Tenant::new("depends");
    shop.chart("base", &[config_map("base", "one")]);
    shop.publish("v1", &[config_map("web", "{{ .Values.text }}")]);
    let _controller = shop.controller("");
    let base = |mut fields: Value| {
        fields["components"] = json!([{"name": "base", "chart": "base"}]);
        shop.declare_as("depends-base", fields);
    };
    shop.declare(json!({"values": {"text": "one"}}));
    shop.becomes("Applied");
    base(json!({"suspend": true}));
    shop.declare(json!({"values": {"text": "two"}, "dependsOn": [{"name": "depends-base"}]}));
    shop.becomes("DependencyNotReady");
    says(&shop, "waiting for Engine depends-base to be ready");
    shop.edit("web");
    shop.gets("web", "one");

    base(json!({"dependsOn": [{"name": "depends"}]}));
    assert_says(
        &shop.becomes("Invalid"),
        &["cycle: depends -> depends-base -> depends"],
    );
    base(json!({}));
    shop.gets("web", "two");
}

#[test]
fn commit_cannot_set_its_own_gate() {
    let shop = Tenant::new("gates");
    shop.engine(json!({"dependsOn": [{"name": "staging"}]}));
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    shop.declare(json!({"include": "engine.yaml"}));
    assert_says(
        &shop.becomes("Invalid"),
        &["an included Engine cannot set dependsOn"],
    );
}
