//! Styles, cleaning and alignment, shared by this crate's formats and the binary's own tables.
//!
//! Names, reasons and notes come from charts and clusters, and may hold escape sequences. Pass them
//! through [`clean`] before adding styles, since it would spell those out too.

use anstyle::{AnsiColor, Style};

/// For headings.
pub const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
/// For what fails or is deleted.
pub const RED: Style = AnsiColor::Red.on_default();
/// For what is ready or added.
pub const GREEN: Style = AnsiColor::Green.on_default();
/// For what needs attention, such as a hold.
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Each note after `note:`, cleaned.
pub fn note_lines(notes: &[String]) -> String {
    let line = |note: &String| format!("{CYAN}note:{CYAN:#} {}\n", clean_lines(note));
    notes.iter().map(line).collect()
}

/// Spells out the characters that would move the cursor, restyle or reorder the line.
pub fn clean(text: &str) -> String {
    let mut cleaned = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            cleaned.extend(c.escape_default());
        } else {
            cleaned.push(c);
        }
    }
    cleaned
}

/// As [`clean`], for text whose line breaks are meant. A final one is dropped.
pub fn clean_lines(text: &str) -> String {
    text.lines().map(clean).collect::<Vec<_>>().join("\n")
}

/// Without colour codes, which take no room on a screen and mean nothing in Markdown.
pub fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// One cell that is longer than this does not widen its column.
const WIDEST_COLUMN: usize = 72;

/// Aligned rows, each after `indent`. Cells may hold styles, so cleaning them is left to the
/// caller.
pub fn columns<const N: usize>(
    indent: &str,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    aligned(indent, rows).concat()
}

/// The same, as one line for each row.
pub(crate) fn aligned<const N: usize>(
    indent: &str,
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |cell: &String| unstyled(cell).chars().count();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| width(&row[column]));
        widths
            .filter(|width| *width <= WIDEST_COLUMN)
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let pad = |(cell, full): (&String, usize)| {
            cell.clone() + &" ".repeat(full.saturating_sub(width(cell)) + 2)
        };
        let line: String = row.iter().zip(widths).map(pad).collect();
        format!("{indent}{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}

/// A revision as people quote it: the start of a commit or digest, or all of anything else.
pub fn short(revision: &str) -> &str {
    let id = revision.trim_start_matches("sha256:");
    let is_commit = id.bytes().all(|it| it.is_ascii_hexdigit());
    let start = revision.get(..revision.len() - id.len() + 12);
    start.filter(|_| is_commit).unwrap_or(revision)
}

/// `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_reordering_marks_are_spelt_out() {
        assert_eq!(clean("a\u{1b}[2J\r\u{202e}ö"), r"a\u{1b}[2J\r\u{202e}ö");
    }

    #[test]
    fn styles_take_no_room_in_a_column() {
        let rows = [
            [format!("{RED}a{RED:#}"), "x".into()],
            ["bbb".into(), "y".into()],
        ];
        assert_eq!(unstyled(&columns(" ", rows)), " a    x\n bbb  y\n");
    }
}
