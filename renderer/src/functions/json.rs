//! Template functions such as `toJson`. They read and write JSON as Go's `encoding/json` does,
//! since their text ends up in manifests.

mod read;
mod write;

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Call, Failure, Function, Value};

use write::to_json;
pub(super) use write::{Style, marshal_float, write_string};

use super::decoded::{self, Shape};
use super::{Outcome, or_empty};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("toJson", &[Any], |call| {
        or_empty(encode(call, Style::Compact))
    }),
    Function::new("mustToJson", &[Any], |call| encode(call, Style::Compact)),
    Function::new("toPrettyJson", &[Any], |call| {
        or_empty(encode(call, Style::Pretty))
    }),
    Function::new("mustToPrettyJson", &[Any], |call| {
        encode(call, Style::Pretty)
    }),
    Function::new("toRawJson", &[Any], |call| encode(call, Style::Raw)),
    Function::new("mustToRawJson", &[Any], |call| encode(call, Style::Raw)),
    Function::new("fromJson", &[Text], |call| decode_as(call, Shape::Map)),
    Function::new("fromJsonArray", &[Text], |call| {
        decode_as(call, Shape::List)
    }),
    Function::new("mustFromJson", &[Text], decode),
];

fn encode(call: &Call, style: Style) -> Outcome {
    to_json(call.arg(0), style, call.budget()).map(Value::from)
}

fn decode(call: &Call) -> Result<Value, Failure> {
    read::from_json(call.bytes(0), call.budget())
}

fn decode_as(call: &Call, shape: Shape) -> Outcome {
    decoded::or_error(
        decode(call).and_then(|value| decoded::expect(value, shape)),
        shape,
    )
}
