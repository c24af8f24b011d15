//! Brings the files that the loader reads to one form, however an editor saved them.

use std::borrow::Cow;

use secateur_renderer::yaml;

use crate::Error;

/// Decodes a file, drops byte order marks, and ends every line with `\n`, so that the way an editor
/// saved it changes neither its objects nor its digest.
pub(crate) fn decode<'a>(label: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    // UTF-32, and UTF-16 with no byte order mark, can decode too, with NULs between their letters.
    let text = yaml::text(bytes).filter(|text| !text.contains('\0'));
    let mut text = text.ok_or_else(|| {
        Error::Invalid(format!(
            "{label} is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8"
        ))
    })?;
    if text.contains('\r') || text.contains('\u{feff}') || !text.ends_with('\n') {
        // Files that were joined have a mark each. A block scalar at the end keeps its line break.
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}'));
        text = Cow::Owned(lines.flat_map(|line| [line, "\n"]).collect());
    }
    Ok(text)
}
