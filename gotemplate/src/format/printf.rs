//! Reads the format string of `printf`, and hands each verb and its argument to the printer.

use super::printer::Printer;
use super::rune::decode_rune;
use super::spec::Spec;
use crate::{Failure, Value};

/// Go gives up on a larger width, precision or index.
const LARGEST_NUMBER: usize = 1_000_000;

pub(super) fn write(printer: Printer, format: &[u8], values: &[Value]) -> Result<(), Failure> {
    let mut printf = Printf {
        printer,
        rest: format,
        values,
        next: 0,
        is_reordered: false,
        index_is_bad: false,
        lacks_bracket: false,
    };
    while let Some(percent) = memchr::memchr(b'%', printf.rest) {
        printf
            .printer
            .out
            .extend_from_slice(&printf.rest[..percent]);
        printf.rest = &printf.rest[percent + 1..];
        let start = printf.printer.out.len();
        printf.directive()?;
        printf.printer.pay_since(start)?;
    }
    printf.printer.out.extend_from_slice(printf.rest);
    printf.unused_values()
}

struct Printf<'a, 'p> {
    printer: Printer<'p>,
    rest: &'a [u8],
    values: &'a [Value],
    next: usize,
    /// Whether any directive so far had an index.
    is_reordered: bool,
    index_is_bad: bool,
    /// No `]` is left, so no later `[` need search the rest again.
    lacks_bracket: bool,
}

impl Printf<'_, '_> {
    fn directive(&mut self) -> Result<(), Failure> {
        self.index_is_bad = false;
        let mut spec = self.spec();
        let Some((verb, length)) = decode_rune(self.rest) else {
            self.printer.text("%!(NOVERB)");
            return Ok(());
        };
        self.rest = &self.rest[length..];
        if verb == 'v' {
            spec.go_syntax = std::mem::take(&mut spec.sharp);
            spec.field_names = std::mem::take(&mut spec.plus);
        }
        self.printer.spec = spec;
        match self.values.get(self.next) {
            _ if verb == '%' => self.printer.text("%"),
            _ if self.index_is_bad => self.printer.complain(verb, "BADINDEX"),
            None => self.printer.complain(verb, "MISSING"),
            Some(value) => {
                self.next += 1;
                self.printer.argument(value, verb)?;
            }
        }
        Ok(())
    }

    fn spec(&mut self) -> Spec {
        let mut spec = self.flags();
        let mut follows_index = self.index();
        if self.eat(b'*') {
            self.width_from_argument(&mut spec);
            follows_index = false;
        } else {
            spec.width = self.number();
            self.index_is_bad |= follows_index && spec.width.is_some();
        }
        if self.rest.len() > 1 && self.eat(b'.') {
            self.index_is_bad |= follows_index;
            follows_index = self.index();
            if self.eat(b'*') {
                self.precision_from_argument(&mut spec);
                follows_index = false;
            } else {
                spec.precision = self.number().or(Some(0));
            }
        }
        if !follows_index {
            self.index();
        }
        spec
    }

    fn flags(&mut self) -> Spec {
        let mut spec = Spec::default();
        loop {
            match self.rest.first() {
                Some(b'#') => spec.sharp = true,
                Some(b'0') => spec.zero = true,
                Some(b'+') => spec.plus = true,
                Some(b'-') => spec.minus = true,
                Some(b' ') => spec.space = true,
                _ => return spec,
            }
            self.rest = &self.rest[1..];
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest
            .strip_prefix(&[byte])
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn number(&mut self) -> Option<usize> {
        let (number, rest) = leading_number(self.rest);
        self.rest = rest;
        number
    }

    /// Follows an explicit `[n]`, and says whether there was one.
    fn index(&mut self) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        self.is_reordered = true;
        let searched = if self.lacks_bracket { &[] } else { self.rest };
        let close = memchr::memchr(b']', searched);
        self.lacks_bracket = close.is_none();
        let index = close.filter(|_| searched.len() > 1).and_then(|close| {
            let (number, after) = leading_number(&self.rest[..close]);
            self.rest = &self.rest[close + 1..];
            number.filter(|_| after.is_empty())
        });
        match index {
            Some(index) if (1..=self.values.len()).contains(&index) => self.next = index - 1,
            _ => self.index_is_bad = true,
        }
        index.is_some()
    }

    fn integer_argument(&mut self) -> Option<i64> {
        let value = self.values.get(self.next)?;
        self.next += 1;
        let integer = match value {
            Value::Int(value) | Value::Int64(value) => *value,
            Value::Uint8(value) => (*value).into(),
            Value::Uint64(value) => i64::try_from(*value).ok()?,
            _ => return None,
        };
        (integer.unsigned_abs() <= LARGEST_NUMBER as u64).then_some(integer)
    }

    fn width_from_argument(&mut self, spec: &mut Spec) {
        let Some(width) = self.integer_argument() else {
            return self.printer.text("%!(BADWIDTH)");
        };
        spec.minus |= width < 0;
        spec.width = Some(width.unsigned_abs() as usize);
    }

    fn precision_from_argument(&mut self, spec: &mut Spec) {
        spec.precision = self
            .integer_argument()
            .and_then(|precision| usize::try_from(precision).ok());
        if spec.precision.is_none() {
            self.printer.text("%!(BADPREC)");
        }
    }

    fn unused_values(mut self) -> Result<(), Failure> {
        if self.is_reordered || self.next >= self.values.len() {
            return Ok(());
        }
        self.printer.spec = Spec::default();
        for (index, value) in self.values[self.next..].iter().enumerate() {
            self.printer
                .text(if index == 0 { "%!(EXTRA " } else { ", " });
            if !value.is_nil() {
                self.printer.text(&format!("{}=", value.type_name()));
            }
            self.printer.argument(value, 'v')?;
        }
        self.printer.text(")");
        Ok(())
    }
}

/// An absurdly large number takes the rest of the format with it, as in Go.
fn leading_number(text: &[u8]) -> (Option<usize>, &[u8]) {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let append = |number: usize, digit: &u8| {
        (number <= LARGEST_NUMBER).then(|| number * 10 + usize::from(digit - b'0'))
    };
    match text[..length].iter().try_fold(0, append) {
        Some(number) => ((length > 0).then_some(number), &text[length..]),
        None => (None, &[]),
    }
}
