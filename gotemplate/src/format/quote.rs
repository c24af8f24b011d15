//! Go's quoted strings and runes.

use std::io::Write;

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
    push_char(out, delimiter);
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if character == delimiter || character == '\\' => {
                    out.extend([b'\\', character as u8])
                }
                ' '..='~' => out.push(character as u8),
                _ if keep(character) => push_char(out, character),
                _ => escape(out, character),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    push_char(out, delimiter);
}

fn escape(out: &mut Vec<u8>, character: char) {
    let _ = match u32::from(character) {
        code @ 7..=13 => out.write_all(&[b'\\', b"abtnvfr"[code as usize - 7]]),
        code @ (..0x20 | 0x7f) => write!(out, "\\x{code:02x}"),
        code @ ..0x10000 => write!(out, "\\u{code:04x}"),
        code => write!(out, "\\U{code:08x}"),
    };
}

pub(crate) fn push_char(out: &mut Vec<u8>, character: char) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// `unicode.IsPrint`: a letter, mark, number, punctuation, symbol or the ASCII space.
pub fn is_print(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // Rust's debug escapes follow the same categories, except for a mark that starts the string.
    String::from_iter(['a', character]).escape_debug().nth(1) == Some(character)
}

/// `utf8.DecodeRune`: the first character and its length; U+FFFD and 1 for a stray byte.
pub fn decode_rune(text: &[u8]) -> Option<(char, usize)> {
    let first = text[..text.len().min(4)]
        .utf8_chunks()
        .next()?
        .valid()
        .chars()
        .next();
    Some(first.map_or((char::REPLACEMENT_CHARACTER, 1), |first| {
        (first, first.len_utf8())
    }))
}

/// Where each character starts, counting a stray byte as one.
pub(super) fn rune_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let next = |&start: &usize| Some(start + decode_rune(&text[start..])?.1);
    std::iter::successors(Some(0), next).take_while(|&start| start < text.len())
}

pub(super) fn can_backquote(text: &[u8]) -> bool {
    let fits = |c: char| c == '\t' || !(c.is_ascii_control() || c == '`' || c == '\u{feff}');
    str::from_utf8(text).is_ok_and(|text| text.chars().all(fits))
}
