//! A project behind a proxy, with releases and objects written as JSON.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::process::{Child, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

use super::proxy::{Fault, Proxy, Request};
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
            "Namespace" | "CustomResourceDefinition" | "APIService" | "ClusterRole" | "Engine" => {
                String::new()
            }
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
        self.set_status(job, job_status(succeeds));
    }

    /// From now on each Job ends as soon as it is written: well, unless it is `failing` or `stuck`.
    pub(super) fn end_jobs(&self, failing: &'static [&str], stuck: &'static [&str]) {
        let api = self.api;
        self.proxy.inject(move |request| {
            let (path, name) = request.path.rsplit_once('/').unwrap();
            if !(request.writes() && request.method == "PATCH" && path.ends_with("/jobs"))
                || stuck.contains(&name)
            {
                return Fault::None;
            }
            let (path, fails) = (request.path.clone(), failing.contains(&name));
            Fault::After(Arc::new(move || play_controllers(api, &path, fails)))
        });
    }

    /// The names of the Jobs that were written since the last look, in order.
    pub(super) fn jobs_run(&self) -> Vec<String> {
        let name = |write: String| Some(write.strip_prefix("PATCH jobs/")?.to_owned());
        self.writes().into_iter().filter_map(name).collect()
    }

    /// Applies with the digest of the present plan.
    #[track_caller]
    pub(super) fn approve(&self) -> Run {
        let digest = self.plan()["pruneDigest"].take();
        self.succeeds(&format!("{APPLY} --approve {}", digest.as_str().unwrap()))
    }

    pub(super) fn lose_record(&self, component: &str) {
        let path = self.record(component);
        self.api
            .call("DELETE", &path, "application/json", String::new());
    }

    /// The release facts of a record.
    pub(super) fn facts(&self, component: &str) -> Value {
        let record = self.api.get(&self.record(component)).unwrap();
        let text = record["metadata"]["annotations"]["secateur.dev/release"].as_str();
        serde_json::from_str(text.unwrap()).unwrap()
    }

    /// What `status` calls the first component.
    pub(super) fn state(&self) -> Value {
        self.succeeds("status engine.yaml -o json").json()["components"][0]["state"].take()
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

pub(super) fn job_status(succeeds: bool) -> Value {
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
    let conditions = names.map(|name| json!({"type": name, "status": "True", "reason": reason}));
    json!({"startTime": TIME, "completionTime": succeeds.then_some(TIME), "conditions": conditions})
}

pub(super) fn claim(name: &str) -> Value {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name, json!({"spec": spec}))
}

pub(super) fn hook(object: Value, phases: &str) -> Value {
    annotated(object, json!({"helm.sh/hook": phases}))
}

pub(super) fn with_policy(hook: Value, policy: &str) -> Value {
    annotated(hook, json!({"helm.sh/hook-delete-policy": policy}))
}

/// The template of a Secret with a generated password.
pub(super) fn with_password(secret: &Value) -> String {
    serde_yaml::to_string(secret).unwrap() + "data:\n  password: {{ randAlphaNum 24 | b64enc }}\n"
}

pub(super) fn secret(name: &str) -> Value {
    object("v1", "Secret", name, json!({}))
}

/// What the server would answer to `GET /apis` if this group were down. Taking a real group down
/// would keep every other test's Namespaces from being deleted.
pub(super) fn discovery_without(api: &Api, group: &str) -> String {
    let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let request = http::Request::get("/apis").header("Accept", accept);
    let bytes: Vec<u8> = api
        .stream(request.body(Vec::new()).unwrap())
        .1
        .flatten()
        .collect();
    let mut groups: Value = serde_json::from_slice(&bytes).unwrap();
    let mut items = groups["items"].as_array_mut().unwrap().iter_mut();
    let down = items
        .find(|item| item["metadata"]["name"] == group)
        .unwrap();
    down["versions"] = json!([{"version": "v1", "freshness": "Stale"}]);
    groups.to_string()
}

/// Does for a new Job or claim what a node and a provisioner would.
pub(super) fn play_controllers(api: &Api, path: &str, jobs_fail: bool) {
    let status = match path.rsplit('/').nth(1) {
        Some("jobs") => job_status(!jobs_fail),
        Some("persistentvolumeclaims") => json!({"phase": "Bound"}),
        _ => return,
    };
    if api
        .get(path)
        .is_some_and(|live| live["status"]["conditions"].is_null())
    {
        api.merge(&format!("{path}/status"), &json!({"status": status}));
    }
}

/// The line of a plan for the object of this name.
#[track_caller]
pub(super) fn change<'a>(plan: &'a Value, name: &str) -> &'a Value {
    let mut changes = plan["changes"].as_array().unwrap().iter();
    changes.find(|change| change["name"] == name).expect(name)
}

/// Makes `owner` the controller of an object that is still to be created.
pub(super) fn owned_by(object: Value, owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    });
    with(
        object,
        json!({"metadata": {"ownerReferences": [reference]}}),
    )
}
