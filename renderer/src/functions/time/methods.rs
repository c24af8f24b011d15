//! The methods of Go's `time.Time` that a template can call, as in `(now).Unix`.
//!
//! Go finds methods by reflection. Here the evaluator looks them up in this table, so a method that
//! is not listed cannot be called.

use std::cmp::Ordering;

use secateur_gotemplate::Param::{Int, String as Text};
use secateur_gotemplate::{Call, Failure, Function, Object, Value};

use super::duration::{self, DURATION};
use super::layout::{self, MONTHS, WEEKDAYS};
use super::{Civil, TIME, Time, Zone, time_argument};
use crate::functions::Outcome;

pub(super) static METHODS: &[Function] = &[
    Function::new("Format", &[Text], |call| {
        call.budget().step(call.bytes(0).len())?;
        Ok(layout::format(this(call)?, call.bytes(0)).into())
    }),
    Function::new("String", &[], |call| {
        Ok(this(call)?.text().unwrap_or_default().into())
    }),
    Function::new("Unix", &[], |call| Ok(Value::Int64(this(call)?.seconds))),
    Function::new("UnixMilli", &[], |call| unix(call, 1_000_000)),
    Function::new("UnixMicro", &[], |call| unix(call, 1_000)),
    Function::new("UnixNano", &[], |call| unix(call, 1)),
    Function::new("Year", &[], |call| Ok(Value::Int(this(call)?.civil().year))),
    Function::new("Day", &[], |call| Ok(Value::Int(this(call)?.civil().day))),
    Function::new("Hour", &[], |call| Ok(Value::Int(this(call)?.civil().hour))),
    Function::new("Minute", &[], |call| {
        Ok(Value::Int(this(call)?.civil().minute))
    }),
    Function::new("Second", &[], |call| {
        Ok(Value::Int(this(call)?.civil().second))
    }),
    Function::new("Nanosecond", &[], |call| Ok(Value::Int(this(call)?.nanos))),
    Function::new("YearDay", &[], |call| {
        Ok(Value::Int(this(call)?.year_day()))
    }),
    Function::new("Month", &[], |call| {
        let number = this(call)?.civil().month;
        Ok(Value::object(Numbered {
            type_name: "time.Month",
            number,
            name: MONTHS[number as usize - 1],
        }))
    }),
    Function::new("Weekday", &[], |call| {
        let number = this(call)?.weekday();
        Ok(Value::object(Numbered {
            type_name: "time.Weekday",
            number,
            name: WEEKDAYS[number as usize],
        }))
    }),
    Function::new("IsZero", &[], |call| {
        Ok((this(call)?.nanos_since_zero() == 0).into())
    }),
    Function::new("UTC", &[], in_utc),
    Function::new("Local", &[], in_utc),
    Function::new("Before", &[TIME], |call| Ok(compare(call)?.is_lt().into())),
    Function::new("After", &[TIME], |call| Ok(compare(call)?.is_gt().into())),
    Function::new("Equal", &[TIME], |call| Ok(compare(call)?.is_eq().into())),
    Function::new("Compare", &[TIME], |call| {
        Ok(Value::Int(compare(call)? as i64))
    }),
    Function::new("Sub", &[TIME], |call| {
        Ok(Value::object(this(call)?.since(time_argument(call, 0)?)))
    }),
    Function::new("Add", &[DURATION], |call| {
        Ok(Value::object(
            this(call)?.add(duration::argument(call).into()),
        ))
    }),
    Function::new("AddDate", &[Int, Int, Int], add_date),
    Function::new("Truncate", &[DURATION], |call| snap(call, 0)),
    Function::new("Round", &[DURATION], |call| {
        snap(call, duration::argument(call).max(0) / 2)
    }),
];

fn this<'a>(call: &Call<'a>) -> Result<&'a Time, Failure> {
    call.receiver()
}

fn unix(call: &Call, unit: i128) -> Outcome {
    Ok(Value::Int64(
        this(call)?.unix_nanos().div_euclid(unit) as i64
    ))
}

fn in_utc(call: &Call) -> Outcome {
    Ok(Value::object(Time {
        zone: Zone::utc(),
        ..*this(call)?
    }))
}

fn compare(call: &Call) -> Result<Ordering, Failure> {
    Ok(this(call)?
        .unix_nanos()
        .cmp(&time_argument(call, 0)?.unix_nanos()))
}

fn add_date(call: &Call) -> Outcome {
    let (time, old) = (this(call)?, this(call)?.civil());
    let civil = Civil {
        year: old.year.wrapping_add(call.int(0)),
        month: old.month.wrapping_add(call.int(1)),
        day: old.day.wrapping_add(call.int(2)),
        ..old
    };
    Ok(Value::object(Time::new(
        civil,
        time.nanos,
        time.zone.clone(),
    )))
}

/// Adds `ahead`, and then rounds down to a multiple of the call's argument. Zero truncates, and
/// half of the argument rounds. As in Go, multiples count from the year 1.
fn snap(call: &Call, ahead: i64) -> Outcome {
    let time = this(call)?.add(ahead.into());
    let excess = time
        .nanos_since_zero()
        .rem_euclid(duration::argument(call).max(1).into());
    Ok(Value::object(time.add(-excess)))
}

/// A month or a weekday: a number that prints as a name.
#[derive(Debug)]
struct Numbered {
    type_name: &'static str,
    number: i64,
    name: &'static str,
}

impl Object for Numbered {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn methods(&self) -> &'static [Function] {
        const {
            &[Function::new("String", &[], |call| {
                Ok(call.receiver::<Self>()?.name.into())
            })]
        }
    }

    fn text(&self) -> Option<String> {
        Some(self.name.into())
    }

    fn scalar(&self) -> Option<Value> {
        Some(Value::Int(self.number))
    }
}
