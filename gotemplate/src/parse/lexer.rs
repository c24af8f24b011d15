//! Splits a source into text and the tokens of actions.

use crate::format::decode_rune;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword or the name of a function.
    Word,
    /// One or more, as in `.a.b`.
    Field,
    Variable,
    Dot,
    Number,
    Character,
    String,
    Declare,
    Assign,
    Comma,
    Pipe,
    OpenParen,
    CloseParen,
    /// `}}`.
    Close,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
    pub(super) follows_space: bool,
}

pub(super) enum Piece {
    Text(Span),
    /// `{{`. Tokens follow, up to [`Kind::Close`].
    Open(Span),
    End,
}

pub(super) type Lexed<T> = Result<T, (&'static str, Span)>;

/// Copying it saves the position, which is how the parser looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    action_start: usize,
}

/// Names are most of a template's tokens, and a table tells their bytes without a branch.
const IS_NAME: &[bool; 256] = &{
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            action_start: 0,
        }
    }

    /// The next thing outside an action. Comments and text that is trimmed away are skipped.
    pub(super) fn piece(&mut self) -> Lexed<Piece> {
        loop {
            let start = self.at;
            self.at = self.next_open();
            let trims = matches!(self.rest(), [_, _, b'-', next, ..] if is_space(*next));
            let mut end = self.at;
            while trims && end > start && is_space(self.text[end - 1]) {
                end -= 1;
            }
            if end > start {
                return Ok(Piece::Text(Span::new(start, end)));
            }
            if self.rest().is_empty() {
                return Ok(Piece::End);
            }
            self.action_start = self.at;
            self.at += if trims { 4 } else { 2 };
            if !self.rest().starts_with(b"/*") {
                return Ok(Piece::Open(self.opening()));
            }
            self.comment()?;
        }
    }

    fn next_open(&self) -> usize {
        let rest = self.rest();
        // Most actions follow the last one closely, and a vector search is slow to start.
        if let Some(at) = rest.windows(2).take(16).position(|pair| pair == b"{{") {
            return self.at + at;
        }
        let found = memchr::memchr_iter(b'{', rest).find(|at| rest.get(at + 1) == Some(&b'{'));
        self.at + found.unwrap_or(rest.len())
    }

    pub(super) fn last_byte(&self) -> Span {
        Span::new(self.at - 1, self.at)
    }

    fn opening(&self) -> Span {
        Span::new(self.action_start, self.action_start + 2)
    }

    fn comment(&mut self) -> Lexed<()> {
        self.at += 2;
        let length = memchr::memmem::find(self.rest(), b"*/");
        self.at += length.ok_or(("unclosed comment", self.opening()))? + 2;
        let end = Span::new(self.at - 2, self.at);
        self.close()
            .map(drop)
            .ok_or(("a comment must end in `*/}}` or `*/ -}}`", end))
    }

    /// Takes `}}`, or ` -}}` and the space after it.
    #[inline(always)]
    fn close(&mut self) -> Option<Span> {
        let (length, trims) = match self.rest() {
            [b'}', b'}', ..] => (2, false),
            [space, b'-', b'}', b'}', ..] if is_space(*space) => (4, true),
            _ => return None,
        };
        self.at += length;
        let span = Span::new(self.at - 2, self.at);
        if trims {
            self.skip(is_space);
        }
        Some(span)
    }

    /// The next token of the open action.
    #[inline(always)]
    pub(super) fn token(&mut self) -> Lexed<Token> {
        let mut follows_space = false;
        let (kind, span) = loop {
            if let Some(span) = self.close() {
                break (Kind::Close, span);
            }
            if !self.accept(is_space) {
                let start = self.at;
                break (self.scan()?, Span::new(start, self.at));
            }
            follows_space = true;
        };
        Ok(Token {
            kind,
            span,
            follows_space,
        })
    }

    #[inline(always)]
    fn scan(&mut self) -> Lexed<Kind> {
        let (kind, length) = match self.rest() {
            [] => return Err(("unclosed action", self.opening())),
            [b':', b'=', ..] => (Kind::Declare, 2),
            [b'=', ..] => (Kind::Assign, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b'|', ..] => (Kind::Pipe, 1),
            [b'(', ..] => (Kind::OpenParen, 1),
            [b')', ..] => (Kind::CloseParen, 1),
            [b'"' | b'`', ..] => return self.quoted().map(|()| Kind::String),
            [b'\'', ..] => return self.quoted().map(|()| Kind::Character),
            [b'.', b'0'..=b'9', ..] | [b'+' | b'-' | b'0'..=b'9', ..] => return Ok(self.number()),
            [b'.', ..] => return self.fields(),
            [b'$', ..] => {
                self.at += 1;
                return self.name().map(|_| Kind::Variable);
            }
            _ if self.name()? => return Ok(Kind::Word),
            _ => return Err(self.bad_character()),
        };
        self.at += length;
        Ok(kind)
    }

    #[inline(always)]
    fn fields(&mut self) -> Lexed<Kind> {
        self.at += 1;
        if !self.name()? {
            return Ok(Kind::Dot);
        }
        while matches!(self.rest(), [b'.', next, ..] if next.is_ascii_alphabetic()) {
            self.at += 1;
            self.name()?;
        }
        Ok(Kind::Field)
    }

    /// Takes letters, digits and underscores, and says whether there were any.
    #[inline(always)]
    fn name(&mut self) -> Lexed<bool> {
        let start = self.at;
        self.skip_alphanumerics();
        match self.rest() {
            [] | [b'.' | b',' | b'|' | b':' | b'(' | b')', ..] | [b'}', b'}', ..] => {}
            [space, ..] if is_space(*space) => {}
            [b'-', ..] if self.at > start => {
                let advice = "a name cannot hold `-`; write such a key as (index . \"a-b\")";
                return Err((advice, self.bad_character().1));
            }
            _ => return Err(self.bad_character()),
        }
        Ok(self.at > start)
    }

    #[inline(always)]
    fn skip_alphanumerics(&mut self) {
        loop {
            self.skip(|byte| IS_NAME[usize::from(byte)]);
            if self.rest().first().is_none_or(u8::is_ascii) {
                return;
            }
            match decode_rune(self.rest()) {
                Some((letter, length)) if letter.is_alphanumeric() => self.at += length,
                _ => return,
            }
        }
    }

    #[cold]
    fn bad_character(&self) -> (&'static str, Span) {
        let length = decode_rune(self.rest()).map_or(0, |(_, length)| length);
        let span = Span::new(self.at, self.at + length);
        ("unexpected character in an action", span)
    }

    fn quoted(&mut self) -> Lexed<()> {
        let (start, quote) = (self.at, self.text[self.at]);
        let is_raw = quote == b'`';
        self.at += 1;
        loop {
            let stop = memchr::memchr3(quote, b'\\', b'\n', self.rest());
            self.at += stop.unwrap_or(self.rest().len());
            match self.rest() {
                [byte, ..] if *byte == quote => break,
                [b'\\', escaped, ..] if !is_raw && *escaped != b'\n' => self.at += 2,
                [byte, ..] if is_raw || *byte != b'\n' => self.at += 1,
                _ => return Err(("unterminated quoted string", Span::new(start, self.at))),
            }
        }
        self.at += 1;
        Ok(())
    }

    /// Takes all that could belong to a number. Whether it is one is decided when it is read.
    fn number(&mut self) -> Kind {
        self.at += 1;
        self.skip_alphanumerics();
        if self.accept(|byte| byte == b'.') {
            self.skip_alphanumerics();
        }
        if matches!(self.rest(), [b'+' | b'-', ..]) {
            while self.accept(|byte| matches!(byte, b'+' | b'-' | b'.')) {
                self.skip_alphanumerics();
            }
        }
        Kind::Number
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn accept(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let accepted = self.text.get(self.at).is_some_and(|&byte| wanted(byte));
        self.at += usize::from(accepted);
        accepted
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }
}
