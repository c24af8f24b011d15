//! Sections of `name = value`, in the one layout that SOPS writes.

use crate::error::Problem;
use crate::tree::Node;

/// Holds what comes before the first section.
const UNNAMED: &str = "DEFAULT";
const LONG_QUOTE: &str = "\"\"\"";

pub(super) fn parse(text: &str) -> Result<Node, Problem> {
    let (mut sections, mut name, mut entries) = (Vec::new(), UNNAMED, Vec::new());
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let unreadable = || Problem::Malformed(format!("line {number} is not INI"));
        let line = line.trim_start();
        if line.is_empty() || line.starts_with([';', '#']) {
            continue;
        }
        if let Some(header) = line.strip_prefix('[') {
            sections.push((name.to_owned(), Node::Map(std::mem::take(&mut entries))));
            name = header.rsplit_once(']').ok_or_else(unreadable)?.0;
            continue;
        }
        let (key, value) = key_and_value(line).ok_or_else(unreadable)?;
        let value = match value.strip_prefix(LONG_QUOTE) {
            Some(mut line) => {
                let mut value = String::new();
                while !line.contains(LONG_QUOTE) {
                    value.extend([line, "\n"]);
                    line = lines.next().ok_or_else(unreadable)?.0;
                }
                value + line.rsplit_once(LONG_QUOTE).unwrap_or_default().0
            }
            None => unquoted(value.trim_end()).to_owned(),
        };
        entries.push((key.to_owned(), Node::text(&value)));
    }
    sections.push((name.to_owned(), Node::Map(entries)));
    Ok(Node::Map(sections))
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = match line.strip_prefix('`') {
        Some(quoted) => {
            let (key, rest) = quoted.split_once('`')?;
            (key, rest.split_once('=')?.1)
        }
        None => line.split_once('=')?,
    };
    Some((key.trim_end(), value.trim_start()))
}

fn unquoted(value: &str) -> &str {
    let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    let spaced = || within('"').filter(|inner| !inner.contains('"'));
    within('`').or_else(spaced).unwrap_or(value)
}

pub(super) fn write(document: &Node, out: &mut Vec<u8>) {
    for (name, section) in document.entries() {
        if name != UNNAMED {
            let gap = if out.is_empty() { "" } else { "\n" };
            out.extend(format!("{gap}[{name}]\n").as_bytes());
        }
        for (key, value) in section.entries() {
            let value = match value {
                Node::Text(bytes) => String::from_utf8_lossy(bytes),
                other => other.as_str().unwrap_or_default().into(),
            };
            let quote = match &*value {
                text if text.contains(['\n', '`']) => LONG_QUOTE,
                text if text.contains(['#', ';']) => "`",
                text if text.trim() != text => "\"",
                _ => "",
            };
            let mark = if key.contains(['=', ':', '"']) {
                "`"
            } else {
                ""
            };
            out.extend(format!("{mark}{key}{mark} = {quote}{value}{quote}\n").as_bytes());
        }
    }
}
