//! Answers the planner's question of what writing an object would do.
//!
//! It finds the manifest that the object was last deployed from, and has `trial` do the rest. An
//! upgrade asks this of every object that changes, so the usual case takes a single request.

use std::collections::BTreeMap;

use secateur_cluster::{Client, Failure, Form, Live, MANAGER, Mode};
use secateur_inventory::{HASH_ANNOTATION, ObjectId, Owner};
use secateur_release::diff::{self, Difference};
use secateur_release::{Desired, Object, normalised};
use serde_json::Value;

use super::Observed;
use super::trial::{self, Route};
use crate::ContestedField;
use crate::fields::intent::Intent;
use crate::fields::leftovers::{LAST_APPLIED, Leftovers};
use crate::fields::path::Path;
use crate::fields::set::{self, FieldSet};
use crate::fields::{coverage, merge};

/// How much the planner wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// Whether the server accepts the write, and which request it takes.
    Verdict,
    /// Also the fields that change.
    Differences,
}

/// What the server said that writing an object would do.
#[derive(Clone, Debug, Default)]
pub(crate) struct DryRun {
    pub(crate) differences: Vec<Difference>,
    /// If some fields would have to change and cannot, their names.
    pub(crate) immutable: Option<String>,
    /// The server's error, if it refused for another reason. After either refusal, `differences` is
    /// worked out here, and may lack the fields that the write removes.
    pub(crate) refusal: Option<Failure>,
    /// An apply would not give the wanted object, so it is worked out and sent as a patch.
    pub(crate) needs_patch: bool,
    /// The manifest that the object was last deployed from, if this one drops a field of it.
    pub(crate) previous: Option<Value>,
    pub(crate) note: Option<String>,
    /// If the manifest is the one that was last applied, the fields that others have changed.
    pub(crate) contested: Vec<ContestedField>,
}

/// The manifest that each of these objects was last deployed from, where that is known and is not
/// the one that is rendered now. Before our first apply, it is the former deployer's.
pub(super) async fn previous_manifests(
    client: &Client,
    owner: &Owner,
    (desired, observed): (&Desired, &Observed),
    ids: Vec<&ObjectId>,
) -> Result<BTreeMap<ObjectId, Value>, Failure> {
    let (mut found, mut changed) = (BTreeMap::new(), Vec::new());
    for id in ids {
        let Some((object, live)) = desired.objects.get(id).zip(observed.live(id)) else {
            continue;
        };
        match live.metadata.annotation(HASH_ANNOTATION) {
            Some(hash) if hash == object.hash => {}
            Some(hash) => changed.push((id, hash)),
            None => {
                found.extend(former_manifest(object, live, observed).map(|it| (id.clone(), it)))
            }
        }
    }
    let snapshots = &observed.stored.snapshots;
    found.extend(snapshots.previous_manifests(client, owner, changed).await?);
    Ok(found)
}

fn former_manifest(object: &Object, live: &Live, observed: &Observed) -> Option<Value> {
    let mut releases = observed.stored.helm.values();
    let helms = releases.find_map(|release| release.manifests.get(&object.id).cloned());
    let kubectls = || serde_json::from_str(live.metadata.annotation(LAST_APPLIED)?).ok();
    normalised(helms.or_else(kubectls)?, object.resource.has_status)
}

/// `seen` is the object as it was observed, which may be its metadata alone.
pub(super) async fn of(
    client: &Client,
    mut intent: Intent<'_>,
    seen: Option<&Live>,
    detail: Detail,
) -> Result<DryRun, Failure> {
    let (resource, id) = (&intent.object.resource, &intent.object.id);
    let Some(seen) = seen else {
        return Ok(trial::of_new(client, intent).await?.into());
    };
    // With no snapshot, as at the first upgrade of an older install, our own fields stand in for it.
    let hash = seen.metadata.annotation(HASH_ANNOTATION);
    let lacks_snapshot =
        intent.previous.is_none() && hash.is_some_and(|it| it != intent.object.hash);
    if intent.previous.is_some() {
        let shape = set::union(&seen.metadata.managed_fields);
        let dropped = intent.dropped(&intent.object.body, FieldSet(&shape));
        intent.previous.take_if(|_| dropped.is_empty());
    }
    if detail == Detail::Verdict && !lacks_snapshot && is_plain(intent, seen) {
        let (manifest, _) = intent.manifest(seen);
        match client
            .apply(resource, id, &manifest, Mode::DryRun, Form::Metadata)
            .await
        {
            Ok(_) => return Ok(DryRun::default()),
            Err(failure) if failure.code().is_none() => return Err(failure),
            Err(refusal) if !refusal.may_be_about_the_merge() => {
                return Ok(Route::from(refusal).into());
            }
            Err(_) => {}
        }
    }
    let live = match client.get(resource, id, Form::Whole).await {
        // The version is not served yet, as when the release's own CRD brings it. That must not
        // fail the plan.
        Err(failure) if failure.is_unknown_path() => {
            let previous = intent.previous.cloned();
            return Ok(DryRun {
                previous,
                ..Route::Refused(failure).into()
            });
        }
        live => live?,
    };
    let Some(live) = live else {
        return Ok(trial::of_new(client, intent).await?.into());
    };
    let ours = lacks_snapshot
        .then(|| merge::owned_part(&live.body, FieldSet(&coverage::our_fields(&live.metadata))));
    let intent = Intent {
        previous: intent.previous.or(ours.as_ref()),
        ..intent
    };
    let route = trial::of_existing(client, intent, &live).await?;
    let (manifest, note) = intent.manifest(&live);
    let result = match &route {
        Route::Apply(result) => Some(result),
        Route::Patch(patch) => Some(&patch.result),
        Route::Immutable(_) | Route::Refused(_) | Route::Create => None,
    };
    let differences = match result {
        _ if detail == Detail::Verdict => Vec::new(),
        Some(result) => diff::between(&live.body, result),
        None => diff::set_by(&live.body, &manifest),
    };
    let hash = manifest["metadata"]["annotations"][HASH_ANNOTATION].as_str();
    let is_drift = !differences.is_empty()
        && [hash, Some(&*intent.object.hash)].contains(&live.metadata.annotation(HASH_ANNOTATION));
    Ok(DryRun {
        contested: result
            .filter(|_| is_drift)
            .map(|it| contested(&live, it))
            .unwrap_or_default(),
        differences,
        previous: intent.previous.cloned(),
        note,
        ..route.into()
    })
}

fn contested(live: &Live, repaired: &Value) -> Vec<ContestedField> {
    let entries = &live.metadata.managed_fields;
    let others = entries.iter().filter(|entry| entry.manager != MANAGER);
    let others = Vec::from_iter(others.map(|entry| (&entry.manager, set::fields(entry))));
    let mut changed = merge::changed(&live.body, repaired, FieldSet(&set::union(entries)));
    changed.retain(|path| {
        let is_bookkeeping =
            ["generation", "resourceVersion", HASH_ANNOTATION].contains(&path.last_field());
        !(path.is_in("status") || (path.is_in("metadata") && is_bookkeeping))
    });
    let field = |path: Path| {
        let holder = if path.get(repaired).is_some() {
            repaired
        } else {
            &live.body
        };
        let owner = others.iter().find(|(_, owned)| FieldSet(owned).has(&path));
        ContestedField {
            pointer: path.pointer_in(holder),
            manager: owner.map(|(name, _)| String::clone(name)),
        }
    };
    changed.into_iter().map(field).collect()
}

/// Whether an apply that the server accepts is sure to give the wanted object.
fn is_plain(intent: Intent, seen: &Live) -> bool {
    intent.previous.is_none()
        && !intent.needs_whole_object()
        && Leftovers::of(&seen.metadata, &intent.object.body).is_empty()
}

impl From<Route> for DryRun {
    fn from(route: Route) -> Self {
        let mut dry_run = Self::default();
        match route {
            Route::Apply(_) | Route::Create => {}
            Route::Patch(_) => dry_run.needs_patch = true,
            Route::Immutable(fields) => dry_run.immutable = Some(fields),
            Route::Refused(refusal) => dry_run.refusal = Some(refusal),
        }
        dry_run
    }
}
