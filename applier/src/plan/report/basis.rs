//! Digests of what a plan was made from, which tell when a saved one is out of date.

use std::collections::BTreeMap;

use secateur_inventory::{ObjectId, hex, sha256};
use serde_json::json;

use crate::plan::{Inputs, Schedule};
use crate::{Action, Basis};

pub(super) fn basis(inputs: Inputs, schedule: &Schedule, time: i64) -> Basis {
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
    for hook in &schedule.hooks {
        add(&hook.id, hook.phase.name(), "");
    }
    for (id, orphan) in &schedule.orphans {
        let intent = if orphan.is_pending() {
            "prune"
        } else {
            "release"
        };
        add(id, intent, "");
    }
    Basis {
        source: hex(&sha256(source)),
        time,
        objects,
    }
}
