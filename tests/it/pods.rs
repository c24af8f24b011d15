//! Releases on a sandbox with pods, where Kubernetes' own controllers write the statuses.
//!
//! A simulated pod starts at once. So a test that needs one to wait gives it a Secret that does not
//! exist yet, with [`gated`], and lets it go with [`open_gate`].

mod claims;
mod commands;
mod jobs;
mod rollouts;
mod ui;

use std::sync::LazyLock;

use secateur_sandbox::{Options, Sandbox};
use serde_json::{Value, json};

use crate::support::{Api, Project};

static API: LazyLock<Api> =
    LazyLock::new(|| Api::of(Sandbox::start_with_pods(Options::default()).unwrap()));

const APPLY: &str = "apply engine.yaml --timeout 120s -o json";

fn project(name: &str) -> Project {
    Project::on(&API, name)
}

fn release(project: &Project, objects: &[&Value]) {
    project.release(&Vec::from_iter(objects.iter().map(ToString::to_string)));
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn config(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

fn template(name: &str) -> Value {
    let containers = json!([{"name": "app", "image": "app:1"}]);
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": containers}})
}

/// A Deployment, StatefulSet or DaemonSet.
fn workload(kind: &str, name: &str) -> Value {
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template(name)});
    object("apps/v1", kind, name, spec)
}

fn job(name: &str) -> Value {
    let mut template = template(name);
    template["spec"]["restartPolicy"] = json!("Never");
    object(
        "batch/v1",
        "Job",
        name,
        json!({"backoffLimit": 0, "template": template}),
    )
}

fn gated(mut workload: Value) -> Value {
    let container = &mut workload["spec"]["template"]["spec"]["containers"][0];
    container["envFrom"] = json!([{"secretRef": {"name": "gate"}}]);
    workload
}

fn gate() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "gate"}})
}

fn open_gate(project: &Project) {
    API.apply(&project.object("secrets", "gate"), "test", gate());
}

fn failing(mut workload: Value) -> Value {
    let metadata = &mut workload["spec"]["template"]["metadata"];
    metadata["annotations"] = json!({"sandbox.secateur.dev/exit-code": "1"});
    workload
}

/// `api` is such as `api/v1` or `apis/apps/v1`.
fn list(project: &Project, api: &str, plural: &str) -> Vec<Value> {
    let path = format!("/{api}/namespaces/{}/{plural}", project.name);
    serde_json::from_value(API.get(&path).unwrap()["items"].take()).unwrap()
}

fn pods(project: &Project) -> Vec<Value> {
    list(project, "api/v1", "pods")
}

/// Each pod's label `app` and its phase, sorted.
fn phases(project: &Project) -> Vec<String> {
    let describe = |pod: &Value| {
        let words = [&pod["metadata"]["labels"]["app"], &pod["status"]["phase"]];
        words.map(|word| word.as_str().unwrap()).join(" ")
    };
    let mut phases = Vec::from_iter(pods(project).iter().map(describe));
    phases.sort();
    phases
}

fn exists(project: &Project, plural: &str, name: &str) -> bool {
    API.get(&project.object(plural, name)).is_some()
}
