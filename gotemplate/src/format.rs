//! Go's `fmt` and `strconv`, as far as templates can reach them.
//!
//! Every action prints through this, so it decides the bytes of a manifest. It is public because
//! the host's functions must read and write values in the same way.

mod float;
mod number;
mod printer;
mod printf;
mod quote;
mod rune;
mod spec;

pub use float::float;
pub use number::{parse_float, parse_integer};
pub use quote::quote;
pub use rune::{decode_rune, is_print, push_rune};

use crate::{Budget, Failure, Str, Value};
use printer::Printer;

/// Appends `%v` of the value.
pub fn write(out: &mut Vec<u8>, value: &Value, budget: &Budget) -> Result<(), Failure> {
    Printer::new(out, budget).argument(value, 'v')
}

/// `%v` of the value.
pub fn to_string(value: &Value, budget: &Budget) -> Result<Str, Failure> {
    match value {
        Value::String(text) => Ok(text.clone()),
        other => sprint(std::slice::from_ref(other), budget).map(Str::from),
    }
}

/// `fmt.Sprint`: a space goes between two values when neither is a string.
pub(crate) fn sprint(values: &[Value], budget: &Budget) -> Result<Vec<u8>, Failure> {
    let mut out = Vec::new();
    let mut follows_string = true;
    for value in values {
        let is_string = value.as_string().is_some();
        if !is_string && !follows_string {
            out.push(b' ');
        }
        write(&mut out, value, budget)?;
        follows_string = is_string;
    }
    Ok(out)
}

/// `fmt.Sprintf`.
pub(crate) fn sprintf(
    format: &[u8],
    values: &[Value],
    budget: &Budget,
) -> Result<Vec<u8>, Failure> {
    let mut out = Vec::with_capacity(format.len() + 48);
    printf::write(Printer::new(&mut out, budget), format, values)?;
    Ok(out)
}
