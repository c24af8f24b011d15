//! Template functions on lists, such as `list` and `append`.
//!
//! In Sprig a function such as `first` panics on bad input, and its twin `mustFirst` returns an
//! error. Both fail the render, so here they share one implementation.

use std::collections::HashSet;

use secateur_gotemplate::Param::{Any, Int};
use secateur_gotemplate::{Blob, Budget, Call, Failure, Function, List, Str, Type, Value};

use super::cast::{to_int, to_string, to_strings};
use super::reflection::deep_equal;
use super::{Outcome, reserve_values};

const CHUNKS: &Type = &Type::named("[][]interface {}");

pub(super) static FUNCTIONS: &[Function] = &[
    Function::variadic("list", &[], Any, list),
    Function::variadic("tuple", &[], Any, list),
    Function::new("append", &[Any, Any], append),
    Function::new("mustAppend", &[Any, Any], append),
    Function::new("push", &[Any, Any], append),
    Function::new("mustPush", &[Any, Any], append),
    Function::new("prepend", &[Any, Any], prepend),
    Function::new("mustPrepend", &[Any, Any], prepend),
    Function::new("first", &[Any], first),
    Function::new("mustFirst", &[Any], first),
    Function::new("last", &[Any], last),
    Function::new("mustLast", &[Any], last),
    Function::new("rest", &[Any], rest),
    Function::new("mustRest", &[Any], rest),
    Function::new("initial", &[Any], initial),
    Function::new("mustInitial", &[Any], initial),
    Function::new("reverse", &[Any], reverse),
    Function::new("mustReverse", &[Any], reverse),
    Function::new("compact", &[Any], compact),
    Function::new("mustCompact", &[Any], compact),
    Function::new("uniq", &[Any], uniq),
    Function::new("mustUniq", &[Any], uniq),
    Function::variadic("without", &[Any], Any, without),
    Function::variadic("mustWithout", &[Any], Any, without),
    Function::new("has", &[Any, Any], has),
    Function::new("mustHas", &[Any, Any], has),
    Function::variadic("slice", &[Any], Any, slice),
    Function::variadic("mustSlice", &[Any], Any, slice),
    Function::new("chunk", &[Int, Any], chunk),
    Function::new("mustChunk", &[Int, Any], chunk),
    Function::variadic("concat", &[], Any, concat),
    Function::new("sortAlpha", &[Any], sort_alpha),
];

/// The items of any slice, `[]byte` included.
pub(super) fn as_list(value: &Value, budget: &Budget) -> Result<Option<List>, Failure> {
    Ok(match value {
        Value::List(list) => Some(list.clone()),
        Value::Bytes(bytes) => {
            reserve_values(budget, bytes.len())?;
            Some(bytes.iter().copied().map(Value::Uint8).collect())
        }
        _ => None,
    })
}

fn items(call: &Call, index: usize) -> Result<List, Failure> {
    let value = call.arg(index);
    as_list(value, call.budget())?
        .ok_or_else(|| Failure::new(format!("expected a list, but got {}", value.type_name())))
}

fn collect<'a>(items: impl IntoIterator<Item = &'a Value>) -> Value {
    items.into_iter().cloned().collect::<List>().into()
}

/// Where Sprig returns a nil slice, so do we: `toJson` writes `null` for it, and not `[]`.
fn collect_or_nil(items: Option<&[Value]>) -> Value {
    items.map_or_else(|| List::nil(List::ANY).into(), collect)
}

fn list(call: &Call) -> Outcome {
    Ok(collect(call.args()))
}

fn append(call: &Call) -> Outcome {
    Ok(collect(items(call, 0)?.iter().chain([call.arg(1)])))
}

fn prepend(call: &Call) -> Outcome {
    Ok(collect(
        [call.arg(1)].into_iter().chain(items(call, 0)?.iter()),
    ))
}

fn first(call: &Call) -> Outcome {
    Ok(items(call, 0)?.first().cloned().unwrap_or_default())
}

fn last(call: &Call) -> Outcome {
    Ok(items(call, 0)?.last().cloned().unwrap_or_default())
}

fn rest(call: &Call) -> Outcome {
    Ok(collect_or_nil(items(call, 0)?.get(1..)))
}

fn initial(call: &Call) -> Outcome {
    Ok(collect_or_nil(
        items(call, 0)?.split_last().map(|(_, initial)| initial),
    ))
}

fn reverse(call: &Call) -> Outcome {
    Ok(collect(items(call, 0)?.iter().rev()))
}

fn compact(call: &Call) -> Outcome {
    Ok(collect(
        items(call, 0)?.iter().filter(|item| item.is_true()),
    ))
}

fn contains(items: &[Value], wanted: &Value, budget: &Budget) -> Result<bool, Failure> {
    for item in items {
        if deep_equal(wanted, item, budget)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn uniq(call: &Call) -> Outcome {
    let (list, mut kept, mut strings) = (items(call, 0)?, Vec::new(), HashSet::new());
    for item in list.iter() {
        let is_new = match item {
            // Strings go through a set, so that a long list of them does not take quadratic time.
            Value::String(text) => {
                call.budget().step(text.len() / 32)?;
                strings.insert(text.as_bytes())
            }
            other => !contains(&kept, other, call.budget())?,
        };
        if is_new {
            kept.push(item.clone());
        }
    }
    Ok(List::new(kept).into())
}

fn without(call: &Call) -> Outcome {
    let mut kept = Vec::new();
    for item in items(call, 0)?.iter() {
        if !contains(&call.args()[1..], item, call.budget())? {
            kept.push(item.clone());
        }
    }
    Ok(List::new(kept).into())
}

fn has(call: &Call) -> Outcome {
    Ok((!call.arg(1).is_nil() && contains(&items(call, 1)?, call.arg(0), call.budget())?).into())
}

fn slice(call: &Call) -> Outcome {
    let list = items(call, 0)?;
    if list.is_empty() {
        return Ok(Value::Nil);
    }
    let (start, end) = (
        to_int(call.arg(1)),
        call.args().get(2).map_or(list.len() as i64, to_int),
    );
    if start < 0 || start > end || end > list.len() as i64 {
        return Err(Failure::new(format!(
            "slice bounds out of range [{start}:{end}] with length {}",
            list.len()
        )));
    }
    let range = start as usize..end as usize;
    Ok(match call.arg(0) {
        Value::Bytes(bytes) => Blob::new(Str::from(&bytes[range])).into(),
        _ => List::typed(list.go_type(), list[range].to_vec()).into(),
    })
}

fn chunk(call: &Call) -> Outcome {
    let list = items(call, 1)?;
    let size = usize::try_from(call.int(0)).ok().filter(|&size| size > 0);
    let size = size.ok_or_else(|| Failure::new("the size of a chunk must be positive"))?;
    reserve_values(call.budget(), list.len() + 4 * (list.len() / size))?;
    Ok(List::typed(CHUNKS, list.chunks(size).map(collect).collect()).into())
}

fn concat(call: &Call) -> Outcome {
    let mut all = Vec::new();
    for index in 0..call.args().len() {
        let list = items(call, index)?;
        call.budget()
            .fits((all.len() + list.len()) * size_of::<Value>())?;
        all.extend_from_slice(&list);
    }
    Ok(if all.is_empty() {
        List::nil(List::ANY)
    } else {
        List::new(all)
    }
    .into())
}

fn sort_alpha(call: &Call) -> Outcome {
    let mut strings = match call.arg(0) {
        Value::List(list) if list.is_nil() && list.go_type().name == List::STRINGS.name => {
            return Ok(list.clone().into());
        }
        list @ (Value::List(_) | Value::Bytes(_)) => to_strings(list, call.budget())?,
        other => vec![to_string(other, call.budget())?],
    };
    let one_pass: usize = strings.iter().map(|text| 1 + text.len() / 256).sum();
    call.budget()
        .step(one_pass.saturating_mul(strings.len().max(1).ilog2() as usize))?;
    strings.sort_unstable();
    Ok(List::strings(strings).into())
}
