//! Checks each chart's final values against its `values.schema.json`, as Helm does.

use std::collections::BTreeSet;
use std::fmt::Write;

use bytes::Bytes;
use jsonschema::{Draft, PatternOptions};
use secateur_gotemplate::{Map, Value};
use serde_json::Value as Json;

use super::{Instance, schema_work};
use crate::{Error, convert};

const MAX_REPORTED: usize = 20;

/// A copy of the values of each chart that has a schema, which another thread can check.
pub(crate) struct Checks(Vec<Check>);

struct Check {
    chart: String,
    /// Where the chart's values are in those of the root.
    path: String,
    schema: Bytes,
    values: Json,
}

impl Checks {
    /// `None` if no chart has a schema.
    pub(crate) fn of(chart: &Instance, values: &Map) -> Option<Self> {
        let mut checks = Self(Vec::new());
        checks.add(chart, values, ".Values");
        (!checks.0.is_empty()).then_some(checks)
    }

    fn add(&mut self, chart: &Instance, values: &Map, path: &str) {
        if let Some(schema) = chart.chart.0.files.get("values.schema.json") {
            self.0.push(Check {
                chart: chart.name.clone(),
                path: path.to_owned(),
                schema: schema.clone(),
                values: convert::to_json(&values.clone().into()),
            });
        }
        for subchart in &chart.subcharts {
            if let Some(Value::Map(inner)) = values.get(&subchart.name) {
                self.add(subchart, &inner, &format!("{path}.{}", subchart.name));
            }
        }
    }

    /// No value is quoted, since any may be secret.
    pub(crate) fn run(self) -> Result<(), Error> {
        let mut message = String::new();
        for Check {
            chart,
            path,
            schema,
            values,
        } in &self.0
        {
            let validator = compile(schema, values).map_err(|problem| {
                Error::Chart(format!("{chart}/values.schema.json: {problem}"))
            })?;
            if validator.is_valid(values) {
                continue;
            }
            let _ = write!(message, "\nthe values do not meet the schema of {chart}:");
            for error in validator.iter_errors(values).take(MAX_REPORTED) {
                let inner = error.instance_path().as_str().replace('/', ".");
                let _ = write!(message, "\n  {path}{inner}: {}", error.masked());
            }
        }
        match message.trim_start() {
            "" => Ok(()),
            faults => Err(Error::Values(faults.to_owned())),
        }
    }
}

fn compile(text: &[u8], instance: &Json) -> Result<jsonschema::Validator, String> {
    let mut schema: Json = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    let declared = schema
        .as_object_mut()
        .and_then(|root| root.remove("$schema"));
    let draft = draft(declared.as_ref().and_then(Json::as_str).unwrap_or(""));
    let mut own_ids = BTreeSet::new();
    for_each_object(&mut schema, &mut |object| {
        let id = object
            .get("$id")
            .or(object.get("id"))
            .and_then(Json::as_str);
        own_ids.extend(id.map(|id| without_fragment(id).to_owned()));
    });
    // Rendering never reaches the network, so what a remote schema would say goes unchecked.
    for_each_object(&mut schema, &mut |object| {
        let target = object.get("$ref").and_then(Json::as_str).unwrap_or("");
        let is_remote = ["http:", "https:", "urn:"]
            .iter()
            .any(|s| target.starts_with(s));
        if is_remote && !own_ids.contains(without_fragment(target)) {
            object.remove("$ref");
        }
    });
    schema_work::check(&schema, instance)?;
    jsonschema::options()
        .with_draft(draft)
        .with_pattern_options(PatternOptions::regex())
        .offline()
        .build(&schema)
        .map_err(|error| format!("at {}: {error}", error.instance_path()))
}

fn draft(uri: &str) -> Draft {
    let drafts = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("draft-07", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
    ];
    let named = drafts.into_iter().find(|(name, _)| uri.contains(name));
    named.map_or(Draft::Draft202012, |(_, draft)| draft)
}

fn without_fragment(uri: &str) -> &str {
    uri.split_once('#').map_or(uri, |(document, _)| document)
}

fn for_each_object(json: &mut Json, visit: &mut impl FnMut(&mut convert::JsonMap)) {
    match json {
        Json::Array(items) => items
            .iter_mut()
            .for_each(|item| for_each_object(item, visit)),
        Json::Object(object) => {
            visit(object);
            object
                .values_mut()
                .for_each(|value| for_each_object(value, visit));
        }
        _ => {}
    }
}
