//! YAML as Helm and kubectl read it: version 1.1, into what JSON can hold.
//!
//! Rust's YAML libraries follow version 1.2, and would give other objects than Helm does: here
//! `yes` is a boolean and `0644` is octal. `encoding` decodes the bytes, `reader` parses the text,
//! and `builder` puts the values together. Writing YAML is in `functions::yaml`.

mod block;
mod builder;
mod cursor;
mod encoding;
mod flow;
mod reader;
mod scalar;
mod styles;
mod usage;
mod written;

use std::borrow::Cow;

use serde_json::Value;

use crate::Error;
use crate::limits::YAML_DEPTH;
pub(crate) use builder::{MAP_BYTES, NODE_BYTES};
pub use encoding::text;
use reader::Stream;
pub(crate) use scalar::{as_text, resolves_to_string};
pub(crate) use usage::Usage;
pub use written::{Meaning, Style, Written, WrittenReader};

/// It never quotes the text, which may be secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub(crate) struct Invalid {
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) problem: String,
}

impl Invalid {
    /// A problem at the end of `before`.
    fn after(before: &str, problem: impl Into<String>) -> Self {
        let line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
            problem: problem.into(),
        }
    }

    pub(crate) fn in_file(&self, label: &str) -> String {
        let (line, column, problem) = (self.line, self.column, &self.problem);
        format!("{label}:{line}:{column}: invalid YAML: {problem}")
    }
}

/// Every document that is not empty. The file is decoded as by [`text`]; `label` names it in errors.
/// Of two equal keys the later wins, as under Helm.
pub fn documents(label: &str, bytes: &[u8]) -> Result<Vec<Value>, Error> {
    Ok(all(label, encoding::decode(bytes), &mut Usage::default())?.documents)
}

/// As [`documents`], for a file of manifests. The caller decides what a repeated key means.
pub(crate) fn manifests(label: &str, bytes: &[u8], usage: &mut Usage) -> Result<Stream, Error> {
    all(label, whole_lines(bytes), usage)
}

fn all(
    label: &str,
    text: Result<Cow<'_, str>, Invalid>,
    usage: &mut Usage,
) -> Result<Stream, Error> {
    let stream = text.and_then(|text| reader::read(&text, usize::MAX, YAML_DEPTH, usage));
    let mut stream = stream.map_err(|invalid| Error::Chart(invalid.in_file(label)))?;
    stream.documents.retain(|document| !document.is_null());
    Ok(stream)
}

/// The first document, or null. What follows it is not read.
pub(crate) fn parse(bytes: &[u8], usage: &mut Usage) -> Result<Value, Invalid> {
    parse_top(bytes, YAML_DEPTH, usage)
}

/// As [`parse`], and as strict, but lists and maps below this many levels may come back empty.
pub(crate) fn parse_top(bytes: &[u8], levels: usize, usage: &mut Usage) -> Result<Value, Invalid> {
    let mut stream = reader::read(&encoding::decode(bytes)?, 1, levels, usage)?;
    Ok(stream.documents.pop().unwrap_or_default())
}

/// A field as Go finds it when it fills a struct: the exact name, or else in any case.
pub(crate) fn field<'a>(map: &'a serde_json::Map<String, Value>, name: &str) -> &'a Value {
    let any_case = || map.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    let found = map.get(name).or_else(|| Some(any_case()?.1));
    found.unwrap_or(&Value::Null)
}

/// The documents of a values file. Helm cuts it at each `---` line and reads the pieces alone, each
/// with a final line break.
pub(crate) fn values_documents(bytes: &[u8], usage: &mut Usage) -> Result<Vec<Value>, Invalid> {
    let text = whole_lines(bytes)?;
    let marks = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
    let mut documents = Vec::new();
    let mut start = 0;
    for end in marks.chain([text.len()]) {
        documents.extend(
            reader::read(&text[start..end], 1, YAML_DEPTH, usage)
                .map_err(|mut invalid| {
                    invalid.line += text[..start].matches('\n').count();
                    invalid
                })?
                .documents,
        );
        start = end;
    }
    Ok(documents)
}

/// Helm and kubectl read a file by lines, so a block scalar at its end has a line break either way.
fn whole_lines(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let mut text = encoding::decode(bytes)?;
    if !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    Ok(text)
}
