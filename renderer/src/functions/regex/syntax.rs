//! Translates Go's regular expressions into the syntax of the `regex-syntax` crate.
//!
//! The two look alike but differ in meaning. In Go, `\d`, `\w`, `\s` and `\b` cover only ASCII, a
//! stray `{` is a literal, and character classes neither nest nor intersect. A pattern passed on
//! unchanged could therefore match something else than it does in Helm.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

use super::Subject;

const MOST_REPEATS: u32 = 1000;

#[derive(Debug, thiserror::Error)]
pub(super) enum SyntaxError {
    #[error("invalid UTF-8")]
    Encoding,
    #[error("invalid escape sequence")]
    Escape,
    #[error("invalid or unsupported Perl syntax")]
    Group,
    #[error("invalid nested repetition operator")]
    NestedRepeat,
    #[error("invalid repeat count")]
    RepeatCount,
    #[error("missing closing ]")]
    OpenClass,
    #[error("invalid character class range")]
    Range,
    #[error("{0}")]
    Other(String),
}

use SyntaxError::{Encoding, Escape, Group, NestedRepeat, OpenClass, Other, Range, RepeatCount};

pub(super) struct Respelled {
    text: String,
    /// How many classes beyond ASCII there are, if the pattern ignores case anywhere.
    pub(super) folded_classes: usize,
    is_ascii: bool,
}

pub(super) fn respell(source: &[u8]) -> Result<Respelled, SyntaxError> {
    let mut speller = Speller {
        rest: str::from_utf8(source).map_err(|_| Encoding)?,
        ..Speller::default()
    };
    speller.pattern()?;
    Ok(Respelled {
        is_ascii: speller.out.is_ascii() && speller.wide_classes == 0,
        text: speller.out,
        folded_classes: speller.wide_classes * usize::from(speller.ignores_case),
    })
}

impl Respelled {
    pub(super) fn parse(&self, subject: Subject) -> Result<Hir, SyntaxError> {
        let needs_unicode = !self.is_ascii || subject != Subject::ShortAscii;
        let mut parser = ParserBuilder::new()
            .unicode(needs_unicode)
            .utf8(needs_unicode)
            .build();
        parser.parse(&self.text).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => Other(error.kind().to_string()),
            regex_syntax::Error::Translate(error) => Other(error.kind().to_string()),
            other => Other(other.to_string()),
        })
    }
}

/// The name that a group has in the translated pattern. Go lets a name start with a digit and Rust
/// does not, so every name gets a prefix.
pub(super) fn group_name(name: &str) -> String {
    format!("_{name}")
}

#[derive(Default)]
struct Speller<'a> {
    rest: &'a str,
    out: String,
    names: Vec<&'a str>,
    ignores_case: bool,
    wide_classes: usize,
}

impl<'a> Speller<'a> {
    fn next(&mut self) -> Option<char> {
        let mut runes = self.rest.chars();
        runes.next().inspect(|_| self.rest = runes.as_str())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end)?;
        Some(taken)
    }

    fn literal(&mut self, rune: char) {
        if regex_syntax::is_meta_character(rune) || rune == ':' {
            self.out.push('\\');
        }
        self.out.push(rune);
    }

    fn pattern(&mut self) -> Result<(), SyntaxError> {
        let mut follows_repeat = false;
        while let Some(rune) = self.next() {
            let is_repeat = self.repeat(rune)?;
            match rune {
                _ if is_repeat && follows_repeat => return Err(NestedRepeat),
                _ if is_repeat => {}
                '\\' => self.escape()?,
                '[' => self.class()?,
                '(' if self.eat("?") => self.group()?,
                '(' | ')' | '|' | '.' | '^' | '$' => self.out.push(rune),
                _ => self.literal(rune),
            }
            follows_repeat = is_repeat;
        }
        Ok(())
    }

    /// Copies the repetition that starts with `rune`, if one does.
    fn repeat(&mut self, rune: char) -> Result<bool, SyntaxError> {
        let length = match rune {
            '*' | '+' | '?' => 0,
            '{' => match counts_length(self.rest)? {
                Some(length) => length,
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        let length = length + usize::from(self.rest[length..].starts_with('?'));
        self.out.push(rune);
        self.out += &self.rest[..length];
        self.rest = &self.rest[length..];
        Ok(true)
    }

    /// Translates a named group or a set of flags, after its `(?` has been consumed.
    fn group(&mut self) -> Result<(), SyntaxError> {
        if self.eat("P<") || self.eat("<") {
            let is_name = |name: &&str| {
                !name.is_empty()
                    && name
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            };
            let name = self.take_until(">").filter(is_name).ok_or(Group)?;
            // Go allows two groups to share a name and Rust does not, so only the first keeps it.
            self.out += &if self.names.contains(&name) {
                "(".into()
            } else {
                format!("(?<{}>", group_name(name))
            };
            self.names.push(name);
            return Ok(());
        }
        let flags;
        (flags, self.rest) = self.rest.split_at(
            self.rest
                .find(|rune| !"imsU-".contains(rune))
                .ok_or(Group)?,
        );
        self.ignores_case |= flags.contains('i');
        match self.next() {
            Some(')') if flags.is_empty() => {}
            Some(end @ (':' | ')')) => self.out += &format!("(?{flags}{end}"),
            _ => return Err(Group),
        }
        Ok(())
    }

    /// Translates an escape outside a class, after its backslash has been consumed.
    fn escape(&mut self) -> Result<(), SyntaxError> {
        if self.eat("Q") {
            let text = self
                .take_until("\\E")
                .unwrap_or_else(|| std::mem::take(&mut self.rest));
            text.chars().for_each(|rune| self.literal(rune));
        } else if let Some(assertion) = ["A", "z", "b", "B"]
            .into_iter()
            .find(|letter| self.eat(letter))
        {
            self.out += &format!("(?-u:\\{assertion})");
        } else if !self.class_escape()? {
            let rune = self.escaped_rune()?;
            self.literal(rune);
        }
        Ok(())
    }

    /// After a backslash, translates a class such as `\d` or `\p{Greek}`. Returns false, and
    /// consumes nothing, for any other escape.
    fn class_escape(&mut self) -> Result<bool, SyntaxError> {
        let Some(letter) = self
            .rest
            .chars()
            .next()
            .filter(|letter| "dDwWsSpP".contains(*letter))
        else {
            return Ok(false);
        };
        self.next();
        let mut is_negated = letter.is_ascii_uppercase();
        self.wide_classes += usize::from(matches!(letter, 'p' | 'P'));
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".into(),
            'w' => "0-9A-Za-z_".into(),
            's' => r"\t\n\f\r ".into(),
            _ if self.eat("{") => {
                is_negated ^= self.eat("^");
                format!("\\p{{{}}}", self.take_until("}").ok_or(Range)?)
            }
            _ => format!(
                "\\p{}",
                self.next().filter(char::is_ascii_alphabetic).ok_or(Range)?
            ),
        };
        self.out += &format!("[{}{members}]", if is_negated { "^" } else { "" });
        Ok(true)
    }

    fn escaped_rune(&mut self) -> Result<char, SyntaxError> {
        let octal = self
            .rest
            .bytes()
            .take(3)
            .take_while(|byte| matches!(byte, b'0'..=b'7'))
            .count();
        // A single digit other than zero would be a backreference.
        if octal > 1 || self.rest.starts_with('0') {
            return self.code(octal, 8);
        }
        match self.next().ok_or(Escape)? {
            'x' if self.eat("{") => {
                let rune = self.code(self.rest.find('}').ok_or(Escape)?, 16);
                self.next();
                rune
            }
            'x' => self.code(2, 16),
            'a' => Ok('\x07'),
            'f' => Ok('\x0c'),
            'n' => Ok('\n'),
            'r' => Ok('\r'),
            't' => Ok('\t'),
            'v' => Ok('\x0b'),
            sign if sign.is_ascii() && !sign.is_ascii_alphanumeric() => Ok(sign),
            _ => Err(Escape),
        }
    }

    fn code(&mut self, length: usize, radix: u32) -> Result<char, SyntaxError> {
        let digits;
        (digits, self.rest) = self.rest.split_at_checked(length).ok_or(Escape)?;
        let code = u32::from_str_radix(digits, radix)
            .ok()
            .filter(|_| !digits.starts_with('+'));
        code.and_then(char::from_u32).ok_or(Escape)
    }

    /// Translates a character class, after its `[` has been consumed.
    fn class(&mut self) -> Result<(), SyntaxError> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out += opening;
        // The first member is read unconditionally, because a `]` in that place is a literal.
        self.class_member()?;
        while !self.eat("]") {
            self.class_member()?;
        }
        self.out.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Result<(), SyntaxError> {
        let start = self.rest;
        if self.eat("[:")
            && let Some(name) = self.take_until(":]")
        {
            regex_syntax::ast::ClassAsciiKind::from_name(name.strip_prefix('^').unwrap_or(name))
                .ok_or(Range)?;
            self.out += &format!("[:{name}:]");
            return Ok(());
        }
        self.rest = start;
        if self.eat("\\") && self.class_escape()? {
            return Ok(());
        }
        self.rest = start;
        self.class_rune()?;
        if !self.rest.starts_with("-]") && self.eat("-") {
            self.out.push('-');
            self.class_rune()?;
            self.wide_classes += usize::from(self.out.ends_with(|end| end > '\u{ff}'));
        }
        Ok(())
    }

    fn class_rune(&mut self) -> Result<(), SyntaxError> {
        let rune = match self.next().ok_or(OpenClass)? {
            '\\' => self.escaped_rune()?,
            rune => rune,
        };
        self.literal(rune);
        Ok(())
    }
}

/// The length of the `2}`, `2,}` or `2,5}` that starts the text.
fn counts_length(text: &str) -> Result<Option<usize>, SyntaxError> {
    let (counts, after) = text.split_at(
        text.bytes()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b','))
            .count(),
    );
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let is_count = |count: &str| !count.contains(',') && (count == "0" || !count.starts_with('0'));
    if !after.starts_with('}') || least.is_empty() || !is_count(least) || !is_count(most) {
        return Ok(None);
    }
    let fits = |count: &str| {
        count.is_empty() || count.parse().is_ok_and(|count: u32| count <= MOST_REPEATS)
    };
    if fits(least) && fits(most) {
        Ok(Some(counts.len() + 1))
    } else {
        Err(RepeatCount)
    }
}
