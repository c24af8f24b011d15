//! The builtins `eq`, `lt` and their relatives. As in Go, comparing an integer with a float is an
//! error and not `false`.

use std::rc::Rc;

use crate::{Budget, Call, Failure, Str, Value};

/// A value of one of the kinds that Go compares across types. Integers of any width and sign are one.
#[derive(PartialEq)]
enum Basic {
    Bool(bool),
    Integer(i128),
    Float(f64),
    String(Str),
}

fn basic(value: &Value) -> Option<Basic> {
    Some(match value {
        Value::Bool(value) => Basic::Bool(*value),
        Value::Int(value) | Value::Int64(value) => Basic::Integer((*value).into()),
        Value::Uint8(value) => Basic::Integer((*value).into()),
        Value::Uint64(value) => Basic::Integer((*value).into()),
        Value::Float(value) => Basic::Float(*value),
        Value::String(text) => Basic::String(text.clone()),
        Value::Object(object) => return basic(&object.scalar()?),
        _ => return None,
    })
}

fn is_nil(value: &Value) -> bool {
    match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        other => other.is_nil(),
    }
}

fn incomparable(left: &Value, right: &Value) -> Failure {
    let (left, right) = (left.type_name(), right.type_name());
    let advice = match (left, right) {
        ("float64", "int" | "int64") | ("int" | "int64", "float64") => {
            "; numbers in values files are float64, so convert with `int` or `float64`"
        }
        _ => "",
    };
    Failure::new(format!("cannot compare {left} with {right}{advice}"))
}

fn pay_for_reading(value: &Value, budget: &Budget) -> Result<(), Failure> {
    budget.step(value.as_string().map_or(0, |text| text.len() / 64))
}

fn equal(left: &Value, right: &Value, budget: &Budget) -> Result<bool, Failure> {
    pay_for_reading(right, budget)?;
    match (basic(left), basic(right)) {
        (Some(a), Some(b)) if std::mem::discriminant(&a) == std::mem::discriminant(&b) => {
            Ok(a == b)
        }
        _ if left.is_nil() || right.is_nil() => Ok(is_nil(left) && is_nil(right)),
        (None, None) if left.kind() == right.kind() => match (left, right) {
            (Value::Object(a), Value::Object(b)) if left.kind() == "ptr" => Ok(Rc::ptr_eq(a, b)),
            (Value::Object(a), Value::Object(b)) => {
                let print = |value| crate::format::to_string(value, budget);
                Ok(a.type_name() == b.type_name() && print(left)? == print(right)?)
            }
            _ if is_nil(left) || is_nil(right) => Ok(is_nil(left) && is_nil(right)),
            _ => Err(incomparable(left, right)),
        },
        _ => Err(incomparable(left, right)),
    }
}

fn less(call: &Call) -> Result<bool, Failure> {
    let (left, right) = (call.arg(0), call.arg(1));
    pay_for_reading(right, call.budget())?;
    match (basic(left), basic(right)) {
        (Some(Basic::Integer(a)), Some(Basic::Integer(b))) => Ok(a < b),
        (Some(Basic::Float(a)), Some(Basic::Float(b))) => Ok(a < b),
        (Some(Basic::String(a)), Some(Basic::String(b))) => Ok(a < b),
        _ => Err(incomparable(left, right)),
    }
}

fn less_or_equal(call: &Call) -> Result<bool, Failure> {
    Ok(less(call)? || equal(call.arg(0), call.arg(1), call.budget())?)
}

pub(super) fn eq(call: &Call) -> Result<Value, Failure> {
    for other in &call.args()[1..] {
        if equal(call.arg(0), other, call.budget())? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

pub(super) fn ne(call: &Call) -> Result<Value, Failure> {
    Ok((!equal(call.arg(0), call.arg(1), call.budget())?).into())
}

pub(super) fn lt(call: &Call) -> Result<Value, Failure> {
    less(call).map(Value::from)
}

pub(super) fn le(call: &Call) -> Result<Value, Failure> {
    less_or_equal(call).map(Value::from)
}

pub(super) fn gt(call: &Call) -> Result<Value, Failure> {
    Ok((!less_or_equal(call)?).into())
}

pub(super) fn ge(call: &Call) -> Result<Value, Failure> {
    Ok((!less(call)?).into())
}
