//! Which kinds a cluster serves, and which groups it could not answer for.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use secateur_inventory::{GroupKind, ObjectId};
use secateur_renderer::Capabilities;
use serde::Deserialize;

use super::client::Call;
use super::read::JSON;
use super::resource::encode;
use super::{Client, Failure, Resource};
use crate::kinds;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug, Default)]
pub(crate) struct Discovery {
    git_version: String,
    /// Each kind's versions, the preferred one first.
    kinds: BTreeMap<GroupKind, Vec<Resource>>,
    /// Group and version.
    unreachable: BTreeSet<(String, String)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Served<'a> {
    As(&'a Resource),
    /// Rule 5: its group did not answer, which is not the same as not having it.
    Unreachable,
    No,
}

/// `/api` or `/apis`, in the aggregated form (`items`) or the older one.
#[derive(Deserialize)]
struct Root {
    #[serde(default)]
    items: Option<Vec<Group>>,
    #[serde(default)]
    groups: Vec<OlderGroup>,
    #[serde(default)]
    versions: Vec<String>,
    #[serde(rename = "kind")]
    _kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Named,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OlderGroup {
    name: String,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    kind: String,
    subresource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Entry {
    #[serde(alias = "name")]
    resource: String,
    response_kind: Option<Named>,
    kind: String,
    scope: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
    subresources: Vec<Named>,
}

impl Discovery {
    pub(super) async fn fetch(client: &Client) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct About {
            git_version: String,
        }
        let call = |path: &str, accept| Call::get(path.into(), accept, "list its APIs".into());
        let calls = [
            call("/version", JSON),
            call("/api", AGGREGATED),
            call("/apis", AGGREGATED),
        ];
        let (about, core, others) = futures::try_join!(
            client.json::<About>(&calls[0]),
            client.json::<Root>(&calls[1]),
            client.json::<Root>(&calls[2]),
        )?;
        let mut discovery = Self {
            git_version: about.git_version,
            ..Self::default()
        };
        for root in [core, others] {
            let mut older: Vec<_> = root
                .versions
                .into_iter()
                .map(|v| (String::new(), v))
                .collect();
            for OlderGroup { name, versions } in root.groups {
                older.extend(versions.into_iter().map(|v| (name.clone(), v.version)));
            }
            let asked = older
                .iter()
                .map(|(group, version)| ask(client, group, version));
            for ((group, _), version) in older.iter().zip(join_all(asked).await) {
                discovery.add(group, version);
            }
            for group in root.items.unwrap_or_default() {
                for version in group.versions {
                    discovery.add(&group.metadata.name, version);
                }
            }
        }
        Ok(discovery)
    }

    /// Knows only the two kinds that values come from, which every cluster serves.
    pub(super) fn of_values() -> Self {
        Self::default().with([
            Resource::secrets(),
            Resource::known(("", "ConfigMap"), "configmaps"),
        ])
    }

    fn add(&mut self, group: &str, version: Version) {
        if version.freshness == "Stale" {
            self.unreachable.insert((group.to_owned(), version.version));
            return;
        }
        for entry in version
            .resources
            .iter()
            .filter(|entry| !entry.resource.contains('/'))
        {
            let status = format!("{}/status", entry.resource);
            let can = |verb| entry.verbs.iter().flatten().any(|known| known == verb);
            let kind = GroupKind {
                group: group.to_owned(),
                kind: entry
                    .response_kind
                    .as_ref()
                    .map_or(&entry.kind, |k| &k.kind)
                    .clone(),
            };
            self.kinds.entry(kind.clone()).or_default().push(Resource {
                kind,
                version: version.version.clone(),
                plural: entry.resource.clone(),
                namespaced: entry.namespaced || entry.scope == "Namespaced",
                has_status: entry.subresources.iter().any(|s| s.subresource == "status")
                    || version
                        .resources
                        .iter()
                        .any(|other| other.resource == status),
                is_stored: can("list") && can("delete"),
            });
        }
    }

    /// As it will be once these are served too.
    pub(crate) fn with(mut self, resources: impl IntoIterator<Item = Resource>) -> Self {
        for resource in resources {
            let versions = self.kinds.entry(resource.kind.clone()).or_default();
            match versions
                .iter_mut()
                .find(|known| known.version == resource.version)
            {
                Some(known) => *known = resource,
                None => versions.push(resource),
            }
        }
        self
    }

    pub(crate) fn versions(&self, kind: &GroupKind) -> &[Resource] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// In exactly this version.
    pub(crate) fn exactly(&self, kind: &GroupKind, version: &str) -> Served<'_> {
        let found = self
            .versions(kind)
            .iter()
            .find(|known| known.version == version);
        let key = || (kind.group.clone(), version.to_owned());
        match found {
            Some(resource) => Served::As(resource),
            None if self.unreachable.contains(&key()) => Served::Unreachable,
            None => Served::No,
        }
    }

    /// Rule 1: in this version if it still can be, else in any.
    pub(crate) fn preferably(&self, kind: &GroupKind, version: &str) -> Served<'_> {
        match (self.exactly(kind, version), self.versions(kind).first()) {
            (Served::As(resource), _) | (_, Some(resource)) => Served::As(resource),
            _ if self.unreachable_groups().contains(kind.group.as_str()) => Served::Unreachable,
            _ => Served::No,
        }
    }

    /// Each stored kind once, in its preferred version.
    pub(crate) fn stored(&self) -> impl Iterator<Item = &Resource> {
        let preferred = self.kinds.values().filter_map(|versions| versions.first());
        // Events say nothing of ownership, and two groups serve each one.
        preferred.filter(|resource| resource.is_stored && resource.plural != "events")
    }

    pub(crate) fn of_crd(&self, name: &str) -> Option<&Resource> {
        let (plural, group) = name.split_once('.')?;
        let mut preferred = self.kinds.values().filter_map(|versions| versions.first());
        preferred.find(|resource| resource.plural == plural && resource.kind.group == group)
    }

    /// Tells whether deleting this Namespace or CRD deletes an object.
    pub(crate) fn contained_by<'a>(&'a self, id: &'a ObjectId) -> impl Fn(&ObjectId) -> bool + 'a {
        let is_namespace = id.kind.pair() == kinds::NAMESPACE;
        let defined = self.of_crd(&id.name).filter(|_| !is_namespace);
        move |inner| match defined {
            Some(resource) => inner.kind == resource.kind,
            None => is_namespace && inner.namespace.as_ref() == Some(&id.name),
        }
    }

    pub(crate) fn unreachable_groups(&self) -> BTreeSet<&str> {
        self.unreachable
            .iter()
            .map(|(group, _)| group.as_str())
            .collect()
    }

    /// A group that is down still counts, or a chart would drop the objects that need it.
    pub(crate) fn capabilities(&self) -> Capabilities {
        let mut names = BTreeSet::new();
        for resource in self.kinds.values().flatten() {
            let api_version = resource.api_version();
            names.insert(format!("{api_version}/{}", resource.kind.kind));
            names.insert(api_version);
        }
        names.extend(
            self.unreachable
                .iter()
                .map(|(group, version)| format!("{group}/{version}")),
        );
        Capabilities::new(&self.git_version, names)
    }
}

/// One group version, from a server that does not aggregate them.
async fn ask(client: &Client, group: &str, version: &str) -> Version {
    let path = match group {
        "" => format!("/api/{}", encode(version)),
        _ => format!("/apis/{}/{}", encode(group), encode(version)),
    };
    let call = Call::get(path, JSON, format!("list the kinds of {group}/{version}"));
    let stale = |_| Version {
        freshness: "Stale".to_owned(),
        ..Version::default()
    };
    Version {
        version: version.to_owned(),
        ..client.json(&call).await.unwrap_or_else(stale)
    }
}
