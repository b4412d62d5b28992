//! Dates as people write them: read, and written back in the same layout.

use std::fmt::Write;
use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Deserialize;

use super::value::Case;

/// English, German, French, Spanish and Portuguese.
#[rustfmt::skip]
const MONTHS: [[&str; 12]; 5] = [
    ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December"],
    ["Januar", "Februar", "März", "April", "Mai", "Juni", "Juli", "August", "September", "Oktober", "November", "Dezember"],
    ["Janvier", "Février", "Mars", "Avril", "Mai", "Juin", "Juillet", "Août", "Septembre", "Octobre", "Novembre", "Décembre"],
    ["Enero", "Febrero", "Marzo", "Abril", "Mayo", "Junio", "Julio", "Agosto", "Septiembre", "Octubre", "Noviembre", "Diciembre"],
    ["Janeiro", "Fevereiro", "Março", "Abril", "Maio", "Junho", "Julho", "Agosto", "Setembro", "Outubro", "Novembro", "Dezembro"],
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// A two-digit year below this is in the 2000s. It only decides leap days and weekdays.
const CENTURY_PIVOT: i16 = 50;

/// Which comes first in a date such as `03/04/2021`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum DateOrder {
    /// 3 April.
    #[serde(rename = "dmy", alias = "day_first")]
    DayFirst,
    /// March 4.
    #[serde(rename = "mdy", alias = "month_first")]
    MonthFirst,
}

/// A number or name within a date.
#[derive(Clone, Debug)]
struct Part {
    at: Range<usize>,
    number: i16,
}

/// A date found at the start of a text.
#[derive(Clone, Debug)]
pub struct WrittenDate<'a> {
    text: &'a str,
    year: Part,
    /// Where the order is free, `month` is the first of the two numbers.
    month: Part,
    day: Part,
    order_is_free: bool,
    month_names: Option<&'static [&'static str; 12]>,
    ordinal: Option<Range<usize>>,
    weekday: Option<Range<usize>>,
    clock: Option<Range<usize>>,
}

impl<'a> WrittenDate<'a> {
    /// Reads a text that is one date, with or without a time.
    pub fn read(text: &'a str) -> Option<Self> {
        Self::read_start(text).filter(|date| date.len() == text.len())
    }

    /// Reads the date that `text` starts with.
    pub fn read_start(text: &'a str) -> Option<Self> {
        let mut reader = Reader { text, at: 0 };
        let weekday = reader.attempt(|reader| {
            let word = reader.word()?;
            WEEKDAYS.iter().find(|name| abbreviates(&text[word.clone()], name))?;
            reader.gap().then_some(word)
        });
        let mut date = reader.attempt(Reader::numeric).or_else(|| reader.named())?;
        date.weekday = weekday;
        date.clock = reader.attempt(Reader::clock);
        date.text = &text[..reader.at];
        let continues = text.as_bytes().get(reader.at).is_some_and(u8::is_ascii_alphanumeric);
        let exists = date.in_order(DateOrder::MonthFirst).or(date.in_order(DateOrder::DayFirst)).is_some();
        (exists && !continues).then_some(date)
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn has_clock(&self) -> bool {
        self.clock.is_some()
    }

    /// The time of day as it is written, and the zone after it.
    pub fn clock(&self) -> Option<(&'a str, &'a str)> {
        self.clock.clone().map(|clock| (&self.text[clock.clone()], &self.text[clock.end..]))
    }

    /// The order that this date proves, as `25/12/2020` does.
    pub fn proven_order(&self) -> Option<DateOrder> {
        match (self.order_is_free, self.month.number > 12, self.day.number > 12) {
            (true, true, _) => Some(DateOrder::DayFirst),
            (true, _, true) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    /// The order in which to read this date, unless it could be two days and nothing says which.
    pub fn order(&self, of_column: Option<DateOrder>) -> Option<DateOrder> {
        if !self.order_is_free {
            return Some(DateOrder::MonthFirst);
        }
        // Those who write dates with dots put the day first.
        let by_custom = self.text[self.month.at.end..].starts_with('.').then_some(DateOrder::DayFirst);
        self.proven_order().or(of_column).or(by_custom)
    }

    pub fn in_order(&self, order: DateOrder) -> Option<Date> {
        let (month, day) = self.month_and_day(order);
        let century = match (self.year.at.len(), self.year.number < CENTURY_PIVOT) {
            (2, true) => 2000,
            (2, false) => 1900,
            _ => 0,
        };
        Date::new(century + self.year.number, month.number as i8, day.number as i8).ok()
    }

    fn month_and_day(&self, order: DateOrder) -> (&Part, &Part) {
        if self.order_is_free && order == DateOrder::DayFirst {
            (&self.day, &self.month)
        } else {
            (&self.month, &self.day)
        }
    }

    /// Appends `date` in this date's layout, with its time of day unless `at_midnight`.
    pub fn write(&self, date: Date, order: DateOrder, at_midnight: bool, out: &mut String) {
        let (month, day) = self.month_and_day(order);
        let padded = match self.month_names {
            Some(_) => day.at.len() == 2 && (day.number < 10 || !self.text.contains(' ')),
            None => month.at.len() == 2 && day.at.len() == 2,
        };
        let width = if padded { 2 } else { 1 };
        let mut at = 0;
        while let Some(character) = self.text[at..].chars().next() {
            let here = |range: &Option<Range<usize>>| range.clone().filter(|range| range.start == at);
            // Writing to a `String` cannot fail.
            at = if at == self.year.at.start {
                let digits = self.year.at.len();
                let _ = write!(out, "{:0digits$}", if digits == 2 { date.year() % 100 } else { date.year() });
                self.year.at.end
            } else if at == day.at.start {
                let _ = write!(out, "{:0width$}", date.day());
                day.at.end
            } else if at == month.at.start {
                match self.month_names {
                    Some(names) => push_name(&self.text[month.at.clone()], names, date.month() - 1, out),
                    None => _ = write!(out, "{:0width$}", date.month()),
                }
                month.at.end
            } else if let Some(range) = here(&self.weekday) {
                push_name(&self.text[range.clone()], &WEEKDAYS, date.weekday().to_monday_zero_offset(), out);
                range.end
            } else if let Some(range) = here(&self.ordinal) {
                push_ordinal(&self.text[range.clone()], date.day(), out);
                range.end
            } else if let Some(range) = here(&self.clock).filter(|_| at_midnight) {
                push_midnight(&self.text[range.clone()], out);
                range.end
            } else {
                out.push(character);
                at + character.len_utf8()
            };
        }
    }
}

/// Reads a time since 1970, and gives it in UTC with its ticks a second. The number of digits tells
/// the unit, for times from 1973 on.
pub fn read_epoch(text: &str) -> Option<(DateTime, i128)> {
    let ticks = match text.len() {
        9 | 10 => 1,
        12 | 13 => 1_000,
        15 | 16 => 1_000_000,
        18 | 19 => 1_000_000_000,
        _ => return None,
    };
    let count: u64 = text.parse().ok()?;
    Some((
        Offset::UTC.to_datetime(Timestamp::from_nanosecond(i128::from(count) * (1_000_000_000 / ticks)).ok()?),
        ticks,
    ))
}

#[inline]
fn abbreviates(word: &str, name: &str) -> bool {
    let spells_start = || {
        let mut name_letters = name.chars().flat_map(char::to_lowercase);
        word.chars().flat_map(char::to_lowercase).all(|letter| name_letters.next() == Some(letter))
            && (word.chars().count() <= 4 || name_letters.next().is_none())
    };
    // Nearly every word is turned down by its first bytes, which need no Unicode tables.
    let starts_alike = || word.bytes().zip(name.bytes()).take(3).all(|(own, other)| (own ^ other) & !0x20 == 0);
    (3..=name.len()).contains(&word.len()) && starts_alike() && spells_start()
}

/// The names of the months in the language of `word`, and the number of its month.
pub fn month_named(word: &str) -> Option<(&'static [&'static str; 12], i16)> {
    let find = |whole: bool| {
        MONTHS.iter().find_map(|names| {
            let fits = |name: &&str| (!whole || name.len() == word.len()) && abbreviates(word, name);
            Some((names, names.iter().position(fits)? as i16 + 1))
        })
    };
    find(true).or_else(|| find(false))
}

fn push_name(old: &str, names: &[&str], index: i8, out: &mut String) {
    let new = names[index as usize];
    let was_whole = names.iter().any(|name| name.len() == old.len() && abbreviates(old, name));
    // "May" is whole, but in `03-MAY-21` it stands where other months are cut to three letters.
    let keep_whole = was_whole && (old.len() > 3 || out.is_empty() || out.ends_with(' '));
    // Three letters cannot tell "juin" from "juillet".
    let letters = if new.starts_with("Jui") { 4 } else { 3 };
    let end = new.char_indices().nth(letters).filter(|_| !keep_whole).map_or(new.len(), |(at, _)| at);
    Case::of(old).push(&new[..end], out);
}

fn push_ordinal(old: &str, day: i8, out: &mut String) {
    let suffix = match (old.eq_ignore_ascii_case("er"), day) {
        (true, 1) => "er",
        (true, _) => "",
        (false, 1 | 21 | 31) => "st",
        (false, 2 | 22) => "nd",
        (false, 3 | 23) => "rd",
        (false, _) => "th",
    };
    Case::of(old).push(suffix, out);
}

fn push_midnight(mut clock: &str, out: &mut String) {
    if clock.ends_with(['m', 'M']) {
        out.push_str("12");
        clock = clock.trim_start_matches(|character: char| character.is_ascii_digit());
    }
    out.extend(clock.chars().map(|character| match character {
        '0'..='9' => '0',
        'P' => 'A',
        'p' => 'a',
        other => other,
    }));
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let found = read(self);
        if found.is_none() {
            self.at = start;
        }
        found
    }

    /// Takes the first of `options` that comes next.
    fn take(&mut self, options: &[&'static str]) -> Option<&'static str> {
        let rest = &self.text.as_bytes()[self.at..];
        let next =
            |option: &&&str| rest.get(..option.len()).is_some_and(|next| next.eq_ignore_ascii_case(option.as_bytes()));
        let found = options.iter().find(next)?;
        self.at += found.len();
        Some(found)
    }

    fn digits(&mut self) -> Range<usize> {
        let start = self.at;
        self.at += self.text[start..].bytes().take(20).take_while(u8::is_ascii_digit).count();
        start..self.at
    }

    fn part(&self, at: Range<usize>) -> Option<Part> {
        Some(Part { number: self.text[at.clone()].parse().ok()?, at })
    }

    fn number(&mut self, lengths: [usize; 2]) -> Option<Part> {
        self.attempt(|reader| {
            let at = reader.digits();
            lengths.contains(&at.len()).then(|| reader.part(at))?
        })
    }

    fn word(&mut self) -> Option<Range<usize>> {
        let start = self.at;
        let letters = self.text[start..].chars().take(12).take_while(|letter| letter.is_alphabetic());
        self.at += letters.map(char::len_utf8).sum::<usize>();
        (self.at > start).then_some(start..self.at)
    }

    fn gap(&mut self) -> bool {
        self.take(&[" of ", " de ", "., ", ", ", ". ", " , ", "  ", " ", "-", "/", ".", ","]).is_some()
    }

    fn date(&self, year: Part, month: Part, day: Part) -> WrittenDate<'a> {
        let text = self.text;
        WrittenDate {
            text,
            year,
            month,
            day,
            order_is_free: false,
            month_names: None,
            ordinal: None,
            weekday: None,
            clock: None,
        }
    }

    fn numeric(&mut self) -> Option<WrittenDate<'a>> {
        let at = self.digits();
        if at.len() == 8 {
            let part = |from, to| self.part(at.start + from..at.start + to);
            let date = self.date(part(0, 4)?, part(4, 6)?, part(6, 8)?);
            return (1800..2200).contains(&date.year.number).then_some(date);
        }
        let first = self.part(at)?;
        let separator = self.take(&["-", "/", ". ", ".", "年"])?;
        let second = self.number([1, 2])?;
        self.take(&[if separator == "年" { "月" } else { separator }])?;
        if first.at.len() == 4 {
            let day = self.number([1, 2])?;
            self.take(&["日"]);
            return Some(self.date(first, second, day));
        }
        let year = self.number([2, 4]).filter(|_| first.at.len() <= 2)?;
        Some(WrittenDate { order_is_free: true, ..self.date(year, first, second) })
    }

    fn day(&mut self) -> Option<(Part, Option<Range<usize>>)> {
        let day = self.number([1, 2])?;
        let ordinal = self.take(&["st", "nd", "rd", "th", "er"]).map(|_| day.at.end..self.at);
        Some((day, ordinal))
    }

    fn named(&mut self) -> Option<WrittenDate<'a>> {
        let leading_year = self.number([4, 4]);
        let leading_day = if leading_year.is_none() { self.day() } else { None };
        if leading_year.is_some() || leading_day.is_some() {
            self.gap();
        }
        let at = self.word()?;
        let (names, number) = month_named(&self.text[at.clone()])?;
        let (day, ordinal) = leading_day.or_else(|| self.gap().then(|| self.day())?)?;
        let year = leading_year.or_else(|| {
            self.gap();
            // In "3 May 10:30", the 10 is no year.
            self.number([2, 4]).filter(|year| year.at.len() == 4 || !self.text[self.at..].starts_with(':'))
        })?;
        Some(WrittenDate { month_names: Some(names), ordinal, ..self.date(year, Part { at, number }, day) })
    }

    /// The time of day. Its zone is read too, but lies outside the range.
    fn clock(&mut self) -> Option<Range<usize>> {
        self.take(&["T", " at ", ", ", " ", ":"])?;
        let start = self.number([1, 2])?.at.start;
        self.take(&[":"])?;
        self.number([2, 2])?;
        self.attempt(|reader| reader.take(&[":"]).and_then(|_| reader.number([2, 2])));
        self.attempt(|reader| reader.take(&[".", ","]).filter(|_| !reader.digits().is_empty()));
        self.ending(&[" am", " pm", "am", "pm"]);
        let clock = start..self.at;
        self.attempt(|reader| {
            reader.take(&["+", "-", " +", " -"])?;
            reader.number([2, 4])?;
            reader.attempt(|reader| reader.take(&[":"]).and_then(|_| reader.number([2, 2])));
            Some(())
        });
        self.ending(&[
            "Z", " UTC", " GMT", " CET", " CEST", " BST", " EST", " EDT", " CST", " CDT", " MST", " MDT", " PST",
            " PDT",
        ]);
        Some(clock)
    }

    /// Takes one of `options` unless it is the start of a longer word.
    fn ending(&mut self, options: &[&'static str]) {
        self.attempt(|reader| reader.take(options).filter(|_| reader.word().is_none()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str, at_midnight: bool) -> String {
        let date = WrittenDate::read(text).unwrap_or_else(|| panic!("{text} is not read"));
        let mut out = String::new();
        date.write(jiff::civil::date(2001, 2, 3), date.order(None).unwrap(), at_midnight, &mut out);
        out
    }

    #[test]
    fn a_date_is_written_back_in_its_layout() {
        for (old, new) in [
            ("1985-12-25", "2001-02-03"),
            ("19851225", "20010203"),
            ("25/12/1985", "03/02/2001"),
            ("3/25/85", "2/3/01"),
            ("05.06.1985", "03.02.2001"),
            ("December 25th, 1985", "February 3rd, 2001"),
            ("25-MAY-85", "03-FEB-01"),
            ("25 May 1985", "3 February 2001"),
            ("25. März 1985", "3. Februar 2001"),
            ("25 de marzo de 1985", "3 de febrero de 2001"),
            ("1985年12月25日", "2001年02月03日"),
            ("1985-12-25T10:11:12.123+02:00", "2001-02-03T10:11:12.123+02:00"),
            ("Wed, 25 Dec 1985 10:11:12 GMT", "Sat, 3 Feb 2001 10:11:12 GMT"),
        ] {
            assert_eq!(rewritten(old, false), new);
        }
    }

    #[test]
    fn midnight_keeps_the_clock_layout_and_the_zone() {
        assert_eq!(rewritten("1985-12-25 10:11:12.5+02:00", true), "2001-02-03 00:00:00.0+02:00");
        assert_eq!(rewritten("12/25/1985 3:45 PM", true), "02/03/2001 12:00 AM");
    }

    #[test]
    fn an_open_order_is_not_guessed() {
        let date = WrittenDate::read("03/04/2021").unwrap();
        assert_eq!(date.order(None), None);
        assert_eq!(date.in_order(DateOrder::DayFirst), Some(jiff::civil::date(2021, 4, 3)));
    }

    #[test]
    fn what_is_no_date_is_not_read() {
        for text in ["2021-02-30", "13/13/2020", "12345678", "1.2.3", "Marching 3, 2020", "2021-01-015", ""] {
            assert!(WrittenDate::read(text).is_none(), "{text}");
        }
    }
}
