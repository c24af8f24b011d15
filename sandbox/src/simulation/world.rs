//! The objects that the simulation has seen, as plain JSON.

use std::collections::BTreeMap;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::Event;
use serde_json::Value;

/// The kinds that are watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    ApiService,
    Claim,
    ConfigMap,
    Namespace,
    Pod,
    Secret,
    Service,
    StorageClass,
    Volume,
}

impl Kind {
    pub(super) const ALL: [Self; 9] = [
        Self::ApiService,
        Self::Claim,
        Self::ConfigMap,
        Self::Namespace,
        Self::Pod,
        Self::Secret,
        Self::Service,
        Self::StorageClass,
        Self::Volume,
    ];

    pub(super) fn resource(self) -> ApiResource {
        let (group, kind) = match self {
            Self::ApiService => ("apiregistration.k8s.io", "APIService"),
            Self::Claim => ("", "PersistentVolumeClaim"),
            Self::ConfigMap => ("", "ConfigMap"),
            Self::Namespace => ("", "Namespace"),
            Self::Pod => ("", "Pod"),
            Self::Secret => ("", "Secret"),
            Self::Service => ("", "Service"),
            Self::StorageClass => ("storage.k8s.io", "StorageClass"),
            Self::Volume => ("", "PersistentVolume"),
        };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))
    }

    /// The API path of the objects in a namespace, which is empty for a cluster-scoped kind.
    pub(super) fn folder(self, namespace: &str) -> String {
        let namespace = Some(namespace).filter(|name| !name.is_empty());
        <DynamicObject as kube::Resource>::url_path(&self.resource(), namespace)
    }
}

/// By namespace and name.
type Objects = BTreeMap<(String, String), Value>;

#[derive(Default)]
pub(super) struct World {
    /// A kind has an entry once it has been listed.
    objects: BTreeMap<Kind, Objects>,
    /// Lists that are still arriving. Half a list would make the other half look deleted.
    arriving: BTreeMap<Kind, Objects>,
}

impl World {
    pub(super) fn follow(&mut self, kind: Kind, event: Event<DynamicObject>) {
        let entry = |object| {
            let object = serde_json::to_value(object).unwrap_or_default();
            (key(&object), object)
        };
        match event {
            Event::Init => drop(self.arriving.remove(&kind)),
            Event::InitApply(it) => self.arriving.entry(kind).or_default().extend([entry(it)]),
            Event::InitDone => {
                let listed = self.arriving.remove(&kind).unwrap_or_default();
                self.objects.insert(kind, listed);
            }
            Event::Apply(it) => self.objects.entry(kind).or_default().extend([entry(it)]),
            Event::Delete(it) => drop(self.objects.entry(kind).or_default().remove(&entry(it).0)),
        }
    }

    /// Until this holds, an object that is not here may still exist.
    pub(super) fn is_listed(&self) -> bool {
        self.objects.len() == Kind::ALL.len()
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.objects
            .get(&kind)
            .into_iter()
            .flat_map(Objects::values)
    }

    pub(super) fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Value> {
        let key = (namespace.to_owned(), name.to_owned());
        self.objects.get(&kind)?.get(&key)
    }

    #[cfg(test)]
    pub(super) fn of(objects: impl IntoIterator<Item = (Kind, Value)>) -> Self {
        let mut world = Self::default();
        for (kind, object) in objects {
            let of_kind = world.objects.entry(kind).or_default();
            of_kind.insert(key(&object), object);
        }
        world
    }
}

fn key(object: &Value) -> (String, String) {
    (namespace(object).to_owned(), name(object).to_owned())
}

pub(super) fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub(super) fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

pub(super) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// The entry of `status.conditions` with this type, or null.
pub(super) fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let found = items(&object["status"]["conditions"]).find(|it| it["type"] == name);
    found.unwrap_or(&Value::Null)
}

/// Empty for a field that is not set.
pub(super) fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

/// Empty for a field that is not set.
pub(super) fn items(field: &Value) -> impl Iterator<Item = &Value> {
    field.as_array().into_iter().flatten()
}
