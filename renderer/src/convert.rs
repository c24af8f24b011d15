//! Converts between JSON and the values that templates see. The Go type of a number depends on
//! where it came from, and templates can tell, so there are two ways in.

use secateur_gotemplate::{Map, Value};
use serde_json::{Number, Value as Json};

pub(crate) type JsonMap = serde_json::Map<String, Json>;

/// As Go decodes JSON: every number is a `float64`.
pub(crate) fn from_json(json: &Json) -> Value {
    convert(json, float)
}

pub(crate) fn from_json_map(map: &JsonMap) -> Map {
    convert_map(map, float)
}

/// As `--set` and Kubernetes clients read numbers: an integer is an `int64`.
pub(crate) fn from_json_map_with_integers(map: &JsonMap) -> Map {
    convert_map(map, |number| {
        number.as_i64().map_or_else(|| float(number), Value::Int64)
    })
}

fn float(number: &Number) -> Value {
    Value::Float(number.as_f64().unwrap_or_default())
}

fn convert(json: &Json, number: fn(&Number) -> Value) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(value) => number(value),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(|item| convert(item, number)).collect()),
        Json::Object(map) => convert_map(map, number).into(),
    }
}

fn convert_map(map: &JsonMap, number: fn(&Number) -> Value) -> Map {
    let entry = |(key, value): (&String, _)| (key.as_str().into(), convert(value, number));
    map.iter()
        .map::<(secateur_gotemplate::Str, _), _>(entry)
        .collect()
}

/// For values that no template has touched yet, which therefore cannot hold themselves.
pub(crate) fn to_json(value: &Value) -> Json {
    match value {
        Value::Missing | Value::Nil => Json::Null,
        Value::Bool(value) => (*value).into(),
        Value::Int(value) | Value::Int64(value) => (*value).into(),
        Value::Uint8(value) => (*value).into(),
        Value::Uint64(value) => (*value).into(),
        Value::Float(value) => json_number(*value),
        Value::String(text) => text.to_text().into(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
        Value::List(list) => list.iter().map(to_json).collect(),
        Value::Map(map) => {
            let entries = map.entries().into_iter();
            let entries = entries.map(|(key, value)| (key.to_string(), to_json(&value)));
            Json::Object(entries.collect())
        }
        Value::Object(object) => to_json(&object.marshal()),
    }
}

/// Go writes a whole `float64` without a fraction, so whoever reads the JSON sees an integer.
pub(crate) fn json_number(value: f64) -> Json {
    let whole = value as i64;
    let is_whole = (whole as f64).to_bits() == value.to_bits() && whole != i64::MAX;
    if is_whole { whole.into() } else { value.into() }
}
