//! Cuts up the paths of fields and of files.

use crate::node::Node;

/// Splits at each `mark` that has no backslash before it.
pub(crate) fn split(path: &str, mark: char) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for part in path.strip_prefix(mark).unwrap_or(path).split(mark) {
        match parts.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push(mark);
                last.push_str(part);
            }
            _ => parts.push(part.to_owned()),
        }
    }
    parts
}

/// One step of a dotted path such as `spec.containers.[name=web].args.0`.
#[derive(Debug, PartialEq)]
pub(crate) enum Part {
    Field(String),
    Position(usize),
    /// The items in which this field has this value. With no field, those that are this value.
    Having(String, String),
    Every,
}

pub(crate) fn dotted(path: &str) -> Vec<Part> {
    let (mut parts, mut pieces) = (Vec::new(), split(path, '.').into_iter());
    while let Some(mut piece) = pieces.next() {
        while piece.starts_with('[')
            && !piece.ends_with(']')
            && let Some(next) = pieces.next()
        {
            piece.push('.');
            piece += &next;
        }
        let inside = piece.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        parts.push(match (inside, inside.and_then(|it| it.split_once('='))) {
            (_, Some((field, value))) => Part::Having(field.to_owned(), value.to_owned()),
            (Some(name), None) => Part::Field(name.to_owned()),
            _ if piece.is_empty() => continue,
            _ if piece == "*" => Part::Every,
            _ => piece.parse().map_or(Part::Field(piece), Part::Position),
        });
    }
    parts
}

/// What [`Part::Having`] compares.
pub(crate) fn compared<'a>(item: &'a Node, field: &str) -> Option<&'a str> {
    let found = if field.is_empty() {
        item
    } else {
        item.get(field)?
    };
    Some(found.written())
}

/// The first node that a path leads to.
pub(crate) fn find<'a>(node: &'a Node, path: &[Part]) -> Option<&'a Node> {
    path.iter().try_fold(node, |node, part| match part {
        Part::Field(name) if name == "-" && !node.is_map() => node.items().last(),
        Part::Field(name) => node.get(name),
        Part::Position(at) => node.items().get(*at),
        Part::Having(field, value) => {
            (node.items().iter()).find(|item| compared(item, field) == Some(value))
        }
        Part::Every => None,
    })
}

/// Joins two paths of files by their text alone.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            name => names.push(name),
        }
    }
    names.join("/")
}
