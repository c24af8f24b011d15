//! Nodes to JSON and back, for JSON patches, hashes and the settings of built-in plugins.

use secateur_renderer::yaml::Meaning;
use secateur_renderer::{Shape, Writable};
use serde_json::Value;

use super::{Node, Scalar, Style, Tag};
use crate::error::Result;

/// Every number becomes a float, and Go writes one with more digits than this with an exponent.
const PLAIN_DIGITS: usize = 6;

impl Node {
    pub(crate) fn from_json(value: &Value) -> Self {
        match value {
            Value::Null => Self::null(),
            Value::Bool(truth) => Self::Scalar(Scalar::plain(truth.to_string())),
            Value::Number(number) => float(number.as_f64().unwrap_or_default()),
            Value::String(text) => string(text),
            Value::Array(items) => Self::list(items.iter().map(Self::from_json).collect()),
            Value::Object(fields) => {
                let entry = |(key, value): (&String, _)| {
                    (
                        Scalar::new(key.as_str(), Tag::String),
                        Self::from_json(value),
                    )
                };
                Self::map(fields.iter().map(entry).collect())
            }
        }
    }

    pub(crate) fn to_json(&self) -> Result<Value> {
        Ok(match self.shape()? {
            Shape::Null => Value::Null,
            Shape::Bool(truth) => truth.into(),
            Shape::Integer(number) => {
                i64::try_from(number).map_or((number as f64).into(), Value::from)
            }
            Shape::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (number as i64).into()
            }
            Shape::Float(number) => number.into(),
            Shape::String(text) => text.into(),
            Shape::List(items) => items.iter().map(Self::to_json).collect::<Result<_>>()?,
            Shape::Map(entries) => {
                let entry = |(key, value): (&[u8], &Self)| {
                    Ok((String::from_utf8_lossy(key).into_owned(), value.to_json()?))
                };
                Value::Object(entries.into_iter().map(entry).collect::<Result<_>>()?)
            }
        })
    }

    /// Forgets how it was written, as a trip through JSON does. It returns how many nodes it saw.
    pub(crate) fn pass_through_json(&mut self) -> Result<usize> {
        if let Some(items) = self.items_mut() {
            return items.iter_mut().map(Self::pass_through_json).sum();
        }
        if let Some(entries) = self.entries_mut() {
            return entries.iter_mut().map(|it| it.1.pass_through_json()).sum();
        }
        match self {
            Self::Scalar(it) if it.tag == Tag::String && it.style != Style::Folded => {
                it.style = style_of(&it.text);
            }
            Self::Scalar(it)
                if (it.tag, it.style) == (Tag::Integer, Style::Plain)
                    && it.text.len() <= PLAIN_DIGITS
                    && !it.text.starts_with('0')
                    && it.text.bytes().all(|byte| byte.is_ascii_digit()) => {}
            _ => *self = Self::from_json(&self.to_json()?),
        }
        Ok(1)
    }
}

fn float(number: f64) -> Node {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    Node::Scalar(Scalar::plain(match exponent.parse::<isize>() {
        Ok(it) if it < -4 || it >= PLAIN_DIGITS as isize => format!("{digits}e{it:+03}"),
        _ => number.to_string(),
    }))
}

fn string(text: &str) -> Node {
    let mut scalar = Scalar::new(text, Tag::String);
    scalar.style = style_of(text);
    Node::Scalar(scalar)
}

fn style_of(text: &str) -> Style {
    if text.contains('\n') {
        Style::Literal
    } else if Meaning::of(text) == Meaning::String {
        Style::Plain
    } else {
        Style::DoubleQuoted
    }
}

/// JSON as Go writes it: with sorted keys, and safe within HTML.
pub(crate) fn go_json(mut value: Value, is_indented: bool) -> String {
    value.sort_all_objects();
    let text = if is_indented {
        format!("{value:#}")
    } else {
        value.to_string()
    };
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out += &format!("\\u{:04x}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out
}
