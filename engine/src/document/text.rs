//! Bytes as editors save them, to text.

use std::borrow::Cow;

use crate::Error;

/// Decodes UTF-8 or UTF-16, drops byte order marks, and ends every line with `\n`. Text that needs
/// none of this is borrowed whole.
pub(crate) fn decode<'a>(label: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0xFF, 0, ..] => utf16(bytes, u16::from_le_bytes).map(Cow::Owned),
        [0xFE, 0xFF, ..] | [0, 1..=0xFF, ..] => utf16(bytes, u16::from_be_bytes).map(Cow::Owned),
        _ => str::from_utf8(bytes).ok().map(Cow::Borrowed),
    };
    // UTF-32 passes for either, with NULs between its letters.
    let mut text = text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        Error::Invalid(format!(
            "{label} is neither UTF-8 nor UTF-16 text; save it as UTF-8"
        ))
    })?;
    if text.contains('\r') || text.contains('\u{feff}') || !text.ends_with('\n') {
        // Files that were joined have a mark each. A block scalar at the end keeps its line break.
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}'));
        text = Cow::Owned(lines.flat_map(|line| [line, "\n"]).collect());
    }
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return None;
    };
    let units = pairs.iter().copied().map(unit);
    char::decode_utf16(units).collect::<Result<_, _>>().ok()
}
