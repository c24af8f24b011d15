//! Template functions that convert between types, such as `int` and `toString`.
//!
//! As in Sprig, a conversion to a number never fails: what cannot be converted becomes zero. The
//! other function modules use these conversions for arguments that may have any type.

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

/// Converts each item of a list to a string, and skips nils. A value that is not a list counts as a
/// list of one.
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
        // Go leaves the result for a float that does not fit to the processor. This is x86's.
        Value::Float(_) => i64::MIN,
        Value::Bool(truth) => i64::from(*truth),
        Value::String(text) => {
            let number = format::parse_integer(without_zero_fraction(&text.to_text()));
            number
                .and_then(|number| number.try_into().ok())
                .unwrap_or(0)
        }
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
        Value::String(text) => format::parse_float(&text.to_text()).unwrap_or(0.0),
        other => to_int(other) as f64,
    }
}

/// Parses a decimal integer as Go does when the error is ignored: an overflow gives the nearest
/// bound, and anything else that is invalid gives zero.
pub(super) fn parse_saturating(text: &str) -> i64 {
    text.parse()
        .unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
            std::num::IntErrorKind::PosOverflow => i64::MAX,
            std::num::IntErrorKind::NegOverflow => i64::MIN,
            _ => 0,
        })
}

/// Turns `3.00` into `3`. Sprig reads such a string as an integer, but not `3.5`.
fn without_zero_fraction(text: &str) -> &str {
    let whole = text.trim_end_matches('0').strip_suffix('.');
    whole.filter(|_| text.ends_with('0')).unwrap_or(text)
}
