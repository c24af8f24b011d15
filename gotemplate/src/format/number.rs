//! Reads numbers as Go's `strconv` does, for the host's functions that convert strings.

use std::borrow::Cow;

/// An integer that fits `int64` or `uint64`, in Go's syntax, where a leading zero means octal.
pub fn parse_integer(text: &str) -> Option<i128> {
    let (sign, text) = split_sign(text);
    let text = without_underscores(text)?;
    let (radix, digits) = split_base(&text).unwrap_or(if text.starts_with('0') {
        (8, &text)
    } else {
        (10, &text)
    });
    let magnitude = u64::from_str_radix(digits, radix).ok();
    let value = i128::from(magnitude.filter(|_| !digits.starts_with('+'))?) * i128::from(sign);
    (value >= i64::MIN.into()).then_some(value)
}

/// `strconv.ParseFloat`: `inf` and `nan` are numbers, but one that overflows is not.
pub fn parse_float(text: &str) -> Option<f64> {
    let (sign, unsigned) = split_sign(text);
    let digits = without_underscores(unsigned).filter(|rest| !rest.starts_with(['+', '-']))?;
    let value = match split_base(&digits) {
        Some((16, digits)) => hexadecimal(digits)?,
        _ => digits.parse().ok()?,
    };
    let is_named = unsigned.starts_with(['i', 'I']) || text.starts_with(['n', 'N']);
    (value.is_finite() || is_named).then(|| value * f64::from(sign))
}

fn hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = Some([whole, fraction].concat()).filter(|digits| !digits.starts_with('+'))?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(u128::from_str_radix(&digits, 16).ok()? as f64 * exponent.exp2())
}

fn split_sign(text: &str) -> (i8, &str) {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (sign, text.strip_prefix(['+', '-']).unwrap_or(text))
}

fn split_base(text: &str) -> Option<(u32, &str)> {
    let radix = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return None,
    };
    Some((radix, &text[2..]))
}

/// An underscore may stand only between two digits, or after a base prefix.
fn without_underscores(text: &str) -> Option<Cow<'_, str>> {
    if !text.contains('_') {
        return Some(text.into());
    }
    let base = split_base(text).map(|(radix, _)| radix);
    let is_digit = |c: char| c.is_digit(base.unwrap_or(10).max(10));
    let separates = |(at, _): (usize, _)| {
        (text[..at].ends_with(is_digit) || (at == 2 && base.is_some()))
            && text[at + 1..].starts_with(is_digit)
    };
    let is_valid = text.match_indices('_').all(separates);
    is_valid.then(|| text.replace('_', "").into())
}
