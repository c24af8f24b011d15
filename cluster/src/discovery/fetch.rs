//! Reads a [`Discovery`] from the server, when the connection has none cached.
//!
//! A server with aggregated discovery describes all of its kinds in `/api` and `/apis`. An older
//! one only names its groups there, and each group version takes a further request. In both forms,
//! a group that is down is noted as unreachable and does not fail the whole discovery.

use futures::future::join_all;
use secateur_inventory::GroupKind;
use serde::Deserialize;

use super::Discovery;
use crate::client::Call;
use crate::read::JSON;
use crate::resource::encode;
use crate::{Client, Failure, Resource};

/// An `Accept` header that asks for the aggregated form, and falls back to the older one.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// `/api` or `/apis`, in the aggregated form (`items`) or the older one.
#[derive(Deserialize)]
struct Root {
    #[serde(default)]
    items: Option<Vec<Group>>,
    #[serde(default)]
    groups: Vec<OlderGroup>,
    #[serde(default)]
    versions: Vec<String>,
    /// Required, so that some other server's `{}` is not taken for a cluster with no kinds.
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

/// One resource in either form. The aggregated form has `responseKind`, `scope` and `subresources`;
/// the older one has `kind` and `namespaced`, and lists `plural/status` as an entry of its own.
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
    short_names: Vec<String>,
}

impl Discovery {
    pub(crate) async fn fetch(client: &Client) -> Result<Self, Failure> {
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

    fn add(&mut self, group: &str, version: Version) {
        // "Stale" is how the server marks an aggregated API that it cannot reach.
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
            let short_names = entry.short_names.iter();
            (self.short_names).extend(short_names.map(|name| (name.clone(), kind.clone())));
            self.add_resource(Resource {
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

    /// Two resources can serve one kind, as `processedtemplates` and `templates` do on OpenShift.
    /// kubectl takes the last that is listed. So do we, unless only an earlier one stores objects.
    fn add_resource(&mut self, resource: Resource) {
        let versions = self.kinds.entry(resource.kind.clone()).or_default();
        match versions
            .iter_mut()
            .find(|it| it.version == resource.version)
        {
            Some(earlier) if earlier.is_stored && !resource.is_stored => {}
            Some(earlier) => *earlier = resource,
            None => versions.push(resource),
        }
    }
}

/// Lists the kinds of one group version on a server without aggregated discovery. A failure is
/// reported as "Stale", just as the aggregated form would report it.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn of_two_resources_with_one_kind_the_one_that_stores_objects_is_taken() {
        let entry =
            |name, verbs: &[&str]| json!({"name": name, "kind": "Template", "verbs": verbs});
        let action = entry("processedtemplates", &["create"]);
        let store = entry("templates", &["create", "delete", "list"]);
        for resources in [[&action, &store], [&store, &action]] {
            let version = json!({"version": "v1", "resources": resources});
            let mut discovery = Discovery::default();
            discovery.add("example.com", serde_json::from_value(version).unwrap());
            let found = discovery.versions(&GroupKind::of("example.com/v1", "Template"));
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| &it.plural)),
                ["templates"]
            );
        }
    }
}
