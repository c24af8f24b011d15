//! What a YAML text shows and its parsed value does not: where each key is, and how it was written.
//!
//! Errors use it to point at a line. It also finds what YAML accepts but the author is unlikely to
//! mean, such as a repeated key or the version `1.10` read as the number 1.1.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Span};

use crate::notes::Notes;

/// The limit for each kind of finding in one file, so that a generated file cannot flood the notes.
const MOST_FINDINGS: usize = 5;

/// One key and its value, or one item of a list.
#[derive(Clone)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) key: Range<usize>,
    /// Set for a scalar that is written out.
    pub(crate) scalar: Option<Range<usize>>,
}

pub(crate) struct Finding {
    /// Dotted, such as `image.tag`.
    pub(crate) path: String,
    pub(crate) place: Position,
}

/// Where the text stops being YAML.
pub(crate) struct SyntaxError {
    pub(crate) at: Range<usize>,
    pub(crate) problem: String,
    pub(crate) advice: &'static str,
}

/// What may not mean what its author thinks, as far as the text can be read.
#[derive(Default)]
pub(crate) struct Survey {
    /// Keys that replace an earlier one.
    pub(crate) repeated: Vec<Finding>,
    /// Numbers such as `1.10`, which lose their spelling.
    pub(crate) respelt: Vec<Finding>,
    pub(crate) syntax_error: Option<SyntaxError>,
}

impl Survey {
    /// For values, which are read as Helm reads them. No note shows one: it may go into a Secret.
    pub(crate) fn add_notes(&self, label: &str, notes: &Notes) {
        for Finding { path, place } in &self.repeated {
            notes.add(format!(
                "{label}:{}: `{path}` is given twice, and the first is dropped; keep one.",
                place.line
            ));
        }
        for Finding { path, place } in &self.respelt {
            notes.add(format!(
                "{label}:{}: YAML reads `{path}` as a number, which loses its spelling (1.10 \
                 becomes 1.1); put it in quotes if it is text.",
                place.line
            ));
        }
    }
}

pub(crate) fn survey(text: &str) -> Survey {
    let mut survey = Survey::default();
    let walked = walk(text, |path, entry| {
        let list = match entry {
            _ if entry.is_repeated => &mut survey.repeated,
            _ if entry.is_respelt && !is_file_mode(path) => &mut survey.respelt,
            _ => return,
        };
        if list.len() < MOST_FINDINGS {
            let (path, place) = (path.join("."), entry.place.clone());
            list.push(Finding { path, place });
        }
    });
    survey.syntax_error = walked.err();
    survey
}

/// The place of `wanted`, or else the nearest above it that is written out, with its depth.
pub(crate) fn nearest(text: &str, wanted: &[String]) -> Option<(usize, Position)> {
    let mut found: Option<(usize, Position)> = None;
    let _ = walk(text, |path, entry| {
        let is_deeper = found.as_ref().is_none_or(|(depth, _)| path.len() > *depth);
        if is_deeper && wanted.get(..path.len()).is_some_and(|start| path == start) {
            found = Some((path.len(), entry.place.clone()));
        }
    });
    found
}

struct Entry {
    place: Position,
    is_repeated: bool,
    is_respelt: bool,
}

/// A list or map that has begun.
enum Open<'a> {
    List {
        items: usize,
    },
    Map {
        keys: BTreeSet<Cow<'a, str>>,
        /// A key that waits for its value.
        pending: Option<(Cow<'a, str>, Entry)>,
    },
}

/// Nothing is kept of an entry once it is visited, since the paths of all can be far larger than
/// the text.
fn walk(text: &str, mut visit: impl FnMut(&[Cow<'_, str>], &Entry)) -> Result<(), SyntaxError> {
    // The first of `path` stands for the document.
    let (mut open, mut path) = (Vec::<Open<'_>>::new(), Vec::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let marker = error.marker();
            syntax_error(text, marker.line(), marker.col(), &error.info())
        })?;
        let is_respelt =
            matches!(&event, Event::Scalar(text, ScalarStyle::Plain, _, None) if is_respelt(text));
        let (scalar, opens) = match event {
            Event::Scalar(text, ..) => (Some(text), None),
            Event::Alias(_) => (None, None),
            Event::SequenceStart(..) => (None, Some(Open::List { items: 0 })),
            Event::MappingStart(..) => {
                let (keys, pending) = Default::default();
                (None, Some(Open::Map { keys, pending }))
            }
            Event::SequenceEnd | Event::MappingEnd => {
                open.pop();
                path.pop();
                continue;
            }
            _ => continue,
        };
        let written = scalar.as_ref().and(span.byte_range());
        match open.last_mut().and_then(|open| open.take(scalar, &span)) {
            Some((name, mut entry)) => {
                (entry.place.scalar, entry.is_respelt) = (written, is_respelt);
                path.push(name);
                visit(&path[1..], &entry);
            }
            None => path.push(Cow::Borrowed("")),
        }
        match opens {
            Some(opens) => open.push(opens),
            None => drop(path.pop()),
        }
    }
    Ok(())
}

impl<'a> Open<'a> {
    /// The key or index of the node that starts here; `None` when it is itself a key.
    fn take(&mut self, scalar: Option<Cow<'a, str>>, span: &Span) -> Option<(Cow<'a, str>, Entry)> {
        let entry = |is_repeated| Entry {
            place: Position {
                line: span.start.line(),
                key: span.byte_range().unwrap_or_default(),
                scalar: None,
            },
            is_repeated,
            is_respelt: false,
        };
        match self {
            Self::List { items } => {
                *items += 1;
                Some(((*items - 1).to_string().into(), entry(false)))
            }
            Self::Map { pending, .. } if pending.is_some() => pending.take(),
            Self::Map { keys, pending } => {
                let key = scalar.unwrap_or(Cow::Borrowed("<<"));
                let is_repeated = key != "<<" && !keys.insert(key.clone());
                *pending = Some((key, entry(is_repeated)));
                None
            }
        }
    }
}

/// `1.10`, `0123` and `12e45`: versions, ids and commits, as often as not.
fn is_respelt(scalar: &str) -> bool {
    let is_number = || scalar.parse::<f64>().is_ok_and(f64::is_finite);
    match scalar.as_bytes() {
        [b'0', b'0'..=b'9', ..] => is_number(),
        [b'0'..=b'9', .., b'0'] if scalar.contains('.') => is_number(),
        [b'0'..=b'9', ..] => scalar.contains(['e', 'E']) && is_number(),
        _ => false,
    }
}

/// `defaultMode: 0644` is meant to be octal.
fn is_file_mode(path: &[Cow<'_, str>]) -> bool {
    (path.last()).is_some_and(|key| key == "mode" || key.ends_with("Mode"))
}

fn syntax_error(text: &str, line: usize, column: usize, reason: &str) -> SyntaxError {
    let mut lines = text.split_inclusive('\n');
    let before = lines.by_ref().take(line.saturating_sub(1));
    let start: usize = before.map(str::len).sum();
    let line = lines.next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    if let Some(tab) = indent.find('\t') {
        return SyntaxError {
            at: start + tab..start + tab + 1,
            problem: "a tab is used as indentation, which YAML does not allow".to_owned(),
            advice: "indent with spaces",
        };
    }
    let offset: usize = line.chars().take(column).map(char::len_utf8).sum();
    SyntaxError {
        at: start + offset..start + offset,
        problem: format!("invalid YAML: {reason}"),
        advice: "here",
    }
}
