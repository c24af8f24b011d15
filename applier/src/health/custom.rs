//! The readiness rules for kinds that have no built-in one, and the `healthChecks` of a component.
//!
//! Without a `healthChecks` rule, a resource is judged by its `Ready`, `Reconciling` and `Stalled`
//! conditions. Grove's kinds (`grove.io`) have none of these, and are judged by their replica
//! counts.

use secateur_crds::{HealthCheck, HealthTest};
use secateur_expressions::{Error, Expression};
use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

use super::{Health, NOT_OBSERVED, condition, explain, is_behind, is_true, short_of};

/// The `healthChecks` rule that applies to this object, if any.
pub(super) fn check_for<'a>(id: &ObjectId, checks: &'a [HealthCheck]) -> Option<&'a HealthCheck> {
    let matching = checks.iter().filter(|check| {
        (check.kind == id.kind.kind || check.kind.is_empty())
            && check.group().is_none_or(|group| group == id.kind.group)
            && check.name.as_ref().is_none_or(|name| *name == id.name)
    });
    // A rule for one object wins over one for its kind, and that over one for its group.
    matching.min_by_key(|check| (check.name.is_none(), check.kind.is_empty()))
}

/// Waiting while `inProgress` holds, then failed if any `failed` test does, and otherwise ready once
/// `current` and all `ready` tests do. That is Flux's order.
pub(super) fn by_check(object: &Value, check: &HealthCheck) -> Health {
    let judge = || {
        if let Some(text) = &check.in_progress
            && let (true, reason) = evaluate(object, text)?
        {
            return Ok(Health::Waiting(reason));
        }
        for test in &check.failed {
            if let (true, reason) = run(object, test)? {
                return Ok(Health::Failed(reason));
            }
        }
        let current = check.current.iter().map(|text| evaluate(object, text));
        for outcome in current.chain(check.ready.iter().map(|test| run(object, test))) {
            if let (false, reason) = outcome? {
                return Ok(Health::Waiting(reason));
            }
        }
        Ok(Health::Ready)
    };
    judge().unwrap_or_else(|undecided: Health| undecided)
}

/// Whether a test holds, and what it found. The error is the verdict if there is no telling.
type Outcome = Result<(bool, String), Health>;

fn run(object: &Value, test: &HealthTest) -> Outcome {
    match &test.expression {
        Some(text) => evaluate(object, text),
        None => Ok((holds(object, test), describe(object, test))),
    }
}

fn evaluate(object: &Value, text: &str) -> Outcome {
    let shown = Vec::from_iter(text.split_whitespace()).join(" ");
    match Expression::parse(text).and_then(|it| it.holds(object)) {
        Ok(answer) => Ok((answer, format!("`{shown}` is {answer}"))),
        // A new object has no status yet.
        Err(Error::Undecided(why)) => {
            Err(Health::Waiting(format!("`{shown}` has no answer: {why}")))
        }
        Err(error) => Err(Health::Failed(format!("`{shown}` cannot be used: {error}"))),
    }
}

fn holds(object: &Value, test: &HealthTest) -> bool {
    if let Some(name) = &test.condition {
        let found = condition(object, name);
        return found["status"] == test.status() && !is_behind(object, found);
    }
    let at = |path: &Option<String>| object.pointer(path.as_deref()?);
    let expected = test.equals.as_ref().or(at(&test.equals_path));
    at(&test.path)
        .zip(expected)
        .is_some_and(|(found, expected)| {
            found == expected || (found.is_number() && found.as_f64() == expected.as_f64())
        })
}

/// Says what a test found. Only values under `/status` are quoted, since others may be secret.
fn describe(object: &Value, test: &HealthTest) -> String {
    let path = test.path.as_deref().unwrap_or_default();
    match (&test.condition, object.pointer(path)) {
        (Some(name), _) => match condition(object, name) {
            Value::Null => format!("it has no {name} condition"),
            found if is_behind(object, found) => NOT_OBSERVED.to_owned(),
            found => explain(found),
        },
        (None, Some(found)) if path.starts_with("/status") => format!("{path} is {found}"),
        (None, Some(_)) => format!("the test of {path} decides so"),
        (None, None) => format!("{path} is not set"),
    }
}

/// Judges by the usual conditions. An object that has none counts as ready, because many kinds
/// never report any.
pub(super) fn by_convention(id: &ObjectId, object: &Value) -> Health {
    if id.kind.group == "grove.io" && id.kind.kind.starts_with("Pod") {
        return grove(id, object);
    }
    let [stalled, reconciling, ready] =
        ["Stalled", "Reconciling", "Ready"].map(|c| condition(object, c));
    // We know that our own kind reports, so an Engine that is silent has not been looked at yet.
    if id.kind.pair() == kinds::ENGINE && ready.is_null() {
        Health::Waiting(NOT_OBSERVED.to_owned())
    } else if is_true(stalled) && !is_behind(object, stalled) {
        Health::Failed(explain(stalled))
    } else if is_true(reconciling) {
        Health::Waiting(explain(reconciling))
    } else if is_behind(object, ready) {
        Health::Waiting(NOT_OBSERVED.to_owned())
    } else if ready.is_null() || is_true(ready) {
        Health::Ready
    } else {
        Health::Waiting(explain(ready))
    }
}

fn grove(id: &ObjectId, object: &Value) -> Health {
    if object["status"]["observedGeneration"].is_null() {
        return Health::Waiting(NOT_OBSERVED.to_owned());
    }
    let up = match id.kind.kind.as_str() {
        "PodClique" => ("readyReplicas", "replicas are ready"),
        _ => ("availableReplicas", "replicas are available"),
    };
    let wanted = object["spec"]["replicas"].as_i64().unwrap_or(0);
    short_of(
        object,
        wanted,
        &[("updatedReplicas", "replicas are updated"), up],
    )
    .unwrap_or(Health::Ready)
}
