//! Template functions such as `toYaml` and `fromYaml`.
//!
//! Charts take checksums of what `toYaml` writes, so it has to match Helm's byte for byte. Helm
//! uses two Go libraries, and each is a `Dialect` here. `nodes` walks the value, `key_order` sorts
//! its keys, `scalar` chooses how to quote each string, and `emitter` writes the lines. Reading is
//! left to the crate's `yaml` module.

mod emitter;
mod key_order;
mod nodes;
mod scalar;
mod through_json;
mod writable;

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Call, Failure, Function, List, Map, Value};

use nodes::to_yaml;
pub use writable::{Shape, Writable, write_yaml};

use super::decoded::{self, Shape as Expected};
use super::{Outcome, or_empty};

/// An estimate of the memory that parsing takes for each byte of YAML, to check against the budget
/// before parsing starts.
const TREE_BYTES_PER_BYTE: usize = 16;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("toYaml", &[Any], |call| {
        or_empty(encode(call, Dialect::Kubernetes))
    }),
    Function::new("mustToYaml", &[Any], |call| {
        encode(call, Dialect::Kubernetes)
    }),
    Function::new("toYamlPretty", &[Any], |call| {
        or_empty(encode(call, Dialect::Pretty))
    }),
    Function::new("fromYaml", &[Text], |call| decode(call, Expected::Map)),
    Function::new("fromYamlArray", &[Text], |call| {
        decode(call, Expected::List)
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    /// `sigs.k8s.io/yaml`: the value goes through JSON, long lines fold, and lists are not
    /// indented.
    Kubernetes,
    /// `yaml.v3`, with an indent of two.
    Pretty,
}

fn encode(call: &Call, dialect: Dialect) -> Outcome {
    to_yaml(call.arg(0), dialect, call.budget()).map(Value::from)
}

fn decode(call: &Call, shape: Expected) -> Outcome {
    let text = call.bytes(0);
    call.budget().step(text.len())?;
    call.budget()
        .fits(text.len().saturating_mul(TREE_BYTES_PER_BYTE))?;
    let mut usage = crate::yaml::Usage::default();
    let tree = crate::yaml::parse(text, &mut usage);
    call.budget().reserve(usage.bytes())?;
    let value = tree
        .map_err(|error| Failure::new(format!("error converting YAML to JSON: {error}")))
        .and_then(|tree| {
            // Unlike in `fromJson`, null leaves an empty map or list that can be added to.
            let value = match (crate::convert::from_json(&tree), shape) {
                (Value::Nil, Expected::Map) => Map::new().into(),
                (Value::Nil, Expected::List) => List::new(Vec::new()).into(),
                (value, _) => value,
            };
            decoded::expect(value, shape).map_err(|error| {
                Failure::new(format!(
                    "error unmarshaling JSON: while decoding JSON: {error}"
                ))
            })
        });
    decoded::or_error(value, shape)
}
