//! Parses a time by one of Go's layouts, as `time.Parse` does.
//!
//! `toDate` uses this, and so does `toYaml` to find strings that look like timestamps.

use std::ops::RangeInclusive;

use super::layout::{MONTHS, Piece, WEEKDAYS, pieces};
use super::{Civil, Time, Zone};

pub(super) fn parse(layout: &[u8], text: &[u8]) -> Option<Time> {
    let mut reader = Reader {
        rest: text,
        ..Reader::default()
    };
    let mut pieces = pieces(layout).peekable();
    while let Some(piece) = pieces.next() {
        match piece {
            Piece::Byte(b' ') => {
                while pieces
                    .next_if(|next| matches!(next, Piece::Byte(b' ')))
                    .is_some()
                {}
                reader.spaces()?;
            }
            Piece::Byte(byte) => reader.rest = reader.rest.strip_prefix(&[byte])?,
            Piece::Fraction(pattern) if pattern[1] == b'0' => {
                reader.fixed_fraction(pattern.len())?
            }
            Piece::Fraction(_) => reader.optional_fraction(),
            Piece::Field(name) => {
                reader.field(name)?;
                // Seconds may have a fraction even if the layout has none.
                let next_field = || pieces.clone().find(|next| !matches!(next, Piece::Byte(_)));
                if matches!(name, "5" | "05") && !matches!(next_field(), Some(Piece::Fraction(_))) {
                    reader.optional_fraction();
                }
            }
        }
    }
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    civil: Civil,
    month: Option<i64>,
    day: Option<i64>,
    year_day: Option<i64>,
    nanos: i64,
    is_afternoon: Option<bool>,
    offset: Option<i64>,
    zone_name: String,
}

impl Reader<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix.as_bytes())
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    fn spaces(&mut self) -> Option<()> {
        let matches = self.rest.is_empty() || self.eat(" ");
        while self.eat(" ") {}
        matches.then_some(())
    }

    fn number(
        &mut self,
        digits: RangeInclusive<usize>,
        values: RangeInclusive<i64>,
    ) -> Option<i64> {
        let length = self
            .rest
            .iter()
            .take(*digits.end())
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let value = self
            .rest
            .split_off(..length)?
            .iter()
            .fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        (digits.contains(&length) && values.contains(&value)).then_some(value)
    }

    fn name(&mut self, names: &[&str], length: usize) -> Option<i64> {
        names.iter().zip(1..).find_map(|(name, number)| {
            let name = name.get(..length).unwrap_or(name).as_bytes();
            let (start, rest) = self.rest.split_at_checked(name.len())?;
            start.eq_ignore_ascii_case(name).then(|| {
                self.rest = rest;
                number
            })
        })
    }

    fn fixed_fraction(&mut self, length: usize) -> Option<()> {
        let (fraction, after) = self.rest.split_at_checked(length)?;
        self.rest = fraction;
        self.optional_fraction();
        std::mem::replace(&mut self.rest, after)
            .is_empty()
            .then_some(())
    }

    fn optional_fraction(&mut self) {
        if let [b'.' | b',', digits @ ..] = self.rest
            && digits.first().is_some_and(u8::is_ascii_digit)
        {
            let (digits, rest) = digits.split_at(
                digits
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count(),
            );
            let padded = digits.iter().chain(&[b'0'; 9]).take(9);
            (self.nanos, self.rest) = (
                padded.fold(0, |nanos, digit| nanos * 10 + i64::from(digit - b'0')),
                rest,
            );
        }
    }

    fn field(&mut self, name: &str) -> Option<()> {
        let digits = if name.starts_with('0') { 2..=2 } else { 1..=2 };
        for _ in name.matches('_') {
            self.eat(" ");
        }
        match name {
            "2006" => self.civil.year = self.number(4..=4, 0..=9999)?,
            // As in Go, 69 to 99 mean 1969 to 1999, and 00 to 68 mean 2000 to 2068.
            "06" => self.civil.year = (self.number(digits, 0..=99)? + 31) % 100 + 1969,
            "January" => self.month = Some(self.name(&MONTHS, usize::MAX)?),
            "Jan" => self.month = Some(self.name(&MONTHS, 3)?),
            "1" | "01" => self.month = Some(self.number(digits, 1..=12)?),
            "Monday" => _ = self.name(&WEEKDAYS, usize::MAX)?,
            "Mon" => _ = self.name(&WEEKDAYS, 3)?,
            "2" | "02" | "_2" => self.day = Some(self.number(digits, 0..=99)?),
            "002" => self.year_day = Some(self.number(3..=3, 0..=999)?),
            "__2" => self.year_day = Some(self.number(1..=3, 0..=999)?),
            "15" => self.civil.hour = self.number(digits, 0..=23)?,
            "3" | "03" => self.civil.hour = self.number(digits, 0..=12)?,
            "4" | "04" => self.civil.minute = self.number(digits, 0..=59)?,
            "5" | "05" => self.civil.second = self.number(digits, 0..=59)?,
            "PM" => self.is_afternoon = Some(self.either("AM", "PM")?),
            "pm" => self.is_afternoon = Some(self.either("am", "pm")?),
            "MST" => self.zone_name()?,
            _ if name.starts_with('Z') && self.eat("Z") => self.zone_name = "UTC".into(),
            _ => self.offset(name)?,
        }
        Some(())
    }

    /// Consumes one of two texts, and returns whether it was the second. `None` if neither is next.
    fn either(&mut self, first: &str, second: &str) -> Option<bool> {
        if self.eat(first) {
            Some(false)
        } else {
            self.eat(second).then_some(true)
        }
    }

    fn offset(&mut self, pattern: &str) -> Option<()> {
        let sign = if self.either("+", "-")? { -1 } else { 1 };
        let mut seconds = self.number(2..=2, 0..=24)? * 3600;
        for unit in [60, 1].into_iter().take(pattern.matches("00").count()) {
            (!pattern.contains(':') || self.eat(":")).then_some(())?;
            seconds += unit * self.number(2..=2, 0..=60)?;
        }
        self.offset = Some(sign * seconds);
        Some(())
    }

    fn zone_name(&mut self) -> Option<()> {
        let start = self.rest;
        if self.eat("GMT") || matches!(start, [b'+' | b'-', _, _, ..]) {
            let after_name = self.rest;
            if self
                .either("+", "-")
                .and_then(|_| self.number(1..=18, 0..=23))
                .is_none()
            {
                self.rest = after_name;
            }
        } else if !["UTC", "ChST", "MeST"].iter().any(|name| self.eat(name)) {
            let (name, rest) = start.split_at(
                start
                    .iter()
                    .take_while(|byte| byte.is_ascii_uppercase())
                    .count(),
            );
            if matches!(
                name,
                [_, _, _] | [_, _, _, b'T'] | [_, _, _, _, b'T'] | b"WITA"
            ) {
                self.rest = rest;
            }
        }
        self.zone_name = String::from_utf8_lossy(&start[..start.len() - self.rest.len()]).into();
        (!self.zone_name.is_empty()).then_some(())
    }

    fn finish(self) -> Option<Time> {
        let mut civil = Civil {
            month: self.month.unwrap_or(1),
            day: self.day.unwrap_or(1),
            ..self.civil
        };
        civil.hour = match (self.is_afternoon, civil.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let normal = |civil| Time::new(civil, 0, Zone::utc()).civil();
        if let Some(day) = self.year_day {
            let found = normal(Civil {
                month: 1,
                day,
                ..civil
            });
            (civil.month, civil.day) = (
                self.month.unwrap_or(found.month),
                self.day.unwrap_or(found.day),
            );
            (civil == found).then_some(())?;
        }
        // A date that does not exist, such as 30 February, changes when it is normalised.
        (self.rest.is_empty() && normal(civil) == civil).then_some(())?;
        let name = self.zone_name;
        Some(match self.offset.filter(|_| name != "UTC") {
            Some(offset) if !name.is_empty() => Time::new(civil, self.nanos, Zone { name, offset }),
            Some(offset) => Time::new(civil, self.nanos, Zone::at_offset(offset)),
            None if name.is_empty() => Time::new(civil, self.nanos, Zone::utc()),
            // Given only a zone's name, Go reads the clock as UTC and uses the zone just for
            // display.
            None => {
                let hours = name
                    .strip_prefix("GMT")
                    .and_then(|hours| hours.parse().ok())
                    .unwrap_or(0);
                Time {
                    zone: Zone {
                        name,
                        offset: hours * 3600,
                    },
                    ..Time::new(civil, self.nanos, Zone::utc())
                }
            }
        })
    }
}
