//! Finds in a record's text what the record's own personal columns hold.

use std::ops::Range;

use super::custom::stands_whole;
use super::{Finding, Search, words};
use crate::base::entity::{Entity, Kind};
use crate::base::value::Basis;
use crate::base::value::is_placeholder;

/// With more, the time for a record would grow with the square of its size.
const MAX_FACTS: usize = 256;
const GIVEN: Entity = Entity::common("first_name");
const FAMILY: Entity = Entity::common("last_name");

/// The personal values of one record.
#[derive(Default)]
pub struct RecordFacts {
    text: String,
    facts: Vec<(Range<usize>, Entity)>,
}

impl RecordFacts {
    /// Whether values of this entity could go unnoticed in text without their column's help.
    pub fn helps_to_find(entity: Entity) -> bool {
        matches!(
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
    }

    #[inline]
    pub fn add(&mut self, entity: Entity, value: &str) {
        if self.facts.len() < MAX_FACTS && value.len() <= 200 {
            self.facts.push((self.text.len()..self.text.len() + value.len(), entity));
            self.text.push_str(value);
        }
    }

    #[inline]
    pub fn find(&self, text: &str, search: &Search, found: &mut Vec<Finding>) {
        for (range, entity) in self.facts.iter().filter(|(_, entity)| search.wants(*entity)) {
            let value = &self.text[range.clone()];
            match entity.kind() {
                Kind::FullName | Kind::GivenName | Kind::FamilyName => find_name(value, *entity, text, search, found),
                // A short number is as likely to be an amount.
                _ if value.len() < 5 || value.len() > text.len() => {}
                _ => find_each(value.trim(), text, |range| {
                    found.push(Finding { range, entity: *entity, score: 0.95, basis: Basis::Record })
                }),
            }
        }
    }
}

#[inline]
fn find_name(name: &str, entity: Entity, text: &str, search: &Search, found: &mut Vec<Finding>) {
    let mut parts =
        name.split([' ', ',', '-', '.']).map(|part| part.trim_end_matches(|c: char| c.is_ascii_digit())).peekable();
    while let Some(part) = parts.next() {
        let is_family =
            if name.contains(',') { name.starts_with(part) } else { parts.peek().is_none() && part.len() < name.len() };
        let entity = if entity.kind() != Kind::FullName {
            entity
        } else if is_family {
            FAMILY
        } else {
            GIVEN
        };
        find_each(part, text, |range| {
            let written = &text[range.clone()];
            let is_title_or_particle = part.len() < name.len()
                && (part.starts_with(char::is_lowercase) && part.len() <= 3
                    || ["Mr", "Mrs", "Ms", "Dr", "Jr", "Sr"].contains(&part));
            // "will" and "brown" are names only with their capital.
            let is_cased_as_name = !written.starts_with(char::is_lowercase)
                || !search.header.holds_labels && part.len() >= 4 && !words::is_everyday_word(part);
            if is_cased_as_name && !is_title_or_particle && (part.len() > 2 || written == part) {
                found.push(Finding { range, entity, score: 1.0, basis: Basis::Record });
            }
        });
    }
}

/// Each place where `value` stands whole, in any letter case.
#[inline]
fn find_each(value: &str, text: &str, mut add: impl FnMut(Range<usize>)) {
    let [first, _, ..] = value.as_bytes() else { return };
    if value.len() > text.len() {
        return;
    }
    let starts = crate::base::simd::ByteSet::of([first.to_ascii_lowercase(), first.to_ascii_uppercase()]);
    let mut from = 0;
    while let Some(start) = starts.find(text.as_bytes(), from) {
        let range = start..start + value.len();
        let is_same = |written: &str| {
            written.eq_ignore_ascii_case(value) || !value.is_ascii() && written.to_lowercase() == value.to_lowercase()
        };
        if text.get(range.clone()).is_some_and(is_same) && stands_whole(text, range.clone()) && !is_placeholder(value) {
            add(range);
        }
        from = start + 1;
    }
}
