//! A namespace, an account with rights in it alone, a repository and an Engine, all of one name.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{GitServer, Hub, Replica};
use crate::support::{Api, Project, eventually, namespace};

const RBAC: &str = "rbac.authorization.k8s.io";

pub(crate) struct Tenant<'a> {
    pub(crate) hub: &'a Hub,
    pub(crate) api: &'a Api,
    pub(crate) server: GitServer,
    /// The API path of the Engine.
    pub(crate) resource: String,
    project: Project,
}

impl Deref for Tenant<'_> {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl<'a> Tenant<'a> {
    pub(crate) fn new(name: &str) -> Self {
        Self::on(Hub::shared(), name)
    }

    pub(crate) fn on(hub: &'a Hub, name: &str) -> Self {
        let project = Project::on(&hub.api, name);
        let tenant = Self {
            hub,
            api: &hub.api,
            server: GitServer::of(&project.path("")),
            resource: format!("/apis/secateur.dev/v1alpha1/engines/{name}"),
            project,
        };
        tenant.api.apply(
            &format!("/api/v1/namespaces/{name}"),
            "test",
            namespace(name),
        );
        tenant.grant();
        tenant.bind("ClusterRole", "secateur-engine");
        tenant
    }

    /// What the charts of these tests need. Rights to the bookkeeping come from the install chart.
    fn grant(&self) {
        let rules = json!([
            {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]},
            {"apiGroups": ["apps", "batch", "example.com"], "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": ["autoscaling"], "resources": ["*"], "verbs": ["list"]},
        ]);
        let role = json!({"apiVersion": format!("{RBAC}/v1"), "kind": "Role", "rules": rules});
        self.hub.put(
            &format!("/apis/{RBAC}/v1/namespaces/{}/roles/charts", self.name),
            role,
        );
        self.bind("Role", "charts");
    }

    fn bind(&self, kind: &str, role: &str) {
        let binding = json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": "RoleBinding",
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": "deployer", "namespace": self.name}],
        });
        self.hub.put(
            &format!(
                "/apis/{RBAC}/v1/namespaces/{}/rolebindings/{role}",
                self.name
            ),
            binding,
        );
    }

    pub(crate) fn controller(&self, flags: &str) -> Replica {
        Replica::start(self.hub, &self.name, flags)
    }

    /// Commits a release of one component, `web`.
    pub(crate) fn publish(&self, tag: &str, templates: &[String]) {
        self.chart("web", templates);
        self.commit(tag);
    }

    /// Creates or replaces the Engine. `fields` are laid over a spec that follows the repository.
    pub(crate) fn declare(&self, fields: Value) {
        self.declare_as(&self.name, fields);
    }

    pub(crate) fn declare_as(&self, name: &str, fields: Value) {
        let mut spec = json!({
            "targetNamespace": self.name,
            "serviceAccountName": "deployer",
            "source": {"git": {"url": self.server.url, "branch": "main"}},
            "interval": "1h",
            "components": [{"name": "web", "chart": "web"}],
        });
        let all = spec.as_object_mut().unwrap();
        all.extend(fields.as_object().cloned().unwrap());
        all.retain(|_, value| !value.is_null());
        let metadata = json!({"labels": {"secateur.dev/shard": self.name}});
        let engine = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": metadata, "spec": spec});
        self.hub.put(
            &format!("/apis/secateur.dev/v1alpha1/engines/{name}"),
            engine,
        );
    }

    pub(crate) fn annotate(&self, key: &str, value: &str) {
        let annotations = json!({format!("secateur.dev/{key}"): value});
        self.api.merge(
            &self.resource,
            &json!({"metadata": {"annotations": annotations}}),
        );
    }

    /// Asks for a run, and waits for its status.
    pub(crate) fn reconcile(&self, token: &str) {
        self.annotate("reconcile", token);
        eventually("the request is handled", || {
            self.status()["lastHandledReconcile"] == token
        });
    }

    pub(crate) fn delete(&self, path: &str) {
        self.api
            .call("DELETE", path, "application/json", String::new())
            .unwrap();
    }

    pub(crate) fn status(&self) -> Value {
        self.api.get(&self.resource).unwrap()["status"].take()
    }

    /// Waits until `Ready` has this reason for the current spec, and gives its message.
    pub(crate) fn becomes(&self, reason: &str) -> String {
        let mut ready = Value::Null;
        eventually(&format!("the Engine's reason is {reason}"), || {
            let engine = self.api.get(&self.resource).unwrap();
            ready = engine["status"]["conditions"][0].clone();
            ready["reason"] == reason
                && ready["observedGeneration"] == engine["metadata"]["generation"]
        });
        ready["message"].as_str().unwrap().to_owned()
    }

    /// Each Event about the Engine, as `reason: note`.
    pub(crate) fn events(&self) -> String {
        let path = format!(
            "/apis/events.k8s.io/v1/events?fieldSelector=regarding.name={}",
            self.name
        );
        let list = self.api.get(&path).unwrap();
        let line = |it: &Value| {
            format!(
                "{}: {}\n",
                it["reason"].as_str().unwrap(),
                it["note"].as_str().unwrap()
            )
        };
        list["items"].as_array().unwrap().iter().map(line).collect()
    }

    pub(crate) fn hears(&self, event: &str) {
        eventually(&format!("an Event says {event}"), || {
            self.events().contains(event)
        });
    }

    /// Of a ConfigMap made by [`config_map`](crate::support::config_map).
    pub(crate) fn value(&self, name: &str) -> Option<String> {
        let map = self.api.get(&self.object("configmaps", name))?;
        map["data"]["key"].as_str().map(str::to_owned)
    }

    pub(crate) fn gets(&self, name: &str, value: &str) {
        eventually(&format!("{name} is {value}"), || {
            self.value(name).as_deref() == Some(value)
        });
    }

    pub(crate) fn edit(&self, name: &str) {
        self.api.merge(
            &self.object("configmaps", name),
            &json!({"data": {"key": "edited"}}),
        );
    }

    pub(crate) fn secret(&self, name: &str, data: Value) {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": data});
        self.hub.put(&self.object("secrets", name), secret);
    }
}
