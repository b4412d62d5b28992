//! Facts about a person that are no codes: dates, ages, coordinates, and values after a label.

use std::ops::Range;

use super::cues;
use super::scan::Scan;
use super::words;
use crate::base::date::{WrittenDate, month_named};
use crate::base::entity::{Entity, Kind, Scope};

const AGE: Entity = Entity::common("age");
const DATETIME: Entity = Entity::common("datetime");
const COORDINATES: Entity = Entity::common("gps_coordinates");
const ZIP: Entity = Entity::common("us_zip_code");

impl Scan<'_> {
    /// `at` is the word's first digit.
    pub(super) fn fact(&mut self, word: &Range<usize>, at: usize) -> Option<usize> {
        let is_number = word.start == at;
        self.date(word).or_else(|| {
            is_number.then(|| self.coordinates(word).or_else(|| self.zip(word)).or_else(|| self.age(at)))?
        })
    }

    fn date(&mut self, word: &Range<usize>) -> Option<usize> {
        let is_birth = |start| {
            self.announces(start, Entity::BIRTH_DATE).is_some() || self.text[word.end..].starts_with(" geboren")
        };
        if !self.search.needs.dates && !is_birth(word.start) {
            return None;
        }
        let before = self.text[..word.start].trim_end_matches([' ', '.']);
        let month = before.trim_end_matches(char::is_alphabetic).len();
        let starts = [month_named(&before[month..]).map(|_| month), Some(word.start)];
        let read = |start: usize| Some((start, WrittenDate::read_start(&self.text[start..])?));
        let whole =
            starts.into_iter().flatten().filter_map(read).find(|(start, date)| self.is_boundary(start + date.len()));
        let Some((start, date)) = whole else { return self.part_of_date(word, starts[0]) };
        let entity = match () {
            () if is_birth(start) => Entity::BIRTH_DATE,
            // Eight bare digits or `1.2.10` are seldom a date.
            () if date.len() <= 8
                && !self.text[start..start + date.len()].contains(['/', '-', ' '])
                && self.announces(start, Entity::DATE).is_none() =>
            {
                return None;
            }
            () if date.has_clock() => DATETIME,
            () => Entity::DATE,
        };
        Some(self.add(start..start + date.len(), entity, 0.85))
    }

    /// A month's name with a day or a year: `March 25`, `25 March`, `March 2021`.
    fn part_of_date(&mut self, word: &Range<usize>, month_before: Option<usize>) -> Option<usize> {
        let number = self.text[word.clone()].trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']).parse::<u16>().ok()?;
        let (is_day, is_year) = ((1..=31).contains(&number), (1900..2100).contains(&number));
        let month_after = || {
            let rest = self.text[word.end..]
                .strip_prefix(' ')
                .filter(|rest| is_day && rest.starts_with(char::is_uppercase))?;
            let month = &rest[..rest.len() - rest.trim_start_matches(char::is_alphabetic).len()];
            month_named(month).map(|_| word.start..word.end + 1 + month.len())
        };
        let is_month = |start: &usize| (is_day || is_year) && self.text[*start..].starts_with(char::is_uppercase);
        let range = month_before.filter(is_month).map(|start| start..word.end).or_else(month_after)?;
        self.search.needs.dates.then(|| self.add(range, Entity::DATE, 0.6))
    }

    /// The end of a decimal with at least three places and at most `most` degrees.
    fn degrees(&self, start: usize, most: f64) -> Option<usize> {
        let point = self.run(start, |byte| byte.is_ascii_digit());
        if self.byte(point) != b'.' || !(1..=3).contains(&(point - start)) {
            return None;
        }
        let end = self.run(point + 1, |byte| byte.is_ascii_digit());
        (end - point > 3
            && self.is_boundary(end)
            && self.text[start..end].parse::<f64>().is_ok_and(|degrees| degrees <= most))
        .then_some(end)
    }

    fn coordinates(&mut self, word: &Range<usize>) -> Option<usize> {
        let end = self.degrees(word.start, 180.0)?;
        let start = word.start - usize::from(self.byte_before(word.start, 1) == b'-');
        let second = self.run(end, |byte| matches!(byte, b',' | b' ' | b'-'));
        let pair_end = self
            .degrees(word.start, 90.0)
            .filter(|_| self.byte(end) == b',' && second - end <= 3)
            .and_then(|_| self.degrees(second, 180.0));
        // Pairs below one degree are far more often probabilities than places off Africa.
        if let Some(pair_end) = pair_end.filter(|_| self.byte(word.start) != b'0' || self.byte(second) != b'0') {
            return Some(self.add(start..pair_end, COORDINATES, 0.7));
        }
        let (entity, _) = self.context(start).filter(|context| context.distance == 0)?.cue.of_kind(Kind::Coordinate)?;
        Some(self.add(start..end, entity, 0.8))
    }

    fn zip(&mut self, word: &Range<usize>) -> Option<usize> {
        let is_zip =
            self.run(word.start, |byte| byte.is_ascii_digit()) == word.start + 5 && matches!(word.len(), 5 | 10);
        let state = self.text[..word.start].strip_suffix(' ').filter(|_| is_zip)?.trim_end_matches(',');
        words::ends_with_state(state).then(|| self.add(word.clone(), ZIP, 0.7))
    }

    fn age(&mut self, start: usize) -> Option<usize> {
        const AFTER: [&str; 12] = [
            " years old",
            " year old",
            "-year-old",
            "-years-old",
            " years of age",
            " yrs old",
            " y/o",
            " y.o.",
            " yo",
            "yo",
            " Jahre alt",
            " años",
        ];
        let end = self.run(start, |byte| byte.is_ascii_digit());
        if !self.search.wants(AGE) || !self.text[start..end].parse().is_ok_and(|years: u32| years <= 125) {
            return None;
        }
        let follows = |unit: &&str| {
            self.text[end..].strip_prefix(unit).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let is_announced = || {
            self.is_boundary(end)
                && self
                    .context(start)
                    .is_some_and(|context| context.distance == 0 && context.cue.strength(AGE).is_some())
        };
        (AFTER.iter().any(follows) || is_announced()).then(|| self.add(start..end, AGE, 0.8))
    }
}

/// Finds what has no form of its own by its label, as in `Religion: Sikh`.
pub fn find_labelled(scan: &mut Scan) {
    const MAX_VALUE_BYTES: usize = 60;
    for colon in memchr::memchr2_iter(b':', b'=', scan.bytes) {
        let label = scan.text[..colon].trim_end_matches(['"', ' ']);
        let Some(context) = cues::before(scan.text, label.len()).filter(|context| context.distance == 0) else {
            continue;
        };
        let is_wanted = |&&(entity, is_strong): &&(Entity, bool)| {
            is_strong && entity.kind() == Kind::Other && entity.spec().scope == Scope::OnRequest && entity != AGE
        };
        let Some(&(entity, _)) = context.cue.entities.iter().find(is_wanted) else { continue };
        let start = scan.run(colon + 1, |byte| matches!(byte, b' ' | b'"' | b'\''));
        let rest = &scan.text[start..scan.text.floor_char_boundary(start + MAX_VALUE_BYTES)];
        let value = rest.split([',', ';', '\n', '\r', '"', '|', '<', '&', '\t']).next().unwrap_or(rest);
        let value = value.split(". ").next().unwrap_or(value).trim_end_matches([' ', '.', '\'']);
        // The next label is not part of it.
        let value =
            value.find([':', '=']).map_or(value, |next| value[..next].rsplit_once(' ').map_or("", |(value, _)| value));
        if !value.is_empty() {
            scan.add(start..start + value.len(), entity, 0.7);
        }
    }
}
