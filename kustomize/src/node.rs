//! The tree that an object is while it is being built.
//!
//! Kustomize edits YAML, not values: a scalar is a text with a type and a style, and each can change
//! without the others. That shows in its output, as when `2` patched over `"1"` gives `"2"`. Lists
//! and maps are shared until they are written to, so a base that is used twice is parsed once.

mod json;
mod read;
mod text;
mod value;

use std::sync::Arc;

use secateur_renderer::yaml::Meaning;
pub(crate) use secateur_renderer::yaml::Style;

use crate::error::Result;
pub(crate) use json::go_json;
pub(crate) use read::Parser;

pub(crate) type Text = Arc<str>;
pub(crate) type Entries = Vec<(Scalar, Node)>;

/// About what a node takes in memory, besides its text.
const NODE_BYTES: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Scalar(Scalar),
    List(Arc<Vec<Node>>),
    Map(Arc<Entries>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scalar {
    pub(crate) text: Text,
    pub(crate) tag: Tag,
    pub(crate) style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tag {
    String,
    Null,
    Bool,
    Integer,
    Float,
    Time,
    /// Whatever its text turns out to mean.
    Open,
}

impl Tag {
    fn of(meaning: Meaning) -> Self {
        match meaning {
            Meaning::Null => Self::Null,
            Meaning::Bool(_) => Self::Bool,
            Meaning::Integer(_) => Self::Integer,
            Meaning::Float(_) => Self::Float,
            Meaning::Time => Self::Time,
            Meaning::String => Self::String,
        }
    }
}

impl Scalar {
    pub(crate) fn new(text: impl Into<Text>, tag: Tag) -> Self {
        let (text, style) = (text.into(), Style::Plain);
        Self { text, tag, style }
    }

    /// As if it were read without quotes.
    pub(crate) fn plain(text: impl Into<Text>) -> Self {
        let text = text.into();
        let tag = Tag::of(Meaning::of(&text));
        Self::new(text, tag)
    }
}

impl Node {
    pub(crate) fn string(text: impl Into<Text>) -> Self {
        Self::Scalar(Scalar::new(text, Tag::String))
    }

    pub(crate) fn null() -> Self {
        Self::Scalar(Scalar::new("null", Tag::Null))
    }

    /// A scalar that is yet to get its text.
    pub(crate) fn open() -> Self {
        Self::Scalar(Scalar::new("", Tag::Open))
    }

    pub(crate) fn list(items: Vec<Self>) -> Self {
        Self::List(Arc::new(items))
    }

    pub(crate) fn map(entries: Entries) -> Self {
        Self::Map(Arc::new(entries))
    }

    pub(crate) fn empty_map() -> Self {
        Self::map(Vec::new())
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.tag == Tag::Null)
    }

    pub(crate) fn is_string(&self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.tag == Tag::String)
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    /// Null, `[]` or `{}`.
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Scalar(_) => self.is_null(),
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
        }
    }

    /// For messages.
    pub(crate) fn sort(&self) -> &'static str {
        match self {
            Self::Scalar(_) => "a single value",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }

    /// A scalar as it is written, which for a null may be `null` or `~`. Empty for anything else.
    pub(crate) fn written(&self) -> &str {
        match self {
            Self::Scalar(scalar) => &scalar.text,
            _ => "",
        }
    }

    /// The text of a field. Empty if it is absent or null.
    pub(crate) fn text(&self, key: &str) -> &str {
        let field = self.get(key).filter(|field| !field.is_null());
        field.map_or("", Self::written)
    }

    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn entries(&self) -> &[(Scalar, Self)] {
        match self {
            Self::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn items_mut(&mut self) -> Option<&mut Vec<Self>> {
        match self {
            Self::List(items) => Some(Arc::make_mut(items)),
            _ => None,
        }
    }

    pub(crate) fn entries_mut(&mut self) -> Option<&mut Entries> {
        match self {
            Self::Map(entries) => Some(Arc::make_mut(entries)),
            _ => None,
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.entries().iter().position(|(it, _)| *it.text == *key)
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        Some(&self.entries()[self.position(key)?].1)
    }

    pub(crate) fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let position = self.position(key)?;
        Some(&mut self.entries_mut()?[position].1)
    }

    /// A field of a map, which is added if it is absent.
    pub(crate) fn field_or(&mut self, key: &str, new: impl FnOnce() -> Self) -> Result<&mut Self> {
        let (position, sort) = (self.position(key), self.sort());
        let wrong = || format!("`{key}` cannot be set in {sort}");
        let entries = self.entries_mut().ok_or_else(wrong)?;
        let position = position.unwrap_or_else(|| {
            entries.push((Scalar::plain(key), new()));
            entries.len() - 1
        });
        Ok(&mut entries[position].1)
    }

    /// A field that is to hold a map. One that is absent or null becomes an empty map.
    pub(crate) fn map_at(&mut self, key: &str) -> Result<&mut Self> {
        let field = self.field_or(key, Self::empty_map)?;
        if field.is_null() {
            *field = Self::empty_map();
        }
        Ok(field)
    }

    pub(crate) fn set(&mut self, key: &str, value: Self) -> Result<()> {
        self.field_or(key, Self::open)?.assign(value);
        Ok(())
    }

    /// Takes a new value. A scalar keeps its style, so one that was in quotes stays a string.
    pub(crate) fn assign(&mut self, mut value: Self) {
        if let (Self::Scalar(old), Self::Scalar(new)) = (&*self, &mut value)
            && old.tag != Tag::Open
        {
            new.style = old.style;
        }
        *self = value;
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Self> {
        let position = self.position(key)?;
        Some(self.entries_mut()?.remove(position).1)
    }

    /// The same map with each value as the string that it is written as. Of two equal keys the
    /// later wins.
    pub(crate) fn strings<'a>(entries: impl IntoIterator<Item = &'a (Scalar, Self)>) -> Self {
        let by_key = entries.into_iter().map(|entry| (&*entry.0.text, entry));
        let by_key: std::collections::BTreeMap<_, _> = by_key.collect();
        let string = |(key, value): &(Scalar, Self)| {
            let text = match value {
                Self::Scalar(scalar) => Arc::clone(&scalar.text),
                _ => Text::default(),
            };
            (Scalar::plain(Arc::clone(&key.text)), Self::string(text))
        };
        Self::map(by_key.into_values().map(string).collect())
    }

    /// About how many bytes it would take if nothing were shared, and how many levels it has.
    pub(crate) fn measure(&self) -> (usize, usize) {
        let add = |(bytes, levels): (usize, usize), (more, inner): (usize, usize)| {
            (bytes + more, levels.max(inner + 1))
        };
        match self {
            Self::Scalar(scalar) => (NODE_BYTES + scalar.text.len(), 0),
            Self::List(items) => items.iter().map(Self::measure).fold((NODE_BYTES, 1), add),
            Self::Map(entries) => entries.iter().fold((NODE_BYTES, 1), |sum, (key, value)| {
                add((sum.0 + key.text.len(), sum.1), value.measure())
            }),
        }
    }
}
