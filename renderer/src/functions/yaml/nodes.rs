//! Walks a value and lays it out as YAML blocks.
//!
//! This is where `toYaml` and `toYamlPretty` start. It decides the structure, and leaves the
//! characters to `emitter`.

use std::borrow::Cow;

use data_encoding::BASE64;
use secateur_gotemplate::{Budget, Failure, Object, Str, Value, format};

use super::emitter::Emitter;
use super::scalar::{self, Style, is_break};
use super::{Dialect, key_order, through_json};
use crate::functions::lists::as_list;

/// A longer key goes on a line of its own, after `?`.
const LONGEST_SIMPLE_KEY: usize = 128;
const BINARY_LINE: usize = 70;

type Written = Result<(), Failure>;

/// The document without its last line break.
pub(super) fn to_yaml(value: &Value, dialect: Dialect, budget: &Budget) -> Result<String, Failure> {
    let mut emitter = Emitter::new(dialect, budget);
    node(&mut emitter, value, 0)?;
    Ok(emitter.finish())
}

/// `column` is where the keys of a map would start.
fn node(out: &mut Emitter, value: &Value, column: usize) -> Written {
    let through_json = out.dialect == Dialect::Kubernetes;
    match value {
        Value::Missing | Value::Nil => out.word("null"),
        Value::List(list) if list.is_nil() && through_json => out.word("null"),
        Value::Map(map) if map.is_nil() && through_json => out.word("null"),
        Value::Bool(truth) => out.word(if *truth { "true" } else { "false" }),
        Value::Int(number) | Value::Int64(number) => out.word(&number.to_string()),
        Value::Uint8(number) => out.word(&number.to_string()),
        Value::Uint64(number) => out.word(&number.to_string()),
        Value::Float(number) if through_json => out.word(&through_json::float(*number)?),
        Value::Float(number) if number.is_nan() => out.word(".nan"),
        Value::Float(number) if number.is_infinite() => {
            out.word(if *number > 0.0 { ".inf" } else { "-.inf" })
        }
        Value::Float(number) => out.word(&format::float(*number, 'g', None)),
        Value::String(text) => string(out, text, column)?,
        Value::Bytes(bytes) if through_json => {
            string(out, BASE64.encode(bytes).as_bytes(), column)?
        }
        Value::Bytes(_) => sequence(
            out,
            as_list(value, out.budget)?.as_deref().unwrap_or_default(),
            column,
        )?,
        Value::List(list) => sequence(out, list, column)?,
        Value::Map(map) => {
            let mut entries = map.entries();
            key_order::sort(&mut entries, out.dialect, out.budget)?;
            mapping(out, &entries, column)?;
        }
        Value::Object(object) if through_json => node(out, &object.marshal(), column)?,
        Value::Object(object) => pretty_object(out, &**object, column)?,
    }
    Ok(())
}

pub(super) fn string(out: &mut Emitter, bytes: &[u8], column: usize) -> Written {
    let text = match out.dialect {
        Dialect::Kubernetes => through_json::string(bytes)?,
        Dialect::Pretty => str::from_utf8(bytes).map_or_else(
            |_| {
                out.word("!!binary");
                Cow::Owned(binary(bytes))
            },
            Cow::Borrowed,
        ),
    };
    out.string(&text, scalar::style(&text, out.dialect), column.max(2))
}

fn binary(bytes: &[u8]) -> String {
    let text = BASE64.encode(bytes);
    if text.len() < BINARY_LINE {
        return text;
    }
    let lines = text.as_bytes().chunks(BINARY_LINE);
    lines
        .map(|line| String::from_utf8_lossy(line) + "\n")
        .collect()
}

fn sequence(out: &mut Emitter, items: &[Value], column: usize) -> Written {
    if items.is_empty() {
        out.word("[]");
        return Ok(());
    }
    // `toYaml` does not indent a list under its key, so the dashes line up with the key.
    let is_flush_with_key = out.dialect == Dialect::Kubernetes && !out.is_at_block_start();
    let column = if is_flush_with_key {
        column - 2
    } else {
        column
    };
    out.budget.descend(|| {
        items.iter().try_for_each(|item| {
            out.mark('-', column)?;
            node(out, item, column + 2)
        })
    })
}

fn mapping(out: &mut Emitter, entries: &[(Str, Value)], column: usize) -> Written {
    if entries.is_empty() {
        out.word("{}");
        return Ok(());
    }
    out.budget.descend(|| {
        entries.iter().try_for_each(|(name, value)| {
            key(out, name, column)?;
            node(out, value, column + 2)
        })
    })
}

pub(super) fn key(out: &mut Emitter, name: &[u8], column: usize) -> Written {
    let text = match out.dialect {
        Dialect::Kubernetes => through_json::key(name)?,
        Dialect::Pretty => match str::from_utf8(name) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => Cow::Owned(binary(name)),
        },
    };
    let style = scalar::style(&text, out.dialect);
    if text.len() > LONGEST_SIMPLE_KEY || style != Style::Plain && text.contains(is_break) {
        out.mark('?', column)?;
        string(out, name, column + 2)?;
        return out.mark(':', column);
    }
    out.indent(column)?;
    if out.dialect == Dialect::Pretty && matches!(text, Cow::Owned(_)) {
        return out.key(&format!("!!binary {text}"), Style::Plain);
    }
    out.key(&text, style)
}

/// `yaml.v3` ignores JSON tags: it writes every field, in order, under its name in lower case.
fn pretty_object(out: &mut Emitter, object: &dyn Object, column: usize) -> Written {
    match (object.type_name(), object.marshal()) {
        ("time.Time", Value::String(text)) => out.string(&text.to_text(), Style::Plain, column),
        ("time.Duration", _) => string(out, object.text().unwrap_or_default().as_bytes(), column),
        (_, Value::Map(_)) => {
            let fields = object
                .fields()
                .into_iter()
                .map(|(name, value)| (name.to_lowercase().into(), value));
            mapping(out, &fields.collect::<Vec<_>>(), column)
        }
        (_, other) => node(out, &other, column),
    }
}
