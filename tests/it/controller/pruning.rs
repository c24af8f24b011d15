use serde_json::json;

use super::rig::Tenant;
use crate::support::{assert_says, config_map, eventually};

fn is_gone(shop: &Tenant, path: &str) {
    eventually(&format!("{path} is gone"), || shop.api.get(path).is_none());
}

fn approval_is_removed(shop: &Tenant) {
    let engine = || shop.api.get(&shop.resource).unwrap();
    eventually("the approval is removed", || {
        engine()["metadata"]["annotations"]["secateur.dev/approve"].is_null()
    });
}

#[test]
fn held_objects_wait_for_their_digest_and_a_stale_one_blocks_nothing() {
    let shop = Tenant::new("approves");
    shop.publish(
        "v1",
        &["kept", "quick", "slow"].map(|name| config_map(name, "one")),
    );
    let controller = shop.controller("");
    shop.declare(json!({"prune": {"mode": "Approve"}}));
    shop.becomes("Applied");

    shop.publish("v2", &[config_map("kept", "two")]);
    shop.annotate("approve", "0123456789abcdef");
    shop.reconcile("v2");
    let message = shop.becomes("Held");
    shop.hears("StaleApproval: 0123456789abcdef");
    approval_is_removed(&shop);
    let status = shop.status();
    let digest = status["pruneDigest"].as_str().unwrap();
    assert_says(&message, &["2 held", digest]);
    assert_says(
        &status["pendingPrune"].to_string(),
        &["hold", "quick", "slow"],
    );
    assert_eq!(controller.metric("objects_held", ""), 2);
    assert_eq!(
        [shop.value("kept").unwrap(), shop.value("quick").unwrap()],
        ["two", "one"]
    );

    // Once `quick` is gone the digest is another, and the approval has to outlast that.
    let slow = shop.object("configmaps", "slow");
    shop.api.merge(
        &slow,
        &json!({"metadata": {"finalizers": ["example.com/wait"]}}),
    );
    shop.annotate("approve", digest);
    is_gone(&shop, &shop.object("configmaps", "quick"));
    assert_says(&shop.becomes("Progressing"), &["slow", "example.com/wait"]);
    shop.reconcile("again");
    shop.api
        .merge(&slow, &json!({"metadata": {"finalizers": null}}));
    shop.becomes("Applied");
    approval_is_removed(&shop);
    assert_eq!(shop.events().matches("StaleApproval").count(), 1);
    assert_eq!(controller.metric("objects_held", ""), 0);
}

#[test]
fn deletion_prunes_under_the_included_rules_even_with_a_broken_source() {
    let shop = Tenant::new("deletes");
    let kept = config_map("kept", "one").replace(
        "data:\n  key",
        "  annotations: {helm.sh/resource-policy: keep}\ndata:\n  key",
    );
    shop.engine(json!({"prune": {"mode": "Approve"}}));
    shop.publish("v1", &[config_map("web", "one"), kept]);
    let controller = shop.controller("");
    shop.declare(json!({"include": "engine.yaml"}));
    shop.becomes("Applied");

    shop.write("engine.yaml", "[");
    shop.commit("v2");
    shop.delete(&shop.resource);
    assert_says(&shop.becomes("Held"), &["deleting", "1 held"]);
    assert!(shop.value("web").is_some());
    shop.annotate("approve", shop.status()["pruneDigest"].as_str().unwrap());
    is_gone(&shop, &shop.resource);
    assert_eq!(
        (shop.value("web"), shop.api.get(&shop.record("web"))),
        (None, None)
    );
    assert!(shop.value("kept").is_some());
    eventually("nothing is kept for it", || {
        controller.metric("engines", "") + controller.metric("watches", "") == 0
    });
}

#[test]
fn suspended_engine_repairs_nothing_and_leaves_its_objects() {
    let shop = Tenant::new("suspends");
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    let suspend = || {
        shop.declare(json!({"suspend": true}));
        shop.becomes("Suspended");
    };
    shop.declare(json!({}));
    shop.becomes("Applied");
    suspend();
    shop.edit("web");
    shop.reconcile("while suspended");
    assert_eq!(shop.value("web").unwrap(), "edited");
    shop.declare(json!({}));
    shop.gets("web", "one");

    suspend();
    shop.delete(&shop.resource);
    is_gone(&shop, &shop.resource);
    assert!(shop.value("web").is_some() && shop.api.uid(&shop.record("web")).is_some());
}

#[test]
fn finalizer_stays_while_the_removal_fails() {
    let shop = Tenant::new("finalizes");
    shop.publish("v1", &[config_map("web", "one")]);
    let controller = shop.controller("");
    shop.declare(json!({}));
    shop.becomes("Applied");
    shop.declare(json!({"serviceAccountName": "nobody"}));
    shop.becomes("Forbidden");
    let before = controller.metric("reconcile_errors_total", "forbidden");
    shop.delete(&shop.resource);
    shop.becomes("Forbidden");
    assert!(controller.metric("reconcile_errors_total", "forbidden") > before);
    assert!(shop.value("web").is_some());
    shop.api.merge(
        &shop.resource,
        &json!({"spec": {"serviceAccountName": "deployer"}}),
    );
    is_gone(&shop, &shop.resource);
    assert_eq!(shop.value("web"), None);
}
