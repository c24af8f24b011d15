//! Fills a generator's parameters into an ApplicationSet's templates, in either of its syntaxes.
//!
//! Each string and each key is a template of its own. The older syntax only replaces `{{name}}`, and
//! its parameters are flat, with dots in their names. With `goTemplate` they are nested.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::Values;
use secateur_renderer::{MissingKey, render_texts};
use serde_json::Value;

use crate::Error;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Names,
    Go(MissingKey),
}

impl Syntax {
    pub(super) fn of(is_go: bool, options: &[String]) -> Result<Self, Error> {
        let mut missing_key = MissingKey::Invalid;
        for option in options {
            missing_key = match option.as_str() {
                "missingkey=default" | "missingkey=invalid" => MissingKey::Invalid,
                "missingkey=zero" => MissingKey::Zero,
                "missingkey=error" => MissingKey::Error,
                _ => {
                    return Err(Error::Invalid(format!(
                        "goTemplateOptions has `{option}`; Go knows only `missingkey=` with error, zero or invalid"
                    )));
                }
            };
        }
        Ok(if is_go {
            Self::Go(missing_key)
        } else {
            Self::Names
        })
    }

    /// The same syntax, but with an error where Go would write `<no value>`.
    pub(super) fn strict(self) -> Self {
        match self {
            Self::Go(_) => Self::Go(MissingKey::Error),
            Self::Names => self,
        }
    }

    pub(super) fn fill(self, template: &Value, parameters: &Values) -> Result<Value, Error> {
        let mut texts = BTreeSet::new();
        collect(template, &mut texts);
        let texts = Vec::from_iter(texts);
        let filled = match self {
            Self::Go(missing_key) if !texts.is_empty() => {
                render_texts(&texts, parameters, missing_key)?
            }
            _ => Vec::from_iter(texts.iter().map(|text| replace_names(text, parameters))),
        };
        Ok(replaced(template, &texts.into_iter().zip(filled).collect()))
    }
}

fn collect<'a>(value: &'a Value, texts: &mut BTreeSet<&'a str>) {
    let template = |text: &'a String| text.contains("{{").then_some(text.as_str());
    match value {
        Value::String(text) => texts.extend(template(text)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, texts)),
        Value::Object(fields) => {
            texts.extend(fields.keys().filter_map(template));
            fields.values().for_each(|item| collect(item, texts));
        }
        _ => {}
    }
}

fn replaced(value: &Value, filled: &BTreeMap<&str, String>) -> Value {
    let text = |text: &String| filled.get(text.as_str()).unwrap_or(text).clone();
    match value {
        Value::String(template) => text(template).into(),
        Value::Array(items) => items.iter().map(|item| replaced(item, filled)).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(key, item)| (text(key), replaced(item, filled)))
            .collect(),
        other => other.clone(),
    }
}

/// A name that is no parameter stays as it is, since it may be meant for a chart.
fn replace_names(mut text: &str, parameters: &Values) -> String {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("{{")
        && let Some((name, after)) = rest.split_once("}}")
    {
        match parameters.get(name.trim()).and_then(Value::as_str) {
            Some(value) => filled.extend([before, value]),
            None => filled.extend([before, "{{", name, "}}"]),
        }
        text = after;
    }
    filled + text
}

/// Each value as text, under the path that leads to it, such as `cluster.ports.0`.
pub(super) fn flattened(parameters: &Values) -> Values {
    fn add(path: String, value: &Value, flat: &mut Values) {
        let mut add_below = |key: &str, item| add(format!("{path}.{key}"), item, flat);
        let text = match value {
            Value::Object(fields) => return fields.iter().for_each(|(key, it)| add_below(key, it)),
            Value::Array(items) => {
                return (items.iter().enumerate())
                    .for_each(|(at, it)| add_below(&at.to_string(), it));
            }
            Value::String(text) => text.clone(),
            Value::Null => "<nil>".to_owned(),
            other => other.to_string(),
        };
        flat.insert(path, text.into());
    }
    let mut flat = Values::new();
    for (key, value) in parameters {
        add(key.clone(), value, &mut flat);
    }
    flat
}

/// Applies a JSON merge patch: maps are merged, null removes, and all else replaces.
pub(super) fn merge_patch(target: &mut Value, patch: Value) {
    let Value::Object(patch) = patch else {
        *target = patch;
        return;
    };
    if !target.is_object() {
        *target = Values::new().into();
    }
    for (key, value) in patch {
        match (value, &mut *target) {
            (Value::Null, Value::Object(fields)) => _ = fields.remove(&key),
            (value, target) => merge_patch(&mut target[key], value),
        }
    }
}
