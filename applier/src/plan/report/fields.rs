//! The changed fields of an object. Rule 16: no Secret value gets through.

use secateur_inventory::HASH_ANNOTATION;
use serde_json::Value;

use crate::desired::Object;
use crate::fields::diff::Difference;
use crate::plan::{Inputs, Step};
use crate::redact::Redactor;
use crate::{Action, FieldChange, Shown, kinds};

pub(super) fn diff(
    inputs: Inputs,
    object: &Object,
    step: &Step,
    redactor: &Redactor,
) -> Vec<FieldChange> {
    if step.action == Action::Create {
        let unknown = |path: &String| FieldChange {
            path: path.clone(),
            before: None,
            after: Some(Shown::KnownAtApply),
        };
        return object.unknown.iter().map(unknown).collect();
    }
    let Some(trial) = inputs.observed.answers.trials.get(&object.id) else {
        return Vec::new();
    };
    let part = inputs.desired.part(&object.component);
    let had_secrets = part.is_some_and(|part| part.has_secret_values || part.used_lookup);
    let shown = trial
        .differences
        .iter()
        .filter(|d| !d.path.contains(HASH_ANNOTATION));
    shown
        .map(|difference| show(object, difference, redactor, had_secrets))
        .collect()
}

fn show(
    object: &Object,
    change: &Difference,
    redactor: &Redactor,
    had_secrets: bool,
) -> FieldChange {
    let Difference {
        path,
        before,
        after,
    } = change;
    let is_public = path == "type" || path == "immutable" || path.starts_with("metadata");
    let is_secret = (object.id.kind.pair() == kinds::SECRET && !is_public)
        || path.contains("last-applied-configuration")
        || [before, after].into_iter().flatten().any(|value| redactor.finds(value))
        // What is removed may be an earlier secret value, which this run has not seen.
        || (had_secrets && after.is_none());
    let is_unknown = object
        .unknown
        .iter()
        .any(|unknown| unknown.starts_with(path.as_str()));
    let side = |value: &Value| match is_secret || is_unknown {
        true => Shown::Hidden,
        false => Shown::Value(value.clone()),
    };
    FieldChange {
        path: path.clone(),
        before: before.as_ref().map(side),
        after: if is_unknown {
            Some(Shown::KnownAtApply)
        } else {
            after.as_ref().map(side)
        },
    }
}
