//! Documents, and what every node has: an anchor, a tag and content.
//!
//! It accepts what Go's library accepts, which is not quite any version of the specification:
//! charts rely on its lax indentation of brackets and quotes.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

use super::builder::{Anchors, Collection, MAP_BYTES, NODE_BYTES, Node, Problem, RepeatedKey};
use super::cursor::{Cursor, Read, ends_token, is_blank};
use super::scalar::{self, Scalar};
use super::{Invalid, Style, Usage, Written, written};
use crate::limits::YAML_DEPTH;

const CORE_TAGS: &str = "tag:yaml.org,2002:";
/// How far a `:` may be from the start of its key.
const MAX_KEY_CHARACTERS: usize = 1024;

/// What a text holds.
pub(crate) struct Stream {
    pub(crate) documents: Vec<Value>,
    /// The line and the dotted path of the first key that is written twice in one map.
    pub(crate) repeated_key: Option<(usize, String)>,
}

/// Reads no further than the end of document number `count`.
pub(super) fn read(
    text: &str,
    count: usize,
    kept_levels: usize,
    usage: &mut Usage,
) -> Result<Stream, Invalid> {
    let text = with_plain_breaks(text);
    let mut reader = Reader::new(&text, kept_levels, usage);
    let documents = reader.documents(count, Node::into_value);
    let documents = documents.map_err(|invalid| *invalid)?;
    let line = |at| memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1;
    Ok(Stream {
        documents,
        repeated_key: reader.repeated.map(|key| (line(key.at), key.path)),
    })
}

pub(super) fn as_written(text: &str, usage: &mut Usage) -> Result<Vec<Written>, Invalid> {
    let text = with_plain_breaks(text);
    let mut reader = Reader::new(&text, YAML_DEPTH, usage);
    reader.is_as_written = true;
    let documents = reader.documents(usize::MAX, |root| Ok(root.into_written()));
    documents.map_err(|invalid| *invalid)
}

fn with_plain_breaks(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() && !text.contains('\u{85}') {
        return text.into();
    }
    text.replace("\r\n", "\n")
        .replace(['\r', '\u{85}'], "\n")
        .into()
}

pub(super) struct Reader<'a> {
    pub(super) cursor: Cursor<'a>,
    anchors: Anchors<'a>,
    usage: &'a mut Usage,
    tag_prefixes: HashMap<&'a str, &'a str>,
    depth: usize,
    /// Deeper collections are only checked, until an anchor or a merge could bring them up.
    kept_levels: usize,
    repeated: Option<Box<RepeatedKey>>,
    is_as_written: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Properties<'a> {
    anchor: Option<&'a str>,
    /// What follows `!!`, or a lone `!`. Any other tag is the empty string, since all of them mean the same.
    tag: Option<&'a str>,
}

impl Properties<'_> {
    pub(super) fn is_empty(self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }
}

/// A node before its properties are applied. Until a `:` is seen, they may be its map's.
pub(super) enum Content<'a> {
    Plain(Cow<'a, str>),
    Text(Cow<'a, str>, Style),
    Collection(Node),
    Alias(Node),
}

impl Content<'_> {
    pub(super) const EMPTY: Self = Self::Plain(Cow::Borrowed(""));
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_uri(byte: u8) -> bool {
    is_name(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte)
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, kept_levels: usize, usage: &'a mut Usage) -> Self {
        Self {
            cursor: Cursor::new(text),
            anchors: Anchors::default(),
            usage,
            tag_prefixes: HashMap::new(),
            depth: 0,
            kept_levels,
            repeated: None,
            is_as_written: false,
        }
    }

    fn documents<T>(&mut self, count: usize, take: fn(Node) -> Result<T, Problem>) -> Read<Vec<T>> {
        let mut documents = Vec::new();
        loop {
            self.cursor.skip_to_token()?;
            if self.cursor.byte() == 0 || documents.len() == count {
                return self.check_unread().map(|()| documents);
            }
            if !documents.is_empty() && self.accept_marker("...") {
                continue;
            }
            let has_directives = self.directives()?;
            let needs_marker = has_directives || self.cursor.at_marker("...");
            if !self.accept_marker("---") && (needs_marker || !documents.is_empty()) {
                let problem = "this is outside the document; check its indentation, or add `---`";
                return Err(self.cursor.fail(problem));
            }
            self.anchors = Anchors::default();
            let mut root = self.block(-1, false)?;
            self.repeated = self.repeated.take().or(root.repeated.take());
            documents.push(self.check(take(root))?);
        }
    }

    /// Go's library ignores what follows the document that it was asked for, once it has seen that
    /// this starts with a token.
    fn check_unread(&self) -> Read<()> {
        let cursor = &self.cursor;
        let is_token = match cursor.byte() {
            b'%' => {
                cursor.at_directive()
                    && ["%YAML ", "%TAG "]
                        .iter()
                        .any(|name| cursor.rest().starts_with(name))
            }
            b'@' | b'`' => false,
            byte @ (b'-' | b'?' | b':') => cursor.may_start_entry || !cursor.at_indicator(byte),
            _ => true,
        };
        if !is_token {
            return Err(cursor.fail("a value cannot start like this; quote it"));
        }
        Ok(())
    }

    fn accept_marker(&mut self, marker: &str) -> bool {
        let accepted = self.cursor.at_marker(marker);
        if accepted {
            self.cursor.at += marker.len();
            self.cursor.may_start_entry = false;
        }
        accepted
    }

    fn directives(&mut self) -> Read<bool> {
        self.tag_prefixes = HashMap::new();
        let mut has_version = false;
        while self.cursor.at_directive() {
            let start = self.cursor.at;
            let words = self.cursor.take_line().split_ascii_whitespace();
            let words: Vec<_> = words.take_while(|word| !word.starts_with('#')).collect();
            match words[..] {
                ["%YAML", version] if !has_version && version.split('#').next() == Some("1.1") => {
                    has_version = true
                }
                ["%TAG", handle, prefix] if self.tag_prefixes.insert(handle, prefix).is_none() => {}
                _ => {
                    let problem = "the only directives are `%YAML 1.1` and `%TAG`, each once";
                    return Err(self.cursor.fail_at(start, problem));
                }
            }
            self.cursor.skip_to_token()?;
        }
        Ok(has_version || !self.tag_prefixes.is_empty())
    }

    /// The anchor and the tag that are next on this line.
    pub(super) fn properties(&mut self) -> Read<Properties<'a>> {
        let mut properties = Properties::default();
        loop {
            match self.cursor.byte() {
                b'&' if properties.anchor.is_none() => {
                    let name = self.anchor_name()?;
                    self.anchors.open(name);
                    self.kept_levels = YAML_DEPTH;
                    properties.anchor = Some(name);
                }
                b'!' if properties.tag.is_none() => properties.tag = Some(self.tag()?),
                _ => return Ok(properties),
            }
            self.cursor.may_start_entry = false;
            self.cursor.take(is_blank);
        }
    }

    /// Properties on different lines that turn out to belong to one node.
    pub(super) fn join(&self, a: Properties<'a>, b: Properties<'a>) -> Read<Properties<'a>> {
        if a.anchor.and(b.anchor).or(a.tag.and(b.tag)).is_some() {
            return Err(self.cursor.fail("a value has two anchors or two tags"));
        }
        Ok(Properties {
            anchor: a.anchor.or(b.anchor),
            tag: a.tag.or(b.tag),
        })
    }

    fn anchor_name(&mut self) -> Read<&'a str> {
        self.cursor.at += 1;
        let (name, next) = (self.cursor.take(is_name), self.cursor.byte());
        if name.is_empty() || !(ends_token(next) || b"?:,]}%@`".contains(&next)) {
            let problem = "a bad anchor name; quote a value that starts with `*` or `&`";
            return Err(self.cursor.fail(problem));
        }
        Ok(name)
    }

    fn tag(&mut self) -> Read<&'a str> {
        let written = self.cursor.take(is_uri);
        let tag = if written == "!" && self.cursor.accept(b'<') {
            let uri = self.cursor.take(is_uri);
            let is_closed = !uri.is_empty() && self.cursor.accept(b'>');
            is_closed.then(|| uri.strip_prefix(CORE_TAGS).unwrap_or(""))
        } else {
            self.expand(written)
        };
        tag.filter(|_| ends_token(self.cursor.byte()))
            .ok_or_else(|| {
                self.cursor
                    .fail("a bad tag; quote a value that starts with `!`")
            })
    }

    fn expand(&self, written: &'a str) -> Option<&'a str> {
        let name_end = 1 + written.bytes().skip(1).take_while(|&b| is_name(b)).count();
        let is_named = written[name_end..].starts_with('!');
        let (handle, suffix) = written.split_at(if is_named { name_end + 1 } else { 1 });
        let prefix = match (self.tag_prefixes.get(handle), handle) {
            _ if is_named && suffix.is_empty() => return None,
            (Some(prefix), _) => prefix,
            (None, "!!") => CORE_TAGS,
            (None, "!") if suffix.is_empty() => return Some("!"),
            (None, "!") => "!",
            (None, _) => return None,
        };
        Some(if prefix == CORE_TAGS { suffix } else { "" })
    }

    /// Content that could be a key: anything but a block collection or a block scalar.
    #[inline]
    pub(super) fn inline(&mut self, indent: isize, properties: Properties) -> Read<Content<'a>> {
        Ok(match self.cursor.byte() {
            b'"' => Content::Text(self.cursor.quoted()?, Style::DoubleQuoted),
            b'\'' => Content::Text(self.cursor.quoted()?, Style::SingleQuoted),
            b'[' | b'{' => Content::Collection(self.flow_collection(indent)?),
            b'*' => Content::Alias(self.alias()?),
            _ if self.cursor.at_plain() => Content::Plain(self.cursor.plain(indent)?),
            _ if !properties.is_empty() => Content::EMPTY,
            _ => return Err(self.cursor.fail("a value cannot start like this; quote it")),
        })
    }

    fn alias(&mut self) -> Read<Node> {
        let name = self.anchor_name()?;
        self.cursor.may_start_entry = false;
        let node = self.anchors.alias(name, self.usage);
        let node = self.check(node)?;
        self.check_depth(node.depth).map(|()| node)
    }

    pub(super) fn finish(
        &mut self,
        content: Content<'a>,
        properties: Properties<'a>,
    ) -> Read<Node> {
        let counted = self.usage.add_written(NODE_BYTES);
        self.check(counted)?;
        let node = match (content, properties.tag) {
            (Content::Alias(_), _) if !properties.is_empty() => {
                return Err(self.cursor.fail("an alias cannot have an anchor or a tag"));
            }
            (Content::Alias(node) | Content::Collection(node), _) => node,
            (Content::Plain(text), tag) if self.is_as_written => {
                self.written(text, Style::Plain, tag)?
            }
            (Content::Text(text, style), tag) if self.is_as_written => {
                self.written(text, style, tag)?
            }
            (Content::Plain(text), None) => self.scalar(scalar::plain(text)),
            (Content::Text(text, _), None) => self.scalar(Scalar::String(text)),
            (Content::Plain(text) | Content::Text(text, _), Some(tag)) => {
                let scalar = self.check(scalar::tagged(text, tag).map_err(Problem::from))?;
                self.scalar(scalar)
            }
        };
        if let Some(anchor) = properties.anchor {
            let closed = self.anchors.close(anchor, &node, self.usage);
            self.check(closed)?;
        }
        Ok(node)
    }

    #[inline]
    fn scalar(&mut self, scalar: Scalar) -> Node {
        match scalar {
            Scalar::String(_) if !self.keeps_items() => {
                return Node::scalar(Scalar::String("".into()));
            }
            Scalar::Merge => self.kept_levels = YAML_DEPTH,
            _ => {}
        }
        Node::scalar(scalar)
    }

    fn written(&self, text: Cow<'_, str>, style: Style, tag: Option<&str>) -> Read<Node> {
        // Go puts these in quotes when it writes brackets again, which Kustomize does before it prints.
        let gains_quotes = self.cursor.in_flow && (text.is_empty() || text.contains(':'));
        let style = if gains_quotes && style == Style::Plain {
            Style::SingleQuoted
        } else {
            style
        };
        let scalar = written::scalar(text, style, tag).map_err(Problem::from);
        self.check(scalar).map(Node::written)
    }

    fn keeps_items(&self) -> bool {
        self.depth <= self.kept_levels
    }

    pub(super) fn collection<T: Default>(&self) -> Collection<T> {
        Collection::new(self.keeps_items(), self.is_as_written)
    }

    /// Whether what was read since `start` is short enough to be a key without a `?`.
    #[inline]
    pub(super) fn fits_key(&self, start: usize) -> bool {
        let key = &self.cursor.text[start..self.cursor.at];
        start >= self.cursor.line_start
            && (key.len() <= MAX_KEY_CHARACTERS || key.chars().count() <= MAX_KEY_CHARACTERS)
    }

    pub(super) fn nested(
        &mut self,
        is_map: bool,
        collection: impl FnOnce(&mut Self) -> Read<Node>,
    ) -> Read<Node> {
        let counted = self.usage.add_written(if is_map && !self.is_as_written {
            MAP_BYTES
        } else {
            NODE_BYTES
        });
        self.check(counted)?;
        self.check_depth(1)?;
        self.depth += 1;
        let node = collection(self);
        self.depth -= 1;
        node
    }

    fn check_depth(&self, added: usize) -> Read<()> {
        if self.depth + added > YAML_DEPTH {
            let problem = format!("it nests more than {YAML_DEPTH} levels, which is the limit");
            return Err(self.cursor.fail(problem));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check<T>(&self, result: Result<T, Problem>) -> Read<T> {
        self.check_at(self.cursor.at, result)
    }

    #[inline]
    pub(super) fn check_at<T>(&self, at: usize, result: Result<T, Problem>) -> Read<T> {
        result.map_err(|problem| self.cursor.fail_at(at, problem))
    }
}
