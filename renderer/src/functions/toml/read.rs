//! Parses TOML for `fromToml`, into the values that Go's decoder would make.
//!
//! The `toml` crate does the parsing. This module chooses the Go types, which a template can see
//! through `typeOf`.

use secateur_gotemplate::{Budget, Failure, List, Map, Type, Value};
use toml::de::{DeTable, DeValue};
use toml::value::{Datetime, Offset};

use crate::functions::Outcome;
use crate::functions::time::{Civil, Time, Zone};

const TABLES: &Type = &Type::named("[]map[string]interface {}");

/// The zones that Go gives to times that have none, and how it writes such times.
pub(super) const LOCAL_ZONES: [(&str, &str); 3] = [
    ("datetime-local", "2006-01-02T15:04:05.999999999"),
    ("date-local", "2006-01-02"),
    ("time-local", "15:04:05.999999999"),
];

pub(super) fn from_toml(bytes: &[u8], budget: &Budget) -> Outcome {
    budget.step(bytes.len())?;
    budget.fits(bytes.len().saturating_mul(128))?;
    let text = str::from_utf8(bytes).map_err(|_| Failure::new("toml: invalid UTF-8"))?;
    let document = DeTable::parse(text).map_err(|error| {
        let before = error
            .span()
            .and_then(|span| bytes.get(..span.start))
            .unwrap_or(bytes);
        Failure::new(format!(
            "toml: line {}: {}",
            memchr::memchr_iter(b'\n', before).count() + 1,
            error.message()
        ))
    })?;
    Reader { text, budget }.table(document.get_ref())
}

struct Reader<'a> {
    text: &'a str,
    budget: &'a Budget,
}

impl Reader<'_> {
    fn table(&self, table: &DeTable) -> Outcome {
        let entries = table
            .iter()
            .map(|(key, value)| Ok((key.get_ref().as_ref(), self.value(value)?)));
        entries.collect::<Result<Map, _>>().map(Value::from)
    }

    fn value(&self, value: &toml::Spanned<DeValue>) -> Outcome {
        let out_of_range = |error| Failure::new(format!("toml: {error}"));
        match value.get_ref() {
            DeValue::String(text) => Ok(text.as_ref().into()),
            DeValue::Boolean(truth) => Ok((*truth).into()),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map(Value::Int64)
                .map_err(out_of_range),
            DeValue::Float(number) => number
                .as_str()
                .parse()
                .map(Value::Float)
                .map_err(Failure::new),
            DeValue::Datetime(time) => Ok(Value::object(to_time(time))),
            DeValue::Table(table) => self.budget.descend(|| self.table(table)),
            DeValue::Array(items) => self.budget.descend(|| {
                // Go gives a `[[header]]` array another type than an inline array of tables. Only
                // the source text tells the two apart.
                let has_header = |item: &toml::Spanned<DeValue>| {
                    item.get_ref().is_table()
                        && self
                            .text
                            .get(item.span())
                            .is_some_and(|source| source.starts_with('['))
                };
                let go_type = if items.first().is_some_and(has_header) {
                    TABLES
                } else {
                    List::ANY
                };
                let items = items.iter().map(|item| self.value(item));
                Ok(List::typed(go_type, items.collect::<Result<_, _>>()?).into())
            }),
        }
    }
}

fn to_time(parts: &Datetime) -> Time {
    let (mut civil, mut nanos) = (
        Civil {
            month: 1,
            day: 1,
            ..Civil::default()
        },
        0,
    );
    if let Some(date) = parts.date {
        (civil.year, civil.month, civil.day) =
            (date.year.into(), date.month.into(), date.day.into());
    }
    if let Some(time) = parts.time {
        (civil.hour, civil.minute) = (time.hour.into(), time.minute.into());
        (civil.second, nanos) = (
            time.second.unwrap_or(0).into(),
            time.nanosecond.unwrap_or(0).into(),
        );
    }
    let local = |index: usize| Zone {
        name: LOCAL_ZONES[index].0.into(),
        offset: 0,
    };
    let zone = match (parts.offset, parts.date, parts.time) {
        (Some(Offset::Z), ..) => Zone::utc(),
        (Some(Offset::Custom { minutes }), ..) => Zone::at_offset(i64::from(minutes) * 60),
        (None, Some(_), Some(_)) => local(0),
        (None, Some(_), None) => local(1),
        (None, None, _) => local(2),
    };
    Time::new(civil, nanos, zone)
}
