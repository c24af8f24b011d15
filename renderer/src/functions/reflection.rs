//! Template functions that look at Go's types, such as `typeOf` and `kindIs`, and those for deep
//! comparison and deep copies.

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Budget, Call, Failure, Function, List, Value};

use super::{Outcome, reserve_values};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("typeOf", &[Any], |call| Ok(call.arg(0).type_name().into())),
    Function::new("kindOf", &[Any], |call| Ok(call.arg(0).kind().into())),
    Function::new("typeIs", &[Text, Any], |call| {
        Ok((call.arg(1).type_name().as_bytes() == call.bytes(0)).into())
    }),
    Function::new("kindIs", &[Text, Any], |call| {
        Ok((call.arg(1).kind().as_bytes() == call.bytes(0)).into())
    }),
    Function::new("typeIsLike", &[Text, Any], |call| {
        let (wanted, name) = (call.bytes(0), call.arg(1).type_name().as_bytes());
        Ok((name == wanted || name.strip_prefix(b"*") == Some(wanted)).into())
    }),
    Function::new("deepEqual", &[Any, Any], |call| {
        Ok(deep_equal(call.arg(0), call.arg(1), call.budget())?.into())
    }),
    Function::new("deepCopy", &[Any], deep_copy),
    Function::new("mustDeepCopy", &[Any], deep_copy),
];

/// Compares as Go's `reflect.DeepEqual` does. Values of different types always differ, so the
/// integer 1 does not equal the float 1 from a values file.
pub(super) fn deep_equal(left: &Value, right: &Value, budget: &Budget) -> Result<bool, Failure> {
    budget.step(1)?;
    let same_bytes = |left: &[u8], right: &[u8]| {
        budget
            .step(left.len().min(right.len()) / 256)
            .map(|()| left == right)
    };
    Ok(match (left, right) {
        (Value::String(left), Value::String(right)) => same_bytes(left, right)?,
        (Value::Bytes(left), Value::Bytes(right)) => same_bytes(left, right)?,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Int(left), Value::Int(right)) | (Value::Int64(left), Value::Int64(right)) => {
            left == right
        }
        (Value::Uint8(left), Value::Uint8(right)) => left == right,
        (Value::Uint64(left), Value::Uint64(right)) => left == right,
        (Value::Float(left), Value::Float(right)) => left == right,
        _ if left.type_name() != right.type_name() => false,
        (Value::List(left), Value::List(right)) => {
            (left.is_nil(), left.len()) == (right.is_nil(), right.len())
                && all_equal(left.iter().cloned().zip(right.iter().cloned()), budget)?
        }
        (Value::Map(left), Value::Map(right)) if left.is(right) => true,
        (Value::Map(left), Value::Map(right)) => {
            budget.step(left.len())?;
            let pairs = |((left_key, left), (right_key, right))| {
                [
                    (Value::String(left_key), Value::String(right_key)),
                    (left, right),
                ]
            };
            (left.is_nil(), left.len()) == (right.is_nil(), right.len())
                && all_equal(
                    left.entries()
                        .into_iter()
                        .zip(right.entries())
                        .flat_map(pairs),
                    budget,
                )?
        }
        (Value::Object(left), Value::Object(right)) => {
            all_equal([(left.marshal(), right.marshal())].into_iter(), budget)?
        }
        _ => left.is_nil(),
    })
}

fn all_equal(
    pairs: impl Iterator<Item = (Value, Value)>,
    budget: &Budget,
) -> Result<bool, Failure> {
    budget.descend(|| {
        for (left, right) in pairs {
            if !deep_equal(&left, &right, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

fn deep_copy(call: &Call) -> Outcome {
    if call.arg(0).is_nil() {
        return Err(Failure::new("cannot copy nil"));
    }
    Ok(copy(call.arg(0), call.budget())?.unwrap_or_else(|| call.arg(0).clone()))
}

/// Copies the maps in a value. Returns `None` if it holds none: templates can change only maps, so
/// anything else can be shared.
fn copy(value: &Value, budget: &Budget) -> Result<Option<Value>, Failure> {
    match value {
        Value::Map(map) if !map.is_nil() => budget.descend(|| {
            reserve_values(budget, 2 * map.len())?;
            let copied = map.shallow_copy(map.go_type());
            for (key, value) in map.entries() {
                if let Some(value) = copy(&value, budget)? {
                    copied.insert(key, value);
                }
            }
            Ok(Some(copied.into()))
        }),
        Value::List(list) => budget.descend(|| {
            reserve_values(budget, list.len())?;
            let mut copied = None;
            for (index, item) in list.iter().enumerate() {
                if let Some(item) = copy(item, budget)? {
                    copied.get_or_insert_with(|| list.to_vec())[index] = item;
                }
            }
            Ok(copied.map(|items| List::typed(list.go_type(), items).into()))
        }),
        _ => Ok(None),
    }
}
