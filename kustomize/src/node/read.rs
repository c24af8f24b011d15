//! Parses files into nodes, each text once in a build, and finds the objects in them.

use std::collections::VecDeque;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use secateur_renderer::yaml::{Written, WrittenReader};

use super::{Entries, Node, Scalar, Style, Tag};
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Parser {
    reader: WrittenReader,
    /// The objects of each text, and their size.
    parsed: HashMap<Bytes, (Vec<Node>, usize)>,
}

impl Parser {
    /// The objects, each with a kind and a name, and about how many bytes they take.
    pub(crate) fn objects(&mut self, label: &str, text: &Bytes) -> Result<(Vec<Node>, usize)> {
        if let Some(known) = self.parsed.get(text) {
            return Ok(known.clone());
        }
        let documents = self.reader.documents(label, text)?.into_iter();
        let documents = documents.map(Node::from_written).collect::<Result<_>>();
        let objects = documents
            .and_then(objects_of)
            .map_err(|e| e.within(label))?;
        let bytes = objects.iter().map(|object| object.measure().0).sum();
        self.parsed.insert(text.clone(), (objects.clone(), bytes));
        Ok((objects, bytes))
    }
}

/// A list's items go after the file's other objects, as in Kustomize.
fn objects_of(mut documents: VecDeque<Node>) -> Result<Vec<Node>> {
    let mut objects = Vec::new();
    while let Some(document) = documents.pop_front() {
        if document.is_empty() {
            continue;
        }
        let kind = document.text("kind");
        if kind.is_empty() {
            return Err("it holds a document with no `kind`".into());
        }
        let name = document.get("metadata").map_or("", |it| it.text("name"));
        match document.get("items").filter(|_| kind.ends_with("List")) {
            Some(Node::List(items)) => documents.extend(items.iter().cloned()),
            Some(items) if items.is_null() => {}
            Some(_) => return Err(format!("the `items` of its {kind} are no list").into()),
            None if name.is_empty() && !kind.ends_with("List") => {
                return Err(format!("it holds a {kind} with no `metadata.name`").into());
            }
            None => objects.push(document),
        }
    }
    Ok(objects)
}

impl Node {
    /// The first document of a text that is itself a field's value.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let documents = WrittenReader::default().documents("", text.as_bytes());
        Self::from_written(documents.ok()?.into_iter().next()?).ok()
    }

    fn from_written(written: Written) -> Result<Self> {
        Ok(match written {
            Written::Scalar(text, Style::Plain) => Self::Scalar(Scalar::plain(text)),
            Written::Scalar(text, style) => Self::Scalar(Scalar {
                text,
                tag: Tag::String,
                style,
            }),
            Written::List(items) => Self::list(
                items
                    .into_iter()
                    .map(Self::from_written)
                    .collect::<Result<_>>()?,
            ),
            Written::Map(parts) => Self::map(entries_of(parts)?),
        })
    }
}

fn entries_of(parts: Vec<Written>) -> Result<Entries> {
    let (mut entries, mut merged) = (Vec::with_capacity(parts.len() / 2), Vec::new());
    let mut parts = parts.into_iter();
    while let (Some(key), Some(value)) = (parts.next(), parts.next()) {
        let Node::Scalar(key) = Node::from_written(key)? else {
            return Err("a key is a list or a map; quote it".into());
        };
        match Node::from_written(value)? {
            value if &*key.text != "<<" || key.style != Style::Plain => entries.push((key, value)),
            Node::List(maps) => merged.extend(maps.iter().cloned()),
            map => merged.push(map),
        }
    }
    if merged.is_empty() {
        return Ok(entries);
    }
    let mut keys: HashSet<_> = entries.iter().map(|(key, _)| key.text.clone()).collect();
    for map in merged {
        if !map.is_map() {
            return Err("`<<` takes a map or a list of maps".into());
        }
        let new = map.entries().iter();
        entries.extend(
            new.filter(|(key, _)| keys.insert(key.text.clone()))
                .cloned(),
        );
    }
    Ok(entries)
}
