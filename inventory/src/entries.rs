//! Converts a record's list of objects between its stored form and the map that planning uses.
//!
//! `record` calls this when it reads or writes `spec.managedResources`.

use std::collections::BTreeMap;

use secateur_crds::ManagedResource;

use crate::{GroupKind, ObjectId, split_api_version};

/// The objects that a record lists, each with the API version that it was last applied in. The
/// version is not part of the key, so a change of `apiVersion` never makes an orphan.
pub type Entries = BTreeMap<ObjectId, String>;

pub(crate) fn from_list(list: Vec<ManagedResource>) -> Entries {
    let entry = |resource: ManagedResource| {
        let id = ObjectId {
            kind: GroupKind::of(&resource.api_version, &resource.kind),
            namespace: resource.namespace.filter(|name| !name.is_empty()),
            name: resource.name,
        };
        (id, split_api_version(&resource.api_version).1.to_owned())
    };
    list.into_iter().map(entry).collect()
}

pub(crate) fn to_list(entries: &Entries) -> Vec<ManagedResource> {
    let resource = |(id, version): (&ObjectId, &String)| ManagedResource {
        api_version: id.kind.api_version(version),
        kind: id.kind.kind.clone(),
        name: id.name.clone(),
        namespace: id.namespace.clone(),
    };
    let mut list: Vec<_> = entries.iter().map(resource).collect();
    // The order is fixed, so that the same entries are always stored as the same list.
    list.sort();
    list
}
