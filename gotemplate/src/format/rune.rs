//! Reads and writes single characters, which Go calls runes, in bytes that need not be UTF-8.

/// Appends the character in UTF-8.
pub fn push_rune(out: &mut Vec<u8>, character: char) {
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
