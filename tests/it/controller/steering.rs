//! The commands that take the name of an Engine on the cluster.

use serde_json::json;

use super::rig::Tenant;
use crate::support::{Project, assert_says, config_map, eventually, named};

#[test]
fn a_day_of_work_needs_no_kubectl() {
    let shop = Tenant::new("daily");
    shop.publish("v1", &[config_map("web", "one"), config_map("old", "one")]);
    shop.declare(json!({"prune": {"mode": "Approve"}}));
    assert_says(
        &shop.fails("reconcile daily --timeout 1s"),
        &["no controller has answered"],
    );
    let _controller = shop.controller("");
    assert_says(
        &shop.succeeds("reconcile daily").stdout,
        &["daily: 1 component applied"],
    );
    assert_says(&shop.succeeds("approve daily").stdout, &["nothing is held"]);

    shop.succeeds("suspend daily");
    shop.publish("v2", &[config_map("web", "two")]);
    assert_says(&shop.fails("reconcile daily"), &["secateur resume daily"]);
    let plan = shop.succeeds("plan daily -o json").json();
    assert_eq!(
        [named(&plan, "update"), named(&plan, "hold")],
        [["web"], ["old"]]
    );
    assert_eq!(
        named(
            &shop.succeeds("plan daily --from v1 -o json").json(),
            "hold"
        ),
        ["old"]
    );
    shop.succeeds("resume daily");
    assert_eq!(shop.value("web").unwrap(), "two");
    assert_says(&shop.fails("delete daily"), &["would install it again"]);

    let digest = plan["pruneDigest"].as_str().unwrap();
    let engines = shop.succeeds("status -o json").json()["engines"].take();
    let own = engines
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "daily")
        .unwrap();
    assert_eq!(
        [&own["held"], &own["pruneDigest"]],
        [&json!(1), &json!(digest)]
    );
    assert_says(
        &shop.succeeds("status daily --check").stdout,
        &["ConfigMap daily/old", "secateur approve daily"],
    );
    assert_says(
        &shop.fails("approve daily"),
        &["ConfigMap daily/old", &format!("--digest {digest}")],
    );
    assert_says(&shop.fails("approve daily --digest 0123"), &["stale"]);
    assert!(shop.value("old").is_some());
    shop.succeeds(&format!("approve daily --digest {digest}"));
    assert_eq!(shop.value("old"), None);
}

#[test]
fn a_component_that_the_included_engine_suspends_is_not_repaired_either() {
    let shop = Tenant::new("half-paused");
    let publish = |tag, value, suspend| {
        shop.chart("db", &[config_map("db", value)]);
        shop.engine(json!({"components": [{"name": "web", "chart": "web", "suspend": suspend}, {"name": "db", "chart": "db"}]}));
        shop.publish(tag, &[config_map("web", value)]);
    };
    publish("v1", "one", false);
    let _controller = shop.controller("");
    shop.declare(json!({"include": "engine.yaml", "components": null}));
    shop.becomes("Applied");
    publish("v2", "one", true);
    assert_says(
        &shop.succeeds("reconcile half-paused").stdout,
        &["1 component applied; suspended: web"],
    );

    shop.write("engine.yaml", "[");
    shop.commit("v3");
    shop.run("reconcile half-paused").exits(1);
    shop.edit("web");
    shop.edit("db");
    shop.gets("db", "one");
    assert_eq!(shop.value("web").unwrap(), "edited");
    assert_says(
        &shop.succeeds("status half-paused").stdout,
        &["2 of 2 components ready", "is Invalid"],
    );
}

/// The files are used as they are, but for the repository's address and the time to wait.
#[test]
fn the_example_with_two_environments_promotes_a_commit_from_one_to_the_other() {
    let [staging, production] = ["shop-staging", "shop-production"].map(Tenant::new);
    let mut copy = staging.program("cp");
    assert!(
        copy.arg("-R")
            .arg(Project::shipped("examples/environments/."))
            .arg(".")
            .status()
            .unwrap()
            .success()
    );
    staging.commit("v1");
    let _controller = staging.controller("");
    for (tenant, file) in [(&staging, "staging"), (&production, "production")] {
        let text = staging.read(&format!("engines/{file}.yaml"));
        let text = text.replace("https://git.example.com/shop.git", &staging.server.url);
        let mut engine: serde_json::Value =
            serde_yaml::from_str(&text.replace("30m", "1s")).unwrap();
        engine["metadata"]["labels"] = json!({"secateur.dev/shard": staging.name});
        engine["spec"]["serviceAccountName"] = json!("deployer");
        tenant.hub.put(&tenant.resource, engine);
    }
    let setting = |tenant: &Tenant, key: &str| {
        let settings = tenant.api.get(&tenant.object("configmaps", "settings"));
        settings.unwrap_or_default()["data"][key].take()
    };
    eventually("production is installed", || {
        setting(&production, "host") == "shop.example.com"
    });
    assert_eq!(setting(&staging, "host"), "staging.shop.example.com");

    let values = staging.read("shop/values.yaml");
    staging.write("shop/values.yaml", values.replace("Welcome", "Sale"));
    staging.commit("v2");
    staging.succeeds("reconcile shop-staging");
    eventually("production follows", || {
        setting(&production, "banner") == "Sale"
    });
    staging.succeeds("rollback shop-production");
    production.becomes("RolledBack");
    assert_eq!(
        [&staging, &production].map(|it| setting(it, "banner")),
        ["Sale", "Welcome"]
    );
}

#[test]
fn an_engine_stays_ready_while_its_tests_run() {
    let shop = Tenant::new("under-test");
    let probe = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: probe, annotations: {helm.sh/hook: test}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: probe, image: 'probe:1'}]}}}";
    shop.publish("v1", &[config_map("web", "one"), probe.to_owned()]);
    let _controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    let before = shop.status()["conditions"].take();
    assert_says(
        &shop.run("test under-test --timeout 3s").exits(1).stdout,
        &["did not end in time"],
    );
    shop.reconcile("afterwards");
    assert_eq!(shop.status()["conditions"], before);
}
