//! Builds the diff that a plan shows for one object.
//!
//! The differences come from a dry run. Plans end up in terminals, logs and CI comments, so each
//! value that is or may be secret is replaced by a placeholder here (rule 16 in
//! docs/safety-rules.md).

use std::cell::LazyCell;

use secateur_cluster::Finder;
use secateur_inventory::{HASH_ANNOTATION, ObjectId, kinds};
use secateur_release::Object;
use secateur_release::diff::Difference;
use serde_json::{Value, json};

use crate::fields::hidden;
use crate::plan::{Inputs, Step};
use crate::{Action, FieldChange, Shown};

/// The changed fields. For a new object, only those whose values are not known before the apply.
pub(super) fn diff(
    inputs: Inputs,
    object: &Object,
    step: &Step,
    finder: &LazyCell<Finder, impl FnOnce() -> Finder>,
) -> Vec<FieldChange> {
    if step.action == Action::Create {
        let unknown = |path: &String| FieldChange {
            path: path.clone(),
            before: None,
            after: Some(Shown::KnownAtApply),
        };
        return object.unknown.iter().map(unknown).collect();
    }
    let Some(dry_run) = inputs.observed.answers.dry_runs.get(&object.id) else {
        return Vec::new();
    };
    let component = inputs.desired.component(&object.component);
    let had_secrets =
        component.is_some_and(|component| component.has_secret_values || component.used_lookup);
    let shown = dry_run
        .differences
        .iter()
        .filter(|d| !d.path.contains(HASH_ANNOTATION));
    // The object may come from another component, so each record that lists it has a say.
    let records = inputs.observed.stored.records.all().map(|it| &it.contents);
    let listing = records.filter(|contents| contents.entries.contains_key(&object.id));
    let facts = listing.filter_map(|contents| contents.facts.as_ref());
    let facts: Vec<_> = facts
        .chain(component.map(|component| &component.facts))
        .collect();
    let show = |change: &Difference| {
        // What is removed may be an earlier secret value, which this run has not seen.
        let was_secret = (had_secrets && change.after.is_none())
            || (facts.iter()).any(|it| hidden::covers(&it.hidden_fields, &object.id, change));
        show(object, change, finder, was_secret)
    };
    shown.map(show).collect()
}

/// The removal of an ownerReference to the operator's resource, if the object has one, and is ours
/// or becomes so by `action`.
pub(super) fn untying(inputs: Inputs, id: &ObjectId, action: Action) -> Option<FieldChange> {
    let (owner, live) = (&inputs.release.owner, &inputs.observed.live(id)?.metadata);
    if !(owner.is_tied_to_operator(live) && (owner.owns(live) || action == Action::Adopt)) {
        return None;
    }
    let staying = owner.references_without_operator(live);
    Some(FieldChange {
        path: "metadata.ownerReferences".to_owned(),
        before: Some(Shown::Value(json!(live.owner_references))),
        after: (!staying.is_empty()).then(|| Shown::Value(json!(staying))),
    })
}

/// One difference, with its secret values hidden. `was_secret` hides the old value even if `finder`
/// does not know it.
fn show(object: &Object, change: &Difference, finder: &Finder, was_secret: bool) -> FieldChange {
    let Difference {
        path,
        before,
        after,
        ..
    } = change;
    let is_public = path == "type" || path == "immutable" || path.starts_with("metadata");
    let is_secret = (object.id.kind.pair() == kinds::SECRET && !is_public)
        || path.contains("last-applied-configuration")
        || [before, after]
            .into_iter()
            .flatten()
            .any(|value| finder.finds(value));
    let is_unknown = object
        .unknown
        .iter()
        .any(|unknown| unknown.starts_with(path.as_str()));
    let side = |value: &Value| {
        if is_secret || is_unknown {
            Shown::Hidden
        } else {
            Shown::Value(value.clone())
        }
    };
    FieldChange {
        path: without_secret_keys(path, finder, was_secret && after.is_none()),
        before: (before.as_ref()).map(|it| if was_secret { Shown::Hidden } else { side(it) }),
        after: if is_unknown {
            Some(Shown::KnownAtApply)
        } else {
            after.as_ref().map(side)
        },
    }
}

/// A path quotes the merge key of each list item on the way, such as `[ip=192.0.2.1]`, and that may
/// be a secret value. Names are never hidden. `last_was_secret` is for an item that is removed.
fn without_secret_keys(path: &str, finder: &Finder, last_was_secret: bool) -> String {
    let mut parts = path.split('[').peekable();
    let mut shown = parts.next().unwrap_or_default().to_owned();
    while let Some(part) = parts.next() {
        let keyed = part.split_once('=').filter(|(field, _)| {
            *field != "name" && field.chars().all(|it| it.is_ascii_alphabetic())
        });
        let hidden = keyed.and_then(|(field, rest)| {
            let (value, tail) = rest.rsplit_once(']').unwrap_or((rest, ""));
            let is_last = parts.peek().is_none() && tail.is_empty();
            let is_secret = (is_last && last_was_secret) || finder.finds(&value.into());
            is_secret.then(|| format!("{field}=(hidden)]{tail}"))
        });
        shown.extend(["[", hidden.as_deref().unwrap_or(part)]);
    }
    shown
}
