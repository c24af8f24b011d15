//! Represents Go's `time.Time` as a template value, and converts it to and from calendar dates.
//!
//! The date functions, TOML's times and the validity of certificates all use this type.

use std::time::UNIX_EPOCH;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use secateur_gotemplate::{Call, Failure, Function, Object, Value};

use super::duration::{Duration, SECOND};
use super::{layout, methods};

const DAY: i64 = 86_400;
/// The seconds in 400 years, after which the calendar repeats, weekdays included. Go allows far
/// more years than `jiff` does, so dates are computed within one cycle and then shifted.
const CYCLE: i64 = 146_097 * DAY;
/// Go's zero time, the first of January of the year 1, in seconds since 1970.
const ZERO: i64 = -62_135_596_800;

#[derive(Clone, Debug)]
pub(in crate::functions) struct Time {
    /// Seconds since 1970.
    pub(in crate::functions) seconds: i64,
    pub(in crate::functions) nanos: i64,
    pub(in crate::functions) zone: Zone,
}

#[derive(Clone, Debug)]
pub(in crate::functions) struct Zone {
    /// An abbreviation such as `CET`. Empty if only the offset is known.
    pub(in crate::functions) name: String,
    /// Seconds east of Greenwich.
    pub(in crate::functions) offset: i64,
}

/// What a calendar and a clock show. Fields that are out of range carry over.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::functions) struct Civil {
    pub(in crate::functions) year: i64,
    pub(in crate::functions) month: i64,
    pub(in crate::functions) day: i64,
    pub(in crate::functions) hour: i64,
    pub(in crate::functions) minute: i64,
    pub(in crate::functions) second: i64,
}

impl Zone {
    pub(in crate::functions) fn utc() -> Self {
        Self {
            name: "UTC".into(),
            offset: 0,
        }
    }

    /// A zone known only by its offset.
    pub(in crate::functions) fn at_offset(offset: i64) -> Self {
        if offset == 0 {
            Self::utc()
        } else {
            Self {
                name: String::new(),
                offset,
            }
        }
    }

    /// The IANA zone as it is at that time, or UTC if there is none of that name.
    pub(super) fn named(name: &str, seconds: i64) -> Self {
        let find = || {
            let zone = TimeZone::get(name)
                .ok()
                .filter(|zone| zone.iana_name() == Some(name))?;
            let info = zone.to_offset_info(Timestamp::from_second(seconds).ok()?);
            Some(Self {
                name: info.abbreviation().into(),
                offset: info.offset().seconds().into(),
            })
        };
        (name != "UTC")
            .then(find)
            .flatten()
            .unwrap_or_else(Self::utc)
    }
}

impl Time {
    pub(super) fn zero() -> Self {
        Self {
            seconds: ZERO,
            nanos: 0,
            zone: Zone::utc(),
        }
    }

    pub(in crate::functions) fn now(call: &Call) -> Result<Self, Failure> {
        let elapsed = crate::host::now(call)?
            .duration_since(UNIX_EPOCH)
            .map_err(Failure::new)?;
        Ok(Self {
            seconds: 0,
            ..Self::zero()
        }
        .add(elapsed.as_nanos() as i128))
    }

    pub(in crate::functions) fn new(civil: Civil, nanos: i64, zone: Zone) -> Self {
        let months = i128::from(civil.year) * 12 + i128::from(civil.month) - 1;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        let first = DateTime::new(year.rem_euclid(400) as i16, month as i8, 1, 0, 0, 0, 0);
        let first = first
            .and_then(|first| TimeZone::UTC.to_timestamp(first))
            .map_or(0, Timestamp::as_second);
        let seconds = year.div_euclid(400) * i128::from(CYCLE)
            + (i128::from(civil.day) - 1) * i128::from(DAY)
            + i128::from(
                first + civil.hour * 3600 + civil.minute * 60 + civil.second - zone.offset,
            );
        Self {
            seconds: seconds as i64,
            nanos,
            zone,
        }
    }

    pub(super) fn unix_nanos(&self) -> i128 {
        i128::from(self.seconds) * i128::from(SECOND) + i128::from(self.nanos)
    }

    pub(super) fn nanos_since_zero(&self) -> i128 {
        self.unix_nanos() - i128::from(ZERO) * i128::from(SECOND)
    }

    pub(in crate::functions) fn add(&self, nanos: i128) -> Self {
        let (total, second) = (self.unix_nanos() + nanos, i128::from(SECOND));
        Self {
            seconds: total.div_euclid(second) as i64,
            nanos: total.rem_euclid(second) as i64,
            zone: self.zone.clone(),
        }
    }

    pub(super) fn since(&self, earlier: &Self) -> Duration {
        Duration::saturating(self.unix_nanos() - earlier.unix_nanos())
    }

    /// The same date in the cycle that starts in 1970, and the years to add to it.
    pub(super) fn in_cycle(&self) -> (DateTime, i64) {
        let local = self.seconds.wrapping_add(self.zone.offset);
        let moment =
            Timestamp::from_second(local.rem_euclid(CYCLE)).unwrap_or(Timestamp::UNIX_EPOCH);
        (
            TimeZone::UTC.to_datetime(moment),
            local.div_euclid(CYCLE) * 400,
        )
    }

    pub(in crate::functions) fn civil(&self) -> Civil {
        let (date, years) = self.in_cycle();
        Civil {
            year: years + i64::from(date.year()),
            month: date.month().into(),
            day: date.day().into(),
            hour: date.hour().into(),
            minute: date.minute().into(),
            second: date.second().into(),
        }
    }

    /// Sunday is 0.
    pub(super) fn weekday(&self) -> i64 {
        self.in_cycle().0.weekday().to_sunday_zero_offset().into()
    }

    pub(super) fn year_day(&self) -> i64 {
        self.in_cycle().0.day_of_year().into()
    }

    pub(in crate::functions) fn format(&self, layout: &str) -> String {
        String::from_utf8_lossy(&layout::format(self, layout.as_bytes())).into_owned()
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn methods(&self) -> &'static [Function] {
        methods::METHODS
    }

    fn text(&self) -> Option<String> {
        Some(self.format("2006-01-02 15:04:05.999999999 -0700 MST"))
    }

    fn marshal(&self) -> Value {
        self.format("2006-01-02T15:04:05.999999999Z07:00").into()
    }
}
