//! One render, from a chart and values to documents in Helm's order. `Package` and `Listing` both
//! come here.
//!
//! A `worker` thread runs the templates. The calling thread answers its lookups, and meanwhile cuts
//! what it has written into `documents`.

mod documents;
mod report;
mod templates;
pub(crate) mod tera;
mod worker;

use std::sync::mpsc::{Receiver, channel};

use secateur_gotemplate::Map;

use crate::convert::JsonMap;
use crate::{ApiQuestions, Chart, Context, Error, VersionRange};
use documents::Documents;
pub(crate) use documents::{Document, Role, split};
use report::Reporter;
use worker::{Message, Worker};

/// The inputs of one render.
pub(crate) struct RenderRequest<'a> {
    pub(crate) chart: &'a Chart,

    pub(crate) values: &'a JsonMap,
    /// A template's values cannot move between threads, so the thread that renders has to make them.
    pub(crate) convert: fn(&JsonMap) -> Map,
    pub(crate) context: &'a Context<'a>,
    /// Texts that no error may show.
    pub(crate) secrets: &'a [String],
    pub(crate) checks_schema: bool,
}

#[derive(Default)]
pub(crate) struct Output {
    /// The CRDs, then the manifests, then the hooks, each in Helm's order.
    pub(crate) documents: Vec<Document>,
    pub(crate) notes: Option<String>,
    pub(crate) used_seed: bool,
    pub(crate) used_lookup: bool,
    pub(crate) api_questions: ApiQuestions,
}

impl RenderRequest<'_> {
    /// The templates run on a thread of their own. Meanwhile this one checks what they write.
    pub(crate) fn run(&self) -> Result<Output, Error> {
        self.check_chart()?;
        let (messages, received) = channel();
        Worker::new(self, messages).start()?;
        self.collect(received)
    }

    fn check_chart(&self) -> Result<(), Error> {
        let (name, metadata) = (self.chart.name(), &self.chart.0.metadata);
        let (wanted, actual) = (
            &metadata.kube_version,
            self.context.capabilities.kube_release(),
        );
        let is_compatible =
            || VersionRange::parse(wanted).is_ok_and(|range| range.matches(&actual));
        let problem = if metadata.is_library() {
            "is a library chart, which only other charts can use".into()
        } else if let Some(missing) = self.chart.missing_dependencies().first() {
            format!(
                "depends on `{}`, which is not in its charts/ folder",
                missing.name
            )
        } else if !wanted.is_empty() && !is_compatible() {
            format!("needs Kubernetes {wanted} (its `kubeVersion`), not {actual}")
        } else {
            return Ok(());
        };
        Err(Error::Chart(format!("{name} {problem}")))
    }

    /// Receives until the worker is done. It goes on after a faulty document, since the templates
    /// may be waiting for the answer to a `lookup`.
    fn collect(&self, messages: Receiver<Message>) -> Result<Output, Error> {
        let reporter = Reporter::new(self.secrets);
        let own_notes = format!("{}/templates/NOTES.txt", self.chart.name());
        let (mut documents, mut notes, mut checked) = (Documents::default(), None, Ok(()));
        for message in messages {
            match message {
                Message::Lookup(request) => {
                    if let Some(lookup) = self.context.lookup {
                        request.answer(lookup);
                    }
                }
                Message::Text(source, text) => {
                    match source.strip_suffix(".tera").unwrap_or(&source) {
                        name if name == own_notes => {
                            notes = Some(String::from_utf8_lossy(&text).into())
                        }
                        name if name.ends_with("NOTES.txt") => {}
                        _ => {
                            checked = checked.and_then(|()| documents.add(&source, text, &reporter))
                        }
                    }
                }
                Message::Done(output) => {
                    let mut output = output?;
                    checked?;
                    output.documents.extend(documents.sorted());
                    return Ok(Output { notes, ..output });
                }
            }
        }
        Err(worker::panicked())
    }
}
