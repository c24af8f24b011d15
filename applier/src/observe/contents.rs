//! Finds what deleting a Namespace, a CRD or an Engine would take along.
//!
//! The planner asks for this to show the cost of a delete, and to hold it if something inside must
//! stay. The executor asks again just before it deletes a Namespace or a CRD.

use std::collections::BTreeMap;

use futures::future::join_all;
use secateur_cluster::{Client, Discovery, Failure, Form, Live, Resource, Selector};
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
    match container.kind.pair() {
        kinds::ENGINE => installed_by(client, container).await,
        kinds::NAMESPACE => {
            let mut found = of_namespaces(client, owner, discovery, &[&container.name]).await?;
            Ok(found.remove(&container.name).unwrap_or_default())
        }
        _ => of_crd(client, owner, discovery, &container.name).await,
    }
}

/// The contents of each of these Namespaces, by name.
pub(super) async fn of_namespaces(
    client: &Client,
    owner: &Owner,
    discovery: &Discovery,
    names: &[&str],
) -> Result<BTreeMap<String, Contents>, Failure> {
    /// Bounds the listed objects that are in memory at once.
    const KINDS_AT_ONCE: usize = 16;
    // An unreachable group may have objects in a Namespace. The metrics groups are the exception,
    // since they are known to store nothing.
    let mut unreachable = discovery.unreachable_groups().into_iter();
    let empty = Contents {
        unreachable_group: unreachable
            .find(|it| !it.ends_with("metrics.k8s.io"))
            .map(str::to_owned),
        ..Contents::default()
    };
    let mut found = BTreeMap::from_iter(names.iter().map(|name| (name.to_string(), empty.clone())));
    let mut unlisted = BTreeMap::new();
    let resources = Vec::from_iter(discovery.stored().filter(|resource| resource.namespaced));
    for batch in resources
        .chunks(KINDS_AT_ONCE)
        .filter(|_| !names.is_empty())
    {
        let lists = Vec::from_iter(
            batch
                .iter()
                .map(|resource| list_in(client, resource, names)),
        );
        for (resource, listed) in batch.iter().zip(join_all(lists).await) {
            let (lives, forbidden) = match listed {
                Err(failure) if is_out_of_reach(&failure) => {
                    let group = Some(resource.kind.group.clone());
                    found
                        .values_mut()
                        .for_each(|it| it.unreachable_group.clone_from(&group));
                    continue;
                }
                listed => listed?,
            };
            unlisted.extend(forbidden.into_iter().map(|name| (name, *resource)));
            for live in lives {
                let namespace = live.metadata.namespace.as_deref().unwrap_or_default();
                if let Some(contents) = found.get_mut(namespace) {
                    contents.add(&live.id(resource), &live.metadata, owner);
                }
            }
        }
    }
    for (name, resource) in unlisted {
        let contents = found.entry(name.to_owned()).or_default();
        contents.obstacle.get_or_insert(may_not_list(resource));
    }
    Ok(found)
}

/// At least the kind's objects in these namespaces, and the namespaces where it may not be listed.
///
/// One list of the whole cluster saves a request for each namespace. It is given up if the cluster
/// turns out to have so many objects elsewhere that it would cost more.
async fn list_in<'a>(
    client: &Client,
    resource: &Resource,
    names: &[&'a str],
) -> Result<(Vec<Live>, Vec<&'a str>), Failure> {
    const MANY_NAMESPACES: usize = 5;
    const OBJECTS_PER_REQUEST: usize = 50;
    let (all, form) = (Selector::All, Form::Metadata);
    if names.len() >= MANY_NAMESPACES {
        let most = names.len() * OBJECTS_PER_REQUEST;
        match client.list_up_to(most, resource, None, &all, form).await {
            Ok(listing) if !listing.is_partial => return Ok((listing.items, Vec::new())),
            Err(failure) if failure.is_forbidden() || failure.is_unknown_path() => {}
            Err(failure) => return Err(failure),
            Ok(_) => {}
        }
    }
    let lists = Vec::from_iter(
        names
            .iter()
            .map(|name| client.list_discovered(resource, Some(name), &all)),
    );
    let (mut lives, mut forbidden) = (Vec::new(), Vec::new());
    for (name, listed) in names.iter().zip(join_all(lists).await) {
        match listed {
            Err(failure) if failure.is_forbidden() => forbidden.push(*name),
            listed => lives.extend(listed?),
        }
    }
    Ok((lives, forbidden))
}

/// The kind may have objects, but nobody can list them now.
fn is_out_of_reach(failure: &Failure) -> bool {
    failure.is_conversion_down() || failure.is_unknown_path()
}

fn may_not_list(resource: &Resource) -> String {
    format!("this user may not list the {} in it", resource.plural)
}

async fn of_crd(
    client: &Client,
    owner: &Owner,
    discovery: &Discovery,
    name: &str,
) -> Result<Contents, Failure> {
    let mut contents = Contents::default();
    let Some(resource) = discovery.of_crd(name) else {
        // A CRD that serves no version still has its objects, and nobody can list them.
        contents.unreachable_group = name.split_once('.').map(|(_, group)| group.to_owned());
        return Ok(contents);
    };
    match client.list_discovered(resource, None, &Selector::All).await {
        Err(failure) if failure.is_forbidden() => contents.obstacle = Some(may_not_list(resource)),
        Err(failure) if is_out_of_reach(&failure) => {
            contents.unreachable_group = Some(resource.kind.group.clone());
        }
        listed => {
            for live in listed? {
                contents.add(&live.id(resource), &live.metadata, owner);
            }
        }
    }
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
