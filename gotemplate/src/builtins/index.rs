//! `len`, `index` and `slice`.

use crate::{Blob, Call, Failure, List, Value};

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.len()),
        Value::Bytes(bytes) => Some(bytes.len()),
        Value::List(list) => Some(list.len()),
        Value::Map(map) => Some(map.len()),
        _ => None,
    }
}

fn unsuitable(value: &Value) -> Failure {
    if value.is_nil() {
        return Failure::new("the value is not set");
    }
    Failure::new(format!("type {} has no items", value.type_name()))
}

/// An index below `end`.
fn position(index: &Value, end: usize) -> Result<usize, Failure> {
    let number: i128 = match index {
        Value::Int(number) | Value::Int64(number) => (*number).into(),
        Value::Uint8(number) => (*number).into(),
        Value::Uint64(number) => (*number).into(),
        other => {
            let go_type = other.type_name();
            return Err(Failure::new(format!("an index cannot be a {go_type}")));
        }
    };
    let position = usize::try_from(number).ok().filter(|&at| at < end);
    position.ok_or_else(|| Failure::new(format!("index {number} is out of range")))
}

pub(super) fn len(call: &Call) -> Result<Value, Failure> {
    let length = length(call.arg(0)).ok_or_else(|| unsuitable(call.arg(0)))?;
    Ok(Value::Int(length as i64))
}

pub(super) fn index(call: &Call) -> Result<Value, Failure> {
    let mut value = call.arg(0).clone();
    if value.is_nil() {
        return Err(unsuitable(&value));
    }
    for index in &call.args()[1..] {
        value = match (&value, index) {
            (Value::List(list), _) => list[position(index, list.len())?].clone(),
            (Value::String(text), _) => Value::Uint8(text[position(index, text.len())?]),
            (Value::Bytes(bytes), _) => Value::Uint8(bytes[position(index, bytes.len())?]),
            (Value::Map(map), Value::String(key)) => {
                call.budget().step(key.len() / 64)?;
                map.get(key).unwrap_or_else(map.go_type().zero)
            }
            (Value::Map(_), other) => {
                let go_type = other.type_name();
                return Err(Failure::new(format!("a key cannot be a {go_type}")));
            }
            _ => return Err(unsuitable(&value)),
        };
    }
    Ok(value)
}

pub(super) fn slice(call: &Call) -> Result<Value, Failure> {
    let (value, indexes) = (call.arg(0), &call.args()[1..]);
    let length = length(value).ok_or_else(|| unsuitable(value))?;
    if indexes.len() > if value.as_string().is_some() { 2 } else { 3 } {
        return Err(Failure::new("too many indexes"));
    }
    let mut bounds = [0, length, length];
    for (bound, index) in bounds.iter_mut().zip(indexes) {
        *bound = position(index, length + 1)?;
    }
    if !bounds.is_sorted() {
        return Err(Failure::new("the indexes are not in order"));
    }
    let range = bounds[0]..bounds[1];
    call.budget().step(range.len() / 4)?;
    match value {
        Value::String(text) => Ok(text[range].into()),
        Value::Bytes(bytes) => Ok(Blob::new(Vec::from(&bytes[range])).into()),
        Value::List(list) => Ok(List::typed(list.go_type(), list[range].to_vec()).into()),
        _ => Err(Failure::new("a map cannot be sliced")),
    }
}
