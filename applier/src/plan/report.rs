//! A schedule as the [`Plan`] that is shown.

mod basis;
mod fields;
mod notes;

use std::collections::BTreeMap;

use secateur_inventory::ObjectId;

use super::{Fate, Hold, HookRun, Inputs, Orphan, Schedule, Step};
use crate::desired::Object;
use crate::redact::Redactor;
use crate::{Action, Change, Plan, report};

pub(crate) fn plan(inputs: Inputs, schedule: &Schedule, redactor: &Redactor, now: i64) -> Plan {
    let mut changes = Vec::with_capacity(schedule.steps.len());
    for (object, step) in inputs.desired.objects.values().zip(schedule.steps.values()) {
        let mut change = of_step(object, step);
        if step.writes {
            change.diff = fields::diff(inputs, object, step, redactor);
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
        notes: notes::notes(inputs, schedule),
        basis: basis::basis(inputs, schedule, now),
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
        approvable: orphan.awaits_approval(),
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
