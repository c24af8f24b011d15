//! Reads Flux's Kustomizations and HelmReleases.

use secateur_inventory::{Entries, Metadata, ObjectId, kinds, split_api_version};
use serde_json::Value;

use super::{HELM_RELEASE, Tracker};

/// A Helm release, and the namespace of the Secrets that hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HelmStorage {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) stored_in: String,
}

pub(super) fn inventory(kustomization: &Value) -> Option<Entries> {
    let entries = kustomization["status"]["inventory"]["entries"].as_array()?;
    let entry = |entry: &Value| {
        let version = split_api_version(entry["v"].as_str().unwrap_or_default()).1;
        Some((inventory_id(entry["id"].as_str()?)?, version.to_owned()))
    };
    Some(entries.iter().filter_map(entry).collect())
}

/// Reads `NAMESPACE_NAME_GROUP_KIND`, in which a colon of the name is written as two underscores.
pub(super) fn inventory_id(text: &str) -> Option<ObjectId> {
    let (namespace, rest) = text.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    let namespace = Some(namespace).filter(|it| !it.is_empty());
    (!name.is_empty())
        .then(|| kinds::kind((group, kind)).object(namespace, &name.replace("__", ":")))
}

/// The status says what is installed. The spec may have changed since, so it only fills gaps.
pub(super) fn helm_storage(id: &ObjectId, release: &Value) -> HelmStorage {
    let text = |pointer: &str| {
        let found = release.pointer(pointer).and_then(Value::as_str);
        found.filter(|it| !it.is_empty()).map(str::to_owned)
    };
    let (home, target) = (
        id.namespace.clone().unwrap_or_default(),
        text("/spec/targetNamespace"),
    );
    let derived = match &target {
        Some(target) => format!("{target}-{}", id.name),
        None => id.name.clone(),
    };
    HelmStorage {
        name: (text("/status/history/0/name").or(text("/spec/releaseName"))).unwrap_or(derived),
        namespace: (text("/status/history/0/namespace").or(target)).unwrap_or(home.clone()),
        stored_in: (text("/status/storageNamespace").or(text("/spec/storageNamespace")))
            .unwrap_or(home),
    }
}

/// Whether it may be applying a marked object that it does not list. An inventory is stored only
/// once all of an apply has succeeded, and a Helm release does not list the chart's `crds`.
pub(super) fn may_apply_unlisted(tracker: &Tracker, id: &ObjectId, live: &Metadata) -> bool {
    let conditions = tracker.live.body["status"]["conditions"].as_array();
    let mut conditions = conditions.into_iter().flatten();
    let is_unready = conditions.any(|it| it["type"] == "Ready" && it["status"] != "True");
    let is_charts_crd = tracker.kind() == HELM_RELEASE && id.kind.pair() == kinds::CRD;
    live.controller().is_none() && (tracker.entries.is_none() || is_unready || is_charts_crd)
}

pub(super) fn activity(tracker: &Tracker, child: Option<&ObjectId>) -> Option<String> {
    let what = child.map_or("is not suspended".to_owned(), |child| {
        format!("is not suspended, and could start {child} again")
    });
    let (id, kind) = (&tracker.id, tracker.id.kind.kind.to_lowercase());
    (tracker.spec()["suspend"] != true)
        .then(|| format!("{id} {what}: flux suspend {kind} {}", tracker.arguments()))
}

/// Whether the object has a mark by which kustomize-controller neither applies nor prunes it.
pub(super) fn is_exempt(live: &Metadata) -> bool {
    [
        ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
        ("kustomize.toolkit.fluxcd.io/ssa", "ignore"),
    ]
    .into_iter()
    .any(|(key, word)| {
        let mut values = [live.annotation(key), live.label(key)]
            .into_iter()
            .flatten();
        values.any(|value| value.eq_ignore_ascii_case(word))
    })
}
