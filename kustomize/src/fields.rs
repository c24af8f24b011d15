//! Reads settings out of YAML as Go fills a struct: names match in any case, and null is the same
//! as absent. An error gives the path of its field.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rigour {
    /// An unknown field is an error, and so is a number in place of a string.
    Strict,
    /// As Kustomize reads the settings of a plugin: both pass.
    Lenient,
}

pub(crate) struct Fields<'a> {
    map: Option<&'a Map<String, Value>>,
    /// Such as `images[2]`. Empty at the top.
    pub(crate) at: String,
    rigour: Rigour,
    known: RefCell<Vec<&'static str>>,
}

impl<'a> Fields<'a> {
    pub(crate) fn read<T>(
        value: &'a Value,
        at: String,
        rigour: Rigour,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let fields = Self {
            map: value.as_object(),
            at,
            rigour,
            known: RefCell::default(),
        };
        if fields.map.is_none() && !value.is_null() {
            let subject = if fields.at.is_empty() {
                "it"
            } else {
                &fields.at
            };
            return Err(format!("{subject} must be a map").into());
        }
        let result = read(&fields)?;
        let known = fields.known.take();
        let is_unknown = |key: &&String| !known.iter().any(|it| it.eq_ignore_ascii_case(key));
        match fields.map.into_iter().flat_map(Map::keys).find(is_unknown) {
            Some(key) if rigour == Rigour::Strict => {
                let mut known = known;
                known.sort_unstable();
                known.dedup();
                let (key, known) = (fields.path(key), known.join(", "));
                Err(format!("unknown field `{key}`; there are {known}").into())
            }
            _ => Ok(result),
        }
    }

    pub(crate) fn path(&self, name: &str) -> String {
        match self.at.as_str() {
            "" => name.to_owned(),
            at => format!("{at}.{name}"),
        }
    }

    pub(crate) fn wrong(&self, name: &str, wanted: &str) -> Error {
        format!("{} must be {wanted}", self.path(name)).into()
    }

    pub(crate) fn value(&self, name: &'static str) -> &'a Value {
        self.known.borrow_mut().push(name);
        let mut entries = self.map.into_iter().flatten();
        let found = entries.rfind(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map_or(&Value::Null, |(_, value)| value)
    }

    fn as_text(&self, value: &Value, name: &str) -> Result<String> {
        match value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.clone()),
            Value::Bool(_) | Value::Number(_) if self.rigour == Rigour::Lenient => {
                Ok(value.to_string())
            }
            Value::Bool(_) | Value::Number(_) => Err(self.wrong(name, "a string; quote it")),
            _ => Err(self.wrong(name, "a string")),
        }
    }

    pub(crate) fn text(&self, name: &'static str) -> Result<String> {
        self.as_text(self.value(name), name)
    }

    pub(crate) fn flag(&self, name: &'static str) -> Result<bool> {
        match self.value(name) {
            Value::Null => Ok(false),
            value => value
                .as_bool()
                .ok_or_else(|| self.wrong(name, "true or false")),
        }
    }

    pub(crate) fn number(&self, name: &'static str) -> Result<i64> {
        match self.value(name) {
            Value::Null => Ok(0),
            value => value
                .as_i64()
                .ok_or_else(|| self.wrong(name, "a whole number")),
        }
    }

    fn items(&self, name: &'static str) -> Result<&'a [Value]> {
        match self.value(name) {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            _ => Err(self.wrong(name, "a list")),
        }
    }

    pub(crate) fn texts(&self, name: &'static str) -> Result<Vec<String>> {
        let items = self.items(name)?.iter();
        items
            .map(|item| self.as_text(item, &format!("{name}[]")))
            .collect()
    }

    pub(crate) fn pairs(&self, name: &'static str) -> Result<BTreeMap<String, String>> {
        let pair = |(key, value): (&String, _)| {
            Ok((key.clone(), self.as_text(value, &format!("{name}.{key}"))?))
        };
        match self.value(name) {
            Value::Null => Ok(BTreeMap::new()),
            Value::Object(pairs) => pairs.iter().map(pair).collect(),
            _ => Err(self.wrong(name, "a map")),
        }
    }

    /// A map that is read as an empty one if it is absent.
    pub(crate) fn inner<T>(
        &self,
        name: &'static str,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        Self::read(self.value(name), self.path(name), self.rigour, read)
    }

    pub(crate) fn optional<T>(
        &self,
        name: &'static str,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_given = !self.value(name).is_null();
        is_given.then(|| self.inner(name, read)).transpose()
    }

    pub(crate) fn each<T>(
        &self,
        name: &'static str,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let at = |index| format!("{}[{index}]", self.path(name));
        let items = self.items(name)?.iter().enumerate();
        items
            .map(|(index, item)| Self::read(item, at(index), self.rigour, &read))
            .collect()
    }
}
