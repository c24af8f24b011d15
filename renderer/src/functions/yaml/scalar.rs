//! Chooses how a string is written in YAML, as Go does: plain, quoted, or as a `|` block.
//!
//! A string stays plain unless a reader would take it for another type or for YAML syntax, or it
//! has line breaks or unprintable characters. `nodes` passes the choice to `emitter`.

use super::Dialect;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

pub(super) fn is_break(rune: char) -> bool {
    matches!(rune, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether Go writes the character unescaped. It escapes everything above U+FFFF, emoji included.
pub(super) fn is_printable(rune: char) -> bool {
    matches!(rune, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && rune != '\u{feff}'
}

pub(super) fn style(text: &str, dialect: Dialect) -> Style {
    // No early exit, so that the compiler checks many bytes at a time.
    let is_ordinary = text
        .bytes()
        .fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if !is_ordinary && let Some(style) = style_for_unusual_characters(text, dialect) {
        return style;
    }
    if reads_as_another_type(text) {
        Style::DoubleQuoted
    } else if reads_as_syntax(text.as_bytes()) {
        Style::SingleQuoted
    } else {
        Style::Plain
    }
}

fn style_for_unusual_characters(text: &str, dialect: Dialect) -> Option<Style> {
    let is_block = text.contains('\n');
    let allows_tabs = is_block && dialect == Dialect::Pretty;
    let (mut before, mut has_break, mut space_after_break) = ('.', false, false);
    for rune in text.chars() {
        if !(is_printable(rune) || rune == '\t' && allows_tabs) || before == ' ' && is_break(rune) {
            return Some(Style::DoubleQuoted);
        }
        has_break |= is_break(rune);
        space_after_break |= rune == ' ' && is_break(before);
        before = rune;
    }
    match (is_block, has_break) {
        (true, _) if before == ' ' => Some(Style::DoubleQuoted),
        (true, _) => Some(Style::Literal),
        (_, true) if space_after_break => Some(Style::DoubleQuoted),
        (_, true) => Some(Style::SingleQuoted),
        _ => None,
    }
}

fn reads_as_syntax(text: &[u8]) -> bool {
    let starts_badly = match text {
        [b'-' | b'?']
        | [b'-' | b'?', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => false,
    };
    starts_badly
        || matches!(text.last(), Some(b' ' | b':'))
        || memchr::memchr2_iter(b':', b'#', text)
            .any(|at| text[at..].starts_with(b": ") || text[..=at].ends_with(b" #"))
}

fn reads_as_another_type(text: &str) -> bool {
    match text.as_bytes() {
        [] => true,
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => {
            !crate::yaml::resolves_to_string(text)
                || is_sexagesimal(text)
                || crate::functions::time::is_yaml_timestamp(text)
        }
        short => short.len() <= "false".len() && !crate::yaml::resolves_to_string(text),
    }
}

/// `1:30` was a number in YAML 1.1. Go does not read it as one, but quotes it for those who do.
fn is_sexagesimal(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let is_sixtieths =
        |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|rune: char| rune.is_ascii_digit())
            && is_digits(first)
            && rest.split(':').all(is_sixtieths)
            && is_digits(fraction)
    })
}
