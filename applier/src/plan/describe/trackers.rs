//! Shows a takeover from Flux or Argo CD in the plan: the marks that go, and what is left to do.

use secateur_inventory::{GroupKind, ObjectId};
use secateur_release::diff;
use serde_json::{Value, json};

use crate::plan::{Inputs, Schedule};
use crate::{Action, Change, FieldChange, Shown};

/// A repository can have hundreds of trackers, and the notes on each are alike.
const MOST_NOTES: usize = 10;

/// Adds each relabelling to its object's line. A hook that does not run gets a line for it.
pub(super) fn add_relabels(inputs: Inputs, schedule: &Schedule, changes: &mut Vec<Change>) {
    let mut unshown = schedule.relabels.clone();
    for change in changes.iter_mut().filter(|_| !schedule.relabels.is_empty()) {
        let object = &change.object;
        let namespace = Some(object.namespace.as_str()).filter(|it| !it.is_empty());
        let id = GroupKind::of(&object.api_version, &object.kind).object(namespace, &object.name);
        if unshown.remove(&id).is_some() {
            let mut fields = fields(inputs, schedule, &id);
            fields.retain(|field| change.diff.iter().all(|it| it.path != field.path));
            change.diff.extend(fields);
        }
    }
    let hooks = inputs.desired.components.iter().flat_map(|it| &it.hooks);
    for hook in hooks.filter(|it| unshown.remove(&it.id).is_some()) {
        let object = crate::Object::of(&hook.id, &hook.resource.version);
        let reason = crate::plan::StepReason::Unmarked.to_string();
        changes.push(Change {
            diff: fields(inputs, schedule, &hook.id),
            ..Change::new(&hook.component, Action::Update, reason, object)
        });
    }
}

fn fields(inputs: Inputs, schedule: &Schedule, id: &ObjectId) -> Vec<FieldChange> {
    let Some((relabel, live)) = schedule.relabels.get(id).zip(inputs.observed.live(id)) else {
        return Vec::new();
    };
    let mut before = json!({});
    for mark in &relabel.removed {
        before["metadata"][mark.map][&mark.key] = json!(mark.value(&live.metadata));
    }
    let after = relabel.patch(&live.metadata, &inputs.release.owner);
    let shown = |it: diff::Difference| FieldChange {
        path: it.path,
        before: it.before.map(Shown::Value),
        after: it.after.map(Shown::Value),
    };
    let differences = diff::between(&before, &after.unwrap_or(Value::Null));
    differences.into_iter().map(shown).collect()
}

pub(super) fn notes(inputs: Inputs, schedule: &Schedule) -> Vec<String> {
    let trackers = &inputs.observed.trackers;
    let obstacles = trackers.obstacles.iter();
    let mut notes = capped(obstacles.map(|it| format!("`apply` refuses while {it}")));
    notes.extend(capped(trackers.missing.iter().map(|name| {
        format!(
            "Marks name {name}, which this cluster does not have. If it is on another cluster, stop it \
             there first. What else it deployed is not looked for."
        )
    })));
    notes.extend(capped(trackers.sources.iter().map(|(id, source)| {
        let is_left = |object: &&ObjectId| {
            schedule.orphans.contains_key(object) && !schedule.relabels.contains_key(object)
        };
        let listed = source.tracker.entries.iter().flat_map(|it| it.keys());
        match (source.is_replaced, listed.filter(is_left).count()) {
            (false, left @ 1..) => format!(
                "This takes over only part of {id}, since no component has its folder, chart or release \
                 name. It keeps {left} of its objects. Take the adopted ones out of its source before it \
                 runs again."
            ),
            _ => format!("This takes over {id}. {}", source.tracker.farewell()),
        }
    })));
    notes
}

fn capped(mut notes: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown = Vec::from_iter(notes.by_ref().take(MOST_NOTES));
    if let more @ 1.. = notes.count() {
        shown.push(format!("The like goes for {more} more."));
    }
    shown
}
