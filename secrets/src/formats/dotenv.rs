//! Lines of `NAME=value`. Quotes are part of a value, and `\n` stands for a line break.

use crate::error::Problem;
use crate::tree::Node;

pub(super) fn parse(text: &str) -> Result<Node, Problem> {
    let (mut entries, mut metadata) = (Vec::new(), Vec::new());
    for (index, line) in text.lines().enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let unreadable = || Problem::Malformed(format!("line {} has no `=`", index + 1));
        let (name, value) = line.split_once('=').ok_or_else(unreadable)?;
        let value = Node::text(&value.replace("\\n", "\n"));
        match name.strip_prefix("sops_") {
            Some(name) => metadata.push((name.to_owned(), value)),
            None => entries.push((name.to_owned(), value)),
        }
    }
    if !metadata.is_empty() {
        entries.insert(0, ("sops".to_owned(), Node::Map(metadata)));
    }
    Ok(Node::Map(entries))
}

pub(super) fn write(document: &Node, out: &mut Vec<u8>) {
    for (name, value) in document.entries() {
        out.extend(name.bytes().chain([b'=']));
        let bytes = match value {
            Node::Text(bytes) => bytes,
            other => other.as_str().unwrap_or_default().as_bytes(),
        };
        let lines = Vec::from_iter(bytes.split(|byte| *byte == b'\n'));
        out.extend(lines.join(&b"\\n"[..]));
        out.push(b'\n');
    }
}
