//! Lists and maps that are laid out by indentation.

use serde_json::Value;

use super::Style;
use super::builder::Node;
use super::cursor::{Read, is_blank};
use super::reader::{Content, Properties, Reader};
use super::scalar::Scalar;
use crate::convert::JsonMap;

const MISPLACED_COLON: &str =
    "a key cannot start here; check the indentation, or quote a value that holds `: `";

impl Reader<'_> {
    /// The node inside a collection at `indent`. In a map, a list need not be indented further.
    pub(super) fn block(&mut self, indent: isize, in_map: bool) -> Read<Node> {
        let mut outer = Properties::default();
        let content = loop {
            self.cursor.skip_to_token()?;
            if !self.at_child(indent, in_map) {
                break Content::EMPTY;
            }
            let (start, column) = (self.cursor.at, self.cursor.column());
            let may_start_entry = self.cursor.may_start_entry;
            let is_list = self.cursor.at_indicator(b'-');
            if is_list || self.cursor.at_indicator(b'?') {
                if !may_start_entry {
                    return Err(self
                        .cursor
                        .fail("this entry must start on a line of its own"));
                }
                break Content::Collection(if is_list {
                    self.nested(false, |this| this.list(column, column == indent))?
                } else {
                    self.nested(true, |this| this.map(column, None))?
                });
            }
            let inner = self.properties()?;
            let content = match self.cursor.byte() {
                b'\n' | b'#' | 0 => {
                    outer = self.join(outer, inner)?;
                    continue;
                }
                b'|' => Content::Text(self.cursor.block_scalar(indent)?.into(), Style::Literal),
                b'>' => Content::Text(self.cursor.block_scalar(indent)?.into(), Style::Folded),
                _ => self.inline(indent, inner)?,
            };
            if !self.at_colon() {
                outer = self.join(outer, inner)?;
                break content;
            }
            if !may_start_entry || !self.fits_key(start) {
                return Err(self.cursor.fail(MISPLACED_COLON));
            }
            let key = self.finish(content, inner)?;
            break Content::Collection(self.nested(true, |this| this.map(column, Some(key)))?);
        };
        self.finish(content, outer)
    }

    fn at_child(&self, indent: isize, in_map: bool) -> bool {
        let cursor = &self.cursor;
        let may_align =
            || matches!(cursor.byte(), b'|' | b'>') || (in_map && cursor.at_indicator(b'-'));
        !cursor.at_document_end()
            && (cursor.column() > indent || (cursor.column() == indent && may_align()))
    }

    /// Whether a `:` follows on the line where the last content ended.
    fn at_colon(&mut self) -> bool {
        if self.cursor.may_start_entry {
            return false;
        }
        self.cursor.take(is_blank);
        self.cursor.at_indicator(b':')
    }

    /// Moves to what follows an entry, and says whether it is lined up with it.
    fn at_sibling(&mut self, column: isize) -> Read<bool> {
        self.cursor.skip_to_token()?;
        if self.cursor.at_document_end() || self.cursor.column() < column {
            return Ok(false);
        }
        if !self.cursor.may_start_entry {
            return Err(self
                .cursor
                .fail("more follows the end of a value; quote all of it"));
        }
        if self.cursor.column() > column {
            return Err(self
                .cursor
                .fail("this line is not lined up with an entry above it"));
        }
        Ok(true)
    }

    /// The node after `-`, `?` or the `:` of a `?`, which may be a collection on the same line.
    fn after_indicator(&mut self, column: isize, in_map: bool) -> Read<Node> {
        self.cursor.at += 1;
        self.cursor.may_start_entry = true;
        self.block(column, in_map)
    }

    fn list(&mut self, column: isize, aligns_with_map: bool) -> Read<Node> {
        let mut list = self.collection::<Vec<Value>>();
        loop {
            let start = self.cursor.at;
            let item = self.after_indicator(column, false)?;
            self.check_at(start, list.push(item))?;
            let has_sibling = self.at_sibling(column)?;
            if has_sibling && self.cursor.at_indicator(b'-') {
                continue;
            }
            if has_sibling && !aligns_with_map {
                return Err(self.cursor.fail("expected `- `, as on the lines above"));
            }
            return Ok(list.finish());
        }
    }

    /// `first_key` has been read up to its `:`.
    fn map(&mut self, column: isize, mut first_key: Option<Node>) -> Read<Node> {
        let mut map = self.collection::<JsonMap>();
        loop {
            let start = self.cursor.at;
            let (key, value) = if first_key.is_none() && self.cursor.at_indicator(b'?') {
                self.explicit_entry(column)?
            } else {
                let key = first_key.take().map_or_else(|| self.key(column), Ok)?;
                self.cursor.at += 1;
                (key, self.block(column, true)?)
            };
            self.check_at(start, map.insert(start, key, value))?;
            if !self.at_sibling(column)? {
                return Ok(map.finish());
            }
        }
    }

    fn key(&mut self, column: isize) -> Read<Node> {
        let start = self.cursor.at;
        if self.cursor.at_indicator(b'-') {
            return Err(self
                .cursor
                .fail("a list item among keys; check the indentation"));
        }
        let properties = self.properties()?;
        let content = self.inline(column, properties)?;
        if !self.at_colon() || !self.fits_key(start) {
            return Err(self
                .cursor
                .fail_at(start, "expected a key followed by `: `"));
        }
        self.finish(content, properties)
    }

    fn explicit_entry(&mut self, column: isize) -> Read<(Node, Node)> {
        let key = self.after_indicator(column, true)?;
        if self.at_sibling(column)? && self.cursor.at_indicator(b':') {
            return Ok((key, self.after_indicator(column, true)?));
        }
        Ok((key, Node::scalar(Scalar::Null)))
    }
}
