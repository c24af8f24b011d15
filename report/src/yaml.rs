//! Writes manifests as YAML that every reader takes alike.
//!
//! Kubernetes' tools read YAML 1.1, in which `on`, `0644` and `1:30` are no strings. Rust's
//! libraries write YAML 1.2 and would leave some of those bare. So here a string is bare only if it
//! is plainly a word, and no line is folded, which also suits `grep`.

use serde_json::Value;

use crate::text::clean;

/// The longest key that YAML allows without a `?` before it.
const LONGEST_PLAIN_KEY: usize = 1000;

/// One document, after a comment that says where it is from.
pub fn document(source: &str, object: &Value) -> String {
    let mut text = format!("---\n# Source: {}\n", clean(source));
    write(&mut text, object, 0);
    text
}

/// One object, with nothing around it.
pub fn object(object: &Value) -> String {
    let mut text = String::new();
    write(&mut text, object, 0);
    text
}

/// Continues the current line, and ends the last. Further lines start at `indent`.
fn write(out: &mut String, value: &Value, indent: usize) {
    let margin = |out: &mut String, width| out.extend(std::iter::repeat_n(' ', width));
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (index, (key, field)) in fields.iter().enumerate() {
                margin(out, if index == 0 { 0 } else { indent });
                match scalar(key) {
                    long if long.len() > LONGEST_PLAIN_KEY => {
                        *out += &format!("? {long}\n{:indent$}:", "")
                    }
                    key => out.extend([&*key, ":"]),
                }
                let inner = if field.is_array() { indent } else { indent + 2 };
                let is_nested =
                    field.as_object().is_some_and(|it| !it.is_empty()) || field.get(0).is_some();
                out.push(if is_nested { '\n' } else { ' ' });
                margin(out, if is_nested { inner } else { 0 });
                write(out, field, inner);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                margin(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write(out, item, indent + 2);
            }
        }
        Value::String(text) if fits_a_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                margin(out, if line.is_empty() { 0 } else { indent });
                out.extend([line, "\n"]);
            }
        }
        Value::String(text) => out.extend([&*scalar(text), "\n"]),
        other => out.extend([&*other.to_string(), "\n"]),
    }
}

/// Whether a literal block gives the text back with no indicator of indentation or of blank lines.
fn fits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text
            .strip_suffix('\n')
            .unwrap_or(text)
            .ends_with(char::is_whitespace)
        && !text
            .chars()
            .any(|it| needs_escape(it) && !matches!(it, '\n' | '\t'))
}

fn needs_escape(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_bare = text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '/')
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "-_./:@=".contains(it))
        && !text.ends_with(':')
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_bare {
        return text.to_owned();
    }
    let mut quoted = String::new();
    for letter in Value::from(text).to_string().chars() {
        if needs_escape(letter) {
            quoted += &format!("\\u{:04x}", u32::from(letter));
        } else {
            quoted.push(letter);
        }
    }
    quoted
}
