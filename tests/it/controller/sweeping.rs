//! The controller beside the Go operator.

use serde_json::json;

use super::rig::Tenant;
use crate::hub::HubSite;
use crate::operator::{Site, serve_the_operators_kind};
use crate::support::{assert_says, eventually};

fn bind_everywhere(tenant: &Tenant, role: &str) {
    let rbac = "rbac.authorization.k8s.io";
    let binding = json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "deployer", "namespace": tenant.name}],
    });
    let path = format!("/apis/{rbac}/v1/clusterrolebindings/{}-{role}", tenant.name);
    tenant.hub.put(&path, binding);
}

#[test]
fn sweep_mode_follows_the_operator_and_deletes_only_on_approval() {
    let shop = Tenant::new("sweeper");
    serve_the_operators_kind(shop.api);
    let site = Site::new(shop.api, &shop);
    bind_everywhere(&shop, "secateur-operators");
    site.report("2.9.0", "2.10.1");
    let controller = shop.controller("");
    shop.declare(json!({"mode": "Sweep", "include": "cluster:mce/sweeper", "components": null}));
    assert_says(
        &shop.becomes("Progressing"),
        &["has not finished installing 2.10.1"],
    );

    site.report("2.10.1", "2.10.1");
    shop.reconcile("upgraded");
    shop.becomes("Held");
    let status = shop.status();
    let pending = status["pendingPrune"].as_array().unwrap().iter();
    let pending = Vec::from_iter(
        pending.map(|it| format!("{} {}", it["name"], it["reason"]).replace('"', "")),
    );
    assert_eq!(pending, ["early dropped in 2.9", "late dropped in 2.10"]);
    assert_eq!(controller.metric("objects_held", ""), 2);

    shop.annotate("approve", status["pruneDigest"].as_str().unwrap());
    shop.becomes("Applied");
    assert_eq!(
        ["early", "late", "stays"].map(|it| shop.value(it).is_some()),
        [false, false, true]
    );
    shop.delete(&shop.resource);
    eventually("the Engine is gone", || {
        shop.api.get(&shop.resource).is_none()
    });
    assert!(shop.value("stays").is_some());
}

#[test]
fn sweep_mode_follows_a_hub() {
    let shop = Tenant::new("hub-sweeper");
    let site = HubSite::new(shop.api, &shop);
    bind_everywhere(&shop, "secateur-operators");
    // What the hub's charts render outside its namespace.
    let kinds = [
        "configmaps",
        "clusterroles",
        "clusterrolebindings",
        "customresourcedefinitions",
    ];
    let rules = json!([{"apiGroups": ["*"], "resources": kinds, "verbs": ["get", "list"]}]);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": rules});
    shop.hub.put(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles/hub-reader",
        role,
    );
    bind_everywhere(&shop, "hub-reader");
    site.report("2.15.1", "2.15.1");
    let _controller = shop.controller("");
    let include = "cluster:mch/hub-sweeper/multiclusterhub";
    shop.declare(json!({"mode": "Sweep", "include": include, "components": null}));
    shop.becomes("Held");
    let status = shop.status();
    let pending = status["pendingPrune"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(pending.map(|it| &it["name"])), ["early"]);

    shop.annotate("approve", status["pruneDigest"].as_str().unwrap());
    shop.becomes("Applied");
    assert_eq!(
        ["early", "late", "shared"].map(|it| shop.value(it).is_some()),
        [false, true, true]
    );
}
