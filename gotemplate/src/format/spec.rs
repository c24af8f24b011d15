//! Prints a scalar with a verb's flags, width and precision, as in `%-8.2f`.

use std::io::Write;

use super::float::float;
use super::quote::{can_backquote, quote_with};
use super::rune::{is_print, push_rune, rune_starts};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Spec {
    pub(super) plus: bool,
    pub(super) minus: bool,
    pub(super) sharp: bool,
    pub(super) space: bool,
    pub(super) zero: bool,
    /// `%+v`.
    pub(super) field_names: bool,
    /// `%#v`.
    pub(super) go_syntax: bool,
    pub(super) width: Option<usize>,
    pub(super) precision: Option<usize>,
}

impl Spec {
    pub(super) fn pad(&self, out: &mut Vec<u8>, text: &[u8]) {
        let Some(width) = self.width else {
            return out.extend_from_slice(text);
        };
        let filler = if self.pads_with_zeros() { b'0' } else { b' ' };
        let padding = std::iter::repeat_n(filler, width.saturating_sub(rune_starts(text).count()));
        if self.minus {
            out.extend(text.iter().copied().chain(padding));
        } else {
            out.extend(padding.chain(text.iter().copied()));
        }
    }

    fn pads_with_zeros(&self) -> bool {
        self.zero && !self.minus
    }

    fn pad_with_spaces(&self, out: &mut Vec<u8>, text: &str) {
        Self {
            zero: false,
            ..*self
        }
        .pad(out, text.as_bytes());
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    /// Each of these three returns whether the verb suits the type.
    pub(super) fn integer(&self, out: &mut Vec<u8>, value: i128, verb: char) -> bool {
        let character = || {
            u32::try_from(value)
                .ok()
                .and_then(char::from_u32)
                .unwrap_or('\u{fffd}')
        };
        match verb {
            'v' | 'd' if *self == Self::default() => drop(write!(out, "{value}")),
            'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' => self.digits(out, value, verb),
            'c' => self.pad(out, character().to_string().as_bytes()),
            'q' => self.quoted(out, character().to_string().as_bytes(), '\''),
            'U' => self.code_point(out, value as u64),
            _ => return false,
        }
        true
    }

    fn digits(&self, out: &mut Vec<u8>, value: i128, verb: char) {
        if value == 0 && self.precision == Some(0) {
            return self.pad_with_spaces(out, "");
        }
        let magnitude = value.unsigned_abs() as u64;
        let (digits, prefix) = match verb {
            'b' => (format!("{magnitude:b}"), "0b"),
            'o' | 'O' => (format!("{magnitude:o}"), "0"),
            'x' => (format!("{magnitude:x}"), "0x"),
            'X' => (format!("{magnitude:X}"), "0X"),
            _ => (magnitude.to_string(), ""),
        };
        let sign = self.sign(value < 0);
        let filled = self
            .width
            .filter(|_| self.pads_with_zeros())
            .map(|width| width.saturating_sub(sign.len()));
        let digits = zero_filled(digits, self.precision.or(filled).unwrap_or(0));
        let has_prefix = self.sharp && !(prefix == "0" && digits.starts_with('0'));
        let octal = if verb == 'O' { "0o" } else { "" };
        self.pad_with_spaces(
            out,
            &[sign, octal, if has_prefix { prefix } else { "" }, &digits].concat(),
        );
    }

    fn code_point(&self, out: &mut Vec<u8>, code: u64) {
        let digits = zero_filled(format!("{code:04X}"), self.precision.unwrap_or(0));
        let shown = u32::try_from(code)
            .ok()
            .and_then(char::from_u32)
            .filter(|&c| self.sharp && is_print(c));
        let shown = shown
            .map(|character| format!(" '{character}'"))
            .unwrap_or_default();
        self.pad_with_spaces(out, &format!("U+{digits}{shown}"));
    }

    pub(super) fn float(&self, out: &mut Vec<u8>, value: f64, verb: char) -> bool {
        let (format, precision) = match verb {
            'v' => ('g', self.precision),
            'b' | 'g' | 'G' | 'x' | 'X' => (verb, self.precision),
            'e' | 'E' | 'f' => (verb, self.precision.or(Some(6))),
            'F' => ('f', self.precision.or(Some(6))),
            _ => return false,
        };
        let text = float(value, format, precision);
        let (sign, mut digits) = (
            self.sign(text.starts_with('-')),
            text.trim_start_matches(['+', '-']).to_owned(),
        );
        if !value.is_finite() {
            let sign = if sign.is_empty() && value.is_infinite() {
                "+"
            } else {
                sign
            };
            self.pad_with_spaces(out, &[sign, &digits].concat());
            return true;
        }
        if self.sharp && format != 'b' {
            digits = with_point(&digits, format, precision);
        }
        let filled = self
            .width
            .filter(|_| self.pads_with_zeros())
            .unwrap_or(0)
            .saturating_sub(sign.len());
        self.pad_with_spaces(out, &[sign, &zero_filled(digits, filled)].concat());
        true
    }

    pub(super) fn string(&self, out: &mut Vec<u8>, text: &[u8], verb: char) -> bool {
        let cut = self
            .precision
            .and_then(|precision| rune_starts(text).nth(precision));
        let shown = &text[..cut.unwrap_or(text.len())];
        match verb {
            'v' if self.go_syntax => self.quoted(out, shown, '"'),
            'v' | 's' => self.pad(out, shown),
            'q' if self.sharp && can_backquote(shown) => {
                self.pad(out, &[b"`", shown, b"`"].concat())
            }
            'q' => self.quoted(out, shown, '"'),
            'x' | 'X' => self.hex_bytes(out, text, verb),
            _ => return false,
        }
        true
    }

    fn quoted(&self, out: &mut Vec<u8>, text: &[u8], delimiter: char) {
        let mut quoted = Vec::new();
        quote_with(&mut quoted, text, delimiter, |character| {
            !self.plus && is_print(character)
        });
        self.pad(out, &quoted);
    }

    fn hex_bytes(&self, out: &mut Vec<u8>, bytes: &[u8], verb: char) {
        let alphabet = if verb == 'x' {
            b"0123456789abcdef"
        } else {
            b"0123456789ABCDEF"
        };
        let mut text = Vec::new();
        for (index, &byte) in bytes
            .iter()
            .take(self.precision.unwrap_or(usize::MAX))
            .enumerate()
        {
            if self.space && index > 0 {
                text.push(b' ');
            }
            if self.sharp && (self.space || index == 0) {
                text.push(b'0');
                push_rune(&mut text, verb);
            }
            text.extend([
                alphabet[usize::from(byte >> 4)],
                alphabet[usize::from(byte & 15)],
            ]);
        }
        self.pad(out, &text);
    }
}

fn zero_filled(digits: String, width: usize) -> String {
    if digits.len() >= width {
        digits
    } else {
        "0".repeat(width - digits.len()) + &digits
    }
}

/// The `#` flag: always a point, and `%g` keeps its trailing zeros.
fn with_point(text: &str, format: char, precision: Option<usize>) -> String {
    let markers = if matches!(format, 'x' | 'X') {
        ['p', 'P']
    } else {
        ['e', 'E']
    };
    let (mantissa, exponent) = text.split_at(text.find(markers).unwrap_or(text.len()));
    let wanted = if matches!(format, 'g' | 'G' | 'x') {
        precision.unwrap_or(6)
    } else {
        0
    };
    let significant = mantissa
        .trim_start_matches(['0', '.'])
        .replace('.', "")
        .len();
    let present = if mantissa == "0" { 1 } else { significant };
    let point = if mantissa.contains('.') { "" } else { "." };
    [
        mantissa,
        point,
        &"0".repeat(wanted.saturating_sub(present)),
        exponent,
    ]
    .concat()
}
