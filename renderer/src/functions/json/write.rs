//! Writes a value as Go's `json.Marshal` does, for `toJson` and its relatives.
//!
//! The bytes must match Helm's, since charts put them in manifests and take checksums of them. That
//! includes Go's escaping of `<`, `>` and `&`.

use std::io::Write;

use data_encoding::BASE64;
use secateur_gotemplate::{Budget, Failure, Object, Str, Value, format};

use crate::runes;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::functions) enum Style {
    Compact,
    /// Indented by two.
    Pretty,
    /// Compact, and `<`, `>` and `&` are not escaped.
    Raw,
}

pub(super) fn to_json(value: &Value, style: Style, budget: &Budget) -> Result<Vec<u8>, Failure> {
    let mut writer = Writer {
        out: Vec::new(),
        style,
        budget,
        depth: 0,
    };
    writer.value(value)?;
    Ok(writer.out)
}

/// Spells a float as Go's JSON does: with an exponent only below 1e-6 and from 1e21 up. NaN and the
/// infinities are errors.
pub(in crate::functions) fn marshal_float(number: f64) -> Result<String, Failure> {
    match number.abs() {
        ..1e15 if number.fract() == 0.0 && number != 0.0 => Ok((number as i64).to_string()),
        0.0 | 1e-6..1e21 => Ok(format::float(number, 'f', None)),
        1e21..f64::INFINITY => Ok(format::float(number, 'e', None)),
        ..1e-6 => Ok(format::float(number, 'e', None).replace("e-0", "e-")),
        _ => Err(Failure::new(format!(
            "json: unsupported value: {}",
            format::float(number, 'g', None)
        ))),
    }
}

pub(in crate::functions) fn write_string(out: &mut Vec<u8>, mut text: &[u8], style: Style) {
    let needs_care = |byte: &u8| match byte {
        b'<' | b'>' | b'&' => style != Style::Raw,
        other => matches!(other, ..b' ' | b'"' | b'\\' | 0x80..),
    };
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(text.iter().position(needs_care).unwrap_or(text.len()));
        out.extend_from_slice(plain);
        let Some((rune, bytes)) = runes::spelled(rest).next() else {
            return out.push(b'"');
        };
        match rune {
            '"' | '\\' => out.extend([b'\\', rune as u8]),
            '\x08'..='\n' | '\x0c' | '\r' => out.extend([b'\\', b"btn fr"[rune as usize - 8]]),
            _ if bytes.len() > 1 && !matches!(rune, '\u{2028}' | '\u{2029}') => {
                out.extend_from_slice(bytes)
            }
            _ => out.extend(format!("\\u{:04x}", u32::from(rune)).bytes()),
        }
        text = &rest[bytes.len()..];
    }
}

struct Writer<'a> {
    out: Vec<u8>,
    style: Style,
    budget: &'a Budget,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> Result<(), Failure> {
        self.budget.step(1)?;
        self.budget.fits(self.out.len())?;
        match value {
            Value::Missing | Value::Nil => self.word("null"),
            Value::List(list) if list.is_nil() => self.word("null"),
            Value::Map(map) if map.is_nil() => self.word("null"),
            Value::Bool(truth) => self.word(truth),
            Value::Int(number) | Value::Int64(number) => self.word(number),
            Value::Uint8(number) => self.word(number),
            Value::Uint64(number) => self.word(number),
            Value::Float(number) => self.word(marshal_float(*number)?),
            Value::String(text) => self.string(text),
            Value::Bytes(bytes) => self.string(BASE64.encode(bytes).as_bytes()),
            Value::List(list) => self.collection(*b"[]", list, Self::value),
            Value::Map(map) => self.entries(&map.entries()),
            Value::Object(object) => self.object(&**object),
        }
    }

    fn word(&mut self, word: impl std::fmt::Display) -> Result<(), Failure> {
        write!(self.out, "{word}").map_err(Failure::new)
    }

    fn string(&mut self, text: &[u8]) -> Result<(), Failure> {
        self.budget.reserve(text.len().saturating_mul(2))?;
        write_string(&mut self.out, text, self.style);
        Ok(())
    }

    /// Writes a Go struct. Its fields come in the order of their declaration, unlike a map's keys,
    /// which are sorted.
    fn object(&mut self, object: &dyn Object) -> Result<(), Failure> {
        match object.marshal() {
            Value::Map(map) => {
                let (fields, mut entries) = (object.fields(), map.entries());
                entries.sort_by_key(|(key, _)| {
                    let is_key = |(name, _): &(&str, Value)| {
                        key.iter()
                            .filter(|byte| byte.is_ascii_alphanumeric())
                            .map(u8::to_ascii_lowercase)
                            .eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
                    };
                    fields.iter().position(is_key).unwrap_or(usize::MAX)
                });
                self.entries(&entries)
            }
            other => self.value(&other),
        }
    }

    fn entries(&mut self, entries: &[(Str, Value)]) -> Result<(), Failure> {
        self.collection(*b"{}", entries, |writer, (key, value)| {
            writer.string(key)?;
            writer
                .out
                .extend_from_slice(if writer.style == Style::Pretty {
                    b": "
                } else {
                    b":"
                });
            writer.value(value)
        })
    }

    fn collection<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: &[T],
        write: impl Fn(&mut Self, &T) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.out.push(open);
        self.depth += 1;
        self.budget.descend(|| {
            items.iter().enumerate().try_for_each(|(index, item)| {
                if index > 0 {
                    self.out.push(b',');
                }
                self.new_line();
                write(self, item)
            })
        })?;
        self.depth -= 1;
        if !items.is_empty() {
            self.new_line();
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self) {
        if self.style == Style::Pretty {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * self.depth, b' ');
        }
    }
}
