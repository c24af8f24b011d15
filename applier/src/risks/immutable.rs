//! Finds the changed fields that Kubernetes will not change, with no cluster.
//!
//! With a cluster, the server's answer to a dry run is used instead. `tests/it/risks.rs` checks
//! that the two agree.

use secateur_inventory::{GroupKind, kinds};
use serde_json::Value;

use super::defaults::essence;
use super::{RBAC, SERVICE, items, listed, quoted, text};

/// The paths of the fields that differ and cannot change. `crd` defines the kind, if it is known.
pub(crate) fn changed_fields(
    kind: &GroupKind,
    [before, after]: [&Value; 2],
    crd: Option<&Value>,
) -> Vec<String> {
    let value = |object: &Value, path: &str| {
        let field = path.split('.').fold(object, |object, key| &object[key]);
        match essence(path.rsplit('.').next().unwrap_or_default(), field) {
            value if value == default_of(path) || value == "" => Value::Null,
            value => value,
        }
    };
    let fixed = fixed_fields(kind, before, after).into_iter();
    let changed = fixed.filter(|path| value(before, path) != value(after, path));
    let mut changed = Vec::from_iter(changed.map(str::to_owned));
    if kind.pair() == kinds::POD {
        changed.extend(of_pod([before, after]));
    }
    let version = text(&after["apiVersion"]).rsplit('/').next();
    let mut versions = crd
        .into_iter()
        .flat_map(|it| items(&it["spec"]["versions"]));
    if let Some(version) = versions.find(|it| it["name"].as_str() == version) {
        let schema = &version["schema"]["openAPIV3Schema"];
        by_schema("", schema, [before, after], &mut changed);
    }
    changed
}

/// The line for these fields, as [`changed_fields`] or the server names them.
pub(crate) fn detail(kind: &GroupKind, fields: &str, is_replaced: bool) -> Option<String> {
    let advice = if kinds::holds_data(kind) {
        "undo that, or give the object a new name"
    } else if is_replaced {
        "the object is deleted and made again"
    } else {
        "set `secateur.dev/recreate`, or undo that"
    };
    let fields = fields.split(", ").filter(|it| !it.is_empty());
    Some(format!(
        "{} cannot change; {advice}",
        listed(fields.map(quoted))?
    ))
}

fn fixed_fields(kind: &GroupKind, before: &Value, after: &Value) -> Vec<&'static str> {
    let (old, new) = (&before["spec"], &after["spec"]);
    let when = |holds: bool, paths: &'static [&'static str]| if holds { paths } else { &[] };
    let is_frozen = before["immutable"] == true;
    let groups: &[&[&str]] = match kind.pair() {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => &[&["spec.selector"]],
        kinds::STATEFUL_SET => &[&[
            "spec.podManagementPolicy",
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
        ]],
        kinds::JOB => &[
            &[
                "spec.completionMode",
                "spec.podFailurePolicy",
                "spec.selector",
            ],
            &["spec.backoffLimitPerIndex", "spec.successPolicy"],
            when(old["completionMode"] != "Indexed", &["spec.completions"]),
            // Parts of a suspended Job's template may change.
            when(old["suspend"] != true, &["spec.template"]),
        ],
        SERVICE => &[
            when(
                old["type"] != "ExternalName" && new["type"] != "ExternalName",
                &["spec.clusterIP"],
            ),
            when(
                old["type"] == "LoadBalancer" && new["type"] == "LoadBalancer",
                &["spec.loadBalancerClass"],
            ),
        ],
        kinds::CLAIM => &[
            &["spec.accessModes", "spec.selector", "spec.volumeMode"],
            // A claim that names no class or volume is given one, which may be the one named now.
            when(
                old["storageClassName"].is_string(),
                &["spec.storageClassName"],
            ),
            when(old["volumeName"].is_string(), &["spec.volumeName"]),
        ],
        ("", "PersistentVolume") => &[&[
            "spec.csi",
            "spec.hostPath",
            "spec.local",
            "spec.nfs",
            "spec.volumeMode",
        ]],
        kinds::SECRET => &[&["type"], when(is_frozen, &["data", "immutable"])],
        ("", "ConfigMap") => &[when(is_frozen, &["binaryData", "data", "immutable"])],
        ("", "ResourceQuota") => &[&["spec.scopes"]],
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => &[&["roleRef.kind", "roleRef.name"]],
        kinds::CRD => &[&["spec.names.kind", "spec.scope"]],
        ("storage.k8s.io", "StorageClass") => &[&[
            "parameters",
            "provisioner",
            "reclaimPolicy",
            "volumeBindingMode",
        ]],
        ("storage.k8s.io", "CSIDriver") => &[&["spec.attachRequired"]],
        ("scheduling.k8s.io", "PriorityClass") => &[&["preemptionPolicy", "value"]],
        ("networking.k8s.io", "IngressClass") => &[&["spec.controller"]],
        ("node.k8s.io", "RuntimeClass") => &[&["handler"]],
        ("discovery.k8s.io", "EndpointSlice") => &[&["addressType"]],
        _ => &[],
    };
    groups.concat()
}

fn default_of(path: &str) -> Value {
    match path {
        "type" => "Opaque".into(),
        "preemptionPolicy" => "PreemptLowerPriority".into(),
        "reclaimPolicy" => "Delete".into(),
        "volumeBindingMode" => "Immediate".into(),
        "spec.attachRequired" => true.into(),
        "spec.completionMode" => "NonIndexed".into(),
        "spec.completions" => 1.into(),
        "spec.podManagementPolicy" => "OrderedReady".into(),
        "spec.volumeMode" => "Filesystem".into(),
        _ => Value::Null,
    }
}

/// Of a Pod it is shorter to say what can change.
fn of_pod(sides: [&Value; 2]) -> Vec<String> {
    const FREE: [&str; 3] = ["activeDeadlineSeconds", "schedulingGates", "tolerations"];
    let [before, after] = sides.map(|pod| essence("spec", &pod["spec"]));
    let differences = secateur_release::diff::between(&before, &after).into_iter();
    let paths = differences.filter(|it| it.key != "image").map(|it| it.path);
    let fixed = paths.filter(|path| !FREE.iter().any(|free| path.starts_with(free)));
    fixed.map(|path| format!("spec.{path}")).collect()
}

/// A custom resource's field is immutable where its schema has the usual rule for that. The server
/// runs the rule only if both sides have the field.
fn by_schema(path: &str, schema: &Value, [before, after]: [&Value; 2], found: &mut Vec<String>) {
    if before.is_null() || after.is_null() || before == after {
        return;
    }
    let mut rules = items(&schema["x-kubernetes-validations"]).map(|it| text(&it["rule"]));
    if rules.any(|it| matches!(&*it.replace(' ', ""), "self==oldSelf" | "oldSelf==self")) {
        return found.push(path.trim_start_matches('.').to_owned());
    }
    for (key, schema) in schema["properties"].as_object().into_iter().flatten() {
        by_schema(
            &format!("{path}.{key}"),
            schema,
            [&before[key], &after[key]],
            found,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    #[test]
    fn a_fixed_field_is_named_only_if_its_meaning_changes() {
        let claims = |claim: &str| format!("spec: {{volumeClaimTemplates: [{{{claim}}}]}}");
        let sized = |size| {
            claims(&format!(
                "spec: {{resources: {{requests: {{storage: {size}}}}}}}"
            ))
        };
        let typed = claims("apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}");
        let pod = |container| format!("spec: {{containers: [{{name: a, {container}}}]}}");
        for (kind, before, after, expected) in [
            (
                kinds::STATEFUL_SET,
                &*sized("1Gi"),
                &*sized("2Gi"),
                "spec.volumeClaimTemplates",
            ),
            (kinds::STATEFUL_SET, &sized("1Gi"), &sized("1024Mi"), ""),
            (
                kinds::STATEFUL_SET,
                &claims("metadata: {name: a}"),
                &typed,
                "",
            ),
            (
                kinds::STATEFUL_SET,
                "{}",
                "spec: {podManagementPolicy: OrderedReady}",
                "",
            ),
            (
                kinds::STATEFUL_SET,
                "{}",
                "spec: {podManagementPolicy: Parallel}",
                "spec.podManagementPolicy",
            ),
            (SERVICE, "spec: {clusterIP: None}", "{}", "spec.clusterIP"),
            (SERVICE, "spec: {clusterIP: ''}", "{}", ""),
            (
                SERVICE,
                "spec: {clusterIP: None}",
                "spec: {type: ExternalName}",
                "",
            ),
            (kinds::SECRET, "{}", "type: Opaque", ""),
            (
                kinds::SECRET,
                "{immutable: true, data: {a: b}}",
                "{immutable: true, data: {a: c}}",
                "data",
            ),
            (
                kinds::SECRET,
                "data: {a: b}",
                "{immutable: true, data: {a: c}}",
                "",
            ),
            (kinds::CLAIM, "{}", "spec: {storageClassName: fast}", ""),
            (
                kinds::CLAIM,
                "spec: {storageClassName: slow}",
                "spec: {storageClassName: fast}",
                "spec.storageClassName",
            ),
            (kinds::POD, &pod("image: 'a:1'"), &pod("image: 'a:2'"), ""),
            (
                kinds::POD,
                &pod("args: [a]"),
                &pod("args: [b]"),
                "spec.containers[name=a].args[0]",
            ),
        ] {
            let found = changed_fields(&kinds::kind(kind), [&yaml(before), &yaml(after)], None);
            assert_eq!(found.join(", "), expected, "{after}");
        }
    }

    #[test]
    fn a_crd_can_fix_a_field() {
        let crd = yaml(
            "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {
               zone: {x-kubernetes-validations: [{rule: self == oldSelf}]}, size: {}}}}}}}]}",
        );
        let widget = |spec| yaml(&format!("{{apiVersion: a.io/v1, spec: {{{spec}}}}}"));
        for (before, after, expected) in [
            ("zone: a, size: 1", "zone: b, size: 2", "spec.zone"),
            ("size: 1", "zone: b, size: 2", ""),
        ] {
            let sides = [&widget(before), &widget(after)];
            let found = changed_fields(&GroupKind::of("a.io/v1", "Widget"), sides, Some(&crd));
            assert_eq!(found.join(", "), expected);
        }
    }
}
