//! One YAML document, read as Helm reads values, with errors that point into its text.

mod outline;
mod text;
mod typed;

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use secateur_renderer::yaml;
use serde_json::Value;

use crate::fault::Fault;
use crate::{Error, sops};
use outline::Place;

pub(crate) const MAX_BYTES: usize = 4 << 20;

pub(crate) struct Document {
    pub(crate) value: Value,
    label: String,
    text: String,
    places: Vec<Place>,
}

impl Document {
    pub(crate) fn parse(label: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::Invalid(format!(
                "{label} is larger than the limit of {} MiB for an Engine",
                MAX_BYTES >> 20
            )));
        }
        let text = text::decode(label, bytes)?;
        sops::refuse(|| label.to_owned(), text.as_bytes())?;
        let places = outline::outline(&text);
        let mut document = Self {
            value: Value::Null,
            label: label.to_owned(),
            text,
            places: Vec::new(),
        };
        let mut values = yaml::documents(label, document.text.as_bytes()).unwrap_or_default();
        values.retain(|value| !value.is_null());
        // Two documents repeat no key, so a flaw is the better message whenever there is one.
        document.places = places.map_err(|f| document.show(f.at, &f.problem, f.advice))?;
        match <[Value; 1]>::try_from(values) {
            Ok([value]) => document.value = value,
            Err(values) if values.is_empty() => {
                yaml::documents(label, document.text.as_bytes())?;
                return Err(Error::Invalid(format!("{label} is empty")));
            }
            Err(values) => {
                return Err(Error::Invalid(format!(
                    "{label} has {} documents; keep the Engine in a file of its own",
                    values.len()
                )));
            }
        }
        Ok(document)
    }

    pub(crate) fn label(&self) -> &str {
        &self.label
    }

    /// Points at the fault's place, or at the nearest place above it that is written out.
    pub(crate) fn error(&self, fault: Fault) -> Error {
        let mut above = (1..=fault.path.len()).rev();
        match above.find_map(|length| self.place(&fault.path[..length])) {
            Some(place) => self.show(place.key.clone(), &fault.problem, &fault.advice),
            None => Error::Invalid(format!("{}: {}", self.label, Error::from(fault))),
        }
    }

    fn place(&self, path: &[String]) -> Option<&Place> {
        self.places.iter().find(|place| place.path == path)
    }

    fn show(&self, at: Range<usize>, problem: &str, advice: &str) -> Error {
        let at = if self.text.get(at.clone()).is_some() {
            at
        } else {
            0..0
        };
        let snippet = Snippet::source(&self.text)
            .path(&self.label)
            .annotation(AnnotationKind::Primary.span(at).label(advice));
        let report = [Level::ERROR
            .no_name()
            .primary_title(problem)
            .element(snippet)];
        Error::Invalid(Renderer::plain().render(&report))
    }
}
