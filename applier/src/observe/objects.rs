//! Reads the live state of the rendered and the tracked objects.
//!
//! A release can have thousands of objects, so one GET for each would be slow. Each kind is first
//! listed by our label. What that misses is new or someone else's, and is looked for by name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use secateur_cluster::{Client, Discovery, Failure, Form, Live, Resource, Selector, Served};
use secateur_inventory::{GroupKind, ObjectId, Owner, kinds};
use secateur_release::Desired;

use super::{Found, Origin, Tracked};

/// Up to this many are read one by one, which is cheaper than a list.
const FEW: usize = 2;
/// Past this many namespaces, one list covers the cluster.
const FEW_NAMESPACES: usize = 3;

type Lives = BTreeMap<ObjectId, Live>;

/// Looks for every object that is rendered or tracked.
pub(super) async fn read(
    client: &Client,
    owner: &Owner,
    discovery: &Discovery,
    desired: &Desired,
    tracked: &BTreeMap<ObjectId, Tracked>,
) -> Result<BTreeMap<ObjectId, Found>, Failure> {
    let mut wanted: BTreeMap<_, _> = tracked
        .iter()
        .map(|(id, t)| (id, t.version.as_str()))
        .collect();
    wanted.extend(
        desired
            .objects_and_hooks()
            .map(|o| (&o.id, o.resource.version.as_str())),
    );
    let install_only = desired.components.iter().flat_map(|it| &it.install_only);
    wanted.extend(install_only.map(|(id, version)| (id, version.as_str())));
    // For a built-in kind, `managedFields` is enough to show drift. In a custom resource, drift may
    // show only in the values.
    let form = |kind: &GroupKind| {
        if kinds::is_built_in(kind) {
            Form::Metadata
        } else {
            Form::Whole
        }
    };
    let mut found = find(client, owner, discovery, wanted, form).await?;
    // The planner forgets a recorded object whose kind is gone, so first make sure that it is.
    let is_recorded = |id| {
        tracked
            .get(id)
            .is_some_and(|entry| entry.origin == Origin::Record)
    };
    let unserved = found.iter().filter(|(id, found)| {
        matches!(found, Found::Unserved) && is_recorded(*id) && !desired.objects.contains_key(id)
    });
    let kinds = unserved.map(|(id, _)| id.kind.clone()).collect();
    let defined = still_defined(client, discovery, kinds).await?;
    for (_, found) in found
        .iter_mut()
        .filter(|(id, _)| defined.contains(&id.kind))
    {
        *found = Found::Unreachable;
    }
    Ok(found)
}

/// Looks for each object, in its version if that is still served.
pub(crate) async fn find(
    client: &Client,
    owner: &Owner,
    discovery: &Discovery,
    wanted: BTreeMap<&ObjectId, &str>,
    form: fn(&GroupKind) -> Form,
) -> Result<BTreeMap<ObjectId, Found>, Failure> {
    let mut found = BTreeMap::new();
    let mut groups = BTreeMap::<&Resource, Vec<_>>::new();
    for (id, version) in wanted {
        let so_far = match discovery.preferably(&id.kind, version) {
            Served::As(resource) => {
                groups.entry(resource).or_default().push(id);
                Found::Absent
            }
            Served::Unreachable => Found::Unreachable,
            Served::No => Found::Unserved,
        };
        found.insert(id.clone(), so_far);
    }
    let mut reads = Vec::new();
    for (resource, ids) in &groups {
        reads.push(find_of_kind(
            client,
            owner,
            resource,
            ids,
            form(&resource.kind),
        ));
    }
    for ((resource, ids), lives) in groups.iter().zip(join_all(reads).await) {
        let lives = match lives {
            Err(failure) if failure.is_conversion_down() => {
                found.extend(ids.iter().map(|id| ((*id).clone(), Found::Unreachable)));
                continue;
            }
            lives => lives?,
        };
        let resource = Arc::new((*resource).clone());
        let present = |(id, live)| (id, Found::Present(resource.clone(), Box::new(live)));
        found.extend(lives.into_iter().map(present));
    }
    Ok(found)
}

async fn find_of_kind(
    client: &Client,
    owner: &Owner,
    resource: &Resource,
    ids: &[&ObjectId],
    form: Form,
) -> Result<Lives, Failure> {
    let mut missing: BTreeSet<_> = ids.iter().copied().collect();
    let mut lives = Lives::new();
    if ids.len() > FEW {
        let ours = Selector::Labels(owner.selector());
        let namespaces = ids.iter().map(|id| id.namespace.as_deref()).collect();
        for live in list_in(client, resource, namespaces, &ours, form)
            .await?
            .unwrap_or_default()
        {
            let id = live.id(resource);
            if missing.remove(&id) {
                lives.insert(id, live);
            }
        }
    }
    lives.extend(find_unlabelled(client, resource, missing, form).await?);
    Ok(lives)
}

/// Lists a kind in all of `namespaces`. `None` if this user may not list them all.
pub(super) async fn list_in(
    client: &Client,
    resource: &Resource,
    namespaces: BTreeSet<Option<&str>>,
    selector: &Selector,
    form: Form,
) -> Result<Option<Vec<Live>>, Failure> {
    if namespaces.len() > FEW_NAMESPACES {
        match client.list(resource, None, selector, form).await {
            Err(failure) if failure.is_forbidden() => {}
            listed => return listed.map(Some),
        }
    }
    let mut lists = Vec::new();
    for namespace in namespaces {
        lists.push(client.list(resource, namespace, selector, form));
    }
    match try_join_all(lists).await {
        Err(failure) if failure.is_forbidden() => Ok(None),
        lists => Ok(Some(lists?.into_iter().flatten().collect())),
    }
}

/// Finds objects by name, whoever they belong to. A list is tried where there are many, but it is
/// cut short so that a namespace full of other people's objects is not read whole.
pub(super) async fn find_unlabelled(
    client: &Client,
    resource: &Resource,
    ids: BTreeSet<&ObjectId>,
    form: Form,
) -> Result<Lives, Failure> {
    let mut by_namespace = BTreeMap::<_, BTreeSet<_>>::new();
    for id in ids {
        by_namespace
            .entry(id.namespace.as_deref())
            .or_default()
            .insert(id);
    }
    let mut reads = Vec::new();
    for (namespace, ids) in by_namespace {
        reads.push(find_in_namespace(client, resource, namespace, ids, form));
    }
    Ok(try_join_all(reads).await?.into_iter().flatten().collect())
}

async fn find_in_namespace(
    client: &Client,
    resource: &Resource,
    namespace: Option<&str>,
    mut ids: BTreeSet<&ObjectId>,
    form: Form,
) -> Result<Lives, Failure> {
    let mut lives = Lives::new();
    if ids.len() > FEW {
        let most = 50 + 4 * ids.len();
        match client
            .list_up_to(most, resource, namespace, &Selector::All, form)
            .await
        {
            Err(failure) if failure.is_forbidden() => {}
            listing => {
                let listing = listing?;
                let listed = listing
                    .items
                    .into_iter()
                    .map(|live| (live.id(resource), live));
                lives.extend(listed.filter(|(id, _)| ids.remove(id)));
                if !listing.is_partial {
                    return Ok(lives);
                }
            }
        }
    }
    let mut reads = Vec::new();
    for id in &ids {
        reads.push(client.get(resource, id, form));
    }
    for (id, live) in ids.iter().zip(try_join_all(reads).await?) {
        lives.extend(live.map(|live| ((*id).clone(), live)));
    }
    Ok(lives)
}

/// Kinds that discovery lacks while a CRD still defines them: it serves no version, or the server
/// has only just started. Their objects are not gone.
async fn still_defined(
    client: &Client,
    discovery: &Discovery,
    mut kinds: BTreeSet<GroupKind>,
) -> Result<BTreeSet<GroupKind>, Failure> {
    kinds.retain(|kind| !kinds::is_built_in(kind));
    let mut defined = BTreeSet::new();
    if kinds.is_empty() {
        return Ok(defined);
    }
    let crds = Resource::crds();
    let listed = list_in(client, &crds, [None].into(), &Selector::All, Form::Metadata).await?;
    for crd in listed.unwrap_or_default() {
        let name = &crd.metadata.name;
        let group = name.split_once('.').map_or("", |(_, group)| group);
        if discovery.of_crd(name).is_none()
            && kinds.iter().any(|kind| kind.group == group)
            && let Some(crd) = client.get(&crds, &crd.id(&crds), Form::Whole).await?
            && let Some(kind) = crd.body["spec"]["names"]["kind"].as_str()
        {
            defined.insert(kinds::kind((group, kind)));
        }
    }
    Ok(defined)
}
