//! Renders a chart's `*.tera` templates, which may stand beside its Go templates. Their inputs are
//! gathered into batches, which `isolation` can send to another process.

mod filters;
pub(crate) mod isolation;

use std::collections::BTreeMap;
use std::io;

use ::tera::{Tera, TeraResult};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Reporter;
use super::templates::{File, too_much_output};
use crate::limits::OUTPUT_BYTES;
use crate::{Error, convert};

/// The name and the output of each Tera file that is not a partial. They run before any Go
/// template, so they see the values as they were given.
pub(super) fn run(files: &[File], reporter: &Reporter) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut by_chart = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        by_chart.entry(&file.scope.path).or_default().push(file);
    }
    let batches: Vec<_> = by_chart.values().map(|files| Batch::of(files)).collect();
    let texts =
        isolation::run(&batches).map_err(|problem| Error::Template(reporter.redact(&problem)))?;
    Ok(texts
        .into_iter()
        .map(|(name, text)| (name, text.into_bytes()))
        .collect())
}

/// All that rendering one chart's Tera files needs, in a form that another process can be sent.
#[derive(Deserialize, Serialize)]
struct Batch {
    base_path: String,
    context: BTreeMap<String, Json>,
    /// Names and texts.
    sources: Vec<(String, String)>,
    /// The names of those that are not partials.
    outputs: Vec<String>,
}

/// The name and output of each file, or what went wrong.
type Texts = Result<Vec<(String, String)>, String>;

impl Batch {
    fn of(files: &[&File]) -> Self {
        let scope = files[0].scope;
        let variable = |name: &str| {
            (
                name.to_owned(),
                convert::to_json(&scope.top.get(name).unwrap_or_default()),
            )
        };
        let source = |file: &&File| {
            (
                file.name.clone(),
                String::from_utf8_lossy(file.text).into_owned(),
            )
        };
        let outputs = files.iter().filter(|file| !file.is_partial());
        let sources: Vec<_> = files.iter().map(source).collect();
        // Handing over the served APIs counts as reading them all, which can hold up a prune.
        let asks = sources
            .iter()
            .any(|(_, text)| text.contains("Capabilities"));
        let names = ["Values", "Release", "Chart", "Files"].into_iter();
        let names = names.chain(asks.then_some("Capabilities"));
        Self {
            base_path: format!("{}/templates", scope.path),
            context: names.map(variable).collect(),
            sources,
            outputs: outputs.map(|file| file.name.clone()).collect(),
        }
    }
}

fn render(batches: &[Batch]) -> Texts {
    let (mut texts, mut room) = (Vec::new(), OUTPUT_BYTES);
    for batch in batches {
        let tera = compile(batch).map_err(describe)?;
        let mut context = ::tera::Context::new();
        for (name, value) in &batch.context {
            context.insert(name.clone(), value);
        }
        for name in &batch.outputs {
            let template = BTreeMap::from([("Name", name), ("BasePath", &batch.base_path)]);
            context.insert("Template", &template);
            let mut out = Bounded(Vec::new(), room);
            tera.render_to(name, &context, &mut out).map_err(describe)?;
            room -= out.0.len();
            texts.push((name.clone(), String::from_utf8_lossy(&out.0).into_owned()));
        }
    }
    Ok(texts)
}

fn compile(batch: &Batch) -> TeraResult<Tera> {
    let mut tera = Tera::new();
    tera.autoescape_on([""; 0]);
    tera.set_fallback_prefixes([format!("{}/", batch.base_path)])?;
    filters::register(&mut tera);
    tera.add_raw_templates(batch.sources.iter().map(|(name, text)| (name, text)))?;
    Ok(tera)
}

fn describe(error: ::tera::Error) -> String {
    if matches!(error.kind(), ::tera::ErrorKind::Io(_)) {
        return too_much_output();
    }
    let text = error.to_string();
    text.trim_start_matches("error: ").trim_end().to_owned()
}

/// Output, and the most that it may hold.
struct Bounded(Vec<u8>, usize);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > self.1 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
