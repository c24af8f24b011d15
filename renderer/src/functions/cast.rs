//! Sprig's forgiving conversions: what cannot be converted is zero.

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Budget, Failure, Function, List, Str, Value, format};

use super::lists;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("toString", &[Any], |call| {
        Ok(to_string(call.arg(0), call.budget())?.into())
    }),
    Function::new("toStrings", &[Any], |call| match call.arg(0) {
        Value::List(list) if list.go_type().name == List::STRINGS.name => Ok(list.clone().into()),
        other => Ok(List::strings(to_strings(other, call.budget())?).into()),
    }),
    Function::new("int", &[Any], |call| Ok(Value::Int(to_int(call.arg(0))))),
    Function::new("int64", &[Any], |call| {
        Ok(Value::Int64(to_int(call.arg(0))))
    }),
    Function::new("float64", &[Any], |call| Ok(to_float(call.arg(0)).into())),
    Function::new("atoi", &[Text], |call| {
        Ok(Value::Int(parse_saturating(&call.text(0))))
    }),
    Function::new("toDecimal", &[Any], |call| {
        let octal = format::to_string(call.arg(0), call.budget())?;
        Ok(Value::Int64(
            i64::from_str_radix(&octal.to_text(), 8).unwrap_or(0),
        ))
    }),
];

pub(super) fn to_string(value: &Value, budget: &Budget) -> Result<Str, Failure> {
    match value {
        Value::Bytes(bytes) => budget.reserve(bytes.len()).map(|()| Str::from(&**bytes)),
        other => format::to_string(other, budget),
    }
}

/// The items of a list that are not nil. Anything else counts as a list of one.
pub(super) fn to_strings(value: &Value, budget: &Budget) -> Result<Vec<Str>, Failure> {
    let list = lists::as_list(value, budget)?;
    let items = list.as_deref().unwrap_or(std::slice::from_ref(value));
    items
        .iter()
        .filter(|item| !item.is_nil())
        .map(|item| to_string(item, budget))
        .collect()
}

pub(super) fn to_int(value: &Value) -> i64 {
    match value {
        Value::Int(number) | Value::Int64(number) => *number,
        Value::Uint8(number) => i64::from(*number),
        Value::Uint64(number) => *number as i64,
        Value::Float(number) if number.abs() < -(i64::MIN as f64) => *number as i64,
        // What an x86 processor makes of a float that does not fit.
        Value::Float(_) => i64::MIN,
        Value::Bool(truth) => i64::from(*truth),
        Value::String(text) => parse_literal(without_zero_fraction(&text.to_text())).unwrap_or(0),
        Value::Object(object) if matches!(object.type_name(), "time.Month" | "time.Weekday") => {
            object.scalar().as_ref().map_or(0, to_int)
        }
        _ => 0,
    }
}

pub(super) fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Uint64(number) => *number as f64,
        Value::String(text) => parse_float(&text.to_text()).unwrap_or(0.0),
        other => to_int(other) as f64,
    }
}

/// A decimal integer whose error is ignored, which in Go leaves the nearest bound after an overflow.
pub(super) fn parse_saturating(text: &str) -> i64 {
    text.parse()
        .unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
            std::num::IntErrorKind::PosOverflow => i64::MAX,
            std::num::IntErrorKind::NegOverflow => i64::MIN,
            _ => 0,
        })
}

fn without_zero_fraction(text: &str) -> &str {
    let whole = text.trim_end_matches('0').strip_suffix('.');
    whole.filter(|_| text.ends_with('0')).unwrap_or(text)
}

fn split_sign(text: &str) -> (i8, &str) {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (sign, text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// Go allows an underscore between two digits.
fn without_underscores(text: &str, radix: u32) -> Option<String> {
    let is_digit = |rune: char| rune.is_digit(radix.max(10));
    let separates =
        |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_')
        .all(separates)
        .then(|| text.replace('_', ""))
}

/// An integer in Go's syntax, where a leading zero means octal.
fn parse_literal(text: &str) -> Option<i64> {
    let (sign, text) = split_sign(text);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', _, ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', _, ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', _, ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        [b'1'..=b'9', ..] => (10, text),
        _ => return None,
    };
    let digits = without_underscores(&format!("0{digits}"), radix)?;
    (i128::from(sign) * i128::from_str_radix(&digits, radix).ok()?)
        .try_into()
        .ok()
}

fn parse_float(text: &str) -> Option<f64> {
    let (sign, unsigned) = split_sign(text);
    if let Some(digits) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        let number = parse_hexadecimal(&without_underscores(&format!("0{digits}"), 16)?)?;
        return number.is_finite().then_some(f64::from(sign) * number);
    }
    let number: f64 = without_underscores(text, 10)?.parse().ok()?;
    let overflowed = number.is_infinite() && !unsigned.starts_with(['i', 'I']);
    let is_signed_nan = number.is_nan() && unsigned != text;
    (!overflowed && !is_signed_nan).then_some(number)
}

fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(digits as f64 * exponent.exp2())
}
