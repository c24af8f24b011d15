//! Reads the sets of fields in `managedFields`.
//!
//! A set says whose a field is. All of an object's sets together also say how each of its lists is
//! merged, so we need no schema for that.

use secateur_inventory::ManagedFields;
use serde_json::{Map, Value};

use super::path::{Path, Step, has_key};

/// A set of fields as a `fieldsV1` tree, or a branch of one. Its keys are `f:` and a field's name,
/// `k:` and a list item's key, or `v:` and an item's value. A null is the empty set.
#[derive(Clone, Copy)]
pub(crate) struct FieldSet<'a>(pub(crate) &'a Value);

/// The tree of one entry.
pub(crate) fn fields(entry: &ManagedFields) -> Value {
    let raw = entry.fields_v1.as_ref();
    let parsed = raw.and_then(|raw| serde_json::from_str(raw.get()).ok());
    parsed.unwrap_or_default()
}

/// The tree of all that any of these entries has.
pub(crate) fn union<'a>(entries: impl IntoIterator<Item = &'a ManagedFields>) -> Value {
    let mut all = Value::Null;
    // An entry with no fields must not make the whole object look atomic.
    let trees = entries.into_iter().map(fields);
    for tree in trees.filter(|tree| !FieldSet(tree).is_atomic()) {
        unite(&mut all, tree);
    }
    all
}

pub(crate) fn unite(into: &mut Value, other: Value) {
    match (into, other) {
        (Value::Object(into), Value::Object(other)) => {
            for (key, value) in other {
                unite(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (into, other) => *into = other,
    }
}

impl<'a> FieldSet<'a> {
    /// The branches with this tag, each with the JSON that follows the tag.
    fn tagged(self, tag: &'static str) -> impl Iterator<Item = (Value, Self)> + 'a {
        let members = self.0.as_object().into_iter().flatten();
        members.filter_map(move |(name, branch)| {
            let json = serde_json::from_str(name.strip_prefix(tag)?).ok()?;
            Some((json, Self(branch)))
        })
    }

    pub(crate) fn after(self, step: &Step) -> Self {
        let branch = match step {
            Step::Field(name) => return Self(&self.0[format!("f:{name}")]),
            Step::Item(item) => self.tagged("k:").find(|(key, _)| has_key(item, key)),
            Step::Member(item) => self.tagged("v:").find(|(value, _)| value == item),
        };
        branch.map_or(Self(&Value::Null), |(_, branch)| branch)
    }

    pub(crate) fn at(self, path: &Path) -> Self {
        path.steps().iter().fold(self, Self::after)
    }

    /// Whether the set has this field, or anything inside it.
    pub(crate) fn has(self, path: &Path) -> bool {
        !self.at(path).0.is_null()
    }

    /// Whether the value here is owned as a whole, and so is replaced and never merged.
    pub(crate) fn is_atomic(self) -> bool {
        self.0.as_object().is_some_and(Map::is_empty)
    }

    /// The parts of `value` that are merged one by one, each with the step that leads to it. `None`
    /// if the value is merged as a whole.
    pub(crate) fn parts(self, value: &Value) -> Option<Vec<(Step, &Value)>> {
        match value {
            _ if self.is_atomic() => None,
            Value::Object(fields) => {
                let set = fields.iter().filter(|(_, field)| !field.is_null());
                Some(Vec::from_iter(
                    set.map(|(name, field)| (Step::Field(name.clone()), field)),
                ))
            }
            Value::Array(items) if self.tagged("v:").next().is_some() => {
                let member = |item| (Step::Member(Value::clone(item)), item);
                Some(items.iter().map(member).collect())
            }
            Value::Array(items) => {
                let names = self.key_names(items)?;
                let key = |item: &Value| {
                    let part = |name: &String| (name.clone(), item[name].clone());
                    Step::Item(Value::Object(names.iter().map(part).collect()))
                };
                Some(items.iter().map(|item| (key(item), item)).collect())
            }
            _ => None,
        }
    }

    /// The fields that make up the key of a list's items. Where nobody owns any item, as after a
    /// restore that lost `managedFields`, it is `name` if every item has one.
    fn key_names(self, items: &[Value]) -> Option<Vec<String>> {
        match self.tagged("k:").next() {
            Some((key, _)) => Some(key.as_object()?.keys().cloned().collect()),
            None => {
                (items.iter().all(|item| item["name"].is_string())).then(|| vec!["name".to_owned()])
            }
        }
    }
}
