//! The things that can be watched, and for each, which topic its events are sent to.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::core::{ApiResource, GroupVersionKind, ObjectMeta};
use kube::runtime::watcher::Config;
use secateur_applier::{Cluster, ServedKind};
use secateur_crds::{Engine, InternalEngineComponent, ValuesKind};
use secateur_inventory::{OWNER_ID_LABEL, split_api_version};

use super::{Notice, Routes, Topic};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WatchTarget {
    /// The objects of one kind that have our mark.
    Objects(ServedKind),
    Records,
    /// Every ConfigMap or Secret, since those that an Engine names have no mark.
    Inputs(ValuesKind),
    Crds,
    ApiServices,
    /// The Engines of every shard.
    Engines,
}

impl WatchTarget {
    pub(super) fn resource(&self) -> ApiResource {
        match self {
            Self::Objects(it) => {
                let kind = GroupVersionKind::gvk(&it.group, &it.version, &it.kind);
                ApiResource::from_gvk_with_plural(&kind, &it.plural)
            }
            Self::Records => ApiResource::erase::<InternalEngineComponent>(&()),
            Self::Inputs(ValuesKind::ConfigMap) => ApiResource::erase::<ConfigMap>(&()),
            Self::Inputs(ValuesKind::Secret) => ApiResource::erase::<Secret>(&()),
            Self::Crds => ApiResource::erase::<CustomResourceDefinition>(&()),
            Self::ApiServices => ApiResource::erase::<APIService>(&()),
            Self::Engines => ApiResource::erase::<Engine>(&()),
        }
    }

    pub(super) fn config(&self) -> Config {
        match self {
            Self::Objects(_) | Self::Records => Config::default().labels(OWNER_ID_LABEL),
            Self::Inputs(_) | Self::Crds | Self::ApiServices | Self::Engines => Config::default(),
        }
    }

    /// Whether its events tell of kinds that the cluster serves, rather than of an Engine's
    /// objects.
    pub(crate) fn is_of_kinds(&self) -> bool {
        matches!(self, Self::Crds | Self::ApiServices)
    }

    pub(super) fn deliver(
        &self,
        object: &ObjectMeta,
        notice: Notice,
        cluster: &Cluster,
        routes: &Routes,
    ) {
        match self {
            Self::Objects(_) | Self::Records => {
                owners(object).for_each(|owner| routes.send(owner, notice));
            }
            Self::Inputs(kind) => {
                let namespace = object.namespace.clone().unwrap_or_default();
                let name = object.name.clone().unwrap_or_default();
                // Even our own write changes what the next run reads.
                routes.send(Topic::Input(*kind, namespace, name), Notice::Stale);
            }
            Self::Crds | Self::ApiServices => self.note_list(false, cluster, routes),
            Self::Engines => {
                let name = object.name.clone().unwrap_or_default();
                routes.send(Topic::Engine(name), Notice::Pushed);
            }
        }
    }

    /// Tells all who rely on this watch that it has listed again. Anything may have changed while
    /// it was not running.
    pub(super) fn note_list(&self, is_first: bool, cluster: &Cluster, routes: &Routes) {
        let watchers = Topic::Watchers(self.clone());
        if !self.is_of_kinds() {
            return routes.send(watchers, Notice::Stale);
        }
        cluster.forget_discovery();
        if !is_first {
            routes.send(watchers, Notice::KindsChanged);
        }
    }
}

/// By our mark, and by a controller reference to an Engine of our group.
fn owners(object: &ObjectMeta) -> impl Iterator<Item = Topic> {
    let id = object.labels.as_ref().and_then(|l| l.get(OWNER_ID_LABEL));
    let references = object.owner_references.iter().flatten();
    let engines = references.filter(|reference| {
        reference.controller == Some(true)
            && reference.kind == "Engine"
            && split_api_version(&reference.api_version).0 == "secateur.dev"
    });
    let ids = id.into_iter().chain(engines.map(|engine| &engine.uid));
    ids.cloned().map(Topic::Owner)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn event_reaches_an_engine_only_by_mark_or_controller_reference() {
        for (api_version, kind, controller, expected) in [
            (
                "secateur.dev/v1alpha1",
                "Engine",
                true,
                &["mark", "uid"][..],
            ),
            ("secateur.dev/v1alpha1", "Engine", false, &["mark"]),
            ("storage.example.com/v1", "Engine", true, &["mark"]),
            ("secateur.dev/v1alpha1", "Other", true, &["mark"]),
        ] {
            let object = json!({"labels": {OWNER_ID_LABEL: "mark"}, "ownerReferences": [{
                "apiVersion": api_version, "kind": kind, "controller": controller,
                "name": "shop", "uid": "uid",
            }]});
            let found: Vec<_> = owners(&serde_json::from_value(object).unwrap()).collect();
            let expected = expected.iter().map(|id| Topic::Owner(id.to_string()));
            assert_eq!(found, Vec::from_iter(expected), "{api_version} {kind}");
        }
    }
}
