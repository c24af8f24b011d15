//! One render, from a chart and values to documents.

mod cluster;
mod documents;
mod report;
mod templates;
pub(crate) mod tera;

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope, ScopedJoinHandle};

use secateur_gotemplate::{Budget, Failure, Map};

use crate::host::Host;
use crate::limits::{TEMPLATES, THREAD_STACK};
use crate::values::schema::Checks;
use crate::values::{self, Instance};
use crate::{Chart, Context, Error, VersionRange, context};
pub(crate) use cluster::Cluster;
use documents::Documents;
pub(crate) use documents::{Document, Role, split};
use report::Reporter;

pub(crate) struct Job<'a> {
    pub(crate) chart: &'a Chart,
    /// Values cannot move between threads, so the thread that renders has to make them.
    pub(crate) values: &'a (dyn Fn() -> Map + Sync),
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
}

/// What the thread that runs the templates leaves to the thread that asked for the render.
enum Event {
    Lookup(cluster::Request),
    /// A file's name and what it wrote.
    Text(String, Vec<u8>),
}

impl Job<'_> {
    /// The templates run on a thread of their own, which has a stack of known size and its own
    /// memory account. Meanwhile this one checks what they write.
    pub(crate) fn run(&self) -> Result<Output, Error> {
        self.check_chart()?;
        let (reporter, (events, received)) = (Reporter::new(self.secrets), channel());
        thread::scope(|threads| {
            let worker = spawn(threads, || {
                let events = events;
                let output = self.render(&events, &reporter);
                Map::break_cycles();
                output
            })?;
            let collected = self.collect(received, &reporter);
            let (mut output, (documents, notes)) = (join(worker)?, collected?);
            output.documents.extend(documents.sorted());
            Ok(Output { notes, ..output })
        })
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

    /// The output holds only the CRDs; the rest goes out as events.
    fn render(&self, events: &Sender<Event>, reporter: &Reporter) -> Result<Output, Error> {
        let (budget, given) = (Budget::new(TEMPLATES), (self.values)());
        let unusable =
            |failure: Failure| Error::Values(format!("{}: {failure}", self.chart.name()));
        let root = Instance::resolve(self.chart, &given, &budget).map_err(unusable)?;
        let values = values::final_values(&root, &given, &budget).map_err(unusable)?;
        let scopes = context::scopes(&root, &values, self.context);
        let cluster = Cluster::new(self.context.lookup.map(|_| events.clone()));
        let host = Host::new(self.context, cluster);
        thread::scope(|threads| {
            let checks = self
                .checks_schema
                .then(|| Checks::of(&root, &values))
                .flatten();
            let checker = checks
                .map(|checks| spawn(threads, || checks.run()))
                .transpose()?;
            let emit = |name: &str, text| drop(events.send(Event::Text(name.to_owned(), text)));
            let ran = templates::run(&scopes, &host, &budget, reporter, emit);
            // Values that fail the schema explain a template's failure better than it does itself.
            checker.map_or(Ok(()), join).and(ran)
        })?;
        Ok(Output {
            documents: if self.chart.0.omits_crds {
                Vec::new()
            } else {
                documents::crds(&scopes)
            },
            notes: None,
            used_seed: host.used_seed.get(),
            used_lookup: host.cluster.was_asked.get(),
        })
    }

    /// The documents and the notes. It goes on after a fault, since the templates may wait for it.
    fn collect(
        &self,
        events: Receiver<Event>,
        reporter: &Reporter,
    ) -> Result<(Documents, Option<String>), Error> {
        let own_notes = format!("{}/templates/NOTES.txt", self.chart.name());
        let (mut documents, mut notes, mut checked) = (Documents::default(), None, Ok(()));
        for event in events {
            match event {
                Event::Lookup(request) => {
                    if let Some(lookup) = self.context.lookup {
                        request.answer(lookup);
                    }
                }
                Event::Text(source, text) => {
                    match source.strip_suffix(".tera").unwrap_or(&source) {
                        name if name == own_notes => {
                            notes = Some(String::from_utf8_lossy(&text).into())
                        }
                        name if name.ends_with("NOTES.txt") => {}
                        _ => {
                            checked = checked.and_then(|()| documents.add(&source, text, reporter))
                        }
                    }
                }
            }
        }
        checked.map(|()| (documents, notes))
    }
}

fn spawn<'scope, T: Send + 'scope>(
    threads: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>, Error> {
    let builder = thread::Builder::new()
        .name("render".into())
        .stack_size(THREAD_STACK);
    let spawned = builder.spawn_scoped(threads, work);
    spawned.map_err(|why| Error::Chart(format!("cannot start a thread: {why}")))
}

fn join<T>(thread: ScopedJoinHandle<Result<T, Error>>) -> Result<T, Error> {
    let bug = |_| {
        Err(Error::Template(
            "rendering panicked; this is a bug in secateur".into(),
        ))
    };
    thread.join().unwrap_or_else(bug)
}
