//! `*.tera` templates.

pub(crate) mod isolation;

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use ::tera::{Kwargs, State, Tera, TeraResult};
use secateur_gotemplate::{Budget, Evaluator, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Reporter;
use super::templates::{File, functions, too_much_output};
use crate::limits::{OUTPUT_BYTES, TEMPLATES, TERA_RANGE_ITEMS};
use crate::{Error, convert};

/// Helm's functions as filters: the filter, the function, and the names of the arguments that go
/// before the filtered value.
const FILTERS: &[(&str, &str, &[&str])] = &[
    ("to_yaml", "mustToYaml", &[]),
    ("to_json", "mustToJson", &[]),
    ("to_toml", "toToml", &[]),
    ("from_yaml", "fromYaml", &[]),
    ("from_json", "mustFromJson", &[]),
    ("quote", "quote", &[]),
    ("squote", "squote", &[]),
    ("nindent", "nindent", &["width"]),
    ("trunc", "trunc", &["length"]),
    ("trim_prefix", "trimPrefix", &["prefix"]),
    ("trim_suffix", "trimSuffix", &["suffix"]),
    ("b64enc", "b64enc", &[]),
    ("b64dec", "b64dec", &[]),
    ("sha256sum", "sha256sum", &[]),
    ("semver_compare", "semverCompare", &["range"]),
    ("required", "required", &["message"]),
];

/// The name and the output of each Tera file that is not a partial. They run before any Go
/// template, so they see the values as they were given.
pub(super) fn run(files: &[File], reporter: &Reporter) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut by_chart = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        by_chart.entry(&file.scope.path).or_default().push(file);
    }
    let job: Vec<_> = by_chart.values().map(|files| Chart::of(files)).collect();
    let texts =
        isolation::run(&job).map_err(|problem| Error::Template(reporter.redact(&problem)))?;
    Ok(texts
        .into_iter()
        .map(|(name, text)| (name, text.into_bytes()))
        .collect())
}

/// All that rendering one chart's Tera files needs, in a form that another process can be sent.
#[derive(Deserialize, Serialize)]
struct Chart {
    base_path: String,
    context: BTreeMap<String, Json>,
    /// Names and texts.
    sources: Vec<(String, String)>,
    /// The names of those that are not partials.
    outputs: Vec<String>,
}

/// The name and output of each file, or what went wrong.
type Texts = Result<Vec<(String, String)>, String>;

impl Chart {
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
        Self {
            base_path: format!("{}/templates", scope.path),
            context: ["Values", "Release", "Chart", "Capabilities", "Files"]
                .map(variable)
                .into(),
            sources: files.iter().map(source).collect(),
            outputs: outputs.map(|file| file.name.clone()).collect(),
        }
    }
}

fn render(charts: &[Chart]) -> Texts {
    let (mut texts, mut room) = (Vec::new(), OUTPUT_BYTES);
    for chart in charts {
        let tera = compile(chart).map_err(describe)?;
        let mut context = ::tera::Context::new();
        for (name, value) in &chart.context {
            context.insert(name.clone(), value);
        }
        for name in &chart.outputs {
            let template = BTreeMap::from([("Name", name), ("BasePath", &chart.base_path)]);
            context.insert("Template", &template);
            let mut out = Bounded(Vec::new(), room);
            tera.render_to(name, &context, &mut out).map_err(describe)?;
            room -= out.0.len();
            texts.push((name.clone(), String::from_utf8_lossy(&out.0).into_owned()));
        }
    }
    Ok(texts)
}

fn compile(chart: &Chart) -> TeraResult<Tera> {
    let mut tera = Tera::new();
    tera.autoescape_on([""; 0]);
    tera.set_fallback_prefixes([format!("{}/", chart.base_path)])?;
    for &(filter, function, parameters) in FILTERS {
        tera.register_filter(
            filter,
            move |value: ::tera::Value, named: Kwargs, _: &State| {
                call(function, parameters, &named, &value)
            },
        );
    }
    let produced = AtomicUsize::new(0);
    tera.register_function("range", move |named: Kwargs, _: &State| {
        range(&named, &produced)
    });
    tera.add_raw_templates(chart.sources.iter().map(|(name, text)| (name, text)))?;
    Ok(tera)
}

fn call(
    function: &str,
    parameters: &[&str],
    named: &Kwargs,
    filtered: &::tera::Value,
) -> TeraResult<::tera::Value> {
    let mut args = Vec::new();
    for parameter in parameters {
        args.push(to_go(&named.must_get::<::tera::Value>(parameter)?)?);
    }
    args.push(to_go(filtered)?);
    let (functions, budget) = (functions(), Budget::new(TEMPLATES));
    let result = Evaluator::new(&functions, &budget, &()).call(function, &args);
    let json = convert::to_json(&result.map_err(::tera::Error::message)?);
    ::tera::Value::try_from_serializable(&json)
}

fn to_go(value: &::tera::Value) -> TeraResult<Value> {
    Ok(
        match serde_json::to_value(value).map_err(::tera::Error::message)? {
            Json::Number(number) if let Some(whole) = number.as_i64() => Value::Int(whole),
            json => convert::from_json(&json),
        },
    )
}

/// Tera's own limits one call only, which loops within loops multiply.
fn range(named: &Kwargs, produced: &AtomicUsize) -> TeraResult<Vec<i64>> {
    let start = named.get::<i64>("start")?.unwrap_or(0);
    let (end, step) = (
        named.must_get::<i64>("end")?,
        named.get::<i64>("step_by")?.unwrap_or(1),
    );
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers = numbers.take_while(|&number| if step < 0 { number > end } else { number < end });
    let numbers: Vec<_> = numbers.take(TERA_RANGE_ITEMS + 1).collect();
    if produced.fetch_add(numbers.len(), Ordering::Relaxed) + numbers.len() > TERA_RANGE_ITEMS {
        let problem =
            format!("`range` gives more than {TERA_RANGE_ITEMS} numbers, which is the limit");
        return Err(::tera::Error::message(problem));
    }
    Ok(numbers)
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
