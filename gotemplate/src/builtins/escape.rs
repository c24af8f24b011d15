//! The builtins `html`, `js` and `urlquery`, which escape the same characters as Go's.

use std::io::Write;

use crate::{Call, Failure, Value, format};

/// The most bytes that one byte can become.
const MAX_GROWTH: usize = 6;

/// The arguments as an action would print them.
fn text(call: &Call) -> Result<Vec<u8>, Failure> {
    let printable = |value: &Value| match value {
        Value::Nil => "<no value>".into(),
        other => other.clone(),
    };
    let values: Vec<_> = call.args().iter().map(printable).collect();
    let text = format::sprint(&values, call.budget())?;
    call.budget().reserve(text.len() * MAX_GROWTH)?;
    Ok(text)
}

pub(super) fn html(call: &Call) -> Result<Value, Failure> {
    let mut out = Vec::new();
    for byte in text(call)? {
        match byte {
            0 => out.extend("\u{fffd}".bytes()),
            b'"' => out.extend(b"&#34;"),
            b'\'' => out.extend(b"&#39;"),
            b'&' => out.extend(b"&amp;"),
            b'<' => out.extend(b"&lt;"),
            b'>' => out.extend(b"&gt;"),
            _ => out.push(byte),
        }
    }
    Ok(out.into())
}

pub(super) fn js(call: &Call) -> Result<Value, Failure> {
    let mut out = Vec::new();
    for chunk in text(call)?.utf8_chunks() {
        for c in chunk.valid().chars() {
            let _ = match c {
                '\\' | '\'' | '"' => write!(out, "\\{c}"),
                '<' | '>' | '&' | '=' => write!(out, "\\u{:04X}", u32::from(c)),
                _ if c == '\x7f' || format::is_print(c) => write!(out, "{c}"),
                _ => write!(out, "\\u{:04X}", u32::from(c)),
            };
        }
        out.extend(chunk.invalid());
    }
    Ok(out.into())
}

pub(super) fn urlquery(call: &Call) -> Result<Value, Failure> {
    let mut out = Vec::new();
    for byte in text(call)? {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte),
            _ => drop(write!(out, "%{byte:02X}")),
        }
    }
    Ok(out.into())
}
