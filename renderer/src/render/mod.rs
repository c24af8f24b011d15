//! One render, from a chart and values to documents.

mod cluster;
mod documents;
mod report;
mod tera;

use std::thread;

use secateur_gotemplate::{Blob, Budget, Evaluator, Failure, Functions, Map};

use crate::context::{self, Scope};
use crate::host::{self, Host};
use crate::limits::{MIB, OUTPUT_BYTES, TEMPLATES, THREAD_STACK};
use crate::values::{self, Instance};
use crate::{Chart, Context, Error, VersionRange};
pub(crate) use cluster::Cluster;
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

pub(crate) struct Output {
    /// The CRDs, then the manifests, then the hooks, each in Helm's order.
    pub(crate) documents: Vec<Document>,
    pub(crate) notes: Option<String>,
    pub(crate) used_seed: bool,
    pub(crate) used_lookup: bool,
}

/// A template file in its place in the tree of charts.
struct File<'a> {
    /// Such as `parent/charts/child/templates/service.yaml`.
    name: String,
    text: &'a bytes::Bytes,
    scope: &'a Scope<'a>,
}

impl File<'_> {
    fn is_partial(&self) -> bool {
        self.name.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
    }

    fn is_tera(&self) -> bool {
        self.name.ends_with(".tera")
    }
}

impl Job<'_> {
    /// Renders on a thread of its own, which has a stack of known size and its own memory account.
    pub(crate) fn run(&self) -> Result<Output, Error> {
        self.check_chart()?;
        let (requests, server) = cluster::connect();
        let requests = self.context.lookup.map(|_| requests);
        thread::scope(|scope| {
            let worker = thread::Builder::new().name("render".into()).stack_size(THREAD_STACK);
            let worker = worker.spawn_scoped(scope, || {
                let output = self.render(&Host::new(self.context, Cluster::new(requests)));
                Map::break_cycles();
                output
            });
            let worker = worker.map_err(|why| Error::Chart(format!("cannot start a thread: {why}")))?;
            if let Some(lookup) = self.context.lookup {
                server.serve(lookup);
            }
            let bug = |_| Err(Error::Template("rendering panicked; this is a bug in secateur".into()));
            worker.join().unwrap_or_else(bug)
        })
    }

    fn check_chart(&self) -> Result<(), Error> {
        let (name, metadata) = (self.chart.name(), &self.chart.0.metadata);
        let (wanted, actual) = (&metadata.kube_version, self.context.capabilities.kube_release());
        let is_compatible = || VersionRange::parse(wanted).is_ok_and(|range| range.matches(&actual));
        let problem = if metadata.is_library() {
            "is a library chart, which only other charts can use".into()
        } else if let Some(missing) = self.chart.missing_dependencies().first() {
            format!("depends on `{}`, which is not in its charts/ folder", missing.name)
        } else if !wanted.is_empty() && !is_compatible() {
            format!("needs Kubernetes {wanted} (its `kubeVersion`), not {actual}")
        } else {
            return Ok(());
        };
        Err(Error::Chart(format!("{name} {problem}")))
    }

    fn render(&self, host: &Host) -> Result<Output, Error> {
        let (budget, given) = (Budget::new(TEMPLATES), (self.values)());
        let unusable = |failure: Failure| Error::Values(format!("{}: {failure}", self.chart.name()));
        let root = Instance::resolve(self.chart, &given, &budget).map_err(unusable)?;
        let values = values::final_values(&root, &given, &budget).map_err(unusable)?;
        if self.checks_schema {
            values::schema::check(&root, &values)?;
        }
        let scopes = context::scopes(&root, &values, self.context);
        let reporter = Reporter::new(self.secrets);
        let mut texts = run_templates(&files(&scopes), host, &budget, &reporter)?;

        let own_notes = format!("{}/templates/NOTES.txt", root.name);
        let notes = texts.extract_if(.., |(name, _)| without_tera(name).ends_with("NOTES.txt"));
        let notes = notes.filter(|(name, _)| without_tera(name) == own_notes).last();
        let mut documents = if self.chart.0.omits_crds { Vec::new() } else { documents::crds(&scopes) };
        documents.extend(documents::sorted(texts, &reporter)?);
        Ok(Output {
            documents,
            notes: notes.map(|(_, text)| String::from_utf8_lossy(&text).into()),
            used_seed: host.used_seed.get(),
            used_lookup: host.cluster.was_asked.get(),
        })
    }
}

fn without_tera(name: &str) -> &str {
    name.strip_suffix(".tera").unwrap_or(name)
}

/// In Helm's order, deepest first, which lets a parent's `define` win over its subcharts'.
fn files<'a>(scopes: &'a [Scope<'a>]) -> Vec<File<'a>> {
    let mut files = Vec::new();
    for scope in scopes {
        let chart = scope.instance.chart;
        let own = chart.templates().map(|(path, text)| File {
            name: format!("{}/{path}", scope.path),
            text,
            scope,
        });
        files.extend(own.filter(|file| file.is_partial() || !chart.0.metadata.is_library()));
    }
    files.sort_by_cached_key(|file| (file.name.matches('/').count(), file.name.clone()));
    files.reverse();
    files.dedup_by(|a, b| a.name == b.name);
    files
}

fn functions() -> Functions {
    Functions::new(crate::functions::all().chain(host::FUNCTIONS))
}

/// The name and the output of each file that is not a partial.
fn run_templates(
    files: &[File],
    host: &Host,
    budget: &Budget,
    reporter: &Reporter,
) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut texts = tera::run(files, reporter)?;
    let functions = functions();
    let evaluator = Evaluator::new(&functions, budget, host);
    let failed = |failure: Failure| match (reporter.failure(&failure), host.cluster.error.take()) {
        (message, Some(source)) => Error::Lookup { message, source },
        (message, None) => Error::Template(message),
    };
    let go_files = files.iter().filter(|file| !file.is_tera());
    for file in go_files.clone() {
        let parsed = evaluator.parse(file.name.as_str(), Blob::new(file.text.clone()));
        evaluator.add(&parsed.map_err(failed)?);
    }
    let mut bytes: usize = texts.iter().map(|(_, text)| text.len()).sum();
    for file in go_files.filter(|file| !file.is_partial()) {
        host.start_file(&file.name);
        let text = evaluator.run(file.name.as_bytes(), &file.scope.enter(&file.name));
        let text = host::without_no_value(text.map_err(failed)?);
        bytes += text.len();
        if bytes > OUTPUT_BYTES {
            return Err(Error::Template(format!("{}: {}", file.name, too_much_output())));
        }
        texts.push((file.name.clone(), text));
    }
    Ok(texts)
}

fn too_much_output() -> String {
    let limit = OUTPUT_BYTES / MIB;
    format!("the templates write more than {limit} MiB, which is the limit")
}
