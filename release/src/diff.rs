//! Finds the fields in which two objects differ.
//!
//! The applier uses this for the changes that a plan shows. The render uses it to compare two
//! renders of one chart. A null counts as an absent field throughout.

use std::collections::{BTreeMap, BTreeSet};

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
/// by `name` or by their merge key, so that one new item does not show all later ones as changed.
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
        (Value::Array(old), Value::Array(new)) if let Some(keyed) = Keyed::of(key, old, new) => {
            keyed.walk(&path, key, found);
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

/// The fields by which Kubernetes merges the items of a list of this name, besides `name`.
fn merge_keys(list: &str) -> &'static [&'static [&'static str]] {
    match list {
        "ports" => &[
            &["containerPort"],
            &["port"],
            &["containerPort", "protocol"],
            &["port", "protocol"],
        ],
        "volumeMounts" => &[&["mountPath"]],
        "volumeDevices" => &[&["devicePath"]],
        "hostAliases" => &[&["ip"]],
        "topologySpreadConstraints" => &[&["topologyKey"], &["topologyKey", "whenUnsatisfiable"]],
        "ownerReferences" => &[&["uid"]],
        "conditions" => &[&["type"]],
        _ => &[],
    }
}

/// Two lists in which every item has a key of its own, such as `name=web`.
struct Keyed<'a> {
    /// The first of the fields that the key is made of.
    field: &'static str,
    sides: [Vec<(String, &'a Value)>; 2],
}

impl<'a> Keyed<'a> {
    fn of(list: &str, old: &'a [Value], new: &'a [Value]) -> Option<Self> {
        let mut choices = [&["name"][..]]
            .into_iter()
            .chain(merge_keys(list).iter().copied());
        choices.find_map(|fields| {
            let sides = [Self::keys(fields, old)?, Self::keys(fields, new)?];
            Some(Self {
                field: fields[0],
                sides,
            })
        })
    }

    fn keys(fields: &[&str], items: &'a [Value]) -> Option<Vec<(String, &'a Value)>> {
        let key = |item: &'a Value| {
            let parts = fields.iter().map(|field| match &item[field] {
                Value::String(text) => Some(format!("{field}={text}")),
                Value::Number(number) if *field != "name" => Some(format!("{field}={number}")),
                Value::Null if *field == "protocol" => Some("protocol=TCP".to_owned()),
                _ => None,
            });
            Some((parts.collect::<Option<Vec<_>>>()?.join(","), item))
        };
        let keyed: Vec<_> = items.iter().map(key).collect::<Option<_>>()?;
        let distinct = BTreeSet::from_iter(keyed.iter().map(|it| &it.0));
        (distinct.len() == keyed.len()).then_some(keyed)
    }

    fn walk(&self, path: &str, list: &str, found: &mut Vec<Difference>) {
        let [old, new] = &self.sides;
        let [in_old, in_new] =
            [old, new].map(|side| BTreeMap::from_iter(side.iter().map(|it| (&it.0, it.1))));
        let added = new.iter().filter(|it| !in_old.contains_key(&it.0));
        for (key, _) in old.iter().chain(added) {
            let path = format!("{path}[{key}]");
            match (in_old.get(key).copied(), in_new.get(key).copied()) {
                (Some(old), Some(new)) => walk(path, list, old, new, found),
                (old, new) => found.push(Difference {
                    path,
                    key: list.to_owned(),
                    before: old.cloned(),
                    after: new.cloned(),
                }),
            }
        }
        // Matching by key would hide a change of order, which matters in lists such as `env`.
        let [old_order, new_order] = [old, new].map(|side| {
            side.iter()
                .filter(|it| in_old.contains_key(&it.0) && in_new.contains_key(&it.0))
        });
        if old_order.map(|it| &it.0).ne(new_order.map(|it| &it.0)) {
            let [before, after] = [old, new]
                .map(|side| Some(side.iter().map(|it| it.1[self.field].clone()).collect()));
            found.push(Difference {
                path: format!("{path}[*].{}", self.field),
                key: self.field.to_owned(),
                before,
                after,
            });
        }
    }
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
            (json!({"l": [a, b]}), json!({"l": [b, a]}), &["l[*].name"]),
            (
                json!({"ports": [{"port": 80}]}),
                json!({"ports": [{"port": 22}, {"port": 80, "targetPort": 81}]}),
                &["ports[port=80].targetPort", "ports[port=22]"],
            ),
            (
                json!({"ports": [{"port": 53}]}),
                json!({"ports": [{"port": 53, "protocol": "UDP"}, {"port": 53}]}),
                &["ports[port=53,protocol=UDP]"],
            ),
            (
                json!({"volumeMounts": [{"name": "a", "mountPath": "/b"}]}),
                json!({"volumeMounts": [{"name": "a", "mountPath": "/a"}, {"name": "a", "mountPath": "/b"}]}),
                &["volumeMounts[mountPath=/a]"],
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
