//! Reproduces what `toYaml` does to scalars by going through JSON.
//!
//! Helm's library writes a value as JSON, parses that as YAML, and writes it again. We write YAML
//! directly, so `nodes` calls these functions to get the same side effects and errors.

use std::borrow::Cow;

use secateur_gotemplate::{Failure, format};

use crate::functions::json::{Style, marshal_float, write_string};
use crate::runes::runes;

/// Go's YAML parser looks no further than this for the colon after a key.
const LONGEST_KEY: usize = 1024;
const NEXT_LINE: char = '\u{85}';

/// Spells a float. A whole number comes back from JSON as an integer, so it gets no exponent as
/// long as it fits 64 bits.
pub(super) fn float(number: f64) -> Result<String, Failure> {
    // Adding zero turns -0 into 0.
    let text = marshal_float(number + 0.0)?;
    let is_integer = text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok();
    Ok(if is_integer {
        text
    } else {
        format::float(number, 'g', None)
    })
}

pub(super) fn string(bytes: &[u8]) -> Result<Cow<'_, str>, Failure> {
    let text =
        str::from_utf8(bytes).map_or_else(|_| Cow::Owned(runes(bytes).collect()), Cow::Borrowed);
    if bytes
        .iter()
        .fold(true, |plain, &byte| plain & (byte < 0x7f))
    {
        return Ok(text);
    }
    if text.contains(|rune| {
        matches!(rune, '\x7f'..='\u{9f}' | '\u{fffe}' | '\u{ffff}') && rune != NEXT_LINE
    }) {
        return Err(Failure::new("yaml: control characters are not allowed"));
    }
    if text.contains(NEXT_LINE) {
        fold_lines(&text).map(Cow::Owned)
    } else {
        Ok(text)
    }
}

pub(super) fn key(bytes: &[u8]) -> Result<Cow<'_, str>, Failure> {
    let is_too_long = bytes.len() > LONGEST_KEY / 8 && {
        let mut json = Vec::new();
        write_string(&mut json, bytes, Style::Compact);
        runes(&json).count() > LONGEST_KEY
    };
    if is_too_long || !bytes.is_ascii() && runes(bytes).any(|rune| rune == NEXT_LINE) {
        return Err(Failure::new("yaml: a key is too long or has a line break"));
    }
    string(bytes)
}

/// JSON leaves U+0085 as it is, and YAML takes it for a line break inside the quotes.
fn fold_lines(mut text: &str) -> Result<String, Failure> {
    let mut out = String::new();
    while let Some(at) = text.find(NEXT_LINE) {
        out += text[..at].trim_end_matches(' ');
        let rest = text[at..].trim_start_matches([' ', NEXT_LINE]);
        let gap = &text[at..text.len() - rest.len()];
        let is_marker = |marker| {
            rest.strip_prefix(marker)
                .is_some_and(|after: &str| after.starts_with([' ', NEXT_LINE]))
        };
        if gap.ends_with(NEXT_LINE) && (is_marker("---") || is_marker("...")) {
            return Err(Failure::new("yaml: found unexpected document indicator"));
        }
        match gap.matches(NEXT_LINE).count() {
            1 => out.push(' '),
            breaks => out += &"\n".repeat(breaks - 1),
        }
        text = rest;
    }
    Ok(out + text)
}
