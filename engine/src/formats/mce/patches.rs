//! The changes that the operator makes to objects after rendering them. They are written as
//! ordinary patches of a component, so the applier needs no knowledge of the operator.

use secateur_crds::{Patch, PatchTarget};
use secateur_inventory::HUB_NAMESPACE_LABEL;
use secateur_renderer::{Files, yaml};
use serde_json::{Value, json};

use super::catalog::Catalog;
use super::resource::Deployment;
use crate::Error;

/// Annotations that the release crate acts on.
const CREATE_ONCE: &str = "secateur.dev/create-once";
pub(super) const SKIP: &str = "secateur.dev/skip";

const CRD: &str = "CustomResourceDefinition";
const WEBHOOK_SERVICE: &str = "/spec/conversion/webhook/clientConfig/service";

/// `None` for an operator that lets a manifest's own namespace stand.
pub(super) fn namespace(catalog: &Catalog, namespace: &str) -> Option<Patch> {
    let kinds = &catalog.forced_namespace_kinds;
    let operations = json!([{"op": "add", "path": "/metadata/namespace", "value": namespace}]);
    (!kinds.is_empty()).then(|| patch(&kinds.join("|"), None, &operations))
}

pub(super) fn crd_guard(catalog: &Catalog) -> Option<Patch> {
    let guard = catalog.crd_guard.as_ref()?;
    Some(patch(CRD, None, &annotation(guard, "true")))
}

/// Adds the second of a hub's labels. It also makes Helm's hooks the ordinary, lasting objects that
/// they are under an operator that ignores the annotation.
pub(super) fn of_hub(namespace: &str) -> Patch {
    let metadata = json!({
        "labels": {HUB_NAMESPACE_LABEL: namespace},
        "annotations": {"helm.sh/hook": null},
    });
    patch(".*", None, &json!({"metadata": metadata}))
}

pub(super) fn create_once(catalog: &Catalog) -> Patch {
    let kinds = catalog.create_once_kinds.join("|");
    patch(&kinds, None, &annotation(CREATE_ONCE, "true"))
}

/// Leaves out the objects of a Namespace that does not exist yet.
pub(super) fn skip_absent(namespace: &str) -> Patch {
    let reason = format!("the Namespace {namespace} does not exist yet");
    let mut patch = patch(".*", None, &annotation(SKIP, &reason));
    patch.target.get_or_insert_default().namespace = Some(literal_pattern(namespace));
    patch
}

fn annotation(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

pub(super) fn environment(deployment: &Deployment) -> Patch {
    let containers = deployment.containers.iter().map(|container| {
        let variables = container.env.iter();
        let variables = variables.map(|v| json!({"name": v.name, "value": v.value}));
        json!({"name": container.name, "env": appended(variables)})
    });
    let pod = json!({"spec": {"containers": appended(containers)}});
    let change = json!({"spec": {"template": pod}});
    patch("Deployment", Some(&deployment.name), &change)
}

/// The operator appends. Another order would change the pod template, and restart its pods.
fn appended(items: impl Iterator<Item = Value>) -> Value {
    items.chain([json!({"$patch": "append"})]).collect()
}

/// Points each CRD's conversion webhook at the target namespace.
pub(super) fn conversion_webhooks(crds: &Files, namespace: &str) -> Result<Vec<Patch>, Error> {
    let mut patches = Vec::new();
    // These files run to megabytes, so only the few that can have a webhook are parsed here.
    let candidates = (crds.iter())
        .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains("conversionReviewVersions"));
    for (path, bytes) in candidates {
        for crd in yaml::documents(path, bytes)? {
            let service = crd.pointer(WEBHOOK_SERVICE);
            if service.is_some_and(|service| service["namespace"] != namespace) {
                let path = format!("{WEBHOOK_SERVICE}/namespace");
                let operations = json!([{"op": "add", "path": path, "value": namespace}]);
                patches.push(patch(CRD, crd["metadata"]["name"].as_str(), &operations));
            }
        }
    }
    Ok(patches)
}

fn patch(kinds: &str, name: Option<&str>, change: &Value) -> Patch {
    Patch {
        patch: change.to_string(),
        target: Some(PatchTarget {
            kind: Some(kinds.to_owned()),
            name: name.map(literal_pattern),
            ..PatchTarget::default()
        }),
        optional: Some(true),
    }
}

fn literal_pattern(name: &str) -> String {
    let escape = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\');
    name.chars()
        .flat_map(|c| escape(c).into_iter().chain([c]))
        .collect()
}
