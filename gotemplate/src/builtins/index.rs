//! The builtins `len` and `index`. As in Go, they take a string as bytes, not as characters.

use crate::{Call, Failure, Value};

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
    let length = match call.arg(0) {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        other => return Err(unsuitable(other)),
    };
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
