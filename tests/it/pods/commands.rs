//! `rehearse --pods` and `sandbox --pods`. Each test starts a sandbox of its own.

use serde_json::json;

use super::*;
use crate::support::{Run, assert_says, named};

#[test]
fn rehearsal_waits_for_pods_and_not_for_operators() {
    let project = Project::offline();
    release(&project, &[&workload("Deployment", "web"), &config("old")]);
    project.commit("v1");
    let widget = object("example.com/v1", "Widget", "one", json!({}));
    release(
        &project,
        &[&gated(workload("Deployment", "web")), &gate(), &widget],
    );
    let checks = json!([{"kind": "Widget", "ready": [{"condition": "Up"}]}]);
    let web = json!({"name": "web", "chart": "charts/web", "healthChecks": checks});
    project.engine(json!({"components": [web]}));
    let report = project
        .succeeds("rehearse engine.yaml --from v1 --pods --strict -o json")
        .json();
    assert_eq!(named(&report, "prune"), ["old"]);
    assert_eq!(report["stuck"], json!([]));
}

#[test]
fn rehearsal_says_why_each_pod_cannot_start() {
    let project = Project::offline();
    release(&project, &[&config("old")]);
    project.commit("v1");
    let mut web = gated(workload("Deployment", "web"));
    web["spec"]["replicas"] = json!(3);
    let mut db = workload("StatefulSet", "db");
    db["spec"]["template"]["spec"]["serviceAccountName"] = json!("nobody");
    let mut load = job("load");
    load["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "input"}}]);
    release(&project, &[&web, &db, &load]);
    let run = project
        .run("rehearse engine.yaml --from v1 --pods --timeout 5s")
        .exits(1);
    assert_says(
        &run.stdout,
        &[
            "Stuck",
            "CreateContainerConfigError: secret \"gate\" not found",
            "Unschedulable: persistentvolumeclaim \"input\" not found",
            "serviceaccount \"nobody\" not found",
        ],
    );
    assert_eq!(run.stdout.matches("Pod shop/web-").count(), 1);
}

#[test]
fn sandbox_gives_a_load_balancer_an_address_and_deletes_despite_an_aggregated_api() {
    let project = Project::offline();
    let service = json!({"type": "LoadBalancer", "ports": [{"port": 443}]});
    let api = json!({
        "group": "example.com", "version": "v1", "groupPriorityMinimum": 9, "versionPriority": 9,
        "service": {"name": "api", "namespace": "default"},
    });
    project.write(
        "service.json",
        object("v1", "Service", "api", service).to_string(),
    );
    let api = object(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1.example.com",
        api,
    );
    project.write("api.json", api.to_string());
    let script = "
        kubectl create --validate=false -f service.json -f api.json
        kubectl wait --timeout=120s --for=jsonpath={.status.loadBalancer.ingress[0].ip} service/api
        kubectl create namespace doomed
        kubectl delete --timeout=120s namespace doomed
        kubectl get namespaces -o name";
    let mut command = project.command("sandbox --pods -- sh -efc");
    command
        .arg(script)
        .env("KUBECACHEDIR", project.path("cache"));
    let run = Run::of(&mut command).exits(0);
    assert_says(
        &run.stdout,
        &["service/api condition met", "namespace/default"],
    );
    assert_eq!(run.stdout.matches("namespace/doomed").count(), 1);
}
