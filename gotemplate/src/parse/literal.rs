//! Go's string, character and number literals.

use crate::format::{self, decode_rune};
use crate::model::tree::Number;
use crate::{Object, Str, Value};

/// Without one, [`string`] cannot fail.
pub(super) fn has_escape(literal: &[u8]) -> bool {
    memchr::memchr(b'\\', literal).is_some()
}

/// The value of a literal in double quotes or back quotes.
pub(crate) fn string(literal: &[u8]) -> Option<Str> {
    let mut rest = &literal[1..literal.len() - 1];
    if literal[0] == b'`' {
        if !rest.contains(&b'\r') {
            return Some(rest.into());
        }
        let kept = rest.iter().copied().filter(|&byte| byte != b'\r');
        return Some(kept.collect::<Vec<_>>().into());
    }
    if rest.is_ascii() && !has_escape(rest) {
        return Some(rest.into());
    }
    let mut out = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        match unit(&mut rest, b'"')? {
            Unit::Byte(byte) => out.push(byte),
            Unit::Character(c) => format::push_rune(&mut out, c),
        }
    }
    Some(out.into())
}

pub(super) fn character(literal: &[u8]) -> Option<Number> {
    let mut rest = &literal[1..literal.len() - 1];
    let code = match unit(&mut rest, b'\'')? {
        Unit::Byte(byte) => u32::from(byte),
        Unit::Character(character) => u32::from(character),
    };
    rest.is_empty().then(|| whole(code.into()))
}

enum Unit {
    Byte(u8),
    Character(char),
}

fn unit(rest: &mut &[u8], quote: u8) -> Option<Unit> {
    let [b'\\', escape, ..] = **rest else {
        let (character, length) = decode_rune(rest)?;
        *rest = &rest[length..];
        return Some(Unit::Character(character));
    };
    let (digits, radix) = match escape {
        b'x' => (2..4, 16),
        b'u' => (2..6, 16),
        b'U' => (2..10, 16),
        b'0'..=b'7' => (1..4, 8),
        _ => {
            *rest = &rest[2..];
            let control = b"abtnvfr".iter().position(|&letter| letter == escape);
            let itself = (escape == quote || escape == b'\\').then_some(escape);
            return control.map(|at| at as u8 + 7).or(itself).map(Unit::Byte);
        }
    };
    let add = |code: u32, &digit: &u8| Some(code * radix + char::from(digit).to_digit(radix)?);
    let code = rest.get(digits.clone())?.iter().try_fold(0, add)?;
    *rest = &rest[digits.end..];
    match escape {
        b'u' | b'U' => char::from_u32(code).map(Unit::Character),
        _ => u8::try_from(code).ok().map(Unit::Byte),
    }
}

pub(super) fn number(literal: &[u8]) -> Option<Number> {
    let text = str::from_utf8(literal).ok()?.to_ascii_lowercase();
    if let Some(parts) = text.strip_suffix('i') {
        return complex(parts);
    }
    if let Some(value) = format::parse_integer(&text) {
        return Some(whole(value));
    }
    let value = float(&text).filter(|_| text.contains(['.', 'e', 'p']))?;
    Some(real(value, Value::Float(value)))
}

fn whole(value: i128) -> Number {
    let int = i64::try_from(value).ok();
    Number {
        natural: int.map(Value::Int),
        int,
        float: Some(value as f64),
    }
}

fn real(value: f64, natural: Value) -> Number {
    let fits = value.fract() == 0.0 && (i64::MIN as f64..i64::MAX as f64).contains(&value);
    Number {
        natural: Some(natural),
        int: fits.then_some(value as i64),
        float: Some(value),
    }
}

fn float(text: &str) -> Option<f64> {
    format::parse_float(text).filter(|value| value.is_finite())
}

fn complex(text: &str) -> Option<Number> {
    let is_operator = |&at: &usize| at > 0 && !text[..at].ends_with(['e', 'p']);
    let mut signs = text.match_indices(['+', '-']).map(|(at, _)| at);
    let (re, im) = match signs.find(is_operator) {
        Some(at) => (float(&text[..at])?, float(&text[at..])?),
        None => (0.0, float(text)?),
    };
    let natural = Value::object(Complex(re, im));
    Some(if im == 0.0 {
        real(re, natural)
    } else {
        Number {
            natural: Some(natural),
            int: None,
            float: None,
        }
    })
}

/// No function computes with one, so it can only be printed.
#[derive(Debug)]
struct Complex(f64, f64);

impl Object for Complex {
    fn type_name(&self) -> &'static str {
        "complex128"
    }

    fn text(&self) -> Option<String> {
        let [re, im] = [self.0, self.1].map(|part| format::float(part, 'g', None));
        let plus = if im.starts_with('-') { "" } else { "+" };
        Some(format!("({re}{plus}{im}i)"))
    }
}
