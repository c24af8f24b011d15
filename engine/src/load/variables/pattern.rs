//! The shell's patterns, for `${NAME#pattern}` and its like: `*`, `?`, `[a-z]` and `\`.

use std::ops::RangeInclusive;

pub(super) enum Part {
    Anything,
    One {
        ranges: Vec<RangeInclusive<char>>,
        is_negated: bool,
    },
}

pub(super) fn parse(pattern: &str) -> Vec<Part> {
    let (mut parts, mut letters) = (Vec::new(), pattern.chars());
    let mut can_close = true;
    while let Some(letter) = letters.next() {
        let class = (letter == '[' && can_close).then(|| letters.as_str().split_once(']'));
        can_close &= class != Some(None);
        let (ranges, is_negated) = match (letter, class.flatten()) {
            ('*', _) => {
                parts.push(Part::Anything);
                continue;
            }
            ('?', _) => (Vec::new(), true),
            (_, Some((class, rest))) => {
                letters = rest.chars();
                let negated = class.strip_prefix(['^', '!']);
                (ranges(negated.unwrap_or(class)), negated.is_some())
            }
            ('\\', _) => (
                letters
                    .next()
                    .or(Some('\\'))
                    .map(|it| it..=it)
                    .into_iter()
                    .collect(),
                false,
            ),
            _ => (vec![letter..=letter], false),
        };
        parts.push(Part::One { ranges, is_negated });
    }
    parts
}

fn ranges(class: &str) -> Vec<RangeInclusive<char>> {
    let (letters, mut ranges) = (Vec::from_iter(class.chars()), Vec::new());
    let mut rest = &letters[..];
    loop {
        rest = match rest {
            [first, '-', last, rest @ ..] => {
                ranges.push(*first..=*last);
                rest
            }
            [only, rest @ ..] => {
                ranges.push(*only..=*only);
                rest
            }
            [] => return ranges,
        };
    }
}

/// The length in bytes of each start of the text that matches, shortest first. It never backtracks.
pub(super) fn matching_starts(parts: &[Part], text: impl Iterator<Item = char>) -> Vec<usize> {
    // Whether the text so far matches the first so many parts.
    let mut matches = vec![true];
    for part in parts {
        matches.push(matches.last() == Some(&true) && matches!(part, Part::Anything));
    }
    let (mut lengths, mut length) = (Vec::new(), 0);
    for letter in text {
        let mut before = std::mem::take(&mut matches[0]);
        for (index, part) in parts.iter().enumerate() {
            let now = match part {
                Part::Anything => matches[index] || matches[index + 1],
                Part::One { ranges, is_negated } => {
                    before && ranges.iter().any(|it| it.contains(&letter)) != *is_negated
                }
            };
            before = std::mem::replace(&mut matches[index + 1], now);
        }
        length += letter.len_utf8();
        lengths.extend(matches[parts.len()].then_some(length));
    }
    lengths
}
