use serde_json::json;

use super::rig::Tenant;
use crate::flux::{kustomization, resource, write};
use crate::support::{assert_says, config_map};

#[test]
fn flux_folder_is_run_as_it_is_and_a_broken_commit_prunes_nothing() {
    let shop = Tenant::new("runs-flux");
    let from = json!({"sourceRef": {"kind": "GitRepository", "name": "ours"}});
    let source = resource("GitRepository", "ours", json!({"url": shop.server.url}));
    let apps = kustomization("apps", "apps", from);
    write(&shop, "clusters/prod/all.yaml", &[source, apps]);
    shop.write("apps/kept.yaml", config_map("kept", "one"));
    shop.write("apps/dropped.yaml", config_map("dropped", "one"));
    shop.commit("v1");
    let _controller = shop.controller("");
    shop.declare(json!({"include": "flux:clusters/prod", "components": null}));
    shop.gets("dropped", "one");

    shop.git(&["rm", "apps/dropped.yaml"]);
    shop.write(
        "clusters/prod/broken.yaml",
        kustomization("odd", "nowhere", json!({})).to_string(),
    );
    shop.commit("v2");
    shop.reconcile("v2");
    assert_says(
        &shop.status().to_string(),
        &["odd-manifests", "nowhere does not exist"],
    );
    assert!(shop.value("dropped").is_some());

    shop.git(&["rm", "clusters/prod/broken.yaml"]);
    shop.commit("v3");
    shop.reconcile("v3");
    assert_eq!(
        (shop.value("kept").as_deref(), shop.value("dropped")),
        (Some("one"), None)
    );
}
