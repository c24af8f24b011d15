//! Template functions for dates and durations, such as `now` and `date`. The local zone is always
//! UTC, so that a render is the same on every machine.

mod duration;
mod layout;
mod methods;
mod moment;
mod parse;

use secateur_gotemplate::Param::{Any, Named, String as Text};
use secateur_gotemplate::{Call, Failure, Function, Param, Value};

use duration::{Duration, HOUR, MINUTE, SECOND};
pub(super) use moment::{Civil, Time, Zone};

use super::Outcome;
use super::cast::parse_saturating;

const TIME: Param = Named("time.Time");
const HTML_DATE: &[u8] = b"2006-01-02";

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("now", &[], |call| Time::now(call).map(Value::object)),
    Function::new("date", &[Text, Any], |call| {
        format(call, call.bytes(0), call.arg(1), "UTC")
    }),
    Function::new("dateInZone", &[Text, Any, Text], date_in_zone),
    Function::new("date_in_zone", &[Text, Any, Text], date_in_zone),
    Function::new("htmlDate", &[Any], |call| {
        format(call, HTML_DATE, call.arg(0), "UTC")
    }),
    Function::new("htmlDateInZone", &[Any, Text], |call| {
        format(call, HTML_DATE, call.arg(0), &call.text(1))
    }),
    Function::new("dateModify", &[Text, TIME], modify_or_keep),
    Function::new("date_modify", &[Text, TIME], modify_or_keep),
    Function::new("mustDateModify", &[Text, TIME], modify),
    Function::new("must_date_modify", &[Text, TIME], modify),
    Function::new("toDate", &[Text, Text], |call| {
        call.budget().step(call.bytes(0).len())?;
        Ok(Value::object(
            parse::parse(call.bytes(0), call.bytes(1)).unwrap_or_else(Time::zero),
        ))
    }),
    Function::new("mustToDate", &[Text, Text], |call| {
        call.budget().step(call.bytes(0).len())?;
        parse::parse(call.bytes(0), call.bytes(1))
            .map(Value::object)
            .ok_or_else(|| {
                Failure::new(format!(
                    "cannot parse the time {:?} as {:?}",
                    call.text(1),
                    call.text(0)
                ))
            })
    }),
    Function::new("unixEpoch", &[TIME], |call| {
        Ok(time_argument(call, 0)?.seconds.to_string().into())
    }),
    Function::new("ago", &[Any], |call| {
        Ok(Time::now(call)?
            .since(&time_or_now(call, call.arg(0))?)
            .round(SECOND)
            .to_string()
            .into())
    }),
    Function::new("duration", &[Any], |call| {
        let seconds = match call.arg(0) {
            Value::String(text) => parse_saturating(&text.to_text()),
            Value::Int64(seconds) => *seconds,
            _ => 0,
        };
        Ok(Duration(seconds.wrapping_mul(SECOND)).to_string().into())
    }),
    Function::new("durationRound", &[Any], duration_round),
];

/// Whether Go's YAML library would read the text as a time. `toYaml` has to quote such a string.
pub(super) fn is_yaml_timestamp(text: &str) -> bool {
    let layouts = [
        "2006-1-2T15:4:5.999999999Z07:00",
        "2006-1-2t15:4:5.999999999Z07:00",
        "2006-1-2 15:4:5.999999999",
        "2006-1-2",
    ];
    text.as_bytes().get(4) == Some(&b'-')
        && layouts
            .iter()
            .any(|layout| parse::parse(layout.as_bytes(), text.as_bytes()).is_some())
}

fn time_argument<'a>(call: &Call<'a>, index: usize) -> Result<&'a Time, Failure> {
    call.arg(index)
        .as_object()
        .ok_or_else(|| Failure::new("expected a time"))
}

/// Takes a time or an integer of seconds, and gives the current time for anything else, as Sprig
/// does. That includes a number from a values file, since it is a float.
fn time_or_now(call: &Call, value: &Value) -> Result<Time, Failure> {
    match (value, value.as_object::<Time>()) {
        (_, Some(time)) => Ok(time.clone()),
        (Value::Int(seconds) | Value::Int64(seconds), _) => Ok(Time {
            seconds: *seconds,
            ..Time::zero()
        }),
        _ => Time::now(call),
    }
}

fn format(call: &Call, layout: &[u8], time: &Value, zone: &str) -> Outcome {
    call.budget().step(layout.len())?;
    let time = time_or_now(call, time)?;
    Ok(layout::format(
        &Time {
            zone: Zone::named(zone, time.seconds),
            ..time
        },
        layout,
    )
    .into())
}

fn date_in_zone(call: &Call) -> Outcome {
    format(call, call.bytes(0), call.arg(1), &call.text(2))
}

fn modify(call: &Call) -> Outcome {
    let change = Duration::parse(&call.text(0))
        .ok_or_else(|| Failure::new(format!("invalid duration {:?}", call.text(0))))?;
    Ok(Value::object(time_argument(call, 1)?.add(change.0.into())))
}

fn modify_or_keep(call: &Call) -> Outcome {
    modify(call).or_else(|_| Ok(call.arg(1).clone()))
}

fn duration_round(call: &Call) -> Outcome {
    const DAY: i64 = 24 * HOUR;
    let nanos = match (call.arg(0), call.arg(0).as_object::<Time>()) {
        (_, Some(time)) => Time::now(call)?.since(time).0,
        (Value::String(text), _) => {
            Duration::parse(&text.to_text()).map_or(0, |duration| duration.0)
        }
        (Value::Int64(nanos), _) => *nanos,
        _ => 0,
    }
    .saturating_abs();
    let units = [
        (365 * DAY, "y"),
        (30 * DAY, "mo"),
        (DAY, "d"),
        (HOUR, "h"),
        (MINUTE, "m"),
        (SECOND, "s"),
    ];
    let largest = units.into_iter().find(|&(unit, _)| nanos > unit);
    Ok(largest.map_or("0s".into(), |(unit, name)| {
        format!("{}{name}", nanos / unit).into()
    }))
}
