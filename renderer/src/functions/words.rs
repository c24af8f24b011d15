//! Template functions that treat a string as words, such as `title`, `abbrev` and `wrap`.
//!
//! Functions that only cut or join strings are in `strings`, and `camelcase` and its relatives are
//! in `identifiers`.

use secateur_gotemplate::Param::{Int, String as Text};
use secateur_gotemplate::{Call, Function, Value};

use super::Outcome;
use crate::runes::{
    self, is_digit, is_letter, is_lower, is_title, is_upper, to_lower, to_title, to_upper,
};

const ELLIPSIS: &[u8] = b"...";

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("upper", &[Text], |call| match call.bytes(0) {
        text if text.is_ascii() => Ok(text.to_ascii_uppercase().into()),
        _ => map_runes(call, |_, rune| to_upper(rune)),
    }),
    Function::new("lower", &[Text], |call| match call.bytes(0) {
        text if text.is_ascii() => Ok(text.to_ascii_lowercase().into()),
        _ => map_runes(call, |_, rune| to_lower(rune)),
    }),
    Function::new("title", &[Text], |call| {
        map_runes(call, |before, rune| {
            if separates_words(before) {
                to_title(rune)
            } else {
                rune
            }
        })
    }),
    Function::new("untitle", &[Text], |call| {
        map_runes(call, |before, rune| {
            if before.is_whitespace() {
                to_lower(rune)
            } else {
                rune
            }
        })
    }),
    Function::new("swapcase", &[Text], |call| {
        map_runes(call, |before, rune| match rune {
            _ if is_upper(rune) || is_title(rune) => to_lower(rune),
            _ if !is_lower(rune) => rune,
            _ if before.is_whitespace() => to_title(rune),
            _ => to_upper(rune),
        })
    }),
    Function::new("nospace", &[Text], nospace),
    Function::new("initials", &[Text], initials),
    Function::new("abbrev", &[Int, Text], |call| match call.int(0) {
        ..4 => Ok(call.arg(1).clone()),
        width => Ok(abbreviate(call.bytes(1), 0, width as usize)),
    }),
    Function::new("abbrevboth", &[Int, Int, Text], |call| {
        match (call.int(0), call.int(1)) {
            (_, ..4) | (1.., ..7) => Ok(call.arg(2).clone()),
            (start, width) => Ok(abbreviate(
                call.bytes(2),
                start.max(0) as usize,
                width as usize,
            )),
        }
    }),
    Function::new("wrap", &[Int, Text], |call| {
        wrap(call, call.bytes(1), b"\n", LongWords::Keep)
    }),
    Function::new("wrapWith", &[Int, Text, Text], |call| {
        let line_end = Some(call.bytes(1)).filter(|end| !end.is_empty());
        wrap(
            call,
            call.bytes(2),
            line_end.unwrap_or(b"\n"),
            LongWords::Cut,
        )
    }),
];

/// `change` also gets the character before, which is a space at the start.
fn map_runes(call: &Call, change: impl Fn(char, char) -> char) -> Outcome {
    call.budget().step(call.bytes(0).len())?;
    let mut before = ' ';
    let changed =
        runes::runes(call.bytes(0)).map(|rune| change(std::mem::replace(&mut before, rune), rune));
    Ok(changed.collect::<String>().into())
}

fn separates_words(rune: char) -> bool {
    if rune.is_ascii() {
        !(is_letter(rune) || is_digit(rune) || rune == '_')
    } else {
        rune.is_whitespace()
    }
}

/// Sprig's `nospace` and `initials` take each byte for a character, which garbles all but ASCII.
fn latin1<'a>(call: &Call<'a>) -> impl Iterator<Item = char> + 'a {
    call.bytes(0).iter().copied().map(char::from)
}

fn nospace(call: &Call) -> Outcome {
    if !latin1(call).any(char::is_whitespace) {
        return Ok(call.arg(0).clone());
    }
    Ok(latin1(call)
        .filter(|rune| !rune.is_whitespace())
        .collect::<String>()
        .into())
}

fn initials(call: &Call) -> Outcome {
    let text: String = latin1(call).collect();
    let firsts = text
        .split_whitespace()
        .filter_map(|word| word.chars().next());
    Ok(firsts.collect::<String>().into())
}

/// At most `width` bytes, ellipses included, that show the text from about `start`.
fn abbreviate(text: &[u8], start: usize, width: usize) -> Value {
    if text.len() <= width {
        return text.into();
    }
    let room = width - ELLIPSIS.len();
    let start = start.min(text.len() - room);
    let parts: &[&[u8]] = if start <= 4 {
        &[&text[..room], ELLIPSIS]
    } else if start + room < text.len() {
        &[
            ELLIPSIS,
            &text[start..start + room.saturating_sub(ELLIPSIS.len())],
            ELLIPSIS,
        ]
    } else {
        &[ELLIPSIS, &text[start..]]
    };
    parts.concat().into()
}

#[derive(Clone, Copy, PartialEq)]
enum LongWords {
    Keep,
    Cut,
}

fn wrap(call: &Call, mut rest: &[u8], line_end: &[u8], long_words: LongWords) -> Outcome {
    let width = call.int(0).max(1) as usize;
    let mut out = Vec::new();
    while rest.len() > width {
        if rest[0] == b' ' {
            rest = &rest[1..];
            continue;
        }
        let (end, next) = match memchr::memrchr(b' ', &rest[..=width]) {
            Some(space) => (space, space + 1),
            None if long_words == LongWords::Cut => (width, width),
            None => match memchr::memchr(b' ', rest) {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        call.budget().reserve(line_end.len())?;
        call.budget().fits(out.len())?;
        out.extend_from_slice(&rest[..end]);
        out.extend_from_slice(line_end);
        rest = &rest[next..];
    }
    out.extend_from_slice(rest);
    Ok(out.into())
}
