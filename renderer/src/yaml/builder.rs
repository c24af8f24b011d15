//! Puts a document together from its nodes: keys, anchors and merges.

use std::collections::HashMap;

use serde_json::Value;

use super::Usage;
use super::scalar::{Scalar, float_text};
use crate::convert::{JsonMap, json_number};

/// About what a node takes in a list or a map, and what the first entry of a map takes.
pub(super) const NODE_BYTES: usize = 48;
pub(super) const MAP_BYTES: usize = 640;

pub(super) type Problem = String;

/// A finished node.
#[derive(Clone)]
pub(super) struct Node {
    content: Content,
    bytes: usize,
    pub(super) depth: usize,
}

#[derive(Clone)]
enum Content {
    Json(Value),
    /// Kept apart because a key may be infinite, and is not written as the number would be.
    Float(f64),
    Merge,
}

impl Node {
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
        }
    }

    #[inline]
    pub(super) fn into_value(self) -> Result<Value, Problem> {
        match self.content {
            Content::Json(value) => Ok(value),
            Content::Float(value) if value.is_finite() => Ok(json_number(value)),
            Content::Float(_) => Err("JSON has no infinity and no NaN; quote the value".into()),
            Content::Merge => Ok("<<".into()),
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
}

impl<T: Default> Collection<T> {
    pub(super) fn new(keeps_items: bool) -> Self {
        Self {
            items: T::default(),
            keeps_items,
            bytes: 0,
            depth: 0,
        }
    }
}

impl<T: Into<Value>> Collection<T> {
    fn count(&mut self, node: &Node) {
        self.bytes += node.bytes;
        self.depth = self.depth.max(node.depth);
    }

    pub(super) fn finish(self) -> Node {
        Node {
            content: Content::Json(self.items.into()),
            bytes: self.bytes + NODE_BYTES,
            depth: self.depth + 1,
        }
    }
}

impl Collection<Vec<Value>> {
    pub(super) fn push(&mut self, item: Node) -> Result<(), Problem> {
        self.count(&item);
        let item = item.into_value()?;
        if self.keeps_items {
            self.items.push(item);
        }
        Ok(())
    }
}

impl Collection<JsonMap> {
    /// Of two equal keys the later wins, and a merge counts where it is written.
    pub(super) fn insert(&mut self, key: Node, value: Node) -> Result<(), Problem> {
        self.bytes += if self.items.is_empty() { MAP_BYTES } else { 0 };
        self.count(&key);
        self.count(&value);
        let key = match key.content {
            Content::Merge => return self.merge(value.into_value()?),
            Content::Float(number) => float_text(number),
            Content::Json(Value::String(text)) => text,
            Content::Json(scalar @ (Value::Bool(_) | Value::Number(_))) => scalar.to_string(),
            Content::Json(Value::Null) => return Err("a key is null; quote it".into()),
            Content::Json(_) => return Err("a key is a list or a map; quote it".into()),
        };
        let value = value.into_value()?;
        if self.keeps_items {
            self.items.insert(key, value);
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
