//! The template functions `toToml` and `fromToml`, which write and read TOML as Helm does.

mod read;
mod write;

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Function, Value};

use super::decoded::{self, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("toToml", &[Any], |call| {
        match write::to_toml(call.arg(0), call.budget()) {
            // Helm's `toToml` returns the encoder's error message as its result.
            Err(failure) if !failure.is_limit() && !call.arg(0).is_nil() => {
                Ok(failure.to_string().into())
            }
            other => other.map(Value::from),
        }
    }),
    Function::new("mustToToml", &[Any], |call| {
        write::to_toml(call.arg(0), call.budget()).map(Value::from)
    }),
    Function::new("fromToml", &[Text], |call| {
        decoded::or_error(read::from_toml(call.bytes(0), call.budget()), Shape::Map)
    }),
];
