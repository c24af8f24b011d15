//! The template functions `camelcase`, `snakecase` and `kebabcase`.
//!
//! They follow Sprig's rules for where one word ends and the next begins, quirks included, because
//! charts use the results as names.

use secateur_gotemplate::Param::String as Text;
use secateur_gotemplate::{Call, Failure, Function};

use super::Outcome;
use crate::runes::{self, is_letter, is_punctuation, is_upper, to_lower, to_upper};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("camelcase", &[Text], camel_case),
    Function::new("snakecase", &[Text], |call| lower_case(call, '_')),
    Function::new("kebabcase", &[Text], |call| lower_case(call, '-')),
];

fn read(call: &Call) -> Result<Vec<char>, Failure> {
    let text = call.bytes(0);
    call.budget().fits(text.len() * 32)?;
    call.budget().step(text.len())?;
    Ok(runes::runes(text).collect())
}

fn is_connector(rune: char) -> bool {
    rune == '-' || rune == '_' || rune.is_whitespace()
}

/// Joins words and capitalises each. One connector (`-`, `_` or a space) is dropped between words.
/// Where a word starts with several capitals, only the first stays a capital.
fn camel_case(call: &Call) -> Outcome {
    let text = read(call)?;
    let Some(start) = text.iter().position(|&rune| !is_connector(rune)) else {
        // Sprig writes the last connector twice when there is no word.
        return Ok(text.iter().chain(text.last()).collect::<String>().into());
    };
    let mut out: String = text[..start].iter().collect();
    let mut in_capitals = false;
    for (at, &rune) in text.iter().enumerate().skip(start) {
        if is_connector(rune) {
            if text.get(at + 1).is_none_or(|&next| is_connector(next)) {
                out.push(rune);
            }
        } else if at == start || is_connector(text[at - 1]) {
            in_capitals = is_upper(rune);
            out.push(to_upper(rune));
        } else {
            in_capitals &= is_upper(rune);
            out.push(if in_capitals { to_lower(rune) } else { rune });
        }
    }
    Ok(out.into())
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Capital,
    Small,
    Number,
    Other,
}

impl Class {
    fn of(rune: char) -> Self {
        let is_ideograph = matches!(rune, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
        match rune {
            _ if is_connector(rune) => Self::Connector,
            _ if is_punctuation(rune) => Self::Punctuation,
            _ if is_upper(rune) => Self::Capital,
            _ if is_letter(rune) && !is_ideograph => Self::Small,
            _ if rune.is_numeric() => Self::Number,
            _ => Self::Other,
        }
    }
}

/// The class of the word that starts the text, and its length.
fn first_word(text: &[char]) -> Option<(Class, usize)> {
    let class = Class::of(*text.first()?);
    let class_at = |at: usize| text.get(at).map(|&rune| Class::of(rune));
    let run_of = |class| (1..).find(|&at| class_at(at) != Some(class)).unwrap_or(1);
    let length = match class {
        Class::Punctuation => text
            .iter()
            .take_while(|&&rune| is_punctuation(rune))
            .count(),
        Class::Capital if class_at(1) == Some(Class::Small) => run_of(Class::Small),
        // In `HTTPServer` the last capital belongs to the next word.
        Class::Capital => {
            run_of(class) - usize::from(class_at(run_of(class)) == Some(Class::Small))
        }
        _ => run_of(class),
    };
    Some((class, length))
}

fn lower_case(call: &Call, connector: char) -> Outcome {
    use Class::{Capital, Connector, Number, Punctuation, Small};
    let text = read(call)?;
    let (mut rest, mut out) = (text.as_slice(), String::new());
    let mut before = None;
    // `2xx` is one word, and so is whatever small letters and digits follow it.
    let mut in_numbered_word = false;
    while let Some((class, length)) = first_word(rest) {
        let word;
        (word, rest) = rest.split_at(length);
        let leads_small = rest.first().is_some_and(|&next| Class::of(next) == Small);
        let continues = in_numbered_word && matches!(class, Small | Number);
        let is_joined = continues
            || matches!(before, None | Some(Connector | Punctuation))
            || matches!(class, Connector | Punctuation)
            || class == Number && !leads_small;
        if !is_joined {
            out.push(connector);
        }
        out.extend(word.iter().map(|&rune| match class {
            Connector => connector,
            Capital => to_lower(rune),
            _ => rune,
        }));
        (before, in_numbered_word) = (Some(class), continues || class == Number);
    }
    Ok(out.into())
}
