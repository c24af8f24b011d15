//! Template functions that cut, join, quote and search strings, such as `trunc` and `nindent`.
//! Positions count bytes, as in Go.

use memchr::{memchr_iter, memmem};
use secateur_gotemplate::Param::{Any, Int, String as Text};
use secateur_gotemplate::{Budget, Call, Failure, Function, List, Map, Str, Value, format};

use super::cast::{to_string, to_strings};
use super::{Outcome, count, reserve_values};
use crate::runes;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("hello", &[], |_| Ok("Hello!".into())),
    Function::new("indent", &[Int, Text], |call| indent(call, b"")),
    Function::new("nindent", &[Int, Text], |call| indent(call, b"\n")),
    Function::new("trunc", &[Int, Text], trunc),
    Function::new("substr", &[Int, Int, Text], substr),
    Function::new("repeat", &[Int, Text], repeat),
    Function::new("replace", &[Text, Text, Text], replace),
    Function::new("trim", &[Text], |call| {
        Ok(part_of(
            call,
            0,
            runes::trim(call.bytes(0), char::is_whitespace),
        ))
    }),
    Function::new("trimAll", &[Text, Text], trim_all),
    Function::new("trimall", &[Text, Text], trim_all),
    Function::new("trimPrefix", &[Text, Text], |call| {
        let text = call.bytes(1);
        Ok(part_of(
            call,
            1,
            text.strip_prefix(call.bytes(0)).unwrap_or(text),
        ))
    }),
    Function::new("trimSuffix", &[Text, Text], |call| {
        let text = call.bytes(1);
        Ok(part_of(
            call,
            1,
            text.strip_suffix(call.bytes(0)).unwrap_or(text),
        ))
    }),
    Function::new("contains", &[Text, Text], |call| {
        Ok(memmem::find(call.bytes(1), call.bytes(0)).is_some().into())
    }),
    Function::new("hasPrefix", &[Text, Text], |call| {
        Ok(call.bytes(1).starts_with(call.bytes(0)).into())
    }),
    Function::new("hasSuffix", &[Text, Text], |call| {
        Ok(call.bytes(1).ends_with(call.bytes(0)).into())
    }),
    Function::variadic("quote", &[], Any, |call| {
        spaced(call, |out, value| {
            format::quote(out, &to_string(value, call.budget())?);
            Ok(())
        })
    }),
    Function::variadic("squote", &[], Any, |call| {
        spaced(call, |out, value| {
            out.push(b'\'');
            format::write(out, value, call.budget())?;
            out.push(b'\'');
            Ok(())
        })
    }),
    Function::variadic("cat", &[], Any, |call| {
        spaced(call, |out, value| format::write(out, value, call.budget()))
    }),
    Function::new("plural", &[Text, Text, Int], |call| {
        Ok(call.arg(usize::from(call.int(2) != 1)).clone())
    }),
    Function::new("join", &[Text, Any], |call| {
        join(
            &to_strings(call.arg(1), call.budget())?,
            call.bytes(0),
            call.budget(),
        )
    }),
    Function::new("splitList", &[Text, Text], |call| {
        Ok(List::strings(split(call.bytes(1), call.bytes(0), -1, call.budget())?).into())
    }),
    Function::new("split", &[Text, Text], |call| {
        numbered(call, call.bytes(1), -1)
    }),
    Function::new("splitn", &[Text, Int, Text], |call| {
        numbered(call, call.bytes(2), call.int(1))
    }),
];

/// Returns `part` of an argument as a value. If nothing was cut, the argument is shared and not
/// copied.
fn part_of(call: &Call, index: usize, part: &[u8]) -> Value {
    if part.len() == call.bytes(index).len() {
        call.arg(index).clone()
    } else {
        part.into()
    }
}

fn indent(call: &Call, prefix: &[u8]) -> Outcome {
    let (width, text) = (count(call.int(0))?, call.bytes(1));
    let lines = memchr_iter(b'\n', text).count() + 1;
    let size = width.saturating_mul(lines).saturating_add(text.len() + 1);
    call.budget().reserve(size)?;
    let mut out = Vec::with_capacity(size);
    out.extend_from_slice(prefix);
    let mut start = 0;
    for end in memchr_iter(b'\n', text)
        .map(|at| at + 1)
        .chain([text.len()])
    {
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(out.into())
}

fn trunc(call: &Call) -> Outcome {
    let text = call.bytes(1);
    let kept = call.int(0).unsigned_abs().min(text.len() as u64) as usize;
    let start = if call.int(0) < 0 {
        text.len() - kept
    } else {
        0
    };
    Ok(part_of(call, 1, &text[start..start + kept]))
}

fn substr(call: &Call) -> Outcome {
    let (start, end, text) = (call.int(0), call.int(1), call.bytes(2));
    let length = text.len() as i64;
    let (from, to) = match start {
        ..0 => (0, end),
        _ if (0..length).contains(&end) => (start, end),
        _ => (start, length),
    };
    if from > to || to > length {
        return Err(Failure::new(format!(
            "slice bounds out of range [{from}:{to}] with length {length}"
        )));
    }
    Ok(text[from as usize..to as usize].into())
}

fn repeat(call: &Call) -> Outcome {
    let (times, text) = (count(call.int(0))?, call.bytes(1));
    call.budget().reserve(text.len().saturating_mul(times))?;
    Ok(text.repeat(times).into())
}

fn replace(call: &Call) -> Outcome {
    let (old, new, text) = (call.bytes(0), call.bytes(1), call.bytes(2));
    let mut out = Vec::new();
    let mut copied = 0;
    let mut replace_at = |at: usize| {
        out.extend_from_slice(&text[copied..at]);
        out.extend_from_slice(new);
        copied = at + old.len();
        call.budget().reserve(new.len())?;
        call.budget().fits(out.len())
    };
    // As in Go, an empty string matches at the start and after each character.
    if old.is_empty() {
        rune_ends(text).try_fold(replace_at(0)?, |(), at| replace_at(at))?;
    } else {
        memmem::find_iter(text, old).try_for_each(replace_at)?;
    }
    if copied == 0 && out.is_empty() {
        return Ok(call.arg(2).clone());
    }
    out.extend_from_slice(&text[copied..]);
    Ok(out.into())
}

fn rune_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    runes::spelled(text).scan(0, |end, (_, bytes)| {
        *end += bytes.len();
        Some(*end)
    })
}

fn trim_all(call: &Call) -> Outcome {
    call.budget().step(call.bytes(0).len())?;
    let unwanted: std::collections::BTreeSet<_> = runes::runes(call.bytes(0)).collect();
    let trimmed = runes::trim(call.bytes(1), |rune| unwanted.contains(&rune));
    call.budget().step(call.bytes(1).len() - trimmed.len())?;
    Ok(part_of(call, 1, trimmed))
}

/// Writes the arguments that are not nil, with a space between them.
fn spaced(call: &Call, write: impl Fn(&mut Vec<u8>, &Value) -> Result<(), Failure>) -> Outcome {
    let mut out = Vec::new();
    for (index, value) in call
        .args()
        .iter()
        .filter(|value| !value.is_nil())
        .enumerate()
    {
        if index > 0 {
            out.push(b' ');
        }
        write(&mut out, value)?;
        call.budget().fits(out.len())?;
    }
    Ok(out.into())
}

fn join(parts: &[Str], separator: &[u8], budget: &Budget) -> Outcome {
    let sizes = parts.iter().map(|part| part.len() + separator.len());
    budget.reserve(sizes.fold(0, usize::saturating_add))?;
    Ok(parts.join(separator).into())
}

/// Splits as Go's `strings.SplitN` does: a negative `most` is no limit, and an empty separator
/// splits into characters.
fn split<'a>(
    text: &'a [u8],
    separator: &[u8],
    most: i64,
    budget: &Budget,
) -> Result<Vec<&'a [u8]>, Failure> {
    if most == 0 || text.is_empty() && separator.is_empty() {
        return Ok(Vec::new());
    }
    let cuts: &mut dyn Iterator<Item = usize> = if separator.is_empty() {
        &mut rune_ends(text).filter(|&end| end < text.len())
    } else {
        &mut memmem::find_iter(text, separator)
    };
    let (mut parts, mut start) = (Vec::new(), 0);
    for cut in cuts.take(usize::try_from(most).map_or(usize::MAX, |most| most - 1)) {
        budget.fits(parts.len() * 2 * size_of::<Value>())?;
        parts.push(&text[start..cut]);
        start = cut + separator.len();
    }
    parts.push(&text[start..]);
    reserve_values(budget, parts.len())?;
    Ok(parts)
}

/// Sprig's `split` and `splitn` return a map with the keys `_0`, `_1` and so on, not a list.
fn numbered(call: &Call, text: &[u8], most: i64) -> Outcome {
    let map = Map::typed(Map::STRINGS);
    for (index, part) in split(text, call.bytes(0), most, call.budget())?
        .into_iter()
        .enumerate()
    {
        call.budget().reserve(size_of::<Value>())?;
        map.insert(format!("_{index}"), part);
    }
    Ok(map.into())
}
