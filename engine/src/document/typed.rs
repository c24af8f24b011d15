//! Reads a document into a Rust type. Where it does not fit, serde's message is reworded to name
//! the field and the component, and to suggest a fix.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{Document, outline};
use crate::Error;
use crate::validate::{FieldError, names};

impl Document {
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut value = self.value.clone();
        drop_nulls(&mut value);
        serde_path_to_error::deserialize(value).map_err(|error| {
            let path = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                Segment::Enum { .. } | Segment::Unknown => None,
            });
            self.error(self.explain(path.collect(), &error.inner().to_string()))
        })
    }

    /// serde's messages are text, with names between backticks.
    fn explain(&self, mut path: Vec<String>, message: &str) -> FieldError {
        let within = self.component_at(&path);
        let field = path.iter().rfind(|key| key.parse::<usize>().is_err());
        let field = field.cloned().unwrap_or_default();
        let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
        let known = expected.split('`').skip(1).step_by(2);
        let quoted = |prefix: &str| found.strip_prefix(prefix)?.strip_suffix('`');
        let (problem, advice) = if let Some(name) = quoted("unknown field `") {
            if path.last().is_none_or(|last| last != name) {
                path.push(name.to_owned());
            }
            (found.to_owned(), names::suggest(name, known))
        } else if let Some(name) = quoted("unknown variant `") {
            let problem = format!("unknown {field} `{name}`");
            (problem, names::suggest(name, known))
        } else if let Some(name) = quoted("missing field `") {
            (found.to_owned(), format!("add `{name}`"))
        } else if let Some(ambiguity) = self.ambiguity(&path, found, expected) {
            ambiguity
        } else {
            let problem = format!("wrong value for `{field}`");
            (
                problem,
                format!("expected {}", plain_words(expected, message)),
            )
        };
        FieldError {
            path,
            problem: problem + &within,
            advice,
        }
    }

    /// Text that YAML took for a number or a boolean, such as `1.10` or `no`.
    fn ambiguity(&self, path: &[String], found: &str, expected: &str) -> Option<(String, String)> {
        let kind = match found.strip_prefix("invalid type: ")?.split(' ').next()? {
            "boolean" => "a boolean",
            "integer" | "floating" => "a number",
            _ => return None,
        };
        let wants_text = expected.starts_with("a string") || expected.starts_with("a path");
        let (depth, place) = outline::nearest(&self.text, path)?;
        let written = self
            .text
            .get(place.scalar.filter(|_| depth == path.len())?)?;
        wants_text.then(|| {
            let problem = format!("YAML reads `{written}` as {kind}, but text is needed");
            (problem, format!("put it in quotes: \"{written}\""))
        })
    }

    fn component_at(&self, path: &[String]) -> String {
        let name = path
            .iter()
            .position(|key| key == "components")
            .and_then(|at| {
                let pointer = format!("/{}/name", path.get(..at + 2)?.join("/"));
                self.value.pointer(&pointer)?.as_str()
            });
        name.map_or_else(String::new, |name| format!(" in component `{name}`"))
    }
}

fn plain_words<'a>(expected: &'a str, message: &'a str) -> &'a str {
    match expected {
        "" => message,
        "a sequence" => "a list",
        "a boolean" => "true or false",
        "u32" | "i64" => "a whole number",
        _ if expected.starts_with("struct ") => "a map",
        _ => expected,
    }
}

/// A key with nothing after it is not set, as the API server has it. In values, null has a meaning.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            let fields = map.iter_mut().filter(|(key, _)| *key != "values");
            fields.for_each(|(_, value)| drop_nulls(value));
        }
        _ => {}
    }
}
