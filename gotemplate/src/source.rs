//! A template's text, and places in it. Trees and failures hold cheap spans, which become a line
//! and a column only when an error is shown.

use std::borrow::Cow;
use std::fmt;

use crate::{Blob, Str};

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: Str,
    pub(crate) text: Blob,
}

/// A range of bytes. The parser refuses a source whose offsets do not fit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    pub(crate) fn to(self, last: Self) -> Self {
        Self {
            end: last.end,
            ..self
        }
    }

    pub(crate) fn start(self) -> u32 {
        self.start
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Takes the first name off `.a.b.c`.
    #[inline]
    pub(crate) fn take_field(&mut self, text: &[u8]) -> Self {
        let start = self.start + 1;
        let name = self.of(text)[1..].iter().take_while(|&&byte| byte != b'.');
        self.start = start + name.count() as u32;
        Self {
            start,
            end: self.start,
        }
    }

    #[inline]
    pub(crate) fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }
}

impl Source {
    pub(crate) fn quote(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(span.of(&self.text))
    }

    #[cold]
    pub(crate) fn locate(&self, span: Span) -> Location {
        let (text, start) = (&*self.text, span.start as usize);
        let line_start = memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1);
        let line_end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at);
        let characters = |bytes| String::from_utf8_lossy(bytes).chars().count();
        Location {
            file: self.name.to_string(),
            line: memchr::memchr_iter(b'\n', &text[..start]).count() + 1,
            column: characters(&text[line_start..start]) + 1,
            width: characters(&text[start..line_end.min(span.end as usize)]),
            text: String::from_utf8_lossy(text[line_start..line_end].trim_ascii_end()).into(),
        }
    }
}

/// A piece of a template's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name that the source was parsed under.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// How many characters of this line the piece covers.
    pub width: usize,
    /// The whole line.
    pub text: String,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}
