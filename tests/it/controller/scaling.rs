use serde_json::json;

use super::rig::Tenant;
use crate::support::{deployment, eventually};

/// No pod runs, so there are no metrics: the autoscaler moves the replicas by its bounds.
#[test]
fn real_autoscaler_scales_a_component_through_its_record() {
    let shop = Tenant::new("scales");
    let workload =
        deployment("web", "web").replacen("spec:\n", "spec:\n  replicas: {{ .Values.size }}\n", 1);
    shop.publish("v1", &[workload]);
    let _controller = shop.controller("");
    let scale = json!({"valuesPath": "size", "workload": {"kind": "Deployment", "name": "web"}});
    shop.declare(json!({"components": [{"name": "web", "chart": "web", "values": {"size": 2}, "scale": scale}]}));
    shop.becomes("Progressing");
    let scale = || {
        shop.api
            .get(&format!("{}/scale", shop.record("web")))
            .unwrap()
    };
    assert_eq!(
        (&scale()["spec"]["replicas"], &scale()["status"]["selector"]),
        (&json!(2), &json!("app=web"))
    );

    let web = "/apis/apps/v1/namespaces/scales/deployments/web";
    for (least, most, expected) in [(4, 9, 4), (1, 3, 3)] {
        let target = json!({"apiVersion": "multicluster.openshift.io/v1", "kind": "InternalEngineComponent", "name": "web"});
        let spec = json!({"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most});
        let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "spec": spec});
        shop.hub.put(
            "/apis/autoscaling/v2/namespaces/scales/horizontalpodautoscalers/web",
            autoscaler,
        );
        eventually("the workload follows", || {
            shop.api.get(web).unwrap()["spec"]["replicas"] == expected
        });
    }
    shop.api.merge(
        &format!("{web}/status"),
        &json!({"status": {"replicas": 3}}),
    );
    eventually("the autoscaler is told", || {
        scale()["status"]["replicas"] == 3
    });
    shop.reconcile("again");
    assert_eq!(shop.api.get(web).unwrap()["spec"]["replicas"], 3);
}
