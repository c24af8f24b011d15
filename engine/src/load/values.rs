//! Merges a component's values. The Engine's come first and then the component's own, and each
//! level has files, then ConfigMaps and Secrets, then inline values. A later one wins.
//!
//! Texts from Secrets and encrypted files are also listed, so that the renderer can keep them out of its errors.

use secateur_crds::{Values, ValuesFrom, ValuesKind};
use secateur_renderer::{Overrides, Weight, merge_values};
use serde_json::Value;

use super::inputs::Inputs;
use crate::Error;
use crate::document::text;
use crate::document::values::parse;

const TARGET_PATH_DEPTH: usize = 64;

/// Values merged so far, and every text in them that came from a Secret or was encrypted.
#[derive(Clone, Default)]
pub(crate) struct MergedValues {
    pub(crate) values: Values,
    pub(crate) secrets: Vec<String>,
}

impl MergedValues {
    /// Adds one level of an Engine: files, then objects, then inline values.
    pub(crate) fn add(
        &mut self,
        inputs: &Inputs<'_>,
        files: &[String],
        objects: &[ValuesFrom],
        inline: &Values,
    ) -> Result<(), Error> {
        for path in files {
            let tree = inputs.tree(path)?;
            self.add_file(inputs, &tree.label(path), &tree.read(path)?)?;
        }
        let (late, early): (Vec<_>, Vec<_>) = objects.iter().partition(|it| is_as_set(it));
        (early.iter()).try_for_each(|source| self.add_object(inputs, source))?;
        self.merge(inputs, inline.clone())?;
        (late.iter()).try_for_each(|source| self.add_object(inputs, source))
    }

    pub(crate) fn add_file(
        &mut self,
        inputs: &Inputs<'_>,
        label: &str,
        bytes: &[u8],
    ) -> Result<(), Error> {
        inputs.budget.charge(bytes.len())?;
        let text = text::decode(label, bytes)?.into_owned();
        let (plain, secrets) = inputs.gathering(|it| it.decrypt(label, text.into()))?;
        let values = if secrets.is_empty() {
            parse(label, &plain, Some(inputs.notes))?
        } else {
            parse_secret(label, &plain)?
        };
        self.secrets.extend(secrets);
        self.merge(inputs, values)
    }

    fn merge(&mut self, inputs: &Inputs<'_>, layer: Values) -> Result<(), Error> {
        inputs.budget.charge(layer.weight())?;
        merge_values(&mut self.values, layer);
        Ok(())
    }

    fn add_object(&mut self, inputs: &Inputs<'_>, source: &ValuesFrom) -> Result<(), Error> {
        let namespace = source.namespace.as_deref().unwrap_or(inputs.namespace);
        let object = format!("{} {namespace}/{}", source.kind.as_str(), source.name);
        let key = source.values_key();
        let label = format!("key `{key}` of {object}");
        let (supplied, named) = (inputs.supplied.get(), source.namespace.as_deref());
        let data = inputs.data(supplied, source.kind, named, &source.name)?;
        let bytes = match data.map(|mut data| data.remove(key)) {
            Some(Some(bytes)) => bytes,
            None if inputs.reader.is_none() => return Ok(()),
            _ if source.optional() => return Ok(()),
            found => {
                let absent = if found.is_some() { label } else { object };
                return Err(Error::Missing(format!(
                    "{absent} does not exist; create it, or mark it `optional: true`"
                )));
            }
        };
        inputs.budget.charge(bytes.len())?;
        let is_secret = source.kind == ValuesKind::Secret;
        let values = match &source.target_path {
            Some(path) if is_as_set(source) => return self.set(&label, path, bytes, is_secret),
            Some(path) => at_path(&label, path, bytes)?,
            None if secateur_secrets::is_placeholder(&bytes) => {
                inputs.notes.add(format!(
                    "No key is at hand for the values in {label}, so they were left out."
                ));
                return Ok(());
            }
            None if is_secret => parse_secret(&label, &bytes)?,
            None => parse(&label, &bytes, Some(inputs.notes))?,
        };
        if is_secret {
            for value in values.values() {
                collect_texts(value, &mut self.secrets);
            }
        }
        self.merge(inputs, values)
    }

    /// As `helm --set`, where a text in quotes stays a text.
    fn set(
        &mut self,
        label: &str,
        path: &str,
        text: Vec<u8>,
        is_secret: bool,
    ) -> Result<(), Error> {
        let text = String::from_utf8(text)
            .map_err(|_| Error::Invalid(format!("{label} is not UTF-8 text")))?;
        let is_within = |mark| text.starts_with(mark) && text.ends_with(mark);
        let bare = text.trim_matches(['"', '\'']);
        let assign = |values: Values| {
            let mut values = Overrides::from(values);
            let result = if is_within('"') || is_within('\'') {
                values.set_string(&format!("{path}={bare}"))
            } else {
                values.set(&format!("{path}={text}"))
            };
            // Helm's message may name a piece of the text, which it took for a key.
            result.map(|()| values.into_values()).map_err(|_| {
                Error::Invalid(format!(
                    "{label} cannot be set at `{path}`; check that path, and put a `\\` before each \
                     comma in the text"
                ))
            })
        };
        if is_secret {
            collect_texts(&assign(Values::new())?.into(), &mut self.secrets);
        }
        self.values = assign(std::mem::take(&mut self.values))?;
        Ok(())
    }
}

fn is_as_set(source: &ValuesFrom) -> bool {
    source.as_set == Some(true) && source.target_path.is_some()
}

impl Weight for MergedValues {
    fn weight(&self) -> usize {
        let secrets = self.secrets.iter();
        let secrets: usize = secrets.map(|it| size_of::<String>() + it.len()).sum();
        self.values.weight() + secrets
    }
}

/// Neither the reader's message nor a note is passed on, since both say something of the text.
fn parse_secret(label: &str, bytes: &[u8]) -> Result<Values, Error> {
    parse(label, bytes, None).map_err(|error| match error {
        Error::Chart(_) => Error::Invalid(format!(
            "{label} is not valid YAML; to use its text as one value, set targetPath"
        )),
        other => other,
    })
}

fn at_path(label: &str, path: &str, bytes: Vec<u8>) -> Result<Values, Error> {
    let text = String::from_utf8(bytes)
        .map_err(|_| Error::Invalid(format!("{label} is not UTF-8 text")))?;
    let mut keys = split_path(path);
    let is_plain = |key: &String| !key.is_empty() && !key.ends_with(']');
    if keys.len() > TARGET_PATH_DEPTH || !keys.iter().all(is_plain) {
        return Err(Error::Invalid(format!(
            "targetPath `{path}` is not a dotted path of keys, such as `auth.password`"
        )));
    }
    let innermost = Values::from_iter(keys.pop().map(|key| (key, text.into())));
    let wrap = |inner: Values, key| Values::from_iter([(key, inner.into())]);
    Ok(keys.into_iter().rev().fold(innermost, wrap))
}

/// Splits at dots. `\.` is a dot within a key.
fn split_path(path: &str) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for part in path.split('.') {
        match keys.last_mut() {
            Some(key) if key.ends_with('\\') => {
                key.pop();
                key.extend([".", part]);
            }
            _ => keys.push(part.to_owned()),
        }
    }
    keys
}

pub(crate) fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.is_empty() => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(map) => map.values().for_each(|item| collect_texts(item, texts)),
        _ => {}
    }
}
