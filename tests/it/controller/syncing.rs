use serde_json::json;

use super::rig::Tenant;
use crate::support::{assert_says, config_map, eventually};

#[test]
fn an_argo_repository_is_synced_as_it_is_and_a_failure_runs_its_hook() {
    let shop = Tenant::new("argo-sync");
    let job = |name: &str, phase: &str| {
        let pod =
            json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "app"}]});
        let metadata = json!({"name": name, "annotations": {"argocd.argoproj.io/hook": phase}});
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}})
            .to_string()
    };
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "web"},
        "spec": {
            "source": {"repoURL": shop.server.url, "path": "web"},
            "destination": {"name": "in-cluster", "namespace": "argo-sync"},
        },
    });
    shop.write("apps/web.yaml", application.to_string());
    let (migrate, alarm) = (job("migrate", "PreSync"), job("alarm", "SyncFail"));
    shop.publish("v1", &[config_map("web", "one"), migrate, alarm.clone()]);
    let _controller = shop.controller("");
    shop.declare(json!({"include": "argo:apps", "components": null}));

    let path = |name: &str| format!("/apis/batch/v1/namespaces/argo-sync/jobs/{name}");
    let uid = |name: &str| shop.api.uid(&path(name));
    eventually("the first hook runs", || uid("migrate").is_some());
    assert_eq!(uid("alarm"), None);
    let first = uid("migrate");
    let conditions = ["FailureTarget", "Failed"].map(|it| json!({"type": it, "status": "True"}));
    let failure =
        json!({"status": {"startTime": "2026-01-01T00:00:00Z", "conditions": conditions}});
    shop.api.merge(&path("migrate/status"), &failure);
    eventually("the failure's hook runs", || uid("alarm").is_some());
    let answer = uid("alarm");
    eventually("the first hook is tried again", || {
        uid("migrate").is_some_and(|it| Some(it) != first)
    });
    shop.api.merge(&path("migrate/status"), &failure);
    assert_says(
        &shop.becomes("Failed"),
        &["PreSync hook Job argo-sync/migrate"],
    );
    assert_eq!((uid("alarm"), shop.value("web")), (answer, None));

    shop.publish("v2", &[config_map("web", "two"), alarm]);
    shop.reconcile("mended");
    shop.gets("web", "two");
}
