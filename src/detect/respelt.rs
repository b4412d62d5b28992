//! Finds a known number or date in a text that writes it in another way.

use std::ops::Range;

use super::numbers::{DIGITS, LEAST_DIGITS};
use crate::base::date::{DateOrder, WrittenDate};

/// A country code or trunk prefix may stand before this many digits in one spelling and not in the other.
const TELLING_DIGITS: u32 = 9;
const MAX_DIGITS: u32 = 15;
/// As in "the 19th of March, 1984".
const MAX_DATE_BYTES: usize = 24;

/// How many digits a number has, and the last of them.
#[derive(Clone, Copy, Default)]
struct Digits {
    count: u32,
    last: u64,
}

impl Digits {
    fn with(self, digit: u8) -> Self {
        Self { count: self.count + 1, last: (self.last * 10 + u64::from(digit - b'0')) % 10u64.pow(TELLING_DIGITS) }
    }
}

#[inline]
pub fn find_number(number: &str, text: &str, mut add: impl FnMut(Range<usize>)) {
    let (bytes, mut from, mut known) = (text.as_bytes(), 0, None);
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    while let Some(start) = DIGITS.find(bytes, from) {
        let (mut written, mut at) = (Digits::default(), start);
        from = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        while written.count < MAX_DIGITS && byte(at).is_ascii_digit() {
            (written, at) = (written.with(bytes[at]), at + 1);
            if written.count >= LEAST_DIGITS && !byte(at).is_ascii_alphanumeric() {
                let known = known.get_or_insert_with(|| {
                    number.bytes().filter(u8::is_ascii_digit).fold(Digits::default(), Digits::with)
                });
                if known.last == written.last
                    && (known.count == written.count || known.count.min(written.count) >= TELLING_DIGITS)
                {
                    let has_opener = matches!(byte(start.wrapping_sub(1)), b'+' | b'(');
                    add(start - usize::from(has_opener)..at);
                    from = at;
                    break;
                }
            }
            at += bytes[at..].iter().take(2).take_while(|byte| b" -./()".contains(byte)).count();
        }
    }
}

#[inline]
pub fn find_date(date: &str, text: &str, mut add: impl FnMut(Range<usize>)) {
    let readings = |date: &WrittenDate| [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| date.in_order(order));
    let Some(mut from) = DIGITS.find(text.as_bytes(), 0) else { return };
    // Every spelling that can be read has the year's last two digits.
    let Some(known) = WrittenDate::read(date).map(|date| readings(&date)) else { return };
    let Some(year) = known.iter().flatten().next().map(|date| format!("{:02}", date.year() % 100)) else { return };
    let mut tried = 0;
    while let Some(at) = text[from..].find(&year).map(|offset| from + offset) {
        let starts_word =
            |&start: &usize| text.is_char_boundary(start) && !text[..start].ends_with(char::is_alphanumeric);
        let mention = |start: usize| {
            let written = WrittenDate::read_start(&text[start..])?;
            readings(&written)
                .iter()
                .any(|reading| reading.is_some() && known.contains(reading))
                .then(|| start..start + written.len())
        };
        let found = (at.saturating_sub(MAX_DATE_BYTES).max(tried)..=at).filter(starts_word).find_map(mention);
        from = found.as_ref().map_or(0, |range| range.end).max(at + 1);
        tried = from;
        found.into_iter().for_each(&mut add);
    }
}
