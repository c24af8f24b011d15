//! The thread that runs the templates, which has a stack of known size and its own memory account.

use std::io;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::SystemTime;

use secateur_gotemplate::{Budget, Evaluator, Failure, Map};

use super::{Output, RenderRequest, Reporter, documents, templates};
use crate::convert::JsonMap;
use crate::host::{Cluster, Forward, Host, LookupRequest};
use crate::limits::{TEMPLATES, THREAD_STACK};
use crate::values::schema::Checks;
use crate::values::{self, Instance};
use crate::{Capabilities, Chart, Context, Error, context, functions};

/// What it leaves to the thread that asked for the render.
pub(super) enum Message {
    Lookup(LookupRequest),
    /// A file's name and what it wrote.
    Text(String, Vec<u8>),
    /// The last message. Its only documents are the CRDs.
    Done(Result<Output, Error>),
}

/// Has its own copy of the [`RenderRequest`], so that nobody need wait while it frees its trees and values.
pub(super) struct Worker {
    chart: Chart,
    values: JsonMap,
    convert: fn(&JsonMap) -> Map,
    release: context::Release,
    capabilities: Capabilities,
    now: SystemTime,
    seed: [u8; 32],
    has_cluster: bool,
    secrets: Vec<String>,
    checks_schema: bool,
    messages: Sender<Message>,
}

impl Worker {
    pub(super) fn new(request: &RenderRequest, messages: Sender<Message>) -> Self {
        let Context {
            capabilities,
            now,
            seed,
            lookup,
            ..
        } = *request.context;
        Self {
            chart: request.chart.clone(),
            values: request.values.clone(),
            convert: request.convert,
            release: context::Release::of(request.context),
            capabilities: capabilities.clone(),
            now,
            seed,
            has_cluster: lookup.is_some(),
            secrets: request.secrets.to_vec(),
            checks_schema: request.checks_schema,
            messages,
        }
    }

    pub(super) fn start(self) -> Result<(), Error> {
        let started = deep_thread().spawn(move || {
            if let Err(error) = self.render() {
                self.send(Message::Done(Err(error)));
            }
            Map::break_cycles();
        });
        started.map(drop).map_err(cannot_start)
    }

    fn render(&self) -> Result<(), Error> {
        let (budget, given) = (Budget::new(TEMPLATES), (self.convert)(&self.values));
        let unusable =
            |failure: Failure| Error::Values(format!("{}: {failure}", self.chart.name()));
        let root = Instance::resolve(&self.chart, &given, &budget).map_err(unusable)?;
        let values = values::final_values(&root, &given, &budget).map_err(unusable)?;
        let checks = self
            .checks_schema
            .then(|| Checks::of(&root, &values))
            .flatten();
        let checker = checks.map(|checks| deep_thread().spawn(|| checks.run()));
        let checker = checker.transpose().map_err(cannot_start)?;

        let cluster = Cluster::new(self.has_cluster.then(|| self.forward_lookups()));
        let host = Host::new(self.now, self.seed, cluster);
        let (release, survey) = (&self.release, &host.api_survey);
        let scopes = context::scopes(&root, &values, release, &self.capabilities, survey);
        let evaluator = Evaluator::new(&functions::ALL, &budget, &host);
        let emit = |name: &str, text: Vec<u8>| {
            // Many files are switched off, and waking the other thread takes longer than they do.
            if !text.trim_ascii().is_empty() {
                self.send(Message::Text(name.to_owned(), text));
            }
        };
        let ran = templates::run(
            &scopes,
            &host,
            &evaluator,
            &Reporter::new(&self.secrets),
            emit,
        );
        // Values that fail the schema explain a template's failure better than it does itself.
        let checked = checker.map_or(Ok(()), |checker| checker.join().map_err(|_| panicked())?);
        checked.and(ran)?;

        self.send(Message::Done(Ok(Output {
            documents: if self.chart.0.omits_crds {
                Vec::new()
            } else {
                documents::crds(&scopes)
            },
            notes: None,
            used_seed: host.used_seed.get(),
            used_lookup: host.cluster.was_asked.get(),
            api_questions: host.api_survey.finish(),
        })));
        Ok(())
    }

    fn forward_lookups(&self) -> Forward {
        let messages = self.messages.clone();
        // A failed send drops the request's reply channel, which fails the `lookup`.
        Box::new(move |request| drop(messages.send(Message::Lookup(request))))
    }

    fn send(&self, message: Message) {
        // The receiver goes only if its own thread panics.
        let _ = self.messages.send(message);
    }
}

fn deep_thread() -> thread::Builder {
    thread::Builder::new()
        .name("render".into())
        .stack_size(THREAD_STACK)
}

fn cannot_start(why: io::Error) -> Error {
    Error::Chart(format!("cannot start a thread: {why}"))
}

pub(super) fn panicked() -> Error {
    Error::Template("rendering panicked; this is a bug in secateur".into())
}
