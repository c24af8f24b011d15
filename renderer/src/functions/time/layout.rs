//! Formats a time by one of Go's layouts.
//!
//! A layout has no `%` codes. It shows how one reference time, `Mon Jan 2 15:04:05 MST 2006`, would
//! be written, so `2006-01-02` means year, month and day. The `parse` module splits layouts into
//! the same pieces to read a time.

use super::Time;

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

/// The parts of the reference time that a layout can contain. The first match wins, so where one is
/// a prefix of another, the longer comes first.
const FIELDS: [&str; 33] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "002",
    "15",
    "1",
    "2006",
    "2",
    "_2",
    "__2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
    "Z07",
];

#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Byte(u8),
    /// One of [`FIELDS`].
    Field(&'static str),
    /// A point or a comma, then zeros, or nines if trailing zeros are to be dropped.
    Fraction(&'a [u8]),
}

pub(super) fn pieces(mut layout: &[u8]) -> impl Iterator<Item = Piece<'_>> + Clone {
    std::iter::from_fn(move || {
        let (piece, length) = first_piece(layout)?;
        layout = &layout[length..];
        Some(piece)
    })
}

fn first_piece(layout: &[u8]) -> Option<(Piece<'_>, usize)> {
    if let [b'.' | b',', digit @ (b'0' | b'9'), ..] = layout {
        let length = 1 + layout[1..].iter().take_while(|&byte| byte == digit).count();
        if !layout.get(length).is_some_and(u8::is_ascii_digit) {
            return Some((Piece::Fraction(&layout[..length]), length));
        }
    }
    // As in Go, `Month` is plain text and not `Mon`, and `_2006` is an underscore and a year.
    let is_field = |field: &&str| match (layout.strip_prefix(field.as_bytes()), *field) {
        (Some(after), "Jan" | "Mon") => !after.first().is_some_and(u8::is_ascii_lowercase),
        (Some(after), "_2") => !after.starts_with(b"006"),
        (after, _) => after.is_some(),
    };
    match FIELDS.into_iter().find(is_field) {
        Some(field) => Some((Piece::Field(field), field.len())),
        None => Some((Piece::Byte(*layout.first()?), 1)),
    }
}

pub(super) fn format(time: &Time, layout: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for piece in pieces(layout) {
        match piece {
            Piece::Byte(byte) => out.push(byte),
            Piece::Field(name) => out.extend(field(time, name).bytes()),
            Piece::Fraction(pattern) => {
                let all = format!("{}{:09}", char::from(pattern[0]), time.nanos);
                let shown = &all[..pattern.len().min(all.len())];
                out.extend(
                    if pattern[1] == b'9' {
                        shown.trim_end_matches(['0', '.', ','])
                    } else {
                        shown
                    }
                    .bytes(),
                );
            }
        }
    }
    out
}

fn field(time: &Time, name: &str) -> String {
    let civil = time.civil();
    let padded = |number: i64| {
        format!(
            "{}{:02$}",
            if number < 0 { "-" } else { "" },
            number.abs(),
            name.len()
        )
    };
    match name {
        "2006" => padded(civil.year),
        "06" => padded(civil.year.max(0) % 100),
        "January" => MONTHS[civil.month as usize - 1].into(),
        "Jan" => MONTHS[civil.month as usize - 1][..3].into(),
        "1" | "01" => padded(civil.month),
        "Monday" => WEEKDAYS[time.weekday() as usize].into(),
        "Mon" => WEEKDAYS[time.weekday() as usize][..3].into(),
        "2" | "02" => padded(civil.day),
        "_2" => format!("{:2}", civil.day),
        "002" => padded(time.year_day()),
        "__2" => format!("{:3}", time.year_day()),
        "15" => padded(civil.hour),
        "3" | "03" => padded((civil.hour + 11) % 12 + 1),
        "4" | "04" => padded(civil.minute),
        "5" | "05" => padded(civil.second),
        "PM" => if civil.hour < 12 { "AM" } else { "PM" }.into(),
        "pm" => if civil.hour < 12 { "am" } else { "pm" }.into(),
        "MST" if time.zone.name.is_empty() => offset(time.zone.offset, "-0700"),
        "MST" => time.zone.name.clone(),
        _ => offset(time.zone.offset, name),
    }
}

fn offset(seconds: i64, pattern: &str) -> String {
    if seconds == 0 && pattern.starts_with('Z') {
        return "Z".into();
    }
    let (sign, size) = (if seconds <= -60 { '-' } else { '+' }, seconds.abs());
    let colon = if pattern.contains(':') { ":" } else { "" };
    let mut text = format!(
        "{sign}{:02}{colon}{:02}{colon}{:02}",
        size / 3600,
        size / 60 % 60,
        size % 60
    );
    text.truncate(pattern.len());
    text
}
