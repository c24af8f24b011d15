//! Shapes the results of `fromJson`, `fromYaml` and `fromToml` as Helm does.
//!
//! These functions do not fail the render on bad input. Each always returns a map or a list, with
//! the error message inside it, and charts test for that.

use secateur_gotemplate::{Failure, List, Map, Value};

use super::Outcome;

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Map,
    List,
}

/// Checks that a decoded value has the promised shape. If not, it fails with Go's message.
pub(super) fn expect(value: Value, shape: Shape) -> Outcome {
    let found = match (&value, shape) {
        (Value::Map(_), Shape::Map) | (Value::List(_), Shape::List) => return Ok(value),
        (Value::Nil, Shape::Map) => return Ok(Map::nil(Map::ANY).into()),
        (Value::Nil, Shape::List) => return Ok(List::nil(List::ANY).into()),
        (Value::Map(_), _) => "object",
        (Value::List(_), _) => "array",
        (Value::String(_), _) => "string",
        (Value::Bool(_), _) => "bool",
        _ => "number",
    };
    let wanted = match shape {
        Shape::Map => Map::ANY.name,
        Shape::List => List::ANY.name,
    };
    Err(Failure::new(format!(
        "json: cannot unmarshal {found} into Go value of type {wanted}"
    )))
}

/// Turns a failure into `{"Error": message}` or `[message]`. A render that has hit one of its
/// limits still fails.
pub(super) fn or_error(outcome: Outcome, shape: Shape) -> Outcome {
    let message = match outcome {
        Err(failure) if !failure.is_limit() => Value::from(failure.to_string()),
        other => return other,
    };
    Ok(match shape {
        Shape::Map => Map::from_iter([("Error", message)]).into(),
        Shape::List => List::new(vec![message]).into(),
    })
}
