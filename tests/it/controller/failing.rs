use std::net::TcpListener;
use std::time::Instant;

use serde_json::json;

use super::rig::{GitServer, Tenant};
use crate::support::{assert_says, config_map, eventually};

#[test]
fn slow_or_malformed_engine_delays_no_other() {
    let shop = Tenant::new("isolated");
    shop.publish("v1", &[config_map("web", "one")]);
    let silent = GitServer::of(&shop.path(""));
    silent.hang();
    shop.declare_as(
        "isolated-slow",
        json!({"source": {"git": {"url": silent.url}}}),
    );
    // The schema cannot tell a chart's two forms apart, so the server lets this through.
    shop.declare_as(
        "isolated-malformed",
        json!({"components": [{"name": "web", "chart": {"nome": "web"}}]}),
    );
    let mut controller = shop.controller("--concurrency 1");
    eventually("the slow one has the only place", || silent.waiting() == 1);
    shop.declare(json!({}));
    shop.becomes("Applied");
    assert_eq!(silent.connections(), 1);

    let malformed = || {
        shop.api
            .get(&format!("{}-malformed", shop.resource))
            .unwrap()["status"]["conditions"][2]
            .take()
    };
    eventually("the malformed one is stalled", || {
        malformed()["status"] == "True"
    });
    assert_says(&malformed().to_string(), &["Stalled", "nome"]);
    assert_eq!(controller.metric("reconcile_errors_total", "invalid"), 1);
    assert!(controller.terminate().success());
}

#[test]
fn drift_is_repaired_from_the_last_commit_while_the_latest_is_broken() {
    let shop = Tenant::new("broken");
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    for (tag, file, text) in [
        ("v2", "web/Chart.yaml", "["),
        ("v3", "web/templates/000.yaml", "{{ end }}"),
    ] {
        shop.chart("web", &[config_map("web", "two")]);
        shop.write(file, text);
        shop.commit(tag);
        shop.reconcile(tag);
        shop.becomes("Invalid");
        shop.edit("web");
        shop.gets("web", "one");
        shop.becomes("Invalid");
    }
    shop.publish("v4", &[config_map("web", "four")]);
    shop.reconcile("v4");
    shop.becomes("Applied");
    shop.gets("web", "four");
}

#[test]
fn conflicting_or_lost_status_is_written_again_and_reruns_nothing() {
    let shop = Tenant::new("conflicts");
    shop.publish("v1", &[config_map("web", "one")]);
    let controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    let installed = shop.api.get(&shop.object("configmaps", "web"));

    shop.server.hang();
    shop.annotate("reconcile", "now");
    eventually("the run is under way", || shop.server.waiting() == 1);
    shop.annotate("other", "writer");
    shop.server.resume();
    eventually("the status is written", || {
        shop.status()["lastHandledReconcile"] == "now"
    });
    assert!(controller.metric("status_update_conflict_total", "\"Engine\"") >= 1);
    assert!(controller.metric("reconcile_errors_total", "conflict") >= 1);

    shop.api.merge(
        &format!("{}/status", shop.resource),
        &json!({"status": null}),
    );
    shop.becomes("Applied");
    assert_eq!(shop.api.get(&shop.object("configmaps", "web")), installed);
    assert_eq!(controller.metric("objects_applied_total", ""), 1);
}

#[test]
fn edit_that_overtakes_the_finalizer_is_counted_but_is_no_failure() {
    let shop = Tenant::new("overtaken");
    shop.publish("v1", &[config_map("web", "one")]);
    let controller = shop.controller("");
    shop.server.hang();
    shop.declare(json!({}));
    eventually("the run is under way", || shop.server.waiting() == 1);
    shop.annotate("other", "writer");
    shop.server.resume();
    shop.hears("Applied");
    assert!(controller.metric("reconcile_errors_total", "conflict") >= 1);
    assert!(!shop.events().contains("Conflict"), "{}", shop.events());
}

#[test]
fn outage_of_git_or_a_registry_is_no_internal_error() {
    let shop = Tenant::new("outage");
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let controller = shop.controller("");
    let chart = format!("oci://{closed}/web:1.0.0");
    for fields in [
        json!({"source": {"git": {"url": format!("git://{closed}/app")}}}),
        json!({"source": null, "components": [{"name": "web", "chart": chart}]}),
    ] {
        shop.declare(fields);
        assert_says(&shop.becomes("SourceUnavailable"), &["cannot fetch"]);
    }
    assert!(controller.metric("reconcile_errors_total", "unavailable") >= 2);
    assert_eq!(controller.metric("reconcile_errors_total", "internal"), 0);
}

#[test]
fn rule_24_a_failed_hook_is_left_in_place_for_ever_longer_pauses() {
    let shop = Tenant::new("backs-off");
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}";
    shop.publish("v1", &[config_map("web", "one"), job.to_owned()]);
    let _controller = shop.controller("");
    shop.declare(json!({}));
    let path = "/apis/batch/v1/namespaces/backs-off/jobs/migrate";
    let conditions =
        ["FailureTarget", "Failed"].map(|name| json!({"type": name, "status": "True"}));
    let failure =
        json!({"status": {"startTime": "2026-01-01T00:00:00Z", "conditions": conditions}});
    let (mut last, mut failed_at) = (None, Instant::now());
    // A slow machine only lengthens the pauses, so their least length can be checked.
    for least_millis in [0, 450, 900, 1800, 3600] {
        eventually("the hook runs again", || {
            shop.api.uid(path).is_some_and(|uid| Some(uid) != last)
        });
        assert!(
            failed_at.elapsed().as_millis() >= least_millis,
            "{least_millis}"
        );
        (last, failed_at) = (shop.api.uid(path), Instant::now());
        shop.api.merge(&format!("{path}/status"), &failure);
    }
    assert_says(
        &shop.becomes("Failed"),
        &["pre-install hook Job backs-off/migrate"],
    );
}

#[test]
fn rule_22_an_engine_whose_record_is_lost_is_deleted_by_what_it_renders() {
    let shop = Tenant::new("no-record");
    shop.publish("v1", &[config_map("web", "one")]);
    let mut controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    assert!(controller.terminate().success());
    shop.delete(&shop.record("web"));
    shop.delete(&shop.resource);
    let _controller = shop.controller("");
    eventually("the Engine is gone", || {
        shop.api.get(&shop.resource).is_none()
    });
    assert_eq!(shop.value("web"), None);
}

#[test]
fn engine_installed_in_another_namespace_is_refused_and_a_new_name_needs_no_search() {
    let (shop, earlier) = (Tenant::new("newcomer"), Tenant::new("settler"));
    earlier.release(&[config_map("web", "one")]);
    earlier.succeeds("apply engine.yaml");
    let rbac = "rbac.authorization.k8s.io";
    shop.hub.put(
        &format!("/apis/{rbac}/v1/clusterrolebindings/newcomer"),
        json!({
            "apiVersion": format!("{rbac}/v1"),
            "kind": "ClusterRoleBinding",
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "secateur-engine"},
            "subjects": [{"kind": "ServiceAccount", "name": "deployer", "namespace": "newcomer"}],
        }),
    );
    shop.chart("other", &[config_map("other", "one")]);
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    // The first Engine starts the watch on records, and this repair shows that it has begun.
    shop.declare(json!({}));
    shop.gets("web", "one");
    shop.delete(&shop.record("web"));
    eventually("the record is back", || {
        (shop.api.get(&shop.record("web")))
            .is_some_and(|it| it["metadata"]["deletionTimestamp"].is_null())
    });

    let other = json!({"components": [{"name": "other", "chart": "other"}]});
    shop.declare_as("settler", other.clone());
    eventually("the Engine is refused", || {
        let status = earlier.status();
        let message = status["conditions"][0]["message"].as_str();
        message.is_some_and(|it| it.contains("with targetNamespace settler"))
    });
    assert_eq!(shop.value("other"), None);
    shop.declare_as("unheard-of", other);
    shop.gets("other", "one");
    let searches = shop.hub.requests("/v1/internalenginecomponents?");
    let of = |name| {
        searches
            .iter()
            .any(|it| it["requestURI"].as_str().unwrap().contains(name))
    };
    assert_eq!((of("settler"), of("unheard-of")), (true, false));
}
