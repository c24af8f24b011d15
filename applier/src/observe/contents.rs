//! Finds what deleting a Namespace, a CRD or an Engine would take along.
//!
//! The planner asks for this to show the cost of a delete, and to hold it if something inside must
//! stay. The executor asks again just before it deletes a Namespace or a CRD.

use std::collections::BTreeMap;

use futures::future::join_all;
use secateur_cluster::{Client, Discovery, Failure, Form, Resource, Selector};
use secateur_inventory::{ENGINE_LABEL, Metadata, ObjectId, Owner, keeps, kinds};

/// What would be deleted along with one object.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    /// How many objects of each kind.
    pub(crate) counts: BTreeMap<String, usize>,
    /// Why it may not be deleted, whoever approves.
    pub(crate) obstacle: Option<String>,
    /// An API group that could not be listed, so that `counts` may be incomplete.
    pub(crate) unreachable_group: Option<String>,
    /// The object's own kind holds no data, but volume claims would go with it.
    pub(crate) takes_claims: bool,
}

impl Contents {
    /// Counts one object. The first that has to stay becomes the obstacle.
    pub(crate) fn add(&mut self, id: &ObjectId, live: &Metadata, owner: &Owner) {
        *self.counts.entry(id.kind.kind.clone()).or_default() += 1;
        if self.obstacle.is_none() {
            let verb = if self.takes_claims {
                "owns"
            } else {
                "contains"
            };
            let why = keeps::protection(live, owner);
            self.obstacle = why.map(|why| format!("{verb} {id}, {why}"));
        }
    }
}

/// Lists what is in a Namespace, the objects of a CRD, or what an Engine has installed.
pub(crate) async fn contents(
    client: &Client,
    owner: &Owner,
    discovery: &Discovery,
    container: &ObjectId,
) -> Result<Contents, Failure> {
    if container.kind.pair() == kinds::ENGINE {
        return installed_by(client, container).await;
    }
    let mut contents = Contents::default();
    let is_namespace = container.kind.pair() == kinds::NAMESPACE;
    let resources: Vec<_> = if is_namespace {
        discovery
            .stored()
            .filter(|resource| resource.namespaced)
            .collect()
    } else {
        discovery.of_crd(&container.name).into_iter().collect()
    };
    let namespace = is_namespace.then_some(container.name.as_str());
    let mut lists = Vec::new();
    for resource in &resources {
        lists.push(client.list(resource, namespace, &Selector::All, Form::Metadata));
    }
    let mut unlisted = None;
    for (resource, listed) in resources.iter().zip(join_all(lists).await) {
        let lives = match listed {
            Err(failure) if failure.is_forbidden() => {
                unlisted = Some(format!(
                    "this user may not list the {} in it",
                    resource.plural
                ));
                continue;
            }
            listed => listed?,
        };
        for live in lives {
            contents.add(&live.id(resource), &live.metadata, owner);
        }
    }
    contents.obstacle = contents.obstacle.or(unlisted);
    // An unreachable group may have objects in the Namespace. The metrics groups are the exception,
    // since they are known to store nothing.
    let mut unreachable = discovery.unreachable_groups().into_iter();
    let unreachable = unreachable.find(|group| is_namespace && !group.ends_with("metrics.k8s.io"));
    // A CRD that serves no version still has its objects, and nobody can list them.
    let unserved = (container.name.split_once('.').map(|(_, group)| group))
        .filter(|_| !is_namespace && resources.is_empty());
    contents.unreachable_group = unreachable.or(unserved).map(str::to_owned);
    Ok(contents)
}

/// What another Engine's records list, all of which its controller prunes when it is deleted.
async fn installed_by(client: &Client, engine: &ObjectId) -> Result<Contents, Failure> {
    let mut contents = Contents::default();
    let engines = Resource::known(kinds::ENGINE, "engines").in_version("v1alpha1");
    let Some(live) = client.get(&engines, engine, Form::Whole).await? else {
        return Ok(contents);
    };
    let home = live.body["spec"]["targetNamespace"].as_str();
    let selector = Selector::Labels(format!("{ENGINE_LABEL}={}", engine.name));
    let records = match client
        .list(&Resource::records(), home, &selector, Form::Whole)
        .await
    {
        // The Engine is held all the same; only the count is missing.
        Err(failure) if failure.is_forbidden() => Vec::new(),
        listed => listed?,
    };
    let lists = records
        .iter()
        .filter_map(|it| it.body["spec"]["managedResources"].as_array());
    for kind in lists.flatten().filter_map(|entry| entry["kind"].as_str()) {
        *contents.counts.entry(kind.to_owned()).or_default() += 1;
    }
    Ok(contents)
}
