//! What a scalar means in YAML 1.1, as Go's library reads it.

use std::borrow::Cow;

use secateur_gotemplate::format;
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    String(Cow<'a, str>),
    /// A plain `<<`.
    Merge,
}

/// Whether this text, written without quotes, would be read back as a string.
pub(crate) fn resolves_to_string(text: &str) -> bool {
    non_string(text).is_none()
}

/// A scalar as Go reads it into a string field, so that `1.10` gives `1.1`.
pub(crate) fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    Some(match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Number(number) if number.is_f64() => float_text(number.as_f64()?).into(),
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::Array(_) | Value::Object(_) => return None,
    })
}

/// With no more digits than a `float32` has.
pub(super) fn float_text(value: f64) -> String {
    let short = (value as f32).to_string().parse().unwrap_or(value);
    match format::float(short, 'g', None).as_str() {
        "+Inf" => ".inf".into(),
        "-Inf" => "-.inf".into(),
        "NaN" => ".nan".into(),
        text => text.into(),
    }
}

#[inline]
pub(super) fn plain(text: Cow<'_, str>) -> Scalar<'_> {
    match non_string(&text) {
        Some(scalar) => scalar,
        None if text == "<<" => Scalar::Merge,
        None => Scalar::String(text),
    }
}

/// `tag` is what follows `!!`. Under a tag that Go does not know, a scalar is a string.
pub(super) fn tagged<'a>(text: Cow<'a, str>, tag: &str) -> Result<Scalar<'a>, &'static str> {
    match (tag, non_string(&text)) {
        ("null", Some(scalar @ Scalar::Null))
        | ("bool", Some(scalar @ Scalar::Bool(_)))
        | ("int", Some(scalar @ Scalar::Integer(_)))
        | ("float", Some(scalar @ Scalar::Float(_))) => Ok(scalar),
        ("float", Some(Scalar::Integer(value))) => Ok(Scalar::Float(value as f64)),
        ("null" | "bool" | "int" | "float", _) => Err("the value does not suit its tag"),
        ("merge" | "!", _) if text == "<<" => Ok(Scalar::Merge),
        ("binary", _) => {
            let bytes = data_encoding::BASE64.decode(text.replace(['\r', '\n'], "").as_bytes());
            let bytes = bytes.map_err(|_| "a !!binary value is not base64")?;
            Ok(Scalar::String(
                String::from_utf8_lossy(&bytes).into_owned().into(),
            ))
        }
        _ => Ok(Scalar::String(text)),
    }
}

fn non_string(text: &str) -> Option<Scalar<'static>> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Scalar::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Scalar::Bool(false),
        "true" | "True" | "TRUE" => Scalar::Bool(true),
        "false" | "False" | "FALSE" => Scalar::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Scalar::Float(f64::NEG_INFINITY),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            return number(text);
        }
        _ => return None,
    })
}

fn number(text: &str) -> Option<Scalar<'static>> {
    let mut text = Cow::Borrowed(text);
    if text.contains('_') {
        let is_digit = |c: char| c.is_ascii_digit();
        let separates = |(at, _)| {
            let (before, after): (&str, &str) = (&text[..at], &text[at + 1..]);
            before.ends_with(is_digit) && after.starts_with(is_digit)
        };
        // After a leading dot Go's own rule holds; elsewhere an underscore may stand anywhere.
        if text.starts_with('.') && !text.match_indices('_').all(separates) {
            return None;
        }
        text = text.replace('_', "").into();
    }
    integer(&text).map(Scalar::Integer).or_else(|| {
        let value: f64 = text.parse().ok()?;
        value.is_finite().then_some(Scalar::Float(value))
    })
}

/// Go reads an integer beyond `int64` only without a sign.
fn integer(text: &str) -> Option<i128> {
    format::parse_integer(text).filter(|&value| value <= i64::MAX.into() || !text.starts_with('+'))
}
