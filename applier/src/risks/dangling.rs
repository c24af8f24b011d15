//! Finds the objects that a manifest needs by name, so that pruning one of them can be flagged.

use std::collections::BTreeSet;

use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

use super::{ACCOUNT, INGRESS, RBAC, ROUTE, SERVICE, containers, items, listed, pod_spec, text};

const CONFIG_MAP: (&str, &str) = ("", "ConfigMap");

/// The line for an object to prune that these rendered ones name.
pub(crate) fn detail(users: &BTreeSet<&ObjectId>) -> Option<String> {
    Some(format!(
        "is still named by {}; keep it, or drop that reference",
        listed(users)?
    ))
}

/// What the object names, less what it calls optional.
pub(crate) fn references(id: &ObjectId, object: &Value) -> Vec<ObjectId> {
    let mut found = References {
        home: id.namespace.as_deref(),
        all: Vec::new(),
    };
    let spec = &object["spec"];
    if let Some(pod) = pod_spec(&id.kind, object) {
        found.of_pod(pod);
    }
    match id.kind.pair() {
        kinds::STATEFUL_SET => found.local(SERVICE, &spec["serviceName"]),
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => {
            match (text(&object["roleRef"]["kind"]), &object["roleRef"]["name"]) {
                ("Role", name) => found.local((RBAC, "Role"), name),
                (kind, name) => found.add((RBAC, kind), None, name),
            }
            for subject in items(&object["subjects"]).filter(|it| it["kind"] == ACCOUNT.1) {
                found.placed(ACCOUNT, subject);
            }
        }
        INGRESS => {
            let paths = items(&spec["rules"]).flat_map(|rule| items(&rule["http"]["paths"]));
            for backend in paths
                .map(|it| &it["backend"])
                .chain([&spec["defaultBackend"]])
            {
                found.local(SERVICE, &backend["service"]["name"]);
            }
            items(&spec["tls"]).for_each(|tls| found.local(kinds::SECRET, &tls["secretName"]));
            found.add((INGRESS.0, "IngressClass"), None, &spec["ingressClassName"]);
        }
        ROUTE => found.local(SERVICE, &spec["to"]["name"]),
        kinds::API_SERVICE => found.placed(SERVICE, &spec["service"]),
        kinds::CRD => found.placed(
            SERVICE,
            &spec["conversion"]["webhook"]["clientConfig"]["service"],
        ),
        ("admissionregistration.k8s.io", _) => {
            items(&object["webhooks"])
                .for_each(|it| found.placed(SERVICE, &it["clientConfig"]["service"]));
        }
        _ => {}
    }
    found.all
}

struct References<'a> {
    home: Option<&'a str>,
    all: Vec<ObjectId>,
}

impl References<'_> {
    fn add(&mut self, kind: (&str, &str), namespace: Option<&str>, name: &Value) {
        self.all.extend(
            name.as_str()
                .map(|name| kinds::kind(kind).object(namespace, name)),
        );
    }

    /// A name in the namespace of the object that has it.
    fn local(&mut self, kind: (&str, &str), name: &Value) {
        self.add(kind, self.home, name);
    }

    /// A `name` with its own `namespace`.
    fn placed(&mut self, kind: (&str, &str), reference: &Value) {
        self.add(
            kind,
            reference["namespace"].as_str().or(self.home),
            &reference["name"],
        );
    }

    fn unless_optional(&mut self, kind: (&str, &str), reference: &Value) {
        if reference["optional"] != true {
            self.local(
                kind,
                reference.get("secretName").unwrap_or(&reference["name"]),
            );
        }
    }

    fn of_pod(&mut self, pod: &Value) {
        self.local(
            ACCOUNT,
            pod.get("serviceAccountName")
                .unwrap_or(&pod["serviceAccount"]),
        );
        self.add(
            ("scheduling.k8s.io", "PriorityClass"),
            None,
            &pod["priorityClassName"],
        );
        self.add(
            ("node.k8s.io", "RuntimeClass"),
            None,
            &pod["runtimeClassName"],
        );
        items(&pod["imagePullSecrets"]).for_each(|it| self.local(kinds::SECRET, &it["name"]));
        for volume in items(&pod["volumes"]) {
            self.local(kinds::CLAIM, &volume["persistentVolumeClaim"]["claimName"]);
            for source in items(&volume["projected"]["sources"]).chain([volume]) {
                self.unless_optional(CONFIG_MAP, &source["configMap"]);
                self.unless_optional(kinds::SECRET, &source["secret"]);
            }
        }
        for container in containers(pod) {
            for source in items(&container["envFrom"]) {
                self.unless_optional(CONFIG_MAP, &source["configMapRef"]);
                self.unless_optional(kinds::SECRET, &source["secretRef"]);
            }
            for source in items(&container["env"]).map(|it| &it["valueFrom"]) {
                self.unless_optional(CONFIG_MAP, &source["configMapKeyRef"]);
                self.unless_optional(kinds::SECRET, &source["secretKeyRef"]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    #[test]
    fn what_an_object_needs_is_found_in_the_right_namespace() {
        for (kind, object, expected) in [
            (
                kinds::POD,
                "spec: {containers: [{envFrom: [{secretRef: {name: a}}]}]}",
                "Secret shop/a",
            ),
            (
                kinds::POD,
                "spec: {containers: [{envFrom: [{secretRef: {name: a, optional: true}}]}]}",
                "",
            ),
            (
                kinds::POD,
                "spec: {initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: a}}}]}]}",
                "ConfigMap shop/a",
            ),
            (
                kinds::POD,
                "spec: {volumes: [{secret: {secretName: a}}, {projected: {sources: [{secret: {name: b}}]}}]}",
                "Secret shop/a, Secret shop/b",
            ),
            (
                ("batch", "CronJob"),
                "spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: a}}}}}",
                "ServiceAccount shop/a",
            ),
            (
                (RBAC, "RoleBinding"),
                "{roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: ServiceAccount, name: b, namespace: far}, {kind: User, name: c}]}",
                "ClusterRole a, ServiceAccount far/b",
            ),
            (
                INGRESS,
                "spec: {rules: [{http: {paths: [{backend: {service: {name: a}}}]}}], tls: [{secretName: b}]}",
                "Service shop/a, Secret shop/b",
            ),
            (("a.io", "Widget"), "spec: {serviceAccountName: a}", ""),
        ] {
            let found = references(
                &kinds::kind(kind).object(Some("shop"), "user"),
                &yaml(object),
            );
            assert_eq!(
                Vec::from_iter(found.iter().map(ToString::to_string)).join(", "),
                expected
            );
        }
    }
}
