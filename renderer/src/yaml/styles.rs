//! The text of a scalar in each of its styles: plain, quoted, literal and folded.

use std::borrow::Cow;

use super::cursor::{Cursor, Read, ends_token, is_blank};

/// One line break reads as a space, and each further one as itself.
fn fold(text: &mut String, breaks: usize) {
    match breaks {
        1 => text.push(' '),
        _ => push_breaks(text, breaks - 1),
    }
}

fn push_breaks(text: &mut String, count: usize) {
    text.extend(std::iter::repeat_n('\n', count));
}

impl<'a> Cursor<'a> {
    pub(super) fn at_plain(&self) -> bool {
        match self.byte() {
            b'-' => !ends_token(self.ahead(1)),
            b'?' | b':' => !self.in_flow && !ends_token(self.ahead(1)),
            b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' => false,
            b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`' => false,
            byte => !ends_token(byte),
        }
    }

    /// Goes on over the lines that are indented more than `indent`.
    pub(super) fn plain(&mut self, indent: isize) -> Read<Cow<'a, str>> {
        let mut text = Cow::Borrowed(self.plain_line());
        self.may_start_entry = false;
        while self.byte() == b'\n' {
            let mut breaks = 0;
            while self.accept_break() {
                breaks += 1;
                self.take(|byte| byte == b' ');
                if self.byte() == b'\t' && self.column() <= indent {
                    return Err(self.tab());
                }
                self.take(is_blank);
            }
            let is_outside = !self.in_flow && self.column() <= indent;
            let has_ended = is_outside || self.byte() == b'#' || self.at_any_marker();
            let line = if has_ended { "" } else { self.plain_line() };
            if line.is_empty() {
                self.may_start_entry = true;
                break;
            }
            fold(text.to_mut(), breaks);
            text.to_mut().push_str(line);
        }
        Ok(text)
    }

    fn plain_line(&mut self) -> &'a str {
        let (start, mut end) = (self.at, self.at);
        loop {
            match self.byte() {
                b'\n' | 0 => break,
                b':' if ends_token(self.ahead(1)) => break,
                b'#' if self.at > end => break,
                b',' | b'?' | b'[' | b']' | b'{' | b'}' if self.in_flow => break,
                b' ' | b'\t' => self.at += 1,
                _ => {
                    self.at += 1;
                    end = self.at;
                }
            }
        }
        &self.text[start..end]
    }

    pub(super) fn quoted(&mut self) -> Read<Cow<'a, str>> {
        let (start, quote) = (self.at, self.byte());
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        self.may_start_entry = false;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let length = memchr::memchr3(quote, escape, b'\n', rest.as_bytes());
            let Some(length) = length.filter(|_| !self.at_any_marker()) else {
                return Err(self.fail_at(start, "this quote is never closed"));
            };
            let run = &rest[..length];
            self.at += length;
            match (self.byte(), self.ahead(1)) {
                (b'\n', _) => {
                    text.push_str(run.trim_end_matches([' ', '\t']));
                    fold(&mut text, self.skip_breaks());
                }
                (b'\\', b'\n') => {
                    self.at += 1;
                    text.push_str(run);
                    push_breaks(&mut text, self.skip_breaks() - 1);
                }
                (b'\\', _) | (b'\'', b'\'') => {
                    text.push_str(run);
                    text.push(self.escape()?);
                }
                _ => {
                    self.at += 1;
                    return Ok(if text.is_empty() {
                        run.into()
                    } else {
                        (text + run).into()
                    });
                }
            }
        }
    }

    fn skip_breaks(&mut self) -> usize {
        let mut breaks = 0;
        while self.accept_break() {
            breaks += 1;
            self.take(is_blank);
        }
        breaks
    }

    fn escape(&mut self) -> Read<char> {
        let code = |digits: usize| {
            let hex = self.rest().get(2..2 + digits);
            let hex = hex.filter(|hex| !hex.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, digits))
        };
        let escaped = match self.ahead(1) {
            b'x' => code(2),
            b'u' => code(4),
            b'U' => code(8),
            itself @ (b'\t' | b' ' | b'"' | b'\'' | b'\\') => Some((itself.into(), 0)),
            letter => {
                let meanings = "\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}";
                let mut escapes = b"0abtnvfreN_LP".iter().zip(meanings.chars());
                escapes.find_map(|(&known, meaning)| (known == letter).then_some((meaning, 0)))
            }
        };
        let problem = "unknown escape; double the `\\`, or use single quotes";
        let (character, digits) = escaped.ok_or_else(|| self.fail(problem))?;
        self.at += 2 + digits;
        Ok(character)
    }

    /// `|` or `>`, inside a collection at `parent_indent`.
    pub(super) fn block_scalar(&mut self, parent_indent: isize) -> Read<String> {
        let folds = self.byte() == b'>';
        let (chomping, step) = self.block_scalar_header()?;
        let stated_indent = step.map(|step| parent_indent.max(0) + step);
        let (mut breaks, widest) = self.skip_empty_lines(stated_indent.unwrap_or(isize::MAX))?;
        let indent = stated_indent.unwrap_or(widest.max(parent_indent + 1).max(1));
        let mut text = String::new();
        let mut follows_foldable = false;
        while self.column() == indent && self.byte() != 0 {
            let is_foldable = folds && !is_blank(self.byte());
            if follows_foldable && is_foldable {
                fold(&mut text, breaks);
            } else {
                push_breaks(&mut text, breaks);
            }
            follows_foldable = is_foldable;
            text.push_str(self.take_line());
            breaks = usize::from(self.accept_break()) + self.skip_empty_lines(indent)?.0;
        }
        let kept = match chomping {
            Some(b'+') => breaks,
            None if !text.is_empty() => breaks.min(1),
            _ => 0,
        };
        push_breaks(&mut text, kept);
        self.may_start_entry = true;
        Ok(text)
    }

    /// The chomping sign and the indentation step, which may come in either order.
    fn block_scalar_header(&mut self) -> Read<(Option<u8>, Option<isize>)> {
        let (mut chomping, mut step) = (None, None);
        loop {
            self.at += 1;
            match self.byte() {
                sign @ (b'+' | b'-') if chomping.is_none() => chomping = Some(sign),
                digit @ b'1'..=b'9' if step.is_none() => step = Some((digit - b'0').into()),
                _ => break,
            }
        }
        self.take(is_blank);
        if self.byte() == b'#' {
            self.take_line();
        }
        if self.byte() != 0 && !self.accept_break() {
            return Err(self.fail("the text after `|` or `>` must start on the next line"));
        }
        Ok((chomping, step))
    }

    /// Skips up to `indent` spaces of each line. Returns the breaks and the widest indentation seen.
    fn skip_empty_lines(&mut self, indent: isize) -> Read<(usize, isize)> {
        let (mut breaks, mut widest) = (0, 0);
        loop {
            while self.column() < indent && self.accept(b' ') {}
            widest = widest.max(self.column());
            if self.column() < indent && self.byte() == b'\t' {
                return Err(self.tab());
            }
            if !self.accept_break() {
                return Ok((breaks, widest));
            }
            breaks += 1;
        }
    }
}
