//! YAML as it was written: each scalar keeps its text and its style, and each map its order.
//!
//! Kustomize edits text, so `1.10` must stay `1.10` until it is known whether it ends up as a number
//! or in an annotation. The same reader parses it, but `builder` resolves nothing.

use std::borrow::Cow;
use std::sync::Arc;

use super::scalar::{self, Scalar};
use super::{Usage, encoding, reader};
use crate::Error;

/// One node. An alias is replaced by a copy of its anchor's node, and `<<` is left as a key.
#[derive(Clone, Debug)]
pub enum Written {
    Scalar(Arc<str>, Style),
    List(Vec<Written>),
    /// Keys and values in turn.
    Map(Vec<Written>),
}

/// How a scalar is written. A tag counts as the style that has its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

/// What a plain scalar means to Go's newer YAML library, for which `yes` and `off` are strings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Time,
    String,
}

impl Meaning {
    /// As [`Meaning::of`], but it takes a time for a string.
    pub(crate) fn apart_from_times(text: &str) -> Self {
        match scalar::plain(text.into()) {
            Scalar::Null => Self::Null,
            Scalar::Bool(value) if text.len() >= "true".len() => Self::Bool(value),
            Scalar::Integer(value) => Self::Integer(value),
            Scalar::Float(value) => Self::Float(value),
            _ => Self::String,
        }
    }
}

/// Reads files, and holds all of them together to the limits on size and aliases.
#[derive(Default)]
pub struct WrittenReader(Usage);

impl WrittenReader {
    /// Every document, even an empty one. `label` names the file in errors.
    pub fn documents(&mut self, label: &str, bytes: &[u8]) -> Result<Vec<Written>, Error> {
        let read = encoding::decode(bytes).and_then(|text| reader::as_written(&text, &mut self.0));
        read.map_err(|invalid| Error::Chart(invalid.in_file(label)))
    }
}

pub(super) fn scalar(
    text: Cow<'_, str>,
    style: Style,
    tag: Option<&str>,
) -> Result<Written, &'static str> {
    let Some(tag) = tag.filter(|tag| !matches!(*tag, "!" | "timestamp")) else {
        return Ok(Written::Scalar(text.into(), style));
    };
    Ok(match scalar::tagged(text.clone(), tag)? {
        Scalar::String(text) => Written::Scalar(text.into(), Style::DoubleQuoted),
        _ => Written::Scalar(text.into(), Style::Plain),
    })
}
