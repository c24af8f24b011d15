//! Rule 12: what deleting a Namespace or a CRD would take with it.

use std::collections::BTreeMap;

use futures::future::join_all;
use secateur_inventory::{Metadata, ObjectId, Owner};

use crate::cluster::{Client, Discovery, Failure, Form, Selector};
use crate::kinds;
use secateur_inventory::keeps;

#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    /// By kind.
    pub(crate) counts: BTreeMap<String, usize>,
    /// Why it may not be deleted, whoever approves.
    pub(crate) obstacle: Option<String>,
    /// It may contain objects of this group too.
    pub(crate) unreachable_group: Option<String>,
}

impl Contents {
    /// The first object that has to stay is the obstacle.
    pub(crate) fn add(&mut self, id: &ObjectId, live: &Metadata, owner: &Owner) {
        *self.counts.entry(id.kind.kind.clone()).or_default() += 1;
        if self.obstacle.is_none() {
            let why = keeps::protection(live, owner);
            self.obstacle = why.map(|why| format!("contains {id}, {why}"));
        }
    }
}

pub(crate) async fn contents(
    client: &Client,
    owner: &Owner,
    discovery: &Discovery,
    container: &ObjectId,
) -> Result<Contents, Failure> {
    let mut contents = Contents::default();
    let is_namespace = container.kind.pair() == kinds::NAMESPACE;
    let resources: Vec<_> = match is_namespace {
        true => discovery
            .stored()
            .filter(|resource| resource.namespaced)
            .collect(),
        false => discovery.of_crd(&container.name).into_iter().collect(),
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
    // Only the metrics groups are known to store nothing.
    let mut unreachable = discovery.unreachable_groups().into_iter();
    let unreachable = unreachable.find(|group| is_namespace && !group.ends_with("metrics.k8s.io"));
    contents.unreachable_group = unreachable.map(str::to_owned);
    Ok(contents)
}
