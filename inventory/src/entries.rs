use std::collections::BTreeMap;

use secateur_crds::ManagedResource;

use crate::{GroupKind, ObjectId, split_api_version};

/// The objects of a record, each with the version that it was last applied in.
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
    list.sort();
    list
}
