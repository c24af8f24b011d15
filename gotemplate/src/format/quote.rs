//! Writes strings and characters in Go's quoted form, as `%q` does.

use std::io::Write;

use super::rune::{is_print, push_rune};

/// Appends the text as `%q` prints it.
pub fn quote(out: &mut Vec<u8>, text: &[u8]) {
    quote_with(out, text, '"', is_print);
}

pub(super) fn quote_with(
    out: &mut Vec<u8>,
    text: &[u8],
    delimiter: char,
    keep: impl Fn(char) -> bool,
) {
    out.reserve(text.len() + 2);
    push_rune(out, delimiter);
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if character == delimiter || character == '\\' => {
                    out.extend([b'\\', character as u8])
                }
                ' '..='~' => out.push(character as u8),
                _ if keep(character) => push_rune(out, character),
                _ => escape(out, character),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    push_rune(out, delimiter);
}

fn escape(out: &mut Vec<u8>, character: char) {
    let _ = match u32::from(character) {
        code @ 7..=13 => out.write_all(&[b'\\', b"abtnvfr"[code as usize - 7]]),
        code @ (..0x20 | 0x7f) => write!(out, "\\x{code:02x}"),
        code @ ..0x10000 => write!(out, "\\u{code:04x}"),
        code => write!(out, "\\U{code:08x}"),
    };
}

pub(super) fn can_backquote(text: &[u8]) -> bool {
    let fits = |c: char| c == '\t' || !(c.is_ascii_control() || c == '`' || c == '\u{feff}');
    str::from_utf8(text).is_ok_and(|text| text.chars().all(fits))
}
