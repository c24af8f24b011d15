//! From a file's bytes to its text.

use std::borrow::Cow;

use super::Invalid;

pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?.into(),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?.into(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Cow::Borrowed(text),
            Err(error) => {
                let before = String::from_utf8_lossy(&rest[..error.valid_up_to()]);
                return Err(Invalid::after(&before, "not UTF-8; save the file as UTF-8"));
            }
        },
    };
    match find_control_character(&text) {
        Some(at) => Err(Invalid::after(&text[..at], "a control character")),
        None => Ok(text),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Invalid> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    let text = text.ok().filter(|_| odd_byte.is_empty());
    text.ok_or_else(|| Invalid::after("", "broken UTF-16; save the file as UTF-8"))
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
