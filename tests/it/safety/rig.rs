//! A project behind a proxy, with releases and objects written as JSON.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::proxy::{Proxy, Request};
use crate::support::{Api, Project, Run, eventually};

pub(super) const OWNER: &str = "backplaneconfig.name";
pub(super) const APPLY: &str = "apply engine.yaml --no-wait --timeout 60s";

pub(super) struct Rig {
    project: Project,
    pub(super) api: &'static Api,
    pub(super) proxy: Proxy,
}

impl Deref for Rig {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

pub(super) fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    with(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}),
        rest,
    )
}

/// Merges maps at every depth.
pub(super) fn with(mut base: Value, change: Value) -> Value {
    let (Some(_), Value::Object(fields)) = (base.as_object(), &change) else {
        return change;
    };
    for (key, value) in fields {
        base[key] = with(base[key].take(), value.clone());
    }
    base
}

pub(super) fn annotated(object: Value, annotations: Value) -> Value {
    with(object, json!({"metadata": {"annotations": annotations}}))
}

pub(super) fn config(name: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"key": "value"}}))
}

fn pod_template(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
}

pub(super) fn deployment(name: &str) -> Value {
    let spec = json!({"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name)});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

pub(super) fn job(name: &str) -> Value {
    let template = with(
        pod_template(name),
        json!({"spec": {"restartPolicy": "Never"}}),
    );
    object(
        "batch/v1",
        "Job",
        name,
        json!({"spec": {"template": template}}),
    )
}

pub(super) fn widget_crd(group: &str, versions: &[&str]) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == versions[0], "schema": schema});
    let spec = json!({
        "group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
        "versions": versions.iter().map(version).collect::<Value>(),
    });
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("widgets.{group}"),
        json!({"spec": spec}),
    )
}

/// A release of one component, `web`.
pub(super) fn web(renders: &[&Value]) -> Value {
    json!([{"name": "web", "renders": renders}])
}

impl Rig {
    pub(super) fn new(name: &str) -> Self {
        Self::on(Api::shared(), name)
    }

    pub(super) fn on(api: &'static Api, name: &str) -> Self {
        let (mut project, proxy) = (Project::on(api, name), Proxy::start(api));
        let server = format!("http://127.0.0.1:{}", proxy.port);
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": server}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
        });
        project.write("kubeconfig", kubeconfig.to_string());
        project.kubeconfig = project.path("kubeconfig");
        let rig = Self {
            project,
            api,
            proxy,
        };
        rig.create(&object("v1", "Namespace", name, json!({})));
        rig
    }

    /// Components that each list what they `renders`: objects, or the text of templates.
    pub(super) fn set(&self, components: Value) {
        self.set_spec(json!({"components": components}));
    }

    pub(super) fn set_spec(&self, mut spec: Value) {
        for component in spec["components"].as_array_mut().unwrap() {
            let path = format!("charts/{}", component["name"].as_str().unwrap());
            let renders = component
                .as_object_mut()
                .unwrap()
                .remove("renders")
                .unwrap();
            let text = |item: &Value| {
                item.as_str()
                    .map_or_else(|| serde_yaml::to_string(item).unwrap(), str::to_owned)
            };
            self.chart(
                &path,
                &renders
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(text)
                    .collect::<Vec<_>>(),
            );
            component["chart"] = path.into();
        }
        self.engine(spec);
    }

    #[track_caller]
    pub(super) fn apply(&self, components: Value) -> Run {
        self.set(components);
        self.proxy.requests();
        self.succeeds(APPLY)
    }

    #[track_caller]
    pub(super) fn plan(&self) -> Value {
        self.succeeds("plan engine.yaml -o json").json()
    }

    #[track_caller]
    pub(super) fn assert_quiet(&self) {
        self.proxy.requests();
        self.succeeds(APPLY);
        assert_eq!(self.writes(), [""; 0]);
    }

    pub(super) fn start(&self, line: &str) -> Child {
        self.command(line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// `METHOD plural/name` of each write since the last look, in order.
    pub(super) fn writes(&self) -> Vec<String> {
        let brief = |request: Request| {
            let steps: Vec<_> = request.path.rsplit('/').take(2).collect();
            format!("{} {}/{}", request.method, steps[1], steps[0])
        };
        self.proxy
            .requests()
            .into_iter()
            .filter(Request::writes)
            .map(brief)
            .collect()
    }

    pub(super) fn url(&self, object: &Value) -> String {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        let root = if api_version == "v1" { "/api" } else { "/apis" };
        let scope = match kind.as_str() {
            "Namespace" | "CustomResourceDefinition" | "APIService" => String::new(),
            _ => format!(
                "/namespaces/{}",
                object["metadata"]["namespace"]
                    .as_str()
                    .unwrap_or(&self.name)
            ),
        };
        format!(
            "{root}/{api_version}{scope}/{}s/{}",
            kind.to_lowercase(),
            text(&object["metadata"]["name"])
        )
    }

    pub(super) fn create(&self, object: &Value) -> Value {
        self.api.apply(&self.url(object), "someone", object)
    }

    pub(super) fn edit(&self, object: &Value, patch: Value) -> Value {
        self.api.merge(&self.url(object), &patch)
    }

    pub(super) fn remove(&self, object: &Value) {
        self.api.call(
            "DELETE",
            &self.url(object),
            "application/json",
            String::new(),
        );
    }

    #[track_caller]
    pub(super) fn live(&self, object: &Value) -> Value {
        self.api.get(&self.url(object)).expect("the object exists")
    }

    pub(super) fn uid(&self, object: &Value) -> Option<String> {
        self.api.uid(&self.url(object))
    }

    pub(super) fn await_object(&self, object: &Value) -> String {
        eventually(&format!("{} exists", self.url(object)), || {
            self.uid(object).is_some()
        });
        self.uid(object).unwrap()
    }

    pub(super) fn set_status(&self, object: &Value, status: Value) {
        self.api.merge(
            &format!("{}/status", self.url(object)),
            &json!({"status": status}),
        );
    }

    /// No pod runs, so the test says how a Job ends.
    pub(super) fn end_job(&self, job: &Value, succeeds: bool) {
        const TIME: &str = "2026-01-01T00:00:00Z";
        let names = if succeeds {
            ["SuccessCriteriaMet", "Complete"]
        } else {
            ["FailureTarget", "Failed"]
        };
        let reason = if succeeds {
            "CompletionsReached"
        } else {
            "BackoffLimitExceeded"
        };
        let conditions =
            names.map(|name| json!({"type": name, "status": "True", "reason": reason}));
        self.set_status(job, json!({"startTime": TIME, "completionTime": succeeds.then_some(TIME), "conditions": conditions}));
    }

    pub(super) fn make_ready(&self, deployment: &Value) {
        let generation = self.live(deployment)["metadata"]["generation"].take();
        let progressing =
            json!({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"});
        let status = json!({
            "observedGeneration": generation,
            "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2,
            "conditions": [{"type": "Available", "status": "True"}, progressing],
        });
        self.set_status(deployment, status);
    }

    /// The names that a record lists.
    pub(super) fn entries(&self, component: &str) -> BTreeSet<String> {
        let record = self.api.get(&self.record(component)).unwrap_or_default();
        let entries = record["spec"]["managedResources"]
            .as_array()
            .into_iter()
            .flatten();
        entries
            .map(|entry| entry["name"].as_str().unwrap().to_owned())
            .collect()
    }

    pub(super) fn lease(&self) -> String {
        format!(
            "/apis/coordination.k8s.io/v1/namespaces/{0}/leases/secateur-{0}",
            self.name
        )
    }

    /// As if its holder had been dead for long.
    pub(super) fn age_lease(&self) {
        if self.api.get(&self.lease()).is_some() {
            self.api.merge(
                &self.lease(),
                &json!({"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}),
            );
        }
    }
}

pub(super) fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}
