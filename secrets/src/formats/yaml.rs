//! YAML as SOPS writes it, which has no aliases. It is written out so that YAML 1.1 and 1.2 read it
//! alike.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use granit_parser::{Event, Parser, ScalarStyle};

use super::json::quoted;
use crate::error::Problem;
use crate::tree::{DEEPEST, Node, TOO_DEEP};

/// The documents, each with the `---` before it. No scalar can hold such a line.
pub(super) fn split(text: &str) -> Vec<&str> {
    let (mut documents, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let rest = line.strip_prefix("---");
        if end > start && rest.is_some_and(|it| it.chars().next().is_none_or(char::is_whitespace)) {
            documents.push(&text[start..end]);
            start = end;
        }
        end += line.len();
    }
    documents.push(&text[start..]);
    documents
}

pub(super) fn parse(text: &str) -> Result<Node, Problem> {
    // The nodes so far of each collection that is open. Those of a map are its keys and values.
    let (mut outer, mut nodes) = (Vec::new(), Vec::new());
    for event in Parser::new_from_str(text) {
        let (event, _) = event.map_err(|_| Problem::malformed("it is not valid YAML"))?;
        let node = match event {
            Event::Scalar(text, style, _, tag) => match tag.as_ref().map(|tag| tag.suffix()) {
                Some("binary") => {
                    let bytes = BASE64_STANDARD.decode(text.replace(char::is_whitespace, ""));
                    Node::Text(bytes.map_err(|_| Problem::malformed("a !!binary is no base64"))?)
                }
                Some("str") => Node::text(&text),
                _ if style != ScalarStyle::Plain || text.contains('\n') => Node::text(&text),
                _ => Node::Bare(text.into_owned()),
            },
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                if outer.len() > DEEPEST {
                    return Err(TOO_DEEP);
                }
                outer.push(std::mem::take(&mut nodes));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let inner = std::mem::replace(&mut nodes, outer.pop().unwrap_or_default());
                match event {
                    Event::SequenceEnd => Node::List(inner),
                    _ => paired(inner).ok_or_else(|| Problem::malformed("a key is not text"))?,
                }
            }
            Event::Alias(_) | Event::UnresolvedAlias(_) => {
                return Err(Problem::malformed(
                    "it has an alias, which sops never writes",
                ));
            }
            _ => continue,
        };
        nodes.push(node);
    }
    // To pass over a second document would prune its object.
    let [document] = nodes
        .try_into()
        .map_err(|_| Problem::malformed("a `---` is missing"))?;
    Ok(document)
}

fn paired(nodes: Vec<Node>) -> Option<Node> {
    let (mut entries, mut nodes) = (Vec::new(), nodes.into_iter());
    while let Some(key) = nodes.next() {
        entries.push((key.as_str()?.to_owned(), nodes.next()?));
    }
    Some(Node::Map(entries))
}

pub(super) fn write(document: &Node, out: &mut Vec<u8>) {
    let mut text = String::from(if out.is_empty() { "" } else { "---\n" });
    write_node(document, 0, &mut text);
    out.extend(text.as_bytes());
}

/// Continues the current line, and ends the last. Further lines start at `indent`.
fn write_node(node: &Node, indent: usize, out: &mut String) {
    let margin = |index| " ".repeat(if index == 0 { 0 } else { indent });
    let scalar = match node {
        Node::Map(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                let key = if key == "<<" {
                    key.clone()
                } else {
                    string(key)
                };
                out.extend([&margin(index), &key, ":"]);
                match value {
                    Node::List(items) if !items.is_empty() => {
                        *out += &format!("\n{:indent$}    ", "")
                    }
                    Node::Map(inner) if !inner.is_empty() => {
                        *out += &format!("\n{:indent$}    ", "")
                    }
                    _ => out.push(' '),
                }
                write_node(value, indent + 4, out);
            }
            return;
        }
        Node::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                out.extend([&margin(index), "- "]);
                write_node(item, indent + 2, out);
            }
            return;
        }
        Node::Map(_) => "{}".to_owned(),
        Node::List(_) => "[]".to_owned(),
        Node::Bare(text) => text.clone(),
        Node::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => string(text),
            Err(_) => format!("!!binary {}", BASE64_STANDARD.encode(bytes)),
        },
    };
    out.extend([&scalar, "\n"]);
}

/// Bare only if it is plainly a word.
fn string(text: &str) -> String {
    let keywords = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_word = text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "_-./".contains(it))
        && !keywords.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_word {
        text.to_owned()
    } else {
        quoted(text)
    }
}
