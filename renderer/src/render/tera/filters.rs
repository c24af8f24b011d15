//! What Tera files can call beside Tera's own filters.

use std::sync::atomic::{AtomicUsize, Ordering};

use secateur_gotemplate::{Budget, Evaluator, Value};
use serde_json::Value as Json;
use tera::{Kwargs, State, Tera, TeraResult};

use crate::limits::{TEMPLATES, TERA_RANGE_ITEMS};
use crate::{convert, functions};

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

pub(super) fn register(tera: &mut Tera) {
    for &(filter, function, parameters) in FILTERS {
        tera.register_filter(
            filter,
            move |value: tera::Value, named: Kwargs, _: &State| {
                call(function, parameters, &named, &value)
            },
        );
    }
    let produced = AtomicUsize::new(0);
    tera.register_function("range", move |named: Kwargs, _: &State| {
        range(&named, &produced)
    });
}

fn call(
    function: &str,
    parameters: &[&str],
    named: &Kwargs,
    filtered: &tera::Value,
) -> TeraResult<tera::Value> {
    let mut args = Vec::new();
    for parameter in parameters {
        args.push(to_go(&named.must_get::<tera::Value>(parameter)?)?);
    }
    args.push(to_go(filtered)?);
    let budget = Budget::new(TEMPLATES);
    let result = Evaluator::new(&functions::ALL, &budget, &()).call(function, &args);
    let json = convert::to_json(&result.map_err(tera::Error::message)?);
    tera::Value::try_from_serializable(&json)
}

fn to_go(value: &tera::Value) -> TeraResult<Value> {
    Ok(
        match serde_json::to_value(value).map_err(tera::Error::message)? {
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
        return Err(tera::Error::message(problem));
    }
    Ok(numbers)
}
