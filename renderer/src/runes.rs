//! Go's view of a string as characters, which it calls runes, and its Unicode classes. String
//! functions use these where Rust's own would give another answer than Helm's.

use secateur_gotemplate::format::decode_rune;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// Each character with the bytes that spell it. A stray byte is one U+FFFD.
pub(crate) fn spelled(mut text: &[u8]) -> impl Iterator<Item = (char, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let (rune, length) = match *text.first()? {
            ascii @ ..0x80 => (char::from(ascii), 1),
            _ => decode_rune(text)?,
        };
        Some((rune, text.split_off(..length)?))
    })
}

pub(crate) fn runes(text: &[u8]) -> impl Iterator<Item = char> + Clone {
    spelled(text).map(|(rune, _)| rune)
}

/// Removes the characters that `unwanted` picks from both ends.
pub(crate) fn trim(text: &[u8], unwanted: impl Fn(char) -> bool) -> &[u8] {
    trim_end(trim_start(text, &unwanted), &unwanted)
}

pub(crate) fn trim_start(mut text: &[u8], unwanted: impl Fn(char) -> bool) -> &[u8] {
    while let Some((_, first)) = spelled(text).next().filter(|(rune, _)| unwanted(*rune)) {
        text = &text[first.len()..];
    }
    text
}

pub(crate) fn trim_end(mut text: &[u8], unwanted: impl Fn(char) -> bool) -> &[u8] {
    while let Some((_, last)) = spelled(&text[text.len().saturating_sub(4)..])
        .last()
        .filter(|(rune, _)| unwanted(*rune))
    {
        text = &text[..text.len() - last.len()];
    }
    text
}

pub(crate) fn is_letter(rune: char) -> bool {
    rune.is_ascii_alphabetic()
        || !rune.is_ascii() && rune.general_category_group() == GeneralCategoryGroup::Letter
}

pub(crate) fn is_digit(rune: char) -> bool {
    rune.is_ascii_digit()
        || !rune.is_ascii() && rune.general_category() == GeneralCategory::DecimalNumber
}

pub(crate) fn is_punctuation(rune: char) -> bool {
    rune.general_category_group() == GeneralCategoryGroup::Punctuation
}

pub(crate) fn is_upper(rune: char) -> bool {
    rune.general_category() == GeneralCategory::UppercaseLetter
}

pub(crate) fn is_lower(rune: char) -> bool {
    rune.general_category() == GeneralCategory::LowercaseLetter
}

pub(crate) fn is_title(rune: char) -> bool {
    rune.general_category() == GeneralCategory::TitlecaseLetter
}

/// Go maps one character to one, so `ß` stays as it is.
pub(crate) fn to_upper(rune: char) -> char {
    let shifted = |by| char::from_u32(u32::from(rune) + by).unwrap_or(rune);
    match rune {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if rune.to_uppercase().len() > 1 => rune,
        _ => rune.to_uppercase().next().unwrap_or(rune),
    }
}

pub(crate) fn to_lower(rune: char) -> char {
    rune.to_lowercase().next().unwrap_or(rune)
}

pub(crate) fn to_title(rune: char) -> char {
    match rune {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but starts no word with one.
        'ა'..='ჿ' => rune,
        _ => to_upper(rune),
    }
}
