//! Writes the text of a YAML document: lines, indentation, quotes and escapes.
//!
//! `nodes` calls this as it walks a value. Long lines are folded where Go's emitter folds them.

use secateur_gotemplate::{Budget, Failure};

use super::Dialect;
use super::scalar::{Style, is_break, is_printable};

/// A line folds at the first space after this column.
const FOLD_COLUMN: usize = 80;

pub(super) struct Emitter<'a> {
    out: String,
    line_start: usize,
    /// The offset in `out` just after the last indentation or block mark (`-`, `?`, `:`). If that
    /// is the end of `out`, the current line has no content yet.
    marks_end: usize,
    pub(super) dialect: Dialect,
    pub(super) budget: &'a Budget,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(dialect: Dialect, budget: &'a Budget) -> Self {
        Self {
            out: String::with_capacity(256),
            line_start: 0,
            marks_end: 0,
            dialect,
            budget,
        }
    }

    /// The document without its last line break, as Helm returns it.
    pub(super) fn finish(mut self) -> String {
        if self.out.ends_with('\n') {
            self.out.pop();
        }
        self.out
    }

    /// Whether a block may start on this line, as it may after `-`.
    pub(super) fn is_at_block_start(&self) -> bool {
        self.marks_end == self.out.len()
    }

    /// Moves to this column, on a new line unless the current one has only marks before it.
    pub(super) fn indent(&mut self, column: usize) -> Result<(), Failure> {
        if !self.is_at_block_start() || self.out.len() - self.line_start > column {
            self.line_break('\n');
        }
        self.budget.step(1 + column / 32)?;
        self.budget.fits(self.out.len())?;
        self.out.extend(std::iter::repeat_n(
            ' ',
            self.line_start + column - self.out.len(),
        ));
        self.marks_end = self.out.len();
        Ok(())
    }

    /// Writes `-`, `?` or `:` at the start of a line.
    pub(super) fn mark(&mut self, mark: char, column: usize) -> Result<(), Failure> {
        self.indent(column)?;
        self.out.push(mark);
        self.marks_end = self.out.len();
        Ok(())
    }

    /// Writes text that needs no quotes, with a space to separate it from a mark or a key.
    pub(super) fn word(&mut self, word: &str) {
        if !self.out.is_empty() {
            self.out.push(' ');
        }
        self.out += word;
    }

    /// A key that fits on one line, and its colon.
    pub(super) fn key(&mut self, text: &str, style: Style) -> Result<(), Failure> {
        self.spell(text, style, 0, usize::MAX)?;
        self.out.push(':');
        Ok(())
    }

    /// Writes a string value. If it takes several lines, the later ones start at `column`.
    pub(super) fn string(
        &mut self,
        text: &str,
        style: Style,
        column: usize,
    ) -> Result<(), Failure> {
        self.word("");
        let width = if self.dialect == Dialect::Kubernetes {
            FOLD_COLUMN
        } else {
            usize::MAX
        };
        self.spell(text, style, column, width)
    }

    fn line_break(&mut self, rune: char) {
        self.out.push(rune);
        (self.line_start, self.marks_end) = (self.out.len(), self.out.len());
    }

    fn spell(
        &mut self,
        text: &str,
        style: Style,
        column: usize,
        width: usize,
    ) -> Result<(), Failure> {
        self.budget.reserve(text.len().saturating_mul(2))?;
        match style {
            Style::Plain
                if self.out.len() - self.line_start + text.len() <= width
                    || !text.contains(' ') =>
            {
                self.out += text
            }
            Style::Plain => self.flow(text, style, column, width)?,
            Style::Literal => self.literal(text, column)?,
            Style::SingleQuoted | Style::DoubleQuoted => {
                let quote = if style == Style::SingleQuoted {
                    '\''
                } else {
                    '"'
                };
                self.out.push(quote);
                self.flow(text, style, column, width)?;
                self.out.push(quote);
            }
        }
        Ok(())
    }

    /// Writes a plain or quoted string, and folds it at a space once the line is past `width`.
    fn flow(
        &mut self,
        text: &str,
        style: Style,
        column: usize,
        width: usize,
    ) -> Result<(), Failure> {
        self.budget.step(text.len() / 8)?;
        // Go means to test each character for a byte order mark, but always looks at the start of
        // the string. So a string that starts with one has every character escaped.
        let escapes_all = text.starts_with('\u{feff}');
        let mut position = self.out[self.line_start..].chars().count();
        let mut before = ' ';
        for (at, rune) in text.char_indices() {
            let rest = &text[at + rune.len_utf8()..];
            let may_fold = rune == ' ' && before != ' ' && position > width && !rest.is_empty();
            before = rune;
            if style == Style::DoubleQuoted
                && (escapes_all
                    || matches!(rune, '"' | '\\')
                    || is_break(rune)
                    || !is_printable(rune))
            {
                position += self.escape(rune);
            } else if may_fold && (style == Style::DoubleQuoted || !rest.starts_with(' ')) {
                self.indent(column)?;
                position = column;
                if rest.starts_with(' ') {
                    self.out.push('\\');
                    position += 1;
                }
            } else if is_break(rune) {
                self.line_break(rune);
            } else {
                if self.out.len() == self.line_start && at > 0 {
                    self.indent(column)?;
                    position = column;
                }
                if rune == '\'' && style == Style::SingleQuoted {
                    self.out.push(rune);
                    position += 1;
                }
                self.out.push(rune);
                position += 1;
            }
        }
        Ok(())
    }

    /// Returns how many columns the escape takes.
    fn escape(&mut self, rune: char) -> usize {
        let start = self.out.len();
        self.out.push('\\');
        match u32::from(rune) {
            0 => self.out.push('0'),
            code @ 7..=13 => self.out.push(char::from(b"abtnvfr"[code as usize - 7])),
            0x1b => self.out.push('e'),
            0x22 | 0x5c => self.out.push(rune),
            0x85 => self.out.push('N'),
            0xa0 => self.out.push('_'),
            0x2028 => self.out.push('L'),
            0x2029 => self.out.push('P'),
            code @ ..0x100 => self.out += &format!("x{code:02X}"),
            code @ ..0x10000 => self.out += &format!("u{code:04X}"),
            code => self.out += &format!("U{code:08X}"),
        }
        self.out.len() - start
    }

    /// Writes a `|` block. Its header states the indentation if a reader could not infer it, and
    /// has `-` for no final line break or `+` to keep several.
    fn literal(&mut self, text: &str, column: usize) -> Result<(), Failure> {
        self.out.push('|');
        if text.starts_with(|rune| rune == ' ' || is_break(rune)) {
            self.out.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.out.push('-'),
            Some(body) if body.is_empty() || body.ends_with(is_break) => self.out.push('+'),
            Some(_) => {}
        }
        self.line_break('\n');
        for line in text.split_inclusive(is_break) {
            let content = line.trim_end_matches(is_break);
            if !content.is_empty() {
                self.indent(column)?;
                self.out += content;
            }
            line[content.len()..]
                .chars()
                .for_each(|rune| self.line_break(rune));
        }
        Ok(())
    }
}
