//! Compares and merges manifests and live objects on our side, where the server's apply will not.
//!
//! Each function takes a `shape`: the union of the live object's `managedFields`, which says how
//! its lists are merged. `observe::trial` uses them to work out the object that a release wants.
//! See rules 26 and 27 in docs/safety-rules.md.

use serde_json::Value;

use super::path::{Path, Step};
use super::set::FieldSet;

/// How finely [`beyond`] names a map that the other side lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grain {
    /// As one path.
    Branches,
    /// Field by field, so that what others have put in that map is not named with it.
    Leaves,
}

/// What `object` has and `manifest` lacks. An item of a list is always named whole.
pub(crate) fn beyond(object: &Value, manifest: &Value, shape: FieldSet, grain: Grain) -> Vec<Path> {
    let (mut found, mut left) = (Vec::new(), vec![(Path::default(), object, manifest, shape)]);
    while let Some((path, object, manifest, shape)) = left.pop() {
        for (step, part) in shape.parts(object).unwrap_or_default() {
            let (inner, theirs) = (shape.after(&step), step.get(manifest));
            let is_divisible = || {
                matches!(step, Step::Field(_))
                    && inner.parts(part).is_some_and(|parts| !parts.is_empty())
            };
            match theirs {
                Some(theirs) if theirs == part => {}
                Some(theirs) => left.push((path.with(step), part, theirs, inner)),
                None if grain == Grain::Leaves && is_divisible() => {
                    left.push((path.with(step), part, &Value::Null, inner));
                }
                None => found.push(path.with(step)),
            }
        }
    }
    found.retain(|path| !path.is_in("status"));
    found
}

/// The fields that differ between two states of one object.
pub(crate) fn changed(before: &Value, after: &Value, shape: FieldSet) -> Vec<Path> {
    let mut found = beyond(before, after, shape, Grain::Leaves);
    let mut left = vec![(Path::default(), before, after, shape)];
    while let Some((path, before, after, shape)) = left.pop() {
        let Some(parts) = shape.parts(after).filter(|_| !before.is_null()) else {
            found.push(path);
            continue;
        };
        for (step, part) in parts {
            let (was, inner) = (step.get(before).unwrap_or(&Value::Null), shape.after(&step));
            if was != part {
                left.push((path.with(step), was, part, inner));
            }
        }
    }
    found
}

/// The part of `object` that is in `owned`. Of what we own, that is the manifest that we applied,
/// less the fields that others have taken since.
pub(crate) fn owned_part(object: &Value, owned: FieldSet) -> Value {
    let Some(parts) = owned.parts(object) else {
        return object.clone();
    };
    let parts = parts.into_iter().filter_map(|(step, part)| {
        let inner = owned.after(&step);
        (!inner.0.is_null()).then(|| (step, owned_part(part, inner)))
    });
    if object.is_array() {
        return parts.map(|(_, item)| item).collect();
    }
    let field = |(step, part)| match step {
        Step::Field(name) => Some((name, part)),
        Step::Item(_) | Step::Member(_) => None,
    };
    Value::Object(parts.filter_map(field).collect())
}

/// Removes a field, and each map or list above it that this leaves empty and `manifest` lacks.
pub(crate) fn remove_with_husks(path: &Path, object: &mut Value, manifest: &Value) {
    path.remove(object);
    let parent = path.parent();
    let is_empty = match parent.get(object) {
        Some(Value::Object(fields)) => fields.is_empty(),
        Some(Value::Array(items)) => items.is_empty(),
        _ => false,
    };
    if is_empty && parent.get(manifest).is_none() {
        remove_with_husks(&parent, object, manifest);
    }
}

/// `live` with all that `manifest` sets. Unlike the server's apply, it takes a list whose keys
/// repeat: each of the manifest's items is kept, in its order.
pub(crate) fn overlaid(live: &Value, manifest: &Value, shape: FieldSet) -> Value {
    let Some(wanted) = shape.parts(manifest) else {
        return manifest.clone();
    };
    match (live, manifest) {
        (Value::Object(_), Value::Object(_)) => {
            let mut merged = live.clone();
            for (step, part) in wanted {
                let was = step.get(live).unwrap_or(&Value::Null);
                let part = overlaid(was, part, shape.after(&step));
                Path::default().with(step).set(&mut merged, part);
            }
            merged
        }
        (Value::Array(_), Value::Array(_)) => overlaid_list(live, manifest, &wanted, shape),
        _ => manifest.clone(),
    }
}

fn overlaid_list(
    live: &Value,
    manifest: &Value,
    wanted: &[(Step, &Value)],
    shape: FieldSet,
) -> Value {
    let item = |(step, item): &(Step, &Value)| {
        let is_repeated = wanted.iter().filter(|(other, _)| other == step).count() > 1;
        match step.get(live).filter(|_| !is_repeated) {
            Some(was) => overlaid(was, item, shape.after(step)),
            None => Value::clone(item),
        }
    };
    let mut merged: Vec<_> = wanted.iter().map(item).collect();
    // Others' items keep their places, so that merging again changes nothing.
    let lives = shape.parts(live).unwrap_or_default();
    for (index, (step, theirs)) in lives.into_iter().enumerate() {
        if step.get(manifest).is_none() {
            merged.insert(index.min(merged.len()), theirs.clone());
        }
    }
    merged.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shape() -> Value {
        json!({
            "f:env": {r#"k:{"name":"A"}"#: {"f:value": {}}},
            "f:ports": {r#"k:{"port":80,"protocol":"TCP"}"#: {"f:name": {}}},
            "f:selector": {},
            "f:args": {},
            "f:finalizers": {r#"v:"a""#: {}},
        })
    }

    #[test]
    fn rule_26_a_dropped_field_is_named_without_what_others_put_beside_it() {
        for (before, now, expected) in [
            (
                json!({"data": {"a": 1, "b": 2}}),
                json!({}),
                &["/data/a", "/data/b"][..],
            ),
            (json!({"data": {"a": 1}}), json!({"data": {"a": 2}}), &[]),
            (
                json!({"data": {"a": 1}}),
                json!({"data": {"a": null}}),
                &["/data/a"],
            ),
            (json!({"data": {"a": null}}), json!({}), &["/data"]),
            (
                json!({"selector": {"a": 1, "b": 2}}),
                json!({"selector": {"a": 1}}),
                &[],
            ),
            (json!({"selector": {"a": 1}}), json!({}), &["/selector"]),
            (json!({"args": ["a", "b"]}), json!({"args": ["a"]}), &[]),
            (
                json!({"finalizers": ["a", "b"]}),
                json!({"finalizers": ["a"]}),
                &["/finalizers/1"],
            ),
            (
                json!({"env": [{"name": "A", "value": 1}]}),
                json!({}),
                &["/env/0"],
            ),
            (
                json!({"ports": [{"port": 80, "name": "x"}, {"port": 80, "protocol": "UDP"}]}),
                json!({"ports": [{"port": 80, "protocol": "TCP"}]}),
                &["/ports/0/name", "/ports/1"],
            ),
            (
                json!({"unowned": [{"name": "a"}, {"name": "b"}]}),
                json!({"unowned": [{"name": "b"}]}),
                &["/unowned/0"],
            ),
        ] {
            let dropped = beyond(&before, &now, FieldSet(&shape()), Grain::Leaves);
            let mut found = Vec::from_iter(dropped.iter().map(|it| it.pointer_in(&before)));
            found.sort();
            assert_eq!(found, expected, "{before} to {now}");
        }
    }

    #[test]
    fn rule_27_the_manifest_wins_and_merging_again_changes_nothing() {
        let env = |name: &str, value: u8| json!({"name": name, "value": value});
        for (live, manifest, expected) in [
            (
                json!({"env": [env("A", 1), env("THEIRS", 0), env("A", 2)]}),
                json!({"env": [env("A", 1), env("A", 3)]}),
                json!({"env": [env("A", 1), env("THEIRS", 0), env("A", 3)]}),
            ),
            (
                json!({"env": [env("A", 1), env("A", 2)]}),
                json!({"env": [env("A", 3)]}),
                json!({"env": [env("A", 3)]}),
            ),
            (
                json!({"ports": [{"port": 80, "protocol": "TCP", "nodePort": 30080}]}),
                json!({"ports": [{"port": 80, "name": "x"}]}),
                json!({"ports": [{"port": 80, "protocol": "TCP", "nodePort": 30080, "name": "x"}]}),
            ),
            (
                json!({"selector": {"a": 1}, "args": ["a"], "data": {"theirs": 1}}),
                json!({"selector": {"b": 1}, "args": ["b"], "data": {"ours": 1, "unset": null}}),
                json!({"selector": {"b": 1}, "args": ["b"], "data": {"theirs": 1, "ours": 1}}),
            ),
        ] {
            let merged = overlaid(&live, &manifest, FieldSet(&shape()));
            assert_eq!(merged, expected);
            assert_eq!(overlaid(&merged, &manifest, FieldSet(&shape())), merged);
        }
    }
}
