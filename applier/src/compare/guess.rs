//! Makes up a discovery from manifests alone, for `compare`, which has no cluster to ask.
//!
//! An object's identity depends on whether its kind is namespaced. That is known for built-in kinds
//! and for those whose CRD is rendered, and has to be guessed for the rest.

use std::collections::BTreeSet;

use secateur_cluster::{Discovery, Resource};
use secateur_inventory::{GroupKind, kinds, split_api_version};
use secateur_release::{Output, Release, kind_of};

/// A discovery that serves every kind in use, and the kinds whose scope is a guess. Such a kind is
/// taken to be namespaced if any manifest of it names a namespace. Manifests for Argo CD seldom do,
/// so there it is enough that the kind is not named as cluster-scoped ones usually are.
pub(crate) fn guess_kinds<'a>(
    release: &Release,
    outputs: impl Iterator<Item = &'a Output>,
) -> (Discovery, BTreeSet<GroupKind>) {
    let (mut used, mut namespaced, mut defined) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let objects = outputs.flat_map(|output| {
        let objects = output.manifests.iter().map(|manifest| &manifest.object);
        objects.map(|object| (object, output.component.is_synced()))
    });
    for (object, is_synced) in objects {
        let kind = kind_of(object);
        if is_synced && !sounds_cluster_scoped(&kind.kind) {
            namespaced.insert(kind.clone());
        }
        if kind.pair() == kinds::CRD {
            defined.extend(Resource::defined_by(object));
        }
        if object["metadata"]["namespace"]
            .as_str()
            .is_some_and(|name| !name.is_empty())
        {
            namespaced.insert(kind.clone());
        }
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        used.insert((kind, split_api_version(api_version).1.to_owned()));
    }
    // `createNamespace` adds its manifest later.
    used.insert((kinds::kind(kinds::NAMESPACE), "v1".to_owned()));
    let components = release.engine.spec.components.iter();
    for entry in components.flat_map(|component| &component.legacy_resources) {
        let kind = GroupKind::of(&entry.api_version, &entry.kind);
        namespaced.extend(entry.namespace.is_some().then(|| kind.clone()));
        used.insert((kind, split_api_version(&entry.api_version).1.to_owned()));
    }
    let known = Discovery::default().with(defined);
    let (mut guessed, mut resources) = (BTreeSet::new(), Vec::new());
    for (kind, version) in used {
        let resource = known.versions(&kind).first().cloned().unwrap_or_else(|| {
            let scope = kinds::is_namespaced(&kind);
            guessed.extend(scope.is_none().then(|| kind.clone()));
            let mut resource = Resource::known(kind.pair(), "");
            resource.namespaced = scope.unwrap_or(namespaced.contains(&kind));
            resource.has_status = true;
            resource
        });
        resources.push(resource.in_version(&version));
    }
    (known.with(resources), guessed)
}

/// Such as ClusterIssuer and GatewayClass, but not the Cluster of a database's operator.
fn sounds_cluster_scoped(kind: &str) -> bool {
    kind.strip_prefix("Cluster")
        .is_some_and(|it| !it.is_empty())
        || kind.ends_with("Class")
}
