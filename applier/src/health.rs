//! Decides from a live object's status whether it is ready.
//!
//! The executor's waits and [`status`](crate::status()) both ask here. A `healthChecks` rule of the
//! component comes first, then the rule for a built-in kind (`built_in`), and otherwise the
//! conventions that most custom resources follow (`custom`). See rule 18 in docs/safety-rules.md.

mod built_in;
pub(crate) mod claims;
mod custom;
pub(crate) mod pods;

use secateur_crds::HealthCheck;
use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

/// The verdict on one object, with the reason unless it is ready. `Failed` ends a wait at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    Ready,
    Waiting(String),
    Failed(String),
}

/// Whether there is anything to wait for once the object exists.
pub(crate) fn has_status(id: &ObjectId, checks: &[HealthCheck]) -> bool {
    !kinds::is_built_in(&id.kind)
        || built_in::rule(&id.kind).is_some()
        || custom::check_for(id, checks).is_some()
}

/// Judges `object`, which must be the whole object and not only its metadata.
pub(crate) fn of(id: &ObjectId, object: &Value, checks: &[HealthCheck]) -> Health {
    // A Job's TTL deletes it once it has ended, and how it ended still counts.
    if !object["metadata"]["deletionTimestamp"].is_null() && id.kind.pair() != kinds::JOB {
        return Health::Waiting("it is being deleted".to_owned());
    }
    // Right after a write, the status still describes the previous spec.
    if is_behind(object, &object["status"]) {
        return Health::Waiting(NOT_OBSERVED.to_owned());
    }
    match (custom::check_for(id, checks), built_in::rule(&id.kind)) {
        (Some(check), _) => custom::by_check(object, check),
        (None, Some(rule)) => rule(object),
        (None, None) => custom::by_convention(id, object),
    }
}

const NOT_OBSERVED: &str = "its controller has not seen this generation";

/// Whether a status or a condition says that it is about an earlier generation.
fn is_behind(object: &Value, report: &Value) -> bool {
    let generations = report["observedGeneration"]
        .as_i64()
        .zip(object["metadata"]["generation"].as_i64());
    generations.is_some_and(|(observed, generation)| observed < generation)
}

fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions
        .find(|condition| condition["type"] == name)
        .unwrap_or(&Value::Null)
}

fn is_true(condition: &Value) -> bool {
    condition["status"] == "True"
}

/// A condition in words, for a person who waits on it.
fn explain(condition: &Value) -> String {
    let words = ["reason", "message"].map(|key| condition[key].as_str().unwrap_or_default());
    match words {
        ["", ""] => {
            let [name, status] =
                ["type", "status"].map(|key| condition[key].as_str().unwrap_or("unknown"));
            format!("{name} is {status}")
        }
        [text, ""] | ["", text] => text.to_owned(),
        [reason, message] => format!("{reason}: {message}"),
    }
}

/// `Waiting` for the first of `counts` that is below `wanted`. Each is a field of `status`, with
/// the words that describe it.
fn short_of(object: &Value, wanted: i64, counts: &[(&str, &str)]) -> Option<Health> {
    counts.iter().find_map(|(field, what)| {
        let count = object["status"][field].as_i64().unwrap_or(0);
        (count < wanted).then(|| Health::Waiting(format!("{count} of {wanted} {what}")))
    })
}

#[cfg(test)]
mod tests;
