//! Finds objects that carry an engine's label but that no record lists, for `secateur orphans`.
//!
//! A run never prunes such objects, because a label alone does not prove that the engine installed
//! them. This search is apart from the pipeline and only reports. The orphans that a run does prune
//! are found in `plan::orphans`.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use secateur_cluster::{Client, Failure, Live, Resource, Selector};
use secateur_crds::Engine;
use secateur_inventory::keeps::{Occasion, keep_if_marked};
use secateur_inventory::{Metadata, ObjectId, Owner, kinds};
use secateur_release::Release;
use serde::Serialize;

use crate::error::Result;
use crate::observe::{self, Prerequisites, Records, Stored, entry_of};
use crate::{Cluster, Object};

/// The result of [`orphans`].
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Untracked {
    /// The objects that were found, sorted by origin, so that leftovers come first.
    pub orphans: Vec<UntrackedObject>,
    /// Objects that only inherited the label from the object that made them.
    pub children: Vec<Object>,
    /// The kinds and groups that could not be searched everywhere, each with why.
    pub unlisted: Vec<String>,
}

/// An object that carries the engine's label and is in none of its records.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UntrackedObject {
    #[serde(flatten)]
    pub object: Object,
    /// Why it would be kept if it were tracked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    pub origin: Provenance,
    /// The operator's release that dropped it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_in: Option<String>,
}

/// Where an untracked object comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Provenance {
    /// An earlier release rendered it, or `legacyResources` lists it.
    EarlierRelease,
    /// The operator made it from no chart.
    Operator,
    Unknown,
}

/// Searches every kind for objects that have the engine's label and that no record lists.
///
/// It leaves out objects that are being deleted. It writes nothing.
pub async fn orphans(cluster: &Cluster, engine: &Engine) -> Result<Untracked> {
    let release = Release::new(engine.clone(), String::new(), BTreeMap::new());
    orphans_beside(cluster, &release).await
}

/// Like [`orphans`]. Given [a sweep](secateur_release::load_sweep), it also leaves out what the
/// installed operator renders, and knows what its earlier releases did.
pub async fn orphans_beside(cluster: &Cluster, release: &Release) -> Result<Untracked> {
    cluster.forget_discovery();
    let client = cluster.0.session();
    let owner = &release.owner;
    let prerequisites = Prerequisites::read(cluster, &client, owner).await?;
    let records = Records::read(&client, release, &prerequisites, true).await?;
    let entries = records.all().flat_map(|r| &r.contents.entries);
    let recorded: BTreeSet<_> = entries.map(|(id, _)| id).collect();
    let (sweep, discovery) = (release.sweep.as_deref(), &prerequisites.discovery);
    let in_use = sweep.iter().flat_map(|it| &it.in_use);
    let in_use = BTreeSet::from_iter(in_use.map(|it| entry_of(it, &owner.namespace, discovery).0));
    let tracked = BTreeSet::from_iter(recorded.iter().copied().chain(&in_use));
    let legacy = observe::tracked(release, &Stored::default(), discovery);
    let components = release.engine.spec.components.iter();
    let left_to_others = BTreeSet::from_iter(
        (components.filter(|it| it.externally_managed())).flat_map(|component| {
            let home = component.namespace(&owner.namespace);
            let listed = component.legacy_resources.iter();
            listed.map(move |it| entry_of(it, home, discovery).0)
        }),
    );
    let resources = Vec::from_iter(
        prerequisites
            .discovery
            .stored()
            .filter(|r| r.kind.pair() != kinds::RECORD),
    );
    let mut lists = Vec::new();
    for resource in &resources {
        lists.push(labelled(&client, owner, resource));
    }
    let (mut untracked, mut found) = (Untracked::default(), Vec::new());
    for (resource, listed) in resources.iter().zip(join_all(lists).await) {
        let (lives, gap) = listed?;
        untracked
            .unlisted
            .extend(gap.map(|gap| format!("{}: {gap}", resource.kind)));
        found.extend(
            lives
                .into_iter()
                .map(|live| (*resource, live.id(resource), live.metadata)),
        );
    }
    let unreachable = prerequisites.discovery.unreachable_groups().into_iter();
    untracked
        .unlisted
        .extend(unreachable.map(|group| format!("{group}: the API group is unreachable")));
    // One object can be served by two API groups. Comparing UIDs keeps it from being reported under
    // its other name, or twice.
    let release_mark = sweep.and_then(|it| it.mark.as_ref()).map(|(key, _)| key);
    let manager = sweep.and_then(|it| it.manager.as_ref());
    // The operator marks what it takes from a chart with its release, apart from a few kinds. Those
    // are told from the work of its code by being rendered.
    let is_from_code = |id: &ObjectId, live: &Metadata| {
        let key = (id.kind.clone(), id.name.clone());
        let is_charted =
            in_use.contains(id) && sweep.is_some_and(|it| !it.from_code.contains(&key));
        let is_unmarked = release_mark.is_some_and(|key| live.annotation(key).is_none());
        let is_operators = (live.managed_fields.iter()).any(|it| Some(&it.manager) == manager);
        is_unmarked && is_operators && !is_charted && !recorded.contains(id)
    };
    let known = found
        .iter()
        .filter(|(_, id, live)| tracked.contains(id) && !is_from_code(id, live));
    let mut uids: BTreeSet<_> = known.map(|(.., live)| &live.uid).collect();
    for (resource, id, live) in &found {
        if !owner.owns(live) || live.is_terminating() || !uids.insert(&live.uid) {
            continue;
        }
        let object = Object::of(id, &resource.version);
        if owner.parent_of(live).is_some() || mirrors_service(id, &tracked) {
            untracked.children.push(object);
            continue;
        }
        let is_current = |(key, version): &(String, String)| live.annotation(key) == Some(version);
        let is_in_use = tracked.contains(id)
            || sweep
                .and_then(|it| it.mark.as_ref())
                .is_some_and(is_current);
        let origin = if legacy.contains_key(id) && !is_in_use {
            Provenance::EarlierRelease
        } else if is_from_code(id, live) {
            Provenance::Operator
        } else {
            Provenance::Unknown
        };
        let dropped_in =
            sweep.and_then(|it| it.dropped_in.get(&(id.kind.clone(), id.name.clone())));
        untracked.orphans.push(UntrackedObject {
            object,
            kept: (keep_if_marked(live, Occasion::Upgrade).map(|mark| mark.to_string())).or_else(
                || {
                    left_to_others
                        .contains(id)
                        .then(|| "externally managed".to_owned())
                },
            ),
            origin,
            dropped_in: dropped_in
                .filter(|_| origin == Provenance::EarlierRelease)
                .cloned(),
        });
    }
    untracked
        .orphans
        .sort_by(|a, b| (a.origin, a).cmp(&(b.origin, b)));
    untracked.children.sort();
    Ok(untracked)
}

/// Whether these are the Endpoints of a tracked Service. Kubernetes copies a Service's labels to
/// its Endpoints, but gives them no ownerReference that would show them to be a child.
fn mirrors_service(id: &ObjectId, tracked: &BTreeSet<&ObjectId>) -> bool {
    let service = ObjectId {
        kind: kinds::kind(("", "Service")),
        ..id.clone()
    };
    id.kind.pair() == ("", "Endpoints") && tracked.contains(&service)
}

/// Lists the objects of one kind that have our label, in the target namespace alone if this user
/// may not list them everywhere. The second value says what could not be searched.
async fn labelled(
    client: &Client,
    owner: &Owner,
    resource: &Resource,
) -> Result<(Vec<Live>, Option<String>), Failure> {
    let ours = Selector::Labels(owner.selector());
    match client.list_discovered(resource, None, &ours).await {
        Err(failure) if failure.is_forbidden() => {}
        Err(failure) if failure.is_unknown_path() => {
            return Ok((Vec::new(), Some("not served".to_owned())));
        }
        listed => return Ok((listed?, None)),
    }
    if resource.namespaced {
        match client
            .list_discovered(resource, Some(&owner.namespace), &ours)
            .await
        {
            Err(failure) if failure.is_forbidden() => {}
            listed => {
                return Ok((
                    listed?,
                    Some(format!("not allowed outside {}", owner.namespace)),
                ));
            }
        }
    }
    Ok((Vec::new(), Some("not allowed".to_owned())))
}
