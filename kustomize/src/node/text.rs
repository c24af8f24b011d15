//! Writes a node as YAML in its own order and with its own quotes, for a replacement that changes a
//! document held in a string.

use secateur_renderer::yaml::Meaning;

use super::{Node, Scalar, Style, Tag};

impl Node {
    /// Without a last line break.
    pub(crate) fn to_text(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, 0);
        out.trim().to_owned()
    }

    /// The first line has been begun, and the others start at `column`.
    fn write(&self, out: &mut String, column: usize) {
        let new_line = |out: &mut String, column| *out += &format!("\n{:column$}", "");
        match self {
            Self::Scalar(scalar) => scalar.write(out, column),
            Self::List(items) if items.is_empty() => *out += "[]",
            Self::Map(entries) if entries.is_empty() => *out += "{}",
            Self::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        new_line(out, column);
                    }
                    *out += "- ";
                    item.write(out, column + 2);
                }
            }
            Self::Map(entries) => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    if index > 0 {
                        new_line(out, column);
                    }
                    key.write(out, column);
                    out.push(':');
                    let inner = column + if value.items().is_empty() { 2 } else { 0 };
                    if !value.items().is_empty() || !value.entries().is_empty() {
                        new_line(out, inner);
                    } else if !(value.is_null() && value.written().is_empty()) {
                        out.push(' ');
                    }
                    value.write(out, inner);
                }
            }
        }
    }
}

impl Scalar {
    fn write(&self, out: &mut String, column: usize) {
        let text = &*self.text;
        let is_block = text.contains('\n') || matches!(self.style, Style::Literal | Style::Folded);
        let is_odd = text.contains(|c: char| c.is_control() && c != '\n')
            || is_block
                && (text.starts_with([' ', '\n']) || text.ends_with("\n\n") || text.is_empty());
        let changes_type = self.tag == Tag::String && Meaning::of(text) != Meaning::String;
        if is_odd || self.style == Style::DoubleQuoted || self.style == Style::Plain && changes_type
        {
            *out += &serde_json::Value::from(text).to_string();
        } else if is_block {
            *out += if text.ends_with('\n') { "|" } else { "|-" };
            for line in text.lines() {
                let column = if line.is_empty() { 0 } else { column };
                *out += &format!("\n{:column$}{line}", "");
            }
        } else if self.style == Style::SingleQuoted || reads_as_syntax(text) {
            *out += &format!("'{}'", text.replace('\'', "''"));
        } else {
            *out += text;
        }
    }
}

fn reads_as_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."]
            .iter()
            .any(|it| text.starts_with(it))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}
