//! Gives each component with `createNamespace` a manifest for its Namespace.
//!
//! As a manifest it is planned like any other object. Its marks let an existing Namespace do,
//! whoever owns it, and keep it when the component goes.

use std::collections::BTreeSet;

use secateur_inventory::kinds;
use secateur_renderer::Manifest;
use serde_json::json;

use super::Output;
use super::object::CREATE_ONCE;
use crate::manifest::kind_of;

/// No file of a chart or a folder has this name, since it has no extension.
pub(super) const SOURCE: &str = "createNamespace";

/// Leaves out the target namespace, which every run creates, and those that a component renders.
pub(super) fn add(outputs: &mut [Output], target: &str) {
    let asks = |output: &Output| output.component.settings.create_namespace == Some(true);
    if !outputs.iter().any(asks) {
        return;
    }
    let manifests = outputs.iter().flat_map(|output| &output.manifests);
    let rendered = manifests
        .filter(|it| it.source != SOURCE && kind_of(&it.object).pair() == kinds::NAMESPACE)
        .filter_map(|it| it.object["metadata"]["name"].as_str().map(str::to_owned));
    let rendered = BTreeSet::from_iter(rendered);
    for output in outputs.iter_mut().filter(|output| asks(output)) {
        let name = output.component.settings.namespace(target);
        // A snapshot has the manifest already.
        let has_it = output.manifests.iter().any(|it| it.source == SOURCE);
        if has_it || name == target || rendered.contains(name) {
            continue;
        }
        let annotations = json!({CREATE_ONCE: "true", "helm.sh/resource-policy": "keep"});
        let metadata = json!({"name": name, "annotations": annotations});
        output.manifests.push(Manifest {
            source: SOURCE.to_owned(),
            object: json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
        });
    }
}
