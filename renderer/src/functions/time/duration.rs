//! Implements Go's `time.Duration`: parsing, printing, and the methods that a template can call.
//!
//! A template gets one from a time's `Sub` method. `dateModify` and `durationRound` parse one from
//! text.

use std::fmt;

use secateur_gotemplate::Param::Named;
use secateur_gotemplate::{Call, Function, Object, Param, Value};

use crate::functions::Outcome;

const MICROSECOND: i64 = 1000;
const MILLISECOND: i64 = 1000 * MICROSECOND;
pub(super) const SECOND: i64 = 1000 * MILLISECOND;
pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;

pub(super) const DURATION: Param = Named("time.Duration");

static METHODS: &[Function] = &[
    Function::new("String", &[], |call| {
        Ok(call.receiver::<Duration>()?.to_string().into())
    }),
    Function::new("Hours", &[], |call| fractional(call, HOUR)),
    Function::new("Minutes", &[], |call| fractional(call, MINUTE)),
    Function::new("Seconds", &[], |call| fractional(call, SECOND)),
    Function::new("Milliseconds", &[], |call| whole(call, MILLISECOND)),
    Function::new("Microseconds", &[], |call| whole(call, MICROSECOND)),
    Function::new("Nanoseconds", &[], |call| whole(call, 1)),
    Function::new("Abs", &[], |call| {
        Ok(Value::object(Duration(
            call.receiver::<Duration>()?.0.saturating_abs(),
        )))
    }),
    Function::new("Round", &[DURATION], |call| {
        Ok(Value::object(
            call.receiver::<Duration>()?.round(argument(call)),
        ))
    }),
    Function::new("Truncate", &[DURATION], |call| {
        let nanos = call.receiver::<Duration>()?.0;
        Ok(Value::object(Duration(
            nanos - nanos % argument(call).max(1),
        )))
    }),
];

/// A length of time in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Duration(pub(super) i64);

/// The first argument, which a template may also write as a number.
pub(super) fn argument(call: &Call) -> i64 {
    call.arg(0)
        .as_object::<Duration>()
        .map_or(call.int(0), |duration| duration.0)
}

fn whole(call: &Call, unit: i64) -> Outcome {
    Ok(Value::Int64(call.receiver::<Duration>()?.0 / unit))
}

fn fractional(call: &Call, unit: i64) -> Outcome {
    let nanos = call.receiver::<Duration>()?.0;
    Ok(((nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64).into())
}

impl Duration {
    pub(super) fn saturating(nanos: i128) -> Self {
        Self(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// Rounds to a multiple of `unit`. Halves go away from zero.
    pub(super) fn round(self, unit: i64) -> Self {
        let (nanos, unit) = (i128::from(self.0), i128::from(unit.max(1)));
        Self::saturating((nanos.abs() + unit / 2) / unit * unit * nanos.signum())
    }

    /// Parses text such as `-1h30.5m`, as Go's `time.ParseDuration` does.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
        if matches!(rest, "" | "0") {
            return (rest == "0").then_some(Self(0));
        }
        let is_numeric = |rune: char| rune.is_ascii_digit() || rune == '.';
        let mut total = 0i128;
        while !rest.is_empty() {
            let (number, after) = rest.split_at(rest.find(|rune| !is_numeric(rune))?);
            let unit;
            (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            total = total.checked_add(nanos_in(number, unit)?)?;
        }
        (if text.starts_with('-') { -total } else { total })
            .try_into()
            .ok()
            .map(Self)
    }
}

fn nanos_in(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => MICROSECOND,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    };
    number.parse::<f64>().ok()?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = &fraction[..fraction.len().min(18)];
    let value = |digits: &str| format!("0{digits}").parse::<u64>().ok();
    let part = value(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    Some(i128::from(value(whole)?) * i128::from(unit) + part as i128)
}

impl fmt::Display for Duration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut nanos = self.0.unsigned_abs();
        out.write_str(if self.0 < 0 { "-" } else { "" })?;
        let (places, name) = match nanos {
            1..1_000 => (0, "ns"),
            1_000..1_000_000 => (3, "\u{b5}s"),
            1_000_000..1_000_000_000 => (6, "ms"),
            _ => (9, "s"),
        };
        for (unit, name) in [(HOUR as u64, 'h'), (MINUTE as u64, 'm')] {
            if self.0.unsigned_abs() >= unit {
                write!(out, "{}{name}", nanos / unit)?;
                nanos %= unit;
            }
        }
        let unit = 10u64.pow(places as u32);
        let fraction = format!(".{:0places$}", nanos % unit);
        write!(
            out,
            "{}{}{name}",
            nanos / unit,
            fraction.trim_end_matches(['0', '.'])
        )
    }
}

impl Object for Duration {
    fn type_name(&self) -> &'static str {
        "time.Duration"
    }

    fn methods(&self) -> &'static [Function] {
        METHODS
    }

    fn text(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn scalar(&self) -> Option<Value> {
        Some(Value::Int64(self.0))
    }
}
