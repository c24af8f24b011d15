//! Remembers the manifests of folders as they were built, so that `build` can print them that way.
//!
//! They can then be compared with what Kustomize or Flux prints. What is applied differs in small
//! ways: `stringData` is folded, `status` goes, and a cluster-scoped object loses its namespace.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::GroupKind;
use secateur_release::{Object, Output, Release, kind_of};
use serde_json::Value;

/// By component, kind and name.
type Key = (String, GroupKind, String);

pub(super) struct AsWritten {
    manifests: BTreeMap<Key, Vec<Value>>,
    /// The kinds that may or may not have namespaces.
    guessed: BTreeSet<GroupKind>,
    /// The components that name a namespace for their objects.
    placed: BTreeSet<String>,
}

impl AsWritten {
    pub(super) fn of(release: &Release, outputs: &[Output], guessed: BTreeSet<GroupKind>) -> Self {
        let mut manifests = BTreeMap::<Key, Vec<Value>>::new();
        for output in outputs {
            let component = output.component.name();
            let is_folder = release.chart_of(component).0.is_empty();
            for manifest in output.manifests.iter().filter(|_| is_folder) {
                let object = &manifest.object;
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                let key = (component.to_owned(), kind_of(object), name.to_owned());
                manifests.entry(key).or_default().push(object.clone());
            }
        }
        let components = outputs.iter().map(|it| &it.component);
        let placed = components.filter(|it| it.settings.namespace.is_some() || it.is_synced());
        Self {
            manifests,
            guessed,
            placed: placed.map(|it| it.name().to_owned()).collect(),
        }
    }

    /// With the namespace that it gets, unless that is a mere guess. `None` if it is from a chart.
    pub(super) fn get(&self, object: &Object) -> Option<Value> {
        let mut manifest = self.find(object)?;
        // A component's settings may have added some.
        if let Some(annotations) = object.body["metadata"].get("annotations") {
            manifest["metadata"]["annotations"] = annotations.clone();
        }
        Some(manifest)
    }

    fn find(&self, object: &Object) -> Option<Value> {
        let id = &object.id;
        let key = (object.component.clone(), id.kind.clone(), id.name.clone());
        let all = self.manifests.get(&key)?;
        let namespace = |it: &Value| {
            it["metadata"]["namespace"]
                .as_str()
                .unwrap_or("")
                .to_owned()
        };
        // Where an object is given twice, the later one is applied.
        let exact = (all.iter()).rfind(|it| {
            id.namespace
                .as_ref()
                .is_none_or(|own| *own == namespace(it))
        });
        if let Some(exact) = exact {
            return Some(exact.clone());
        }
        let mut manifest = all.iter().rfind(|it| namespace(it).is_empty())?.clone();
        if self.placed.contains(&object.component) || !self.guessed.contains(&id.kind) {
            manifest["metadata"]["namespace"] = id.namespace.as_deref().into();
        }
        Some(manifest)
    }
}
