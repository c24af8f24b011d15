//! Recognises the manifests that a release leaves out for now, without that making them orphans.
//!
//! A manifest asks for this with an annotation. What the MultiClusterEngine's operator makes outside
//! charts is also left out while its kind is missing, since the hub registers those kinds only once
//! it runs.

use secateur_crds::Lifecycle;
use secateur_inventory::ObjectId;
use secateur_renderer::Manifest;
use serde_json::Value;

use super::object::is_operators_work;
use super::{Kinds, Object, argo};
use crate::manifest;

/// Its value is the reason, which the plan shows.
const SKIP: &str = "secateur.dev/skip";

/// A manifest that is neither applied nor recorded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// `None` if the cluster lacks its kind, so that no such object can exist.
    pub id: Option<ObjectId>,
    /// Its kind and name, for messages.
    pub label: String,
    pub reason: String,
}

/// The reason that the manifest gives for being left out, if it asks for that.
pub(super) fn asked(manifest: &Value, lifecycle: Lifecycle) -> Option<String> {
    match manifest["metadata"]["annotations"][SKIP].as_str() {
        None if lifecycle == Lifecycle::Argo => argo::reason_to_skip(manifest),
        reason => reason.map(str::to_owned),
    }
}

pub(super) fn for_its_kind(
    manifest: &Manifest,
    lifecycle: Lifecycle,
    kinds: &Kinds,
) -> Option<Skipped> {
    let metadata = &manifest.object["metadata"];
    let asked = asked(&manifest.object, lifecycle);
    if asked.is_none() && !is_operators_work(&manifest.source) {
        return None;
    }
    let kind = manifest::kind_of(&manifest.object);
    kinds.lacks(&kind).then(|| Skipped {
        id: None,
        label: format!("{} {}", kind.kind, metadata["name"].as_str().unwrap_or("")),
        reason: asked.unwrap_or_else(|| "its kind is not served yet".to_owned()),
    })
}

pub(super) fn as_asked(object: &Object) -> Option<Skipped> {
    asked(&object.body, object.lifecycle).map(|reason| Skipped {
        id: Some(object.id.clone()),
        label: object.id.to_string(),
        reason,
    })
}

/// Argo CD applies the last of several manifests for one object.
pub(super) fn as_repeated(earlier: &Object, later: &Object) -> Skipped {
    Skipped {
        id: None,
        label: format!("{} in {}", earlier.id, earlier.source),
        reason: format!("{} has it again, and the later one wins", later.source),
    }
}
