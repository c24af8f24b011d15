//! Lists and maps in brackets.

use serde_json::Value;

use super::builder::Node;
use super::cursor::Read;
use super::reader::{Content, Properties, Reader};
use super::scalar::Scalar;
use crate::convert::JsonMap;

impl Reader<'_> {
    pub(super) fn flow_collection(&mut self, indent: isize) -> Read<Node> {
        let was_in_flow = std::mem::replace(&mut self.cursor.in_flow, true);
        let node = match self.cursor.byte() {
            b'[' => self.nested(false, |this| this.flow_list(indent)),
            _ => self.nested(true, |this| this.flow_map(indent)),
        };
        self.cursor.in_flow = was_in_flow;
        self.cursor.may_start_entry = false;
        node
    }

    fn flow_list(&mut self, indent: isize) -> Read<Node> {
        let mut list = self.collection::<Vec<Value>>();
        self.flow_entries(b']', indent, |this, at, item, value| {
            let Some(value) = value else {
                return this.check(list.push(item));
            };
            let pair = this.nested(true, |this| {
                let mut pair = this.collection::<JsonMap>();
                this.check(pair.insert(at, item, value))
                    .map(|()| pair.finish())
            })?;
            this.check(list.push(pair))
        })?;
        Ok(list.finish())
    }

    fn flow_map(&mut self, indent: isize) -> Read<Node> {
        let mut map = self.collection::<JsonMap>();
        self.flow_entries(b'}', indent, |this, at, key, value| {
            this.check(map.insert(at, key, value.unwrap_or_else(|| Node::scalar(Scalar::Null))))
        })?;
        Ok(map.finish())
    }

    /// Passes on each node with its offset, and with its value if it is a key.
    fn flow_entries(
        &mut self,
        close: u8,
        indent: isize,
        mut add: impl FnMut(&mut Self, usize, Node, Option<Node>) -> Read<()>,
    ) -> Read<()> {
        let open = self.cursor.at;
        self.cursor.at += 1;
        loop {
            self.cursor.skip_to_token()?;
            if self.cursor.accept(close) {
                return Ok(());
            }
            if self.cursor.at_document_end() {
                return Err(self.cursor.fail_at(open, "this bracket is never closed"));
            }
            let start = self.cursor.at;
            let (node, value) = self.flow_entry(indent)?;
            add(self, start, node, value)?;
            let is_last = self.cursor.byte() == close || self.cursor.at_document_end();
            if !is_last && !self.cursor.accept(b',') {
                let problem = format!("expected `,` or `{}`", char::from(close));
                return Err(self.cursor.fail(problem));
            }
        }
    }

    fn flow_entry(&mut self, indent: isize) -> Read<(Node, Option<Node>)> {
        let start = self.cursor.at;
        if self.cursor.byte() == b',' {
            return Err(self.cursor.fail("a value is missing before this comma"));
        }
        let is_explicit_key = self.cursor.accept(b'?');
        let node = self.flow_node(indent)?;
        if self.cursor.byte() == b':' && (is_explicit_key || self.fits_key(start)) {
            self.cursor.at += 1;
            return Ok((node, Some(self.flow_node(indent)?)));
        }
        Ok((node, is_explicit_key.then(|| Node::scalar(Scalar::Null))))
    }

    /// Stops at the token after the node.
    fn flow_node(&mut self, indent: isize) -> Read<Node> {
        let mut properties = Properties::default();
        self.cursor.skip_to_token()?;
        while matches!(self.cursor.byte(), b'&' | b'!') {
            let more = self.properties()?;
            properties = self.join(properties, more)?;
            self.cursor.skip_to_token()?;
        }
        let is_empty = matches!(self.cursor.byte(), b',' | b']' | b'}');
        let content = if is_empty || self.cursor.at_document_end() {
            Content::EMPTY
        } else {
            self.inline(indent, properties)?
        };
        self.cursor.skip_to_token()?;
        self.finish(content, properties)
    }
}
