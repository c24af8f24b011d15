use serde_json::json;

use super::rig::Tenant;
use crate::support::{assert_says, config_map, serve_trackers};

#[test]
fn an_engine_that_adopts_waits_until_it_can_see_that_flux_is_suspended() {
    const GROUP: &str = "kustomize.toolkit.fluxcd.io";
    const RBAC: &str = "rbac.authorization.k8s.io";
    let shop = Tenant::new("moving");
    serve_trackers(&shop.hub.api);
    let labels = json!({format!("{GROUP}/name"): "apps", format!("{GROUP}/namespace"): "moving"});
    let old = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"labels": labels}});
    shop.hub.put(&shop.object("configmaps", "web"), old);
    let declare_flux = |suspend: bool| {
        let apps = json!({"apiVersion": format!("{GROUP}/v1"), "kind": "Kustomization", "spec": {"suspend": suspend}});
        let path = format!("/apis/{GROUP}/v1/namespaces/moving/kustomizations/apps");
        shop.hub.put(&path, apps);
    };
    declare_flux(false);
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    shop.declare(json!({"adopt": true}));
    assert_says(
        &shop.becomes("Forbidden"),
        &["Kustomization moving/apps", "deployer"],
    );

    let rules = json!([{"apiGroups": ["", GROUP], "resources": ["configmaps", "kustomizations"], "verbs": ["*"]}]);
    let role = json!({"apiVersion": format!("{RBAC}/v1"), "kind": "Role", "rules": rules});
    shop.hub.put(
        &format!("/apis/{RBAC}/v1/namespaces/moving/roles/charts"),
        role,
    );
    shop.reconcile("allowed");
    assert_says(
        &shop.becomes("AlreadyExists"),
        &["flux suspend kustomization apps -n moving"],
    );
    declare_flux(true);
    shop.reconcile("suspended");
    shop.gets("web", "one");
}
