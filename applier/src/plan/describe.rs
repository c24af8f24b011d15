//! Turns a schedule into the public [`Plan`], which is shown to people and saved.
//!
//! The schedule holds typed reasons and is made for the executor; a plan holds text that is safe to
//! print. The executor also calls the `of_*` functions, so that what it reports as done is worded
//! as the plan was.

mod fields;
mod fingerprint;
mod notes;
mod restarts;
pub(crate) mod review;
mod trackers;
mod versions;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use secateur_cluster::Redactor;
use secateur_inventory::{ObjectId, kinds};
use secateur_release::{Moment, Object, Phase};

use super::{Fate, Hold, HookRun, HookState, Inputs, Orphan, Schedule, Step, StepReason};
use crate::{Action, Change, Plan, UnknownComponent, changes};

/// Describes a finished schedule. `now` is the time that the templates were rendered with.
pub(crate) fn plan(inputs: Inputs, schedule: &Schedule, redactor: &Redactor, now: i64) -> Plan {
    let finder = LazyCell::new(|| redactor.finder());
    let mut changes = Vec::with_capacity(schedule.steps.len());
    for (object, step) in inputs.desired.objects.values().zip(schedule.steps.values()) {
        let mut change = of_step(object, step);
        if step.writes || step.action == Action::Hold {
            change.diff = fields::diff(inputs, object, step, &finder);
        }
        if step.action != Action::Conflict {
            change
                .diff
                .extend(fields::untying(inputs, &object.id, step.action));
        }
        let hold = schedule
            .held_replaces
            .get(&object.id)
            .and_then(Option::as_ref);
        change.approvable = hold.is_some_and(Hold::is_approvable);
        changes.push(change);
    }
    // A hook's object can be an orphan too. One line is enough where both would say that it is
    // held, or where the orphan's would say "already gone" of a hook that is about to run.
    let is_shown_as_orphan = |hook: &HookRun| {
        let orphan = schedule.orphans.get(&hook.id);
        matches!(hook.state, HookState::Held(_)) && orphan.is_some_and(Orphan::is_pending)
    };
    let hooks = schedule.hooks.iter().filter(|it| !is_shown_as_orphan(it));
    changes.extend(hooks.map(of_hook));
    let inherited = schedule.inherited_hooks.iter();
    changes.extend(inherited.map(|(id, component)| of_inherited_hook(inputs, id, component)));
    for (id, orphan) in &schedule.orphans {
        if !schedule.is_made_again_by_a_hook(id) {
            changes.push(of_orphan(inputs, id, orphan));
        }
    }
    trackers::add_relabels(inputs, schedule, &mut changes);
    changes::sort(&mut changes);
    let mut notes = notes::notes(inputs, schedule);
    notes.extend(restarts::note(inputs, schedule));
    notes.extend(trackers::notes(inputs, schedule));
    Plan {
        engine: inputs.release.owner.name.clone(),
        revision: inputs.release.revision.clone(),
        prune_digest: schedule.digest.clone(),
        changes,
        notes,
        charts: Vec::new(),
        images: Vec::new(),
        unknown: UnknownComponent::all_of(inputs.release),
        refusals: Vec::new(),
        is_for_review: false,
        basis: fingerprint::fingerprint(inputs, schedule, now),
    }
}

pub(crate) fn of_step(object: &Object, step: &Step) -> Change {
    Change {
        repairs_drift: step.repairs_drift,
        contested: step.contested.clone(),
        ..Change::new(
            &object.component,
            step.action,
            step.reason.to_string(),
            crate::Object::of(&object.id, &object.resource.version),
        )
    }
}

pub(crate) fn of_hook(hook: &HookRun) -> Change {
    let phase = hook.phase.name();
    let (action, detail) = match (&hook.state, hook.step.action) {
        (HookState::Held(hold), _) => (Action::Hold, Some(hold.to_string())),
        (HookState::Succeeded, _) => (Action::Run, Some("has succeeded".to_owned())),
        (_, Action::Conflict) => (Action::Conflict, Some(hook.step.reason.to_string())),
        (_, Action::Adopt) => (
            Action::Run,
            Some("takes over the existing object".to_owned()),
        ),
        _ => (Action::Run, None),
    };
    let deletes = hook.deletes.iter().map(|moment| match moment {
        Moment::BeforeCreation => "the earlier one is deleted first",
        Moment::Success => "deleted on success",
        Moment::Failure => "deleted on failure",
        Moment::Removal => "deleted with its component",
    });
    let condition = (hook.phase == Phase::SyncFail).then(|| "only if the sync fails".to_owned());
    let parts = [format!("{phase} hook")]
        .into_iter()
        .chain(condition)
        .chain(detail);
    let reason = Vec::from_iter(parts.chain(deletes.map(str::to_owned))).join("; ");
    let object = crate::Object::of(&hook.id, &hook.version);
    Change {
        deletes: hook.deletes.iter().map(|moment| moment.name()).collect(),
        approvable: matches!(&hook.state, HookState::Held(hold) if hold.is_approvable()),
        ..Change::new(&hook.component, action, reason, object)
    }
}

pub(crate) fn of_inherited_hook(inputs: Inputs, id: &ObjectId, component: &str) -> Change {
    let version = inputs
        .desired
        .component(component)
        .and_then(|it| it.entries.get(id));
    let object = crate::Object::of(id, version.map_or("", String::as_str));
    let is_synced = inputs
        .desired
        .component(component)
        .is_some_and(|it| it.is_synced());
    let deployer = if is_synced { "Argo CD" } else { "Helm" };
    let reason = format!("left by a hook under {deployer}; it only gains this engine's labels");
    Change::new(component, Action::Adopt, reason, object)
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
    let takes_claims = contents.is_some_and(|contents| contents.takes_claims);
    let (action, mut reason) = match &orphan.fate {
        Fate::Prune if orphan.is_terminating => (Action::Prune, terminating(inputs, id)),
        Fate::Prune => (Action::Prune, orphan.cause.to_string()),
        Fate::Hold(Hold::Kind) if !takes.is_empty() => (Action::Hold, String::new()),
        Fate::Hold(Hold::Kind) if takes_claims => (
            Action::Hold,
            "its volume claims are set to go with it".to_owned(),
        ),
        Fate::Hold(Hold::Kind) if id.kind.pair() == kinds::ENGINE => (
            Action::Hold,
            "all that it installed would go with it".to_owned(),
        ),
        Fate::Hold(hold) if orphan.is_record => (
            Action::Hold,
            format!("{hold}; the component's cleanup waits with it"),
        ),
        Fate::Hold(hold) => (Action::Hold, hold.to_string()),
        Fate::Keep(keep) => (Action::Keep, keep.to_string()),
        Fate::Forget(why) => (Action::Forget, why.to_string()),
    };
    let sweep = inputs.release.sweep.as_ref();
    let dropped_in = sweep.and_then(|it| it.dropped_in.get(&(id.kind.clone(), id.name.clone())));
    if sweep.is_some() && orphan.is_pending() && !orphan.is_terminating {
        let origin = dropped_in.map_or(orphan.cause.to_string(), |it| format!("dropped in {it}"));
        // That a sweep waits for approval goes without saying.
        let is_plain = matches!(orphan.fate, Fate::Prune | Fate::Hold(Hold::Everything(_)))
            || reason.is_empty();
        reason = if is_plain {
            origin
        } else {
            format!("{origin}; {reason}")
        };
    }
    if !takes.is_empty() {
        let separator = if reason.is_empty() { "" } else { "; " };
        reason += &format!("{separator}would also delete {}", counted(&takes));
    }
    let untying = fields::untying(inputs, id, action);
    let diff = Vec::from_iter(untying.filter(|_| action != Action::Prune && sweep.is_none()));
    if !diff.is_empty() {
        reason += &format!("; {}", StepReason::Untied);
    }
    let object = crate::Object::of(id, &orphan.tracked.version);
    Change {
        takes,
        diff,
        dropped_in: dropped_in.cloned(),
        approvable: orphan.awaits_approval(),
        ..Change::new(&orphan.tracked.component, action, reason, object)
    }
}

/// The reason for an object that is already being deleted. It names the finalizers, since those are
/// what a person has to look at if it is stuck.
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

/// Counts in words, such as "2 Pod, 1 Secret objects".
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
