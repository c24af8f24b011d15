//! JSON, with its keys kept in order.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::error::Problem;
use crate::tree::Node;

pub(super) fn parse(text: &str) -> Result<Node, Problem> {
    serde_json::from_str(text)
        .map_err(|error| Problem::Malformed(format!("line {} is not JSON", error.line())))
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Bare("null".to_owned()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Bare(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Bare(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Bare(value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Bare(value.to_string()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::text(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Node::Map)
    }
}

pub(super) fn write(document: &Node, out: &mut Vec<u8>) {
    let mut text = String::new();
    write_node(document, 0, &mut text);
    out.extend(text.bytes().chain([b'\n']));
}

fn write_node(node: &Node, depth: usize, out: &mut String) {
    let (brackets, children): (_, Vec<_>) = match node {
        Node::Text(bytes) => return out.push_str(&quoted(&String::from_utf8_lossy(bytes))),
        Node::Bare(text) => return out.push_str(text),
        Node::List(items) => (['[', ']'], items.iter().map(|it| (None, it)).collect()),
        Node::Map(all) => (
            ['{', '}'],
            all.iter().map(|it| (Some(&it.0), &it.1)).collect(),
        ),
    };
    out.push(brackets[0]);
    for (index, (key, child)) in children.iter().enumerate() {
        out.extend([
            if index == 0 { "\n" } else { ",\n" },
            &"\t".repeat(depth + 1),
        ]);
        out.extend(key.map(|key| quoted(key) + ": "));
        write_node(child, depth + 1, out);
    }
    if !children.is_empty() {
        out.extend(["\n", &"\t".repeat(depth)]);
    }
    out.push(brackets[1]);
}

/// A string that JSON and YAML read alike. YAML has more characters that must be escaped.
pub(super) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\n' => out.push_str("\\n"),
            '\0'..' '
            | '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                out += &format!("\\u{:04x}", u32::from(letter));
            }
            _ => out.push(letter),
        }
    }
    out + "\""
}
