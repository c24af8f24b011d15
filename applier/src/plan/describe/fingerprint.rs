//! Computes a plan's `Fingerprint`, which tells when a saved plan is out of date.
//!
//! It must change when the plan would do something else, and stay the same through the unrelated
//! activity of a live cluster. So it leaves out the objects that are unchanged.

use std::collections::BTreeMap;

use secateur_inventory::{ObjectId, hex, sha256};
use serde_json::json;

use crate::plan::{Fate, HookState, Inputs, Schedule};
use crate::{Action, Fingerprint};

pub(super) fn fingerprint(inputs: Inputs, schedule: &Schedule, time: i64) -> Fingerprint {
    let mut source = vec![
        inputs.release.owner.id.clone(),
        json!(inputs.release.engine.spec.prune).to_string(),
    ];
    source.extend(inputs.desired.components.iter().map(|component| {
        let settings = &component.settings;
        json!([
            settings.name,
            component.facts.input_digest,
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
        // What comes from a seed not made yet is drawn anew by the apply.
        let hash = if object.unknown.is_empty() {
            &object.hash
        } else {
            ""
        };
        if step.action != Action::Unchanged {
            add(&object.id, step.action.as_str(), hash);
        }
    }
    let due = schedule
        .hooks
        .iter()
        .filter(|it| it.state == HookState::Due);
    for hook in due.filter(|hook| !schedule.steps.contains_key(&hook.id)) {
        add(&hook.id, hook.phase.name(), "");
    }
    // Plans that were saved without `inherited_hooks` must stay valid, so those are left out.
    for (id, orphan) in &schedule.orphans {
        // A prune and a hold count alike here. `held` tells them apart, so that the error can say
        // which way an object went.
        let intent = if orphan.is_pending() {
            "prune"
        } else {
            "release"
        };
        add(id, intent, "");
    }
    let orphans = schedule
        .orphans
        .iter()
        .filter_map(|(id, it)| match &it.fate {
            Fate::Hold(hold) => Some((id, hold)),
            _ => None,
        });
    let replaces = schedule.held_replaces.iter();
    let held = orphans.chain(replaces.filter_map(|(id, hold)| Some((id, hold.as_ref()?))));
    Fingerprint {
        held: held
            .map(|(id, it)| (id.key(), it.is_approvable()))
            .collect(),
        source: hex(&sha256(source)),
        time,
        objects,
    }
}
