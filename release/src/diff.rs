//! Finds the fields in which two objects differ.
//!
//! The applier uses this for the changes that a plan shows. The render uses it to compare two
//! renders of one chart. A null counts as an absent field throughout.

use std::collections::BTreeSet;

use serde_json::Value;

/// One field that differs. It can hold Secret values, so do not print it: the plan's report decides
/// what is shown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Where the field is, such as `spec.containers[name=web].image`.
    pub path: String,
    /// The last key of the path. For an item of a list, it is the list's.
    pub key: String,
    /// `None` if the field is added.
    pub before: Option<Value>,
    /// `None` if the field is removed.
    pub after: Option<Value>,
}

/// Fields that differ without any change to what was applied, and so are not compared.
const BOOKKEEPING: [&str; 5] = [
    "apiVersion",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.resourceVersion",
    "status",
];

/// Lists the differences, leaving out `status` and the server's bookkeeping. List items are matched
/// by `name` where possible, so that one new item does not show all later ones as changed.
pub fn between(before: &Value, after: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    walk(String::new(), "", before, after, &mut found);
    found
}

/// Estimates what applying `manifest` would set, for when the server cannot be asked for a dry run.
/// Fields that only `live` has are left out, as they may be defaults or another writer's. So are
/// new empty lists, which the server usually drops.
pub fn set_by(live: &Value, manifest: &Value) -> Vec<Difference> {
    let is_empty = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    let mut found = between(live, manifest);
    found.retain(|d| {
        d.after
            .as_ref()
            .is_some_and(|after| d.before.is_some() || !is_empty(after))
    });
    found
}

/// The JSON merge patch that turns `before` into `after`.
pub fn merge_patch(before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else {
        return after.clone();
    };
    let keys = old.keys().chain(new.keys()).collect::<BTreeSet<_>>();
    let changed = keys.into_iter().filter(|key| before[key] != after[key]);
    let entry = |key: &String| (key.clone(), merge_patch(&before[key], &after[key]));
    Value::Object(changed.map(entry).collect())
}

fn walk(path: String, key: &str, before: &Value, after: &Value, found: &mut Vec<Difference>) {
    if before == after || BOOKKEEPING.contains(&path.as_str()) {
        return;
    }
    match (before, after) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let maps = [before, after].into_iter().filter_map(Value::as_object);
            for key in maps.flat_map(|map| map.keys()).collect::<BTreeSet<_>>() {
                walk(field(&path, key), key, &before[key], &after[key], found);
            }
        }
        (Value::Array(old), Value::Array(new)) if let Some(names) = common_order(old, new) => {
            for name in names {
                let [old, new] =
                    [old, new].map(|items| items.iter().find(|item| item["name"] == name));
                let path = format!("{path}[name={name}]");
                match old.zip(new) {
                    Some((old, new)) => walk(path, key, old, new, found),
                    None => found.push(Difference {
                        path,
                        key: key.to_owned(),
                        before: old.cloned(),
                        after: new.cloned(),
                    }),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                walk(format!("{path}[{index}]"), key, old, new, found);
            }
        }
        _ => {
            let side = |value: &Value| (!value.is_null()).then(|| value.clone());
            found.push(Difference {
                path,
                key: key.to_owned(),
                before: side(before),
                after: side(after),
            });
        }
    }
}

fn field(path: &str, key: &str) -> String {
    let is_plain = key
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    match (path, is_plain && !key.is_empty()) {
        ("", true) => key.to_owned(),
        (_, true) => format!("{path}.{key}"),
        (_, false) => format!("{path}[{}]", Value::from(key)),
    }
}

/// The names of the items of both lists, if the lists can be compared by name: every item has a
/// unique one, and the shared names are in the same order. Comparing by name would hide a change of
/// order, which matters in lists such as `env`.
fn common_order<'a>(old: &'a [Value], new: &'a [Value]) -> Option<Vec<&'a str>> {
    let names = |items: &'a [Value]| {
        let names: Vec<_> = items
            .iter()
            .map(|item| item["name"].as_str())
            .collect::<Option<_>>()?;
        (names.iter().collect::<BTreeSet<_>>().len() == names.len()).then_some(names)
    };
    let (old, new) = (names(old)?, names(new)?);
    let (kept, added): (Vec<&str>, Vec<&str>) = new.iter().partition(|name| old.contains(name));
    let is_ordered = old.iter().filter(|name| new.contains(name)).eq(&kept);
    is_ordered.then(|| [old, added].concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_difference_is_named_by_its_field() {
        let (a, b) = (json!({"name": "a", "v": 1}), json!({"name": "b", "v": 1}));
        for (before, after, expected) in [
            (json!({"x": {"y": 1}}), json!({"x": {"y": 2}}), &["x.y"][..]),
            (
                json!({}),
                json!({"data": {"a.b": 1, "c": 2}}),
                &[r#"data["a.b"]"#, "data.c"],
            ),
            (
                json!({"l": [a]}),
                json!({"l": [b, {"name": "a", "v": 2}]}),
                &["l[name=a].v", "l[name=b]"],
            ),
            (
                json!({"l": [a, b]}),
                json!({"l": [b, a]}),
                &["l[0].name", "l[1].name"],
            ),
            (json!({"l": [1]}), json!({"l": [1, 2]}), &["l"]),
            (json!({"status": 1, "x": {}}), json!({"status": 2}), &[]),
        ] {
            let paths: Vec<_> = between(&before, &after)
                .into_iter()
                .map(|d| d.path)
                .collect();
            assert_eq!(paths, expected);
        }
    }
}
