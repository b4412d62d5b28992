//! Shifts and truncates dates, in the layout in which they were written.

use std::fmt::Write;
use std::ops::RangeInclusive;

use jiff::Span;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Deserialize;

use super::numbers::keyed_amount;
use super::{Outcome, Secrets, Subject};
use crate::base::date::{DateOrder, WrittenDate, read_epoch};

const OPEN_ORDER: &str = "has a date whose day and month could be either way round, and its first values do not settle which; \
    set `date_order` to `dmy` or `mdy` in the rule";

/// What a rule says about how its dates are written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DateReading {
    pub order: Option<DateOrder>,
    /// strftime patterns, tried before the spellings that are known anyway.
    pub formats: Vec<String>,
}

/// What is left of a date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    /// The first day of its year.
    #[default]
    Year,
    /// The first day of its month.
    Month,
    /// Its day, without the time.
    Day,
}

enum Layout<'a> {
    Written(WrittenDate<'a>, DateOrder),
    Pattern(&'a str, Box<BrokenDownTime>),
    /// Time since 1970, in this many ticks a second.
    Epoch(i128, Time),
}

/// `needs_month` is false where day and month are both thrown away.
fn read<'a>(subject: &Subject<'a>, reading: &'a DateReading, needs_month: bool) -> Result<(Date, Layout<'a>), Outcome> {
    let text = subject.value.text.trim();
    for format in &reading.formats {
        if let Ok(parsed) = BrokenDownTime::parse(format, text)
            && let Ok(date) = parsed.to_date()
        {
            return Ok((date, Layout::Pattern(format, Box::new(parsed))));
        }
    }
    if let Some(written) = WrittenDate::read(text) {
        let known = reading.order.or(written.order(subject.habits.date_order));
        let order = known.or((!needs_month).then_some(DateOrder::MonthFirst)).ok_or(Outcome::Failed(OPEN_ORDER))?;
        return Ok((written.in_order(order).ok_or(Outcome::Unreadable)?, Layout::Written(written, order)));
    }
    let (time, ticks) = read_epoch(text).ok_or(Outcome::Unreadable)?;
    Ok((time.date(), Layout::Epoch(ticks, time.time())))
}

fn write(layout: Layout, date: Date, at_midnight: bool, out: &mut String) -> Option<()> {
    if date.year() < 0 {
        return None;
    }
    match layout {
        Layout::Written(written, order) => written.write(date, order, at_midnight, out),
        Layout::Pattern(format, parsed) => {
            let time = if at_midnight { Time::midnight() } else { parsed.to_time().ok()? };
            let mut new = BrokenDownTime::from(date.to_datetime(time));
            new.set_offset(parsed.offset());
            out.push_str(&new.to_string(format).ok()?);
        }
        Layout::Epoch(ticks, time) => {
            let moment =
                Offset::UTC.to_timestamp(date.to_datetime(if at_midnight { Time::midnight() } else { time })).ok()?;
            write!(out, "{}", moment.as_nanosecond() / (1_000_000_000 / ticks)).ok()?;
        }
    }
    Some(())
}

pub fn shift(
    secrets: &Secrets,
    subject: &Subject,
    days: RangeInclusive<i64>,
    reading: &DateReading,
    out: &mut String,
) -> Outcome {
    let (date, layout) = match read(subject, reading, true) {
        Ok(read) => read,
        Err(outcome) => return outcome,
    };
    let own = [date.year(), date.day_of_year()].map(i16::to_le_bytes);
    let by = subject.by.map_or(own.as_flattened(), str::as_bytes);
    let days = keyed_amount(secrets.choose(b'D', by).wide(), (*days.start()).into(), (*days.end()).into());
    let shifted = Span::new().try_days(days as i64).and_then(|span| date.checked_add(span));
    shifted.ok().and_then(|date| write(layout, date, false, out)).into()
}

pub fn truncate(
    subject: &Subject,
    to: Period,
    earliest_year: Option<i16>,
    reading: &DateReading,
    out: &mut String,
) -> Outcome {
    let text = subject.value.text.trim();
    let earliest = earliest_year.unwrap_or(0);
    if let Some(year) = text.parse::<i16>().ok().filter(|year| (1800..2200).contains(year)) {
        return write!(out, "{}", year.max(earliest)).ok().into();
    }
    let (date, layout) = match read(subject, reading, to == Period::Month) {
        Ok(read) => read,
        Err(outcome) => return outcome,
    };
    let truncated = match to {
        _ if date.year() < earliest => Date::new(earliest, 1, 1).ok(),
        Period::Year => Some(date.first_of_year()),
        Period::Month => Some(date.first_of_month()),
        Period::Day => Some(date),
    };
    truncated.and_then(|date| write(layout, date, true, out)).into()
}
