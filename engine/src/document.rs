//! One YAML document that a person wrote, kept with its text so that errors can point into it.
//!
//! `formats` reads Engines and the operator's resources through this. It is parsed as Helm parses
//! values, since an Engine holds values. The submodules also serve values files and manifests.

pub(crate) mod outline;
pub(crate) mod sops;
pub(crate) mod text;
mod typed;
pub(crate) mod values;

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use secateur_renderer::yaml;
use serde_json::Value;

use crate::Error;
use crate::notes::Notes;
use crate::validate::FieldError;
use outline::{Finding, Survey};

pub(crate) const MAX_BYTES: usize = 4 << 20;

pub(crate) struct Document {
    pub(crate) value: Value,
    label: String,
    text: String,
    survey: Survey,
}

impl Document {
    pub(crate) fn parse(label: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::Invalid(format!(
                "{label} is larger than the limit of {} MiB for an Engine",
                MAX_BYTES >> 20
            )));
        }
        let text = text::decode(label, bytes)?.into_owned();
        sops::refuse(label, &text)?;
        let mut document = Self {
            value: Value::Null,
            label: label.to_owned(),
            survey: outline::survey(&text),
            text,
        };
        if let Some(Finding { path, place }) = document.survey.repeated.first() {
            let problem = format!("`{path}` is given twice");
            let advice = "this would silently replace the first; keep one";
            return Err(document.show(place.key.clone(), &problem, advice));
        }
        if let Some(syntax_error) = &document.survey.syntax_error {
            return Err(document.show(
                syntax_error.at.clone(),
                &syntax_error.problem,
                syntax_error.advice,
            ));
        }
        let values = yaml::documents(label, document.text.as_bytes())?;
        [document.value] = values.try_into().map_err(|all: Vec<Value>| {
            Error::Invalid(match all.len() {
                0 => format!("{label} is empty"),
                count => {
                    format!("{label} has {count} documents; keep the Engine in a file of its own")
                }
            })
        })?;
        Ok(document)
    }

    /// Notes the numbers that only inline values can hold without an error.
    pub(crate) fn add_notes(&self, notes: &Notes) {
        self.survey.add_notes(&self.label, notes);
    }

    pub(crate) fn label(&self) -> &str {
        &self.label
    }

    /// Points at the fault's place, or at the nearest place above it that is written out.
    pub(crate) fn error(&self, fault: FieldError) -> Error {
        match outline::nearest(&self.text, &fault.path) {
            Some((_, place)) => self.show(place.key, &fault.problem, &fault.advice),
            None => Error::Invalid(format!("{}: {}", self.label, Error::from(fault))),
        }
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
