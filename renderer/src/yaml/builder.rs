//! Puts a document together from the nodes that the reader finds. It resolves keys, anchors and
//! merges, notices repeated keys, and keeps account of size and depth for the limits.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use serde_json::map::Entry;

use super::scalar::{Scalar, float_text};
use super::{Style, Usage, Written};
use crate::convert::{JsonMap, json_number};

/// About what a node takes in a list or a map, and what the first entry of a map takes.
pub(crate) const NODE_BYTES: usize = 48;
pub(crate) const MAP_BYTES: usize = 640;

pub(super) type Problem = String;

/// A finished node.
#[derive(Clone)]
pub(super) struct Node {
    content: Content,
    bytes: usize,
    pub(super) depth: usize,
    /// The first in this node, at any depth. The reader decides whether that is an error.
    pub(super) repeated: Option<Box<RepeatedKey>>,
}

/// A key that is written twice in one map. To override a key that `<<` brought is no repeat.
#[derive(Clone)]
pub(super) struct RepeatedKey {
    /// An offset in the text, on the line of the second.
    pub(super) at: usize,
    /// Dotted, from the node that holds this, such as `metadata.name`.
    pub(super) path: String,
}

#[derive(Clone)]
enum Content {
    Json(Value),
    /// Kept apart because a key may be infinite, and is not written as the number would be.
    Float(f64),
    Merge,
    Written(Written),
}

impl Node {
    pub(super) fn written(scalar: Written) -> Self {
        let mut node = Self::scalar(Scalar::Null);
        if let Written::Scalar(text, _) = &scalar {
            node.bytes += text.len();
        }
        node.content = Content::Written(scalar);
        node
    }

    /// A value that was left out is an empty plain scalar.
    pub(super) fn into_written(self) -> Written {
        match self.content {
            Content::Written(written) => written,
            _ => Written::Scalar("".into(), Style::Plain),
        }
    }

    #[inline]
    pub(super) fn scalar(scalar: Scalar) -> Self {
        let mut bytes = NODE_BYTES;
        let content = match scalar {
            Scalar::Null => Content::Json(Value::Null),
            Scalar::Bool(value) => Content::Json(value.into()),
            Scalar::Integer(value) => Content::Json(match i64::try_from(value) {
                Ok(signed) => signed.into(),
                Err(_) => (value as u64).into(),
            }),
            Scalar::Float(value) => Content::Float(value),
            Scalar::Merge => Content::Merge,
            Scalar::String(text) => {
                bytes += text.len();
                Content::Json(text.into())
            }
        };
        Self {
            content,
            bytes,
            depth: 0,
            repeated: None,
        }
    }

    #[inline]
    pub(super) fn into_value(self) -> Result<Value, Problem> {
        match self.content {
            Content::Json(value) => Ok(value),
            Content::Float(value) if value.is_finite() => Ok(json_number(value)),
            Content::Float(_) => Err("JSON has no infinity and no NaN; quote the value".into()),
            Content::Merge => Ok("<<".into()),
            Content::Written(_) => Err("a node was not resolved".into()),
        }
    }
}

/// A list or a map that is being read.
pub(super) struct Collection<T> {
    items: T,
    /// If not, each item is checked and dropped.
    keeps_items: bool,
    bytes: usize,
    depth: usize,
    repeated: Option<Box<RepeatedKey>>,
    /// The keys that a map has only through `<<`.
    merged: BTreeSet<String>,
    /// In place of `items`, when the document is kept as it was written.
    written: Option<Vec<Written>>,
}

impl<T: Default> Collection<T> {
    pub(super) fn new(keeps_items: bool, is_as_written: bool) -> Self {
        Self {
            items: T::default(),
            keeps_items,
            bytes: 0,
            depth: 0,
            repeated: None,
            merged: BTreeSet::new(),
            written: is_as_written.then(Vec::new),
        }
    }
}

impl<T: Into<Value>> Collection<T> {
    fn count(&mut self, node: &Node) {
        self.bytes += node.bytes;
        self.depth = self.depth.max(node.depth);
    }

    /// Passes on a repeated key from the item under `name`, unless an earlier one is known.
    #[cold]
    fn inherit(&mut self, name: &str, mut inner: Box<RepeatedKey>) {
        if self.repeated.is_none() {
            inner.path = format!("{name}.{}", inner.path);
            self.repeated = Some(inner);
        }
    }

    pub(super) fn finish(self) -> Node {
        let content = match (self.written, self.items.into()) {
            (None, value) => Content::Json(value),
            (Some(items), Value::Array(_)) => Content::Written(Written::List(items)),
            (Some(items), _) => Content::Written(Written::Map(items)),
        };
        Node {
            content,
            bytes: self.bytes + NODE_BYTES,
            depth: self.depth + 1,
            repeated: self.repeated,
        }
    }
}

impl Collection<Vec<Value>> {
    pub(super) fn push(&mut self, mut item: Node) -> Result<(), Problem> {
        self.count(&item);
        if let Some(written) = &mut self.written {
            written.push(item.into_written());
            return Ok(());
        }
        if let Some(inner) = item.repeated.take() {
            self.inherit(&self.items.len().to_string(), inner);
        }
        let item = item.into_value()?;
        if self.keeps_items {
            self.items.push(item);
        }
        Ok(())
    }
}

impl Collection<JsonMap> {
    /// Of two equal keys the later wins, and a merge counts where it is written. `at` is an
    /// offset on the key's line.
    pub(super) fn insert(&mut self, at: usize, key: Node, mut value: Node) -> Result<(), Problem> {
        self.count(&key);
        self.count(&value);
        if let Some(written) = &mut self.written {
            written.extend([key.into_written(), value.into_written()]);
            return Ok(());
        }
        self.bytes += if self.items.is_empty() { MAP_BYTES } else { 0 };
        let inner = value.repeated.take();
        let key = match key.content {
            Content::Merge => {
                if let Some(inner) = inner {
                    self.inherit("<<", inner);
                }
                return self.merge(value.into_value()?);
            }
            Content::Float(number) => float_text(number),
            Content::Json(Value::String(text)) => text,
            Content::Json(scalar @ (Value::Bool(_) | Value::Number(_))) => scalar.to_string(),
            Content::Json(Value::Null) => return Err("a key is null; quote it".into()),
            Content::Json(_) | Content::Written(_) => {
                return Err("a key is a list or a map; quote it".into());
            }
        };
        let value = value.into_value()?;
        if !self.keeps_items {
            return Ok(());
        }
        let inner = inner.map(|inner| (key.clone(), inner));
        match self.items.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(value);
            }
            Entry::Occupied(mut entry) => {
                if !self.merged.remove(entry.key()) && self.repeated.is_none() {
                    let path = entry.key().clone();
                    self.repeated = Some(Box::new(RepeatedKey { at, path }));
                }
                entry.insert(value);
            }
        }
        if let Some((key, inner)) = inner {
            self.inherit(&key, inner);
        }
        Ok(())
    }

    fn merge(&mut self, value: Value) -> Result<(), Problem> {
        let sources = match value {
            Value::Array(sources) => sources,
            source => vec![source],
        };
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                return Err("`<<` takes a map or a list of maps".into());
            };
            let new = source.keys().filter(|key| !self.items.contains_key(*key));
            self.merged.extend(new.cloned());
            self.items.extend(source);
        }
        Ok(())
    }
}

/// The anchors of one document.
#[derive(Default)]
pub(super) struct Anchors<'a> {
    /// `None` while the node is still being read.
    nodes: HashMap<&'a str, Option<Node>>,
}

impl<'a> Anchors<'a> {
    pub(super) fn open(&mut self, name: &'a str) {
        self.nodes.insert(name, None);
    }

    pub(super) fn close(
        &mut self,
        name: &'a str,
        node: &Node,
        usage: &mut Usage,
    ) -> Result<(), Problem> {
        // An anchor of the same name inside the node came later, so that one stands.
        if let Some(None) = self.nodes.get(name) {
            usage.add_copied(node.bytes)?;
            self.nodes.insert(name, Some(node.clone()));
        }
        Ok(())
    }

    pub(super) fn alias(&self, name: &str, usage: &mut Usage) -> Result<Node, Problem> {
        match self.nodes.get(name) {
            Some(Some(node)) => usage.add_copied(node.bytes).map(|()| node.clone()),
            Some(None) => Err("an alias is inside its own anchor".into()),
            None => Err("an alias has no anchor; quote a value that starts with `*`".into()),
        }
    }
}
