//! Tells from `managedFields` whether someone may have edited an object that we applied.
//!
//! When another writer changes a field, the server takes that field out of our entry. So if our
//! entry still covers every field of the manifest, the object has not drifted. That needs only
//! metadata, and is not misled by values that the server normalises. Where it is in doubt, the
//! planner asks for a dry run.

use secateur_cluster::{Live, MANAGER};
use secateur_inventory::{ManagedFields, Metadata};
use secateur_release::Object;
use serde_json::{Map, Value};

use super::path::has_key;
use super::set::fields;
use super::yields;

/// Whether this is the entry that our server-side apply maintains.
pub(crate) fn is_our_apply(entry: &ManagedFields) -> bool {
    entry.manager == MANAGER && entry.operation == "Apply" && entry.subresource.is_none()
}

pub(crate) fn our_fields(live: &Metadata) -> Value {
    live.managed_fields
        .iter()
        .find(|entry| is_our_apply(entry))
        .map(fields)
        .unwrap_or_default()
}

/// Whether any field of the manifest may no longer have its value. A dry run then tells.
pub(crate) fn is_in_doubt(object: &Object, yielded: &[String], live: &Live) -> bool {
    let reduced = (!yielded.is_empty()).then(|| yields::without(object, yielded));
    let Value::Object(manifest) = reduced.as_ref().unwrap_or(&object.body) else {
        return true;
    };
    let ours = our_fields(&live.metadata);
    let check = Check {
        live: &live.metadata,
    };
    let is_identity = |path: &[&str]| {
        matches!(
            path,
            ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"]
        )
    };
    !check.map(manifest, &ours, &live.body, &mut Vec::new(), &is_identity)
}

/// A walk over a manifest and our `fieldsV1` tree, side by side.
struct Check<'a> {
    live: &'a Metadata,
}

/// Says which paths need no owner. The server tracks none for an object's name and kind.
type Exempt<'a> = &'a dyn Fn(&[&str]) -> bool;

impl Check<'_> {
    /// Whether all that `wanted` sets is in `owned`, our fields at the same path. `live` is the
    /// value there, or null if only metadata was read.
    fn covers<'v>(
        &self,
        wanted: &'v Value,
        owned: &Value,
        live: &Value,
        path: &mut Vec<&'v str>,
        exempt: Exempt,
    ) -> bool {
        let is_leaf = owned.as_object().is_some_and(Map::is_empty);
        match wanted {
            Value::Null => true,
            _ if exempt(path) => true,
            // A leaf is normally a value that we own whole. But in a custom resource a map also
            // stays ours as a leaf after all its fields are taken, so the values are compared if we
            // have them.
            Value::Object(_) | Value::Array(_) if is_leaf => {
                live.is_null() || is_within(wanted, live)
            }
            Value::Object(map) if !map.is_empty() => self.map(map, owned, live, path, exempt),
            Value::Array(items) if !items.is_empty() => self.list(items, owned, live, path),
            Value::Object(_) => true,
            // An empty list that merges by key is in nobody's entry, so its absence from ours
            // proves nothing. An empty atomic list is in ours, until another writer takes it.
            Value::Array(_) => !owned.is_null() || !self.is_anothers_leaf(path),
            _ => !owned.is_null(),
        }
    }

    fn map<'v>(
        &self,
        wanted: &'v Map<String, Value>,
        owned: &Value,
        live: &Value,
        path: &mut Vec<&'v str>,
        exempt: Exempt,
    ) -> bool {
        wanted.iter().all(|(key, value)| {
            path.push(key);
            let covered = self.covers(value, &owned[format!("f:{key}")], &live[key], path, exempt);
            path.pop();
            covered
        })
    }

    fn list<'v>(
        &self,
        wanted: &'v [Value],
        owned: &Value,
        live: &Value,
        path: &mut Vec<&'v str>,
    ) -> bool {
        let members = owned
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(key, fields)| {
                let (tag, json) = key.split_at_checked(2)?;
                Some((
                    key.as_str(),
                    tag == "v:",
                    serde_json::from_str::<Value>(json).ok()?,
                    fields,
                ))
            });
        let members: Vec<_> = members.collect();
        let covered = |item: &'v Value| {
            members
                .iter()
                .any(|(name, is_value, key, fields): &(_, _, _, &Value)| {
                    if *is_value {
                        return key == item;
                    }
                    let mut lives = live.as_array().into_iter().flatten();
                    let live = lives
                        .find(|live| has_key(live, key))
                        .unwrap_or(&Value::Null);
                    let mut inner: Vec<&str> = path.iter().copied().chain([*name]).collect();
                    has_key(item, key) && self.covers(item, fields, live, &mut inner, &|_| false)
                })
        };
        members.len() >= wanted.len() && wanted.iter().all(covered)
    }

    fn is_anothers_leaf(&self, path: &[&str]) -> bool {
        let mut others = self
            .live
            .managed_fields
            .iter()
            .filter(|entry| !is_our_apply(entry));
        others.any(|entry| {
            let fields = fields(entry);
            let at = path.iter().fold(&fields, |fields, step| {
                if step.starts_with("k:{") {
                    &fields[step]
                } else {
                    &fields[format!("f:{step}")]
                }
            });
            at.as_object().is_some_and(Map::is_empty)
        })
    }
}

/// Whether `live` has all that `wanted` sets. Defaults may come on top.
fn is_within(wanted: &Value, live: &Value) -> bool {
    match (wanted, live) {
        (Value::Null, _) => true,
        (Value::Object(map), Value::Object(_)) => map.iter().all(|(k, v)| is_within(v, &live[k])),
        (Value::Array(items), Value::Array(lives)) => {
            items.len() == lives.len() && items.iter().zip(lives).all(|(a, b)| is_within(a, b))
        }
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => wanted == live,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_field_is_covered_while_our_entry_lists_it() {
        let port = r#"k:{"port":53,"protocol":"TCP"}"#;
        let ports = json!({"f:ports": {port: {".": {}, "f:port": {}, "f:name": {}}}});
        let none = Value::Null;
        for (case, wanted, owned, live, expected) in [
            ("listed", json!({"a": 1}), json!({"f:a": {}}), &none, true),
            (
                "taken",
                json!({"a": 1, "b": 2}),
                json!({"f:a": {}}),
                &none,
                false,
            ),
            (
                "null and empty",
                json!({"a": 1, "b": null, "c": [], "d": {}}),
                json!({"f:a": {}}),
                &none,
                true,
            ),
            (
                "atomic",
                json!({"a": [1, 2]}),
                json!({"f:a": {}}),
                &none,
                true,
            ),
            (
                "defaulted key",
                json!({"ports": [{"port": 53, "name": "x"}]}),
                ports.clone(),
                &none,
                true,
            ),
            (
                "item taken",
                json!({"ports": [{"port": 54}]}),
                ports.clone(),
                &none,
                false,
            ),
            (
                "item's field taken",
                json!({"ports": [{"port": 53, "x": 1}]}),
                ports,
                &none,
                false,
            ),
            (
                "set",
                json!({"a": ["x"]}),
                json!({"f:a": {"v:\"x\"": {}}}),
                &none,
                true,
            ),
            (
                "emptied map",
                json!({"a": {"b": 1}}),
                json!({"f:a": {}}),
                &json!({"a": {"b": 2}}),
                false,
            ),
        ] {
            let check = Check {
                live: &Metadata::default(),
            };
            let covered = check.covers(&wanted, &owned, live, &mut Vec::new(), &|_| false);
            assert_eq!(covered, expected, "{case}");
        }
    }
}
