//! Turns a file's bytes into text. The engine crate decodes its files through [`text`] too.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use super::Invalid;

/// A file's text without its byte order mark, or `None` if the bytes are not valid text.
///
/// The file is UTF-8, unless a byte order mark says that it is UTF-16. Nothing is guessed.
pub fn text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    to_text(bytes).ok()
}

/// As [`text`], but it also refuses the characters that YAML forbids, and says where the fault is.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let text = to_text(bytes)?;
    match find_control_character(&text) {
        Some(at) => Err(Invalid::after(&text[..at], "a control character")),
        None => Ok(text),
    }
}

fn to_text(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (text, encoding, is_broken) = UTF_8.decode(bytes);
    if !is_broken {
        return Ok(text);
    }
    let problem = if encoding == UTF_8 {
        "not UTF-8; save the file as UTF-8"
    } else {
        "broken UTF-16; save the file as UTF-8"
    };
    // The decoder leaves this character in place of what it could not read.
    let before = text.split(char::REPLACEMENT_CHARACTER).next();
    Err(Invalid::after(before.unwrap_or_default(), problem))
}

fn find_control_character(text: &str) -> Option<usize> {
    const CHUNK: usize = 128;
    let is_plain = |byte: u8| (byte.wrapping_sub(b' ') < 0x5f) | (byte == b'\n');
    let is_control = |c: char| match c {
        '\n' | '\r' | '\t' | '\u{85}' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    let mut chunks = (0..).step_by(CHUNK).zip(text.as_bytes().chunks(CHUNK));
    chunks.find_map(|(start, chunk)| {
        // Without an early exit this compiles to vector instructions, and most chunks stop here.
        if chunk
            .iter()
            .fold(0, |any, &byte| any | u8::from(!is_plain(byte)))
            == 0
        {
            return None;
        }
        let (start, end) = (
            text.floor_char_boundary(start),
            text.ceil_char_boundary(start + chunk.len()),
        );
        text[start..end].find(is_control).map(|at| start + at)
    })
}
