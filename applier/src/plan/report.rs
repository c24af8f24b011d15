//! A schedule as the [`Plan`] that is shown. Rule 16: no Secret value gets through.

use std::collections::BTreeMap;

use secateur_inventory::{HASH_ANNOTATION, ObjectId, hex, sha256};
use serde_json::{Value, json};

use super::diff::Difference;
use super::{Fate, Hold, HookRun, Inputs, Orphan, Schedule, Step};
use crate::desired::Object;
use crate::redact::Redactor;
use crate::{Action, Basis, Change, Class, FieldChange, Plan, Shown, kinds, report};

pub(crate) fn plan(inputs: Inputs, schedule: &Schedule, redactor: &Redactor, now: i64) -> Plan {
    let mut changes = Vec::with_capacity(schedule.steps.len());
    for (object, step) in inputs.desired.objects.values().zip(schedule.steps.values()) {
        let mut change = of_step(object, step);
        if step.writes {
            change.diff = diff(inputs, object, step, redactor);
        }
        changes.push(change);
    }
    changes.extend(schedule.hooks.iter().map(of_hook));
    let is_due = |id: &ObjectId| schedule.hooks.iter().any(|hook| hook.id == *id);
    for (id, orphan) in &schedule.orphans {
        if !(matches!(orphan.fate, Fate::Forget(_)) && is_due(id)) {
            changes.push(of_orphan(inputs, id, orphan));
        }
    }
    report::sort(&mut changes);
    Plan {
        engine: inputs.release.owner.name.clone(),
        revision: inputs.release.revision.clone(),
        prune_digest: schedule.digest.clone(),
        changes,
        notes: notes(inputs, schedule),
        basis: basis(inputs, schedule, now),
    }
}

pub(crate) fn of_step(object: &Object, step: &Step) -> Change {
    Change {
        repairs_drift: step.repairs_drift,
        ..Change::new(
            &object.component,
            step.action,
            step.reason.clone(),
            object.report(),
        )
    }
}

pub(crate) fn of_hook(hook: &HookRun) -> Change {
    let phase = hook.phase.name();
    let (action, reason) = match hook.step.action {
        Action::Conflict => (
            Action::Conflict,
            format!("{phase} hook; {}", hook.step.reason),
        ),
        Action::Adopt => (
            Action::Run,
            format!("{phase} hook; takes over the existing object"),
        ),
        _ => (Action::Run, format!("{phase} hook")),
    };
    Change::new(
        &hook.component,
        action,
        reason,
        crate::Object::of(&hook.id, &hook.version),
    )
}

pub(crate) fn of_orphan(inputs: Inputs, id: &ObjectId, orphan: &Orphan) -> Change {
    let contents = inputs
        .observed
        .answers
        .contents
        .get(id)
        .filter(|_| orphan.is_pending());
    let takes = contents
        .map(|contents| contents.counts.clone())
        .unwrap_or_default();
    let (action, mut reason) = match &orphan.fate {
        Fate::Prune if orphan.is_terminating => (Action::Prune, terminating(inputs, id)),
        Fate::Prune => (Action::Prune, orphan.cause.to_owned()),
        Fate::Hold(Hold::Kind) if !takes.is_empty() => (Action::Hold, String::new()),
        Fate::Hold(hold) => (Action::Hold, hold.to_string()),
        Fate::Keep(keep) => (Action::Keep, keep.to_string()),
        Fate::Forget(why) => (Action::Forget, (*why).to_owned()),
    };
    if !takes.is_empty() {
        let separator = if reason.is_empty() { "" } else { "; " };
        reason += &format!("{separator}would also delete {}", counted(&takes));
    }
    let object = crate::Object::of(id, &orphan.tracked.version);
    Change {
        takes,
        approvable: matches!(&orphan.fate, Fate::Hold(hold) if hold.is_approvable()),
        ..Change::new(&orphan.tracked.component, action, reason, object)
    }
}

fn terminating(inputs: Inputs, id: &ObjectId) -> String {
    match inputs
        .observed
        .live(id)
        .map(|live| live.metadata.finalizers.join(", "))
    {
        Some(names) if !names.is_empty() => format!("being deleted; finalizers: {names}"),
        _ => "being deleted".to_owned(),
    }
}

fn counted(takes: &BTreeMap<String, usize>) -> String {
    let kinds: Vec<_> = takes
        .iter()
        .map(|(kind, count)| format!("{count} {kind}"))
        .collect();
    let plural = if takes.values().sum::<usize>() == 1 {
        ""
    } else {
        "s"
    };
    format!("{} object{plural}", kinds.join(", "))
}

fn diff(inputs: Inputs, object: &Object, step: &Step, redactor: &Redactor) -> Vec<FieldChange> {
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

fn notes(inputs: Inputs, schedule: &Schedule) -> Vec<String> {
    let (mut notes, observed) = (Vec::new(), inputs.observed);
    let refusals = observed
        .answers
        .trials
        .values()
        .filter(|trial| trial.immutable.is_none());
    let (invalid, unasked): (Vec<_>, Vec<_>) = (refusals
        .filter_map(|trial| trial.refusal.as_ref()))
    .partition(|refusal| refusal.class() == Class::Invalid);
    notes.extend(
        invalid
            .iter()
            .map(|refusal| format!("A dry run was refused: {refusal}")),
    );
    if !unasked.is_empty() {
        notes.push(format!(
            "The server gave no dry run for {} of the changes, so their diffs lack removed fields.",
            unasked.len()
        ));
    }
    for helm in observed.stored.helm.values() {
        let (namespace, name) = helm.key.split_once('/').unwrap_or_default();
        notes.push(format!(
            "This takes over the Helm release {name}. Do not uninstall it, which would delete its \
             objects. Afterwards, retire its record: \
             kubectl delete secret -n {namespace} -l owner=helm,name={name}"
        ));
    }
    for removal in schedule
        .removals
        .iter()
        .filter(|removal| removal.may_clean_up)
    {
        if inputs.has_operand_cleanup(&removal.component) {
            notes.push(format!(
                "The record of {} has an operand's finalizer. Its cleanup runs before the prune, \
                 and may delete more than this plan lists.",
                removal.component
            ));
        }
    }
    notes
}

fn basis(inputs: Inputs, schedule: &Schedule, time: i64) -> Basis {
    let mut source = vec![
        inputs.release.owner.id.clone(),
        json!(inputs.release.engine.spec.prune).to_string(),
    ];
    source.extend(inputs.desired.parts.iter().map(|part| {
        let settings = &part.settings;
        json!([
            settings.name,
            part.facts.input_digest,
            settings.patches,
            settings.ignore_fields
        ])
        .to_string()
    }));
    let mut objects = BTreeMap::new();
    let mut add = |id: &ObjectId, intent: &str, hash: &str| {
        // A controller's status writes move the resourceVersion, but not the generation.
        let state = inputs
            .observed
            .live(id)
            .map(|live| &live.metadata)
            .map(|live| match live.generation {
                0 => format!("{} {}", live.uid, live.resource_version),
                generation => format!("{} {generation}", live.uid),
            });
        let digest = sha256([intent, hash, &state.unwrap_or_default()]);
        objects.insert(id.key(), hex(&digest[..16]));
    };
    for (object, step) in inputs.desired.objects.values().zip(schedule.steps.values()) {
        if step.action != Action::Unchanged {
            add(
                &object.id,
                step.action.as_str(),
                if object.unknown.is_empty() {
                    &object.hash
                } else {
                    ""
                },
            );
        }
    }
    for hook in &schedule.hooks {
        add(&hook.id, hook.phase.name(), "");
    }
    for (id, orphan) in &schedule.orphans {
        add(
            id,
            if orphan.is_pending() {
                "prune"
            } else {
                "release"
            },
            "",
        );
    }
    Basis {
        source: hex(&sha256(source)),
        time,
        objects,
    }
}
