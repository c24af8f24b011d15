//! `timeout` and `onFailure`, and a rollback that holds.

use serde_json::json;

use super::rig::Tenant;
use crate::support::{assert_says, config_map, deployment, eventually};

impl Tenant<'_> {
    fn outcomes(&self) -> Vec<String> {
        let history = self
            .succeeds(&format!("history {} -o json", self.name))
            .json();
        let releases = history["releases"].as_array().unwrap().iter();
        releases
            .map(|it| it["outcome"].as_str().unwrap().to_owned())
            .collect()
    }

    fn workload(&self) -> String {
        format!("/apis/apps/v1/namespaces/{}/deployments/app", self.name)
    }
}

#[test]
fn a_release_that_times_out_is_rolled_back_and_stays_so_until_the_next_commit() {
    let shop = Tenant::new("goes-back");
    shop.publish("v1", &[config_map("web", "one")]);
    let mut controller = shop.controller("");
    shop.declare(json!({"timeout": "1s", "onFailure": {"action": "Rollback", "retries": 1}}));
    shop.becomes("Applied");
    shop.publish("v2", &[config_map("web", "two"), deployment("app", "app")]);
    shop.reconcile("v2");
    assert_says(
        &shop.becomes("RolledBack"),
        &["to release 1", "until the source has another"],
    );
    shop.hears("Timeout: the release was not ready within its timeout");
    assert_eq!(
        (shop.value("web").unwrap(), shop.api.uid(&shop.workload())),
        ("one".to_owned(), None)
    );

    assert!(controller.terminate().success());
    let _next = shop.controller("");
    shop.reconcile("again");
    shop.becomes("RolledBack");
    shop.edit("web");
    shop.gets("web", "one");
    assert_eq!(shop.outcomes(), ["Ready", "Failed", "Ready"]);
    assert_says(
        &shop.run("status goes-back --check").exits(1).stdout,
        &["is RolledBack"],
    );

    shop.publish("v3", &[config_map("web", "three")]);
    shop.succeeds("reconcile goes-back");
    assert_eq!(shop.value("web").unwrap(), "three");
    shop.succeeds("status goes-back --check");
}

#[test]
fn a_rollback_from_the_command_line_outlasts_a_pause_and_ends_with_the_spec() {
    let shop = Tenant::new("sent-back");
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    shop.publish("v2", &[config_map("web", "two")]);
    shop.succeeds("reconcile sent-back");
    // A commit that changes nothing makes no release, and is the one to reject all the same.
    shop.commit("v2-docs");
    shop.succeeds("reconcile sent-back");

    assert_says(
        &shop.succeeds("rollback sent-back").stdout,
        &["The controller stays there"],
    );
    shop.becomes("RolledBack");
    shop.succeeds("suspend sent-back");
    assert_says(
        &shop.run("resume sent-back").exits(1).stdout,
        &["rolled back to release 1"],
    );
    assert_eq!(shop.value("web").unwrap(), "one");
    shop.declare(json!({"interval": "2h"}));
    shop.gets("web", "two");
}

#[test]
fn a_rollback_holds_although_the_status_does_not_name_the_newest_release_yet() {
    let shop = Tenant::new("sent-back-early");
    shop.publish("v1", &[config_map("web", "one")]);
    let controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    let stale = json!({"status": shop.status()});
    shop.publish("v2", &[config_map("web", "two")]);
    shop.succeeds("reconcile sent-back-early");
    drop(controller);
    shop.api.merge(&format!("{}/status", shop.resource), &stale);

    shop.succeeds("rollback sent-back-early");
    let _controller = shop.controller("");
    shop.becomes("RolledBack");
    assert_eq!(shop.value("web").unwrap(), "one");
}

#[test]
fn only_a_release_that_was_never_ready_can_time_out_and_it_may_still_recover() {
    let shop = Tenant::new("times-out");
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    shop.declare(json!({"timeout": "1s"}));
    shop.becomes("Applied");
    shop.publish("v2", &[config_map("web", "two"), deployment("app", "app")]);
    shop.reconcile("v2");
    assert_says(&shop.becomes("Timeout"), &["Deployment times-out/app"]);
    assert_eq!(shop.outcomes(), ["Ready", "Failed"]);

    let with_ready = |count: u8| {
        let conditions = json!([
            {"type": "Available", "status": "True"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ]);
        let status = json!({
            "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1,
            "readyReplicas": count, "availableReplicas": count, "conditions": conditions,
        });
        shop.api.merge(
            &format!("{}/status", shop.workload()),
            &json!({"status": status}),
        );
    };
    with_ready(1);
    shop.becomes("Applied");
    shop.declare(json!({"timeout": "1ms", "onFailure": {"action": "Rollback"}}));
    with_ready(0);
    for token in ["one", "two", "three"] {
        shop.reconcile(token);
    }
    eventually("the outage shows", || {
        shop.status()["conditions"][0]["reason"] == "Progressing"
    });
    assert_eq!(
        (shop.value("web").unwrap(), shop.outcomes().len()),
        ("two".to_owned(), 2)
    );
}
