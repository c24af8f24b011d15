//! A position in YAML text, and the space between its tokens.

use super::Invalid;

pub(super) type Read<T> = Result<T, Box<Invalid>>;

/// The text has `\n` for every line break and holds no NUL, so a NUL stands for its end.
pub(super) struct Cursor<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) line_start: usize,
    /// Whether a block key or a `-` may start here: at the start of a line, or after `-` or `?`.
    pub(super) may_start_entry: bool,
    pub(super) in_flow: bool,
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub(super) fn ends_token(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | 0)
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            line_start: 0,
            may_start_entry: true,
            in_flow: false,
        }
    }

    #[inline]
    pub(super) fn byte(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub(super) fn ahead(&self, distance: usize) -> u8 {
        let byte = self.text.as_bytes().get(self.at + distance);
        byte.copied().unwrap_or(0)
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Signed, because the indentation around a document is -1.
    pub(super) fn column(&self) -> isize {
        (self.at - self.line_start) as isize
    }

    pub(super) fn accept(&mut self, byte: u8) -> bool {
        let accepted = self.byte() == byte;
        self.at += usize::from(accepted);
        accepted
    }

    /// `wanted` must treat all bytes beyond ASCII alike.
    #[inline]
    pub(super) fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !wanted(byte));
        let taken = &rest[..length.unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// Stops before the line break.
    pub(super) fn take_line(&mut self) -> &'a str {
        let rest = self.rest();
        let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
        self.at += line.len();
        line
    }

    pub(super) fn accept_break(&mut self) -> bool {
        let accepted = self.accept(b'\n');
        if accepted {
            self.line_start = self.at;
        }
        accepted
    }

    /// `-`, `?` or `:` as structure, not as the start of a word.
    pub(super) fn at_indicator(&self, indicator: u8) -> bool {
        self.byte() == indicator && ends_token(self.ahead(1))
    }

    pub(super) fn at_marker(&self, marker: &str) -> bool {
        self.at == self.line_start && self.rest().starts_with(marker) && ends_token(self.ahead(3))
    }

    pub(super) fn at_any_marker(&self) -> bool {
        self.at == self.line_start && (self.at_marker("---") || self.at_marker("..."))
    }

    pub(super) fn at_directive(&self) -> bool {
        self.at == self.line_start && self.byte() == b'%'
    }

    pub(super) fn at_document_end(&self) -> bool {
        self.byte() == 0 || self.at_any_marker() || self.at_directive()
    }

    /// Skips spaces, comments and line breaks.
    #[inline]
    pub(super) fn skip_to_token(&mut self) -> Read<()> {
        loop {
            match self.byte() {
                b' ' => drop(self.take(|byte| byte == b' ')),
                b'\t' if self.in_flow || !self.may_start_entry => self.at += 1,
                b'\t' => return Err(self.tab()),
                b'#' => drop(self.take_line()),
                b'\n' => self.may_start_entry |= self.accept_break(),
                _ => return Ok(()),
            }
        }
    }

    pub(super) fn tab(&self) -> Box<Invalid> {
        self.fail("a tab is used as indentation; use spaces")
    }

    #[cold]
    pub(super) fn fail(&self, problem: impl Into<String>) -> Box<Invalid> {
        self.fail_at(self.at, problem)
    }

    #[cold]
    pub(super) fn fail_at(&self, at: usize, problem: impl Into<String>) -> Box<Invalid> {
        Box::new(Invalid::after(&self.text[..at], problem))
    }
}
