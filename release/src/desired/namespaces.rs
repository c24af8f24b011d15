//! Gives each component with `createNamespace` a manifest for its Namespace.
//!
//! As a manifest it is planned like any other object. Its marks let an existing Namespace do,
//! whoever owns it, unless there is `namespaceMetadata` to write. They keep it when the component goes.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::CommonMetadata;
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
    // Components that share a Namespace have to render it alike.
    let mut wanted = BTreeMap::<String, CommonMetadata>::new();
    for output in outputs.iter().filter(|output| asks(output)) {
        let settings = &output.component.settings;
        if let Some(own) = settings.namespace_metadata.clone() {
            let all = wanted
                .entry(settings.namespace(target).to_owned())
                .or_default();
            all.labels.extend(own.labels);
            all.annotations.extend(own.annotations);
        }
    }
    for output in outputs.iter_mut().filter(|output| asks(output)) {
        let name = output.component.settings.namespace(target);
        // A snapshot has the manifest already.
        let has_it = output.manifests.iter().any(|it| it.source == SOURCE);
        if has_it || (name == target && !wanted.contains_key(name)) || rendered.contains(name) {
            continue;
        }
        let once = || json!({"annotations": {CREATE_ONCE: "true"}});
        let mut metadata = wanted.get(name).map_or_else(once, |it| json!(it));
        metadata["name"] = name.into();
        metadata["annotations"]["helm.sh/resource-policy"] = "keep".into();
        output.manifests.push(Manifest {
            source: SOURCE.to_owned(),
            object: json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
        });
    }
}
