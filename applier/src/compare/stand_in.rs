//! Plays the part of `observe` for `compare`, as a cluster that holds exactly the old release.
//!
//! It makes up the records and the live objects from the old release's render, and answers the
//! planner's questions from the same.

use std::collections::BTreeMap;

use secateur_cluster::{Discovery, Live, Resource};
use secateur_inventory::keeps::{Occasion, keep_if_marked};
use secateur_inventory::{Contents, Facts, Metadata, ObjectId, Owner, Record, kinds};
use secateur_release::stored::DeleteHooks;
use secateur_release::{Desired, Object, Release, RenderedComponent, diff};
use serde_json::Value;

use crate::fields::yields;
use crate::observe::{self, DryRun, Found, Observed, Origin, Question, Records, Stored};
use crate::plan::asks_for_replace;
use crate::risks::immutable;

/// What a run of `new` would observe. `before` is what `old` renders.
pub(super) fn observed(
    old: &Release,
    new: &Release,
    before: &Desired,
    discovery: &Discovery,
) -> Observed {
    let with_hooks = before
        .components
        .iter()
        .filter(|component| component.facts.delete_hooks.is_some());
    let stored = Stored {
        records: Records::new(&new.engine.spec, before.components.iter().map(record)),
        delete_hooks: with_hooks
            .map(|component| {
                (
                    component.name().to_owned(),
                    DeleteHooks::among(&component.hooks),
                )
            })
            .collect(),
        ..Stored::default()
    };
    let tracked = observe::tracked(new, &stored, discovery);
    // What the old release already lists in `legacyResources` has been pruned by it.
    let already_bridged = observe::tracked(old, &Stored::default(), discovery);
    let mut objects = BTreeMap::new();
    for (id, entry) in &tracked {
        let found = if entry.origin == Origin::Legacy && !already_bridged.contains_key(id) {
            leftover(id, &new.owner)
        } else {
            Found::Absent
        };
        objects.insert(id.clone(), found);
    }
    let rendered = before.objects_and_hooks();
    objects.extend(rendered.map(|object| (object.id.clone(), applied(object))));
    Observed {
        stored,
        tracked,
        objects,
        is_offline: true,
        ..Observed::default()
    }
}

/// The record that a finished apply of the component would have left.
fn record(component: &RenderedComponent) -> Record {
    Record {
        metadata: Metadata {
            name: component.name().to_owned(),
            ..Metadata::default()
        },
        contents: Contents {
            component: component.name().to_owned(),
            entries: component.entries.clone(),
            facts: Some(Facts {
                pending: false,
                ..component.facts.clone()
            }),
        },
        ..Record::default()
    }
}

/// What only the new release lists in `legacyResources` is taken to be there, and ours.
fn leftover(id: &ObjectId, owner: &Owner) -> Found {
    let labels = owner.labels().map(|(k, v)| (k.to_owned(), v.to_owned()));
    let metadata = Metadata {
        uid: id.key(),
        labels: labels.into(),
        ..Metadata::default()
    };
    let body = Value::Null;
    let resource = Resource::known(id.kind.pair(), "").into();
    Found::Present(resource, Box::new(Live::new(metadata, body)))
}

/// The object as an apply would have left it. Its key serves as its UID.
fn applied(object: &Object) -> Found {
    let body = object.with_hash(&object.hash);
    let texts = |field: &str| {
        let fields = body["metadata"][field].as_object().into_iter().flatten();
        fields
            .map(|(k, v)| (k.clone(), v.as_str().unwrap_or_default().to_owned()))
            .collect()
    };
    let metadata = Metadata {
        uid: object.id.key(),
        labels: texts("labels"),
        annotations: texts("annotations"),
        ..Metadata::default()
    };
    Found::Present(object.resource.clone(), Box::new(Live::new(metadata, body)))
}

/// Answers one of the planner's questions. A dry run is a plain diff, and whatever is asked
/// about is taken to exist.
pub(super) fn answer(
    question: Question,
    new: &Release,
    before: &Desired,
    desired: &Desired,
    discovery: &Discovery,
    observed: &mut Observed,
) {
    match question {
        Question::DryRun(id, yielded, _) => {
            let sides = observed.live(&id).zip(desired.objects.get(&id));
            let mut dry_run = DryRun::default();
            if let Some((live, object)) = sides {
                let manifest = yields::manifest(object, &yielded, live);
                dry_run.differences = diff::between(&live.body, &manifest);
                // Only a server's word is good enough to fail a plan, so the planner hears of an
                // immutable field only where that leads to a replace. Elsewhere it is a risk.
                if asks_for_replace(object)
                    && !kinds::holds_data(&id.kind)
                    && keep_if_marked(&live.metadata, Occasion::Upgrade).is_none()
                {
                    let fields = immutable::changed_fields(&id.kind, [&live.body, &manifest], None);
                    dry_run.immutable = (!fields.is_empty()).then(|| fields.join(", "));
                }
            }
            observed.answers.dry_runs.insert(id, dry_run);
        }
        Question::Contents(id) => {
            let contains = discovery.contained_by(&id);
            let mut contents = observe::Contents::default();
            for inner in before.objects.keys().filter(|inner| contains(inner)) {
                if let Some(live) = observed.live(inner) {
                    contents.add(inner, &live.metadata, &new.owner);
                }
            }
            observed.answers.contents.insert(id.clone(), contents);
        }
        Question::Claims(id, _) => {
            let mut contents = observe::Contents::default();
            if let Some(set) = observed
                .live(&id)
                .filter(|it| observe::deletes_claims(&id, &it.body))
            {
                let spec = &set.body["spec"];
                let each = spec["volumeClaimTemplates"].as_array().map_or(0, Vec::len);
                let pods = spec["replicas"].as_u64().unwrap_or(1) as usize;
                let count = Some(each.saturating_mul(pods)).filter(|count| *count > 0);
                contents
                    .counts
                    .extend(count.map(|it| (kinds::CLAIM.1.to_owned(), it)));
                contents.takes_claims = true;
            }
            observed.answers.contents.insert(id, contents);
        }
        other => _ = observed.answers.exists.insert(other, true),
    }
}
