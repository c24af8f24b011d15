//! Names one field of an object, in a way that holds for each of its forms.
//!
//! The manifest, the live object and the server's answer order a list differently and have other
//! items in it. So a [`Path`] names an item by its key, as the server does, and not by its index.

use std::fmt;

use serde_json::Value;

/// The way from an object's root to one field or list item.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Path(Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Field(String),
    /// The item of a list that has these values in its key fields.
    Item(Value),
    /// The item of a list of plain values that is equal to this one.
    Member(Value),
}

/// Whether a list's item has this key.
///
/// A manifest may leave out a part of the key for the server to default. For a port's protocol the
/// default is known, and has to be, since one number can be listed for both TCP and UDP.
pub(crate) fn has_key(item: &Value, key: &Value) -> bool {
    let mut parts = key.as_object().into_iter().flatten();
    let is_whole_key = key.as_object().is_some_and(|parts| parts.len() == 1);
    parts.all(|(name, value)| match (&item[name], value) {
        (Value::Null, set) | (set, Value::Null) if is_whole_key => set.is_null() || set == "",
        (Value::Null, set) | (set, Value::Null) => {
            name != "protocol" || set.is_null() || set == "TCP"
        }
        (own, value) => own == value,
    })
}

impl Step {
    /// The position of the item that this step names. `None` for a field.
    fn index_in(&self, list: &Value) -> Option<usize> {
        let mut items = list.as_array()?.iter();
        match self {
            Self::Field(_) => None,
            Self::Item(key) => items.position(|item| has_key(item, key)),
            Self::Member(member) => items.position(|item| item == member),
        }
    }

    /// What the step leads to from `value`. A null counts as absent.
    pub(crate) fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        let found = match self {
            Self::Field(name) => value.get(name),
            _ => value.get(self.index_in(value)?),
        };
        found.filter(|found| !found.is_null())
    }

    fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Field(name) => value.get_mut(name),
            _ => {
                let index = self.index_in(value)?;
                value.get_mut(index)
            }
        }
    }
}

impl Path {
    pub(crate) fn steps(&self) -> &[Step] {
        &self.0
    }

    pub(crate) fn with(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub(crate) fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    /// Whether the path lies under this field of the object's root.
    pub(crate) fn is_in(&self, top: &str) -> bool {
        matches!(self.0.first(), Some(Step::Field(name)) if name == top)
    }

    /// The name of the last field on the way.
    pub(crate) fn last_field(&self) -> &str {
        let name = self.0.iter().rev().find_map(|step| match step {
            Step::Field(name) => Some(name.as_str()),
            _ => None,
        });
        name.unwrap_or_default()
    }

    pub(crate) fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        (self.0.iter()).try_fold(object, |value, step| step.get(value))
    }

    pub(crate) fn get_mut<'a>(&self, object: &'a mut Value) -> Option<&'a mut Value> {
        (self.0.iter()).try_fold(object, |value, step| step.get_mut(value))
    }

    /// Sets a field whose parent exists.
    pub(crate) fn set(&self, object: &mut Value, value: Value) {
        if let Some(Step::Field(name)) = self.0.last()
            && let Some(Value::Object(parent)) = self.parent().get_mut(object)
        {
            parent.insert(name.clone(), value);
        }
    }

    pub(crate) fn remove(&self, object: &mut Value) {
        let Some((last, parent)) = self.0.last().zip(self.parent().get_mut(object)) else {
            return;
        };
        match (last, last.index_in(parent), parent) {
            (Step::Field(name), _, Value::Object(fields)) => _ = fields.remove(name),
            (_, Some(index), Value::Array(items)) => _ = items.remove(index),
            _ => {}
        }
    }

    /// The field names and list indexes that lead to it in `object`, as far as it is there.
    pub(crate) fn located_in(&self, object: &Value) -> Vec<String> {
        let (mut words, mut value) = (Vec::new(), object);
        for step in &self.0 {
            match (step, step.index_in(value)) {
                (Step::Field(name), _) => words.push(name.clone()),
                (_, Some(index)) => words.push(index.to_string()),
                (_, None) => break,
            }
            value = step.get(value).unwrap_or(&Value::Null);
        }
        words
    }

    /// Its JSON pointer in `object`, as `ignoreFields` takes it.
    pub(crate) fn pointer_in(&self, object: &Value) -> String {
        let escape = |word: String| format!("/{}", word.replace('~', "~0").replace('/', "~1"));
        self.located_in(object).into_iter().map(escape).collect()
    }
}

/// Shows field names only. An item's key is a value, and so could be a secret one.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if index == 0 => f.write_str(name)?,
                Step::Field(name) => write!(f, ".{name}")?,
                Step::Item(_) | Step::Member(_) => f.write_str("[]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_port_without_a_protocol_is_the_tcp_one() {
        let ports = json!({"a/b": [{"port": 53, "protocol": "UDP"}, {"port": 53}]});
        let list = Path::default().with(Step::Field("a/b".to_owned()));
        for (protocol, expected) in [
            (json!("UDP"), "/a~1b/0"),
            (json!("TCP"), "/a~1b/1"),
            (json!(null), "/a~1b/1"),
            (json!("SCTP"), "/a~1b"),
        ] {
            let path = list.with(Step::Item(json!({"port": 53, "protocol": protocol})));
            assert_eq!(path.pointer_in(&ports), expected, "{protocol}");
        }
    }
}
