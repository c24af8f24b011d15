//! Parses JSON as Go's `json.Unmarshal` does, for `fromJson` and its relatives.
//!
//! A parser of our own is needed because charts can print the error, so its text must be Go's. As
//! in Go, every number becomes a float.

use secateur_gotemplate::{Budget, Failure, List, Map, Str, Value, format};

use crate::functions::Outcome;
use crate::runes;

pub(super) fn from_json(text: &[u8], budget: &Budget) -> Outcome {
    budget.step(text.len() / 8)?;
    let mut reader = Reader { rest: text, budget };
    let value = reader.value()?;
    match reader.peek_token() {
        None => Ok(value),
        Some(_) => Err(reader.unexpected("after top-level value")),
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    budget: &'a Budget,
}

impl<'a> Reader<'a> {
    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn eat(&mut self, one_of: &[u8]) -> Option<u8> {
        self.rest.first().filter(|byte| one_of.contains(byte))?;
        self.rest.split_off_first().copied()
    }

    fn peek_token(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        self.rest.first().copied()
    }

    fn token(&mut self, one_of: &[u8], context: &str) -> Result<u8, Failure> {
        self.peek_token();
        self.eat(one_of).ok_or_else(|| self.unexpected(context))
    }

    fn unexpected(&self, context: &str) -> Failure {
        if self.rest.is_empty() {
            Failure::new("unexpected end of JSON input")
        } else {
            self.invalid(context)
        }
    }

    /// The error for the next character. Inside a word or a number, Go reports the end of the input
    /// as a space.
    fn invalid(&self, context: &str) -> Failure {
        let shown = match self.rest.first().map_or(' ', |&byte| char::from(byte)) {
            '\'' => "\\'".into(),
            '"' => "\"".into(),
            other => {
                let mut quoted = Vec::new();
                format::quote(&mut quoted, other.to_string().as_bytes());
                String::from_utf8_lossy(&quoted[1..quoted.len() - 1]).into_owned()
            }
        };
        Failure::new(format!("invalid character '{shown}' {context}"))
    }

    fn value(&mut self) -> Outcome {
        match self.peek_token() {
            Some(b'{') => self.budget.descend(|| self.object()),
            Some(b'[') => self.budget.descend(|| self.array()),
            Some(b'"') => {
                self.eat(b"\"");
                self.string().map(Value::from)
            }
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b't') => self.word("true", true.into()),
            Some(b'f') => self.word("false", false.into()),
            Some(b'n') => self.word("null", Value::Nil),
            _ => Err(self.unexpected("looking for beginning of value")),
        }
    }

    /// Consumes the opening bracket. If the closing one comes next, consumes that and returns true.
    fn opens_empty(&mut self, close: &[u8]) -> bool {
        self.rest.split_off_first();
        self.peek_token();
        self.eat(close).is_some()
    }

    fn object(&mut self) -> Outcome {
        let map = Map::new();
        let mut is_closed = self.opens_empty(b"}");
        while !is_closed {
            self.budget.reserve(0)?;
            self.token(b"\"", "looking for beginning of object key string")?;
            let key = self.string()?;
            self.token(b":", "after object key")?;
            map.insert(key, self.value()?);
            is_closed = self.token(b",}", "after object key:value pair")? == b'}';
        }
        Ok(map.into())
    }

    fn array(&mut self) -> Outcome {
        let mut items = Vec::new();
        let mut is_closed = self.opens_empty(b"]");
        while !is_closed {
            self.budget.step(1)?;
            self.budget.fits(items.len() * size_of::<Value>())?;
            items.push(self.value()?);
            is_closed = self.token(b",]", "after array element")? == b']';
        }
        Ok(List::new(items).into())
    }

    fn word(&mut self, word: &str, value: Value) -> Outcome {
        match word.bytes().find(|&letter| self.eat(&[letter]).is_none()) {
            None => Ok(value),
            Some(missing) => Err(self.invalid(&format!(
                "in literal {word} (expecting '{}')",
                char::from(missing)
            ))),
        }
    }

    fn digits(&mut self, context: &str) -> Result<(), Failure> {
        match self.take_while(u8::is_ascii_digit) {
            [] => Err(self.invalid(context)),
            _ => Ok(()),
        }
    }

    fn number(&mut self) -> Outcome {
        let start = self.rest;
        self.eat(b"-");
        if self.eat(b"0").is_none() {
            self.digits("in numeric literal")?;
        }
        if self.eat(b".").is_some() {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.eat(b"eE").is_some() {
            self.eat(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        let text = String::from_utf8_lossy(&start[..start.len() - self.rest.len()]);
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.map(Value::Float).ok_or_else(|| {
            Failure::new(format!(
                "json: cannot unmarshal number {text} into Go value of type float64"
            ))
        })
    }

    /// Reads a string whose opening quote has been consumed. As in Go, invalid UTF-8 becomes
    /// U+FFFD.
    fn string(&mut self) -> Result<Str, Failure> {
        let mut out = Vec::new();
        loop {
            let plain = self.take_while(|byte| !matches!(byte, ..b' ' | b'"' | b'\\'));
            match str::from_utf8(plain) {
                Ok(_) => out.extend_from_slice(plain),
                Err(_) => runes::runes(plain).for_each(|rune| format::push_rune(&mut out, rune)),
            }
            match self.eat(b"\"\\") {
                Some(b'"') => return Ok(out.into()),
                Some(_) => format::push_rune(&mut out, self.escape()?),
                None => return Err(self.unexpected("in string literal")),
            }
        }
    }

    fn escape(&mut self) -> Result<char, Failure> {
        Ok(
            match self
                .eat(b"\"\\/bfnrtu")
                .ok_or_else(|| self.invalid("in string escape code"))?
            {
                b'b' => '\x08',
                b'f' => '\x0c',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                b'u' => {
                    let unit = self.code_unit()?;
                    char::from_u32(unit.into())
                        .or_else(|| self.complete_pair(unit))
                        .unwrap_or(char::REPLACEMENT_CHARACTER)
                }
                itself => char::from(itself),
            },
        )
    }

    /// Reads the `\u` escape that completes a UTF-16 surrogate pair. Consumes nothing if none does.
    fn complete_pair(&mut self, high: u16) -> Option<char> {
        let mut ahead = Reader {
            rest: self.rest.strip_prefix(b"\\u")?,
            budget: self.budget,
        };
        let rune = char::decode_utf16([high, ahead.code_unit().ok()?])
            .next()?
            .ok()?;
        self.rest = ahead.rest;
        Some(rune)
    }

    fn code_unit(&mut self) -> Result<u16, Failure> {
        (0..4).try_fold(0, |unit, _| {
            let digit = self
                .eat(b"0123456789abcdefABCDEF")
                .and_then(|byte| char::from(byte).to_digit(16));
            Ok(unit << 4
                | digit.ok_or_else(|| self.invalid("in \\u hexadecimal character escape"))? as u16)
        })
    }
}
