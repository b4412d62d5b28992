//! Finds in a record's text what the record's own personal columns hold.

use std::ops::Range;

use super::accounts::is_shared_account;
use super::columns::names_organisation;
use super::custom::stands_whole;
use super::numbers::{DIGITS, LEAST_BARE_DIGITS};
use super::{Finding, Search, respelt, words};
use crate::base::date::month_named;
use crate::base::entity::{Entity, Kind};
use crate::base::simd::ByteSet;
use crate::base::value::{Basis, is_placeholder};

/// With more, the time for a record would grow with the square of its size.
const MAX_FACTS: usize = 256;
const MAX_FACT_BYTES: usize = 200;
const SHORTEST_MENTION_BYTES: usize = 10;
const GIVEN: Entity = Entity::common("first_name");
const FAMILY: Entity = Entity::common("last_name");

/// The personal values of one record.
#[derive(Default)]
pub struct RecordFacts {
    text: String,
    facts: Vec<Fact>,
    has_short_number: bool,
    /// Some fact can be written in other ways.
    has_spellings: bool,
}

/// A value, or one word of a name.
struct Fact {
    range: Range<usize>,
    entity: Entity,
    is_name: bool,
    /// The model found it in free text, so it counts only there.
    is_guessed: bool,
}

impl RecordFacts {
    /// Whether values of this entity could go unnoticed in text without their column's help.
    pub fn helps_to_find(entity: Entity) -> bool {
        entity == const { Entity::common("city") }
            || matches!(
                entity.kind(),
                Kind::FullName
                    | Kind::GivenName
                    | Kind::FamilyName
                    | Kind::Street
                    | Kind::BirthDate
                    | Kind::Phone
                    | Kind::Ssn
                    | Kind::Code
                    | Kind::Username
            )
    }

    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.facts.clear();
        (self.has_short_number, self.has_spellings) = (false, false);
    }

    /// Whether a phone or Social Security number here has too few digits to be known by its form.
    #[inline]
    pub fn has_short_number(&self) -> bool {
        self.has_short_number
    }

    #[inline]
    pub fn add(&mut self, entity: Entity, value: &str) {
        let value = value.trim_ascii();
        match entity.kind() {
            _ if value.len() > MAX_FACT_BYTES => {}
            // The words of "Valley Medical Center" are nobody's name elsewhere.
            Kind::FullName if value.len() > 8 && names_organisation(value) => self.push(entity, value, false),
            Kind::FullName | Kind::GivenName | Kind::FamilyName => self.add_name(entity, value),
            // A short number is as likely to be an amount.
            _ if value.len() < 5 => {}
            Kind::Username if is_shared_account(value) => {}
            kind => {
                let is_number = matches!(kind, Kind::Phone | Kind::Ssn);
                self.has_short_number |= is_number && DIGITS.mask(value.as_bytes()).count_ones() < LEAST_BARE_DIGITS;
                self.has_spellings |= is_number || kind == Kind::BirthDate;
                self.push(entity, value, false)
            }
        }
    }

    pub fn add_guessed_name(&mut self, entity: Entity, name: &str) {
        let known = self.facts.len();
        if entity.kind().is_name() {
            self.add(entity, name);
        }
        self.facts[known..].iter_mut().for_each(|fact| fact.is_guessed = true);
    }

    fn add_name(&mut self, entity: Entity, name: &str) {
        let parts = name.split([' ', ',', '-', '.']).map(|part| part.trim_end_matches(|c: char| c.is_ascii_digit()));
        let mut parts = parts.peekable();
        while let Some(part) = parts.next() {
            let entity = match entity.kind() {
                Kind::FullName if name.contains(',') => [GIVEN, FAMILY][usize::from(name.starts_with(part))],
                Kind::FullName if parts.peek().is_none() && part.len() < name.len() => FAMILY,
                Kind::FullName => GIVEN,
                _ => entity,
            };
            let is_title_or_particle = part.len() < name.len()
                && (part.starts_with(char::is_lowercase) && part.len() <= 3
                    || ["Mr", "Mrs", "Ms", "Dr", "Jr", "Sr"].contains(&part));
            if !is_title_or_particle && part.len() >= 2 {
                self.push(entity, part, true);
            }
        }
    }

    #[inline]
    fn push(&mut self, entity: Entity, value: &str, is_name: bool) {
        if self.facts.len() < MAX_FACTS {
            self.facts.push(Fact {
                range: self.text.len()..self.text.len() + value.len(),
                entity,
                is_name,
                is_guessed: false,
            });
            self.text.push_str(value);
        }
    }

    #[inline]
    pub fn find(&self, text: &str, search: &Search, is_free_text: bool, found: &mut Vec<Finding>) {
        let counts = |fact: &&Fact| search.wants(fact.entity) && (is_free_text || !fact.is_guessed);
        // A cell that is one number or date is a value of its own column, and no mention of another.
        if self.has_spellings && text.len() > SHORTEST_MENTION_BYTES {
            for fact in self.facts.iter().filter(counts) {
                let add = |range| found.push(Finding { range, entity: fact.entity, score: 0.9, basis: Basis::Record });
                match fact.entity.kind() {
                    Kind::Phone | Kind::Ssn => respelt::find_number(&self.text[fact.range.clone()], text, add),
                    Kind::BirthDate => respelt::find_date(&self.text[fact.range.clone()], text, add),
                    _ => {}
                }
            }
        }
        for fact in self.facts.iter().filter(|fact| fact.range.len() <= text.len()).filter(counts) {
            let value = &self.text[fact.range.clone()];
            find_each(value, text, |range| {
                if !fact.is_name || is_written_as_name(value, &text[range.clone()], search) && !is_month(text, search) {
                    let score = if fact.is_name { 1.0 } else { 0.95 };
                    found.push(Finding { range, entity: fact.entity, score, basis: Basis::Record });
                }
            });
        }
    }
}

/// "will" and "brown" are names only with their capital.
fn is_written_as_name(name: &str, written: &str, search: &Search) -> bool {
    let is_plainly_a_name = || !search.header.holds_labels && name.len() >= 4 && !words::is_everyday_word(name);
    (!written.starts_with(char::is_lowercase) || is_plainly_a_name()) && (name.len() > 2 || written == name)
}

/// "April" in a column of months is the month, even in April's own record.
fn is_month(cell: &str, search: &Search) -> bool {
    (search.header.holds_labels || search.header.about_thing)
        && month_named(cell).is_some_and(|(names, month)| names[month as usize - 1].len() == cell.len())
}

/// Each place where `value` stands whole, in any letter case.
#[inline]
fn find_each(value: &str, text: &str, mut add: impl FnMut(Range<usize>)) {
    let ([first, .., last], bytes) = (value.as_bytes(), text.as_bytes()) else { return };
    let starts = ByteSet::of([first.to_ascii_lowercase(), first.to_ascii_uppercase()]);
    let mut from = 0;
    while let Some(start) = starts.find(bytes, from) {
        let range = start..start + value.len();
        let Some(end) = bytes.get(range.end - 1) else { return };
        let is_same = |written: &str| {
            written.eq_ignore_ascii_case(value) || !value.is_ascii() && written.to_lowercase() == value.to_lowercase()
        };
        if (end.eq_ignore_ascii_case(last) || !last.is_ascii())
            && text.get(range.clone()).is_some_and(is_same)
            && stands_whole(text, range.clone())
            && !is_placeholder(value)
        {
            add(range);
        }
        from = start + 1;
    }
}
