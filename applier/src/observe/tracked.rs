//! Collects the objects that the engine is known to have installed.
//!
//! They come from its records, from an adopted Helm release, from `legacyResources`, and from a
//! render that stands in for a lost record; `trackers` adds those of Flux and Argo CD. `plan::orphans` looks for orphans among these alone, so
//! an object is never pruned just for having our label (rule 10 in docs/safety-rules.md).

use std::collections::BTreeMap;

use secateur_cluster::Discovery;
use secateur_crds::LegacyResource;
use secateur_inventory::{Entries, GroupKind, ObjectId, split_api_version};
use secateur_release::{Release, kind_of};
use secateur_renderer::Manifest;

use super::Stored;

/// What is known of a tracked object without reading it.
#[derive(Clone, Debug)]
pub(crate) struct Tracked {
    /// The API version that it was listed with, without the group.
    pub(crate) version: String,
    /// The first component that lists it.
    pub(crate) component: String,
    pub(crate) origin: Origin,
}

/// Where a tracked object is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Record,
    /// In the Helm release that its component adopts.
    Helm,
    /// In the list of a Kustomization, HelmRelease or Application that its component takes from.
    Tracker,
    /// In its component's `legacyResources`.
    Legacy,
    /// The release renders it, and stands in for a lost record.
    StandIn,
}

/// Gives an id the namespace that its kind calls for: none if it is cluster-scoped, and the default
/// if it lacks one. Otherwise an entry that someone else wrote might not match the rendered object,
/// and would look like an orphan.
pub(crate) fn normalise(id: ObjectId, default_namespace: &str, discovery: &Discovery) -> ObjectId {
    match discovery.versions(&id.kind).first() {
        Some(resource) => resource.id(
            id.namespace.as_deref().unwrap_or(default_namespace),
            &id.name,
        ),
        None => id,
    }
}

/// What a record would list for these manifests, whether or not their kinds are still served.
pub(crate) fn entries_of(
    manifests: &[Manifest],
    default_namespace: &str,
    discovery: &Discovery,
) -> Entries {
    let entry = |Manifest { object, .. }: &Manifest| {
        let text = |key: &str| {
            object["metadata"][key]
                .as_str()
                .filter(|text| !text.is_empty())
        };
        let id = kind_of(object).object(text("namespace"), text("name")?);
        let version = split_api_version(object["apiVersion"].as_str().unwrap_or_default()).1;
        Some((
            normalise(id, default_namespace, discovery),
            version.to_owned(),
        ))
    };
    manifests.iter().filter_map(entry).collect()
}

pub(crate) fn entry_of(
    listed: &LegacyResource,
    default_namespace: &str,
    discovery: &Discovery,
) -> (ObjectId, String) {
    let namespace = listed.namespace.as_deref().filter(|name| !name.is_empty());
    let id = GroupKind::of(&listed.api_version, &listed.kind).object(namespace, &listed.name);
    let version = split_api_version(&listed.api_version).1;
    (
        normalise(id, default_namespace, discovery),
        version.to_owned(),
    )
}

/// Merges all the sources. Where several list an object, the first wins, and records come first.
/// Components that someone else manages are left out.
pub(crate) fn tracked(
    release: &Release,
    stored: &Stored,
    discovery: &Discovery,
) -> BTreeMap<ObjectId, Tracked> {
    let mut all = BTreeMap::new();
    let mut add = |id: ObjectId, version: &str, component: &str, origin| {
        if !release.leaves_alone(component) {
            all.entry(id).or_insert_with(|| Tracked {
                version: version.to_owned(),
                component: component.to_owned(),
                origin,
            });
        }
    };
    for (component, records) in stored.records.iter() {
        for (id, version) in records.iter().flat_map(|record| &record.contents.entries) {
            add(id.clone(), version, component, Origin::Record);
        }
    }
    for (component, helm) in &stored.helm {
        for (id, version) in &helm.entries {
            add(id.clone(), version, component, Origin::Helm);
        }
    }
    for (component, entries) in &stored.stand_ins {
        for (id, version) in entries {
            add(id.clone(), version, component, Origin::StandIn);
        }
    }
    for component in &release.engine.spec.components {
        for entry in &component.legacy_resources {
            let (id, version) = entry_of(
                entry,
                component.namespace(&release.owner.namespace),
                discovery,
            );
            add(id, &version, &component.name, Origin::Legacy);
        }
    }
    // These are never orphans. They are tracked to be read, since a leftover may own one of them.
    for (id, version) in &stored.in_use {
        add(id.clone(), version, "", Origin::Legacy);
    }
    all
}
