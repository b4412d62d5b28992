//! Finds personal data: in text, and in whole columns. It changes nothing.

mod accounts;
mod codes;
pub mod columns;
mod cues;
pub mod custom;
mod email;
mod facts;
mod header;
mod literals;
mod names;
mod network;
mod numbers;
mod overlap;
mod percent;
mod phone;
mod record;
mod respelt;
mod scan;
mod tagger;
mod words;

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;

use crate::base::entity::{Entity, EntitySet, Kind, Scope};
use crate::base::safe_name::SafeName;
use crate::base::simd::ByteSet;
use crate::base::value::Basis;
pub use header::Header;
pub use percent::decode as percent_decode;
pub use record::RecordFacts;
pub use tagger::is_function_word;

/// Part of every policy's fingerprint. Raise it whenever the same input could give other findings,
/// so that `backfill` redoes old objects.
pub const VERSION: u32 = 2;
/// The least score that counts, unless a policy says otherwise.
pub const DEFAULT_MIN_SCORE: f32 = 0.5;

/// Personal data within a text. Offsets are in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub range: Range<usize>,
    pub entity: Entity,
    pub score: f32,
    pub basis: Basis,
}

/// What to look for in the values of one field.
#[derive(Clone)]
pub struct Search {
    wanted: EntitySet,
    /// Wanted only in a text that also identifies a person.
    only_with_person: EntitySet,
    min_score: f32,
    header: Header,
    /// Which of the dearer detectors have anything to find.
    needs: Needs,
    /// None of them has.
    needs_marks_or_digits: bool,
    is_named_for_phones: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Needs {
    cued_numbers: bool,
    dates: bool,
    literals: bool,
    labels: bool,
    on_request: bool,
    places: bool,
    names: bool,
    custom: bool,
}

impl Search {
    pub fn new(wanted: EntitySet, only_with_person: EntitySet, min_score: f32, header: Header) -> Self {
        let mut needs = Needs::default();
        for entity in wanted.iter() {
            needs.on_request |= entity.spec().scope == Scope::OnRequest;
            match entity.kind() {
                Kind::Email | Kind::Phone | Kind::Card | Kind::Ssn | Kind::Iban | Kind::Ip | Kind::Mac => {}
                Kind::FullName | Kind::GivenName | Kind::FamilyName | Kind::Street => needs.names = true,
                Kind::Date => (needs.dates, needs.cued_numbers) = (true, true),
                Kind::BirthDate | Kind::Code | Kind::Digits | Kind::Coordinate | Kind::Postcode => {
                    needs.cued_numbers = true
                }
                Kind::Token | Kind::Password | Kind::Username | Kind::Url => {
                    (needs.literals, needs.cued_numbers) = (true, true)
                }
                Kind::Other if entity.is_custom() => needs.custom = true,
                Kind::Other => {
                    (needs.literals, needs.cued_numbers) = (true, true);
                    needs.labels |= entity.spec().scope == Scope::OnRequest;
                    needs.places |= words::is_place_entity(entity);
                }
            }
        }
        let is_named_for_phones = header.cue.is_some_and(|cue| cue.strength(Entity::PHONE).is_some());
        let needs_marks_or_digits = needs == Needs::default();
        Self { wanted, only_with_person, min_score, header, needs, needs_marks_or_digits, is_named_for_phones }
    }

    #[cfg(any(test, fuzzing))]
    pub fn for_everything() -> Self {
        let all = Entity::built_in().map(|(entity, _)| entity).collect();
        Self::new(all, EntitySet::default(), 0.0, Header::default())
    }

    pub fn wants(&self, entity: Entity) -> bool {
        self.wanted.contains(entity)
    }

    pub fn is_idle(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Whether a short text plainly holds nothing that is wanted.
    #[inline(always)]
    pub fn passes_over(&self, text: &str, facts: &RecordFacts) -> bool {
        // What an address, an escape or JSON within the text would show.
        const MARKS: ByteSet<5> = ByteSet::of([b'@', b':', b'%', b'{', b'[']);
        const FIGURE: ByteSet<0> = ByteSet::of([]).and_range(b'-', b'9');
        let bytes = text.as_bytes();
        if !self.needs_marks_or_digits || !(scan::LEAST_BYTES..=64).contains(&bytes.len()) {
            return self.needs_marks_or_digits && bytes.len() < scan::LEAST_BYTES;
        }
        let digits = numbers::DIGITS.mask(bytes);
        let is_figure = || FIGURE.mask(bytes) == u64::MAX >> (64 - bytes.len());
        let may_be_number = || match digits.count_ones() {
            _ if self.wants(network::MAC) || facts.has_short_number() => true,
            numbers::LEAST_BARE_DIGITS.. => true,
            // With no word, bracket or plus sign, only the field's name could make it a phone number.
            numbers::LEAST_DIGITS.. if self.is_named_for_phones || !is_figure() => true,
            count => count >= 4 && ByteSet::of([b'.']).mask(bytes).count_ones() >= 3,
        };
        MARKS.mask(bytes) == 0 && (digits == 0 || !may_be_number())
    }

    /// Whether names are looked for, in a field whose values are no mere labels.
    pub fn guesses_names(&self) -> bool {
        self.needs.names && !self.header.holds_labels
    }

    /// Whether it is quicker to search a short value again than to look its result up.
    pub fn is_quick(&self) -> bool {
        !self.needs.names && !self.needs.custom
    }

    /// The same search for a key or column name. A name such as `@type`, `password` or a schema's
    /// URL is part of the structure, so only what is personal by its very form counts.
    pub fn in_names(&self) -> Self {
        let counts = |entity: &Entity| match entity.kind() {
            Kind::Email | Kind::Phone | Kind::Card | Kind::Ssn | Kind::Iban | Kind::Ip | Kind::Mac | Kind::FullName => {
                true
            }
            Kind::Code => entity.spec().format.is_some(),
            _ => entity.is_custom(),
        };
        Self::new(
            self.wanted.iter().filter(counts).collect(),
            EntitySet::default(),
            self.min_score,
            Header::of_a_name(),
        )
    }
}

/// The built-in detectors, with a policy's own entities and exceptions.
#[derive(Default)]
pub struct Detector {
    pub custom: Vec<custom::CustomEntity>,
    /// Values that are never personal, in lower case.
    pub allowed_values: HashSet<String>,
    pub allowed_patterns: Vec<regex::Regex>,
}

impl Detector {
    /// Adds the findings in `text` to those in `found`, and leaves all in order and without overlaps.
    #[inline]
    pub fn find(&self, text: &str, search: &Search, found: &mut Vec<Finding>) {
        self.candidates(text, search, found);
        if let Some(decoded) = percent::decode(text) {
            let mut inside = Vec::new();
            self.candidates(&decoded.text, search, &mut inside);
            decoded.merge(inside, found);
        }
        if !found.is_empty() {
            self.sift(text, search, found);
        }
    }

    #[inline]
    fn candidates(&self, text: &str, search: &Search, found: &mut Vec<Finding>) {
        scan::scan(text, search, found);
        if search.needs.custom {
            self.custom
                .iter()
                .filter(|custom| search.wants(custom.entity))
                .for_each(|custom| custom.find(text, &search.header, found));
        }
    }

    fn sift(&self, text: &str, search: &Search, found: &mut Vec<Finding>) {
        found.retain(|finding| finding.score >= search.min_score);
        overlap::settle(text, search, found);
        let has_person = found.iter().any(|finding| columns::identifies_person(finding.entity));
        found.retain(|finding| {
            search.wants(finding.entity)
                && (has_person || !search.only_with_person.contains(finding.entity))
                && !self.allows(&text[finding.range.clone()])
        });
    }

    #[inline]
    pub fn allows(&self, value: &str) -> bool {
        !self.allowed_values.is_empty() && self.allowed_values.contains(&value.to_lowercase())
            || self.allowed_patterns.iter().any(|pattern| pattern.is_match(value))
    }

    /// The finding that is all of `text`, among all that count as personal.
    pub fn whole(&self, text: &str) -> Option<Finding> {
        self.whole_in(text, &PERSONAL)
    }

    fn whole_in(&self, text: &str, search: &Search) -> Option<Finding> {
        let mut found = Vec::new();
        self.find(text, search, &mut found);
        found.pop().filter(|finding| finding.range == (0..text.len()))
    }
}

static PERSONAL: LazyLock<Search> = LazyLock::new(|| {
    let personal = Entity::built_in().filter(|(_, spec)| spec.scope == Scope::Always).map(|(entity, _)| entity);
    Search::new(personal.collect(), EntitySet::default(), DEFAULT_MIN_SCORE, Header::default())
});

static IN_NAMES: LazyLock<Search> = LazyLock::new(|| PERSONAL.in_names());

/// Whether a cell is, by its form alone, personal data, and so no column's name.
pub fn is_personal_value(text: &str) -> bool {
    Detector::default().whole_in(text, &IN_NAMES).is_some() || columns::is_known_full_name(text)
}

/// The entity that a word such as `ssn` or `phone` stands for.
pub fn entity_for_word(word: &str) -> Option<Entity> {
    Some(cues::look_up(header::words(word).concat().as_bytes())?.entities.first()?.0)
}

/// The personal data in an object's key or a field's name. Each folder is a text of its own.
pub fn find_in_name(name: &str) -> Vec<Finding> {
    let (mut all, mut found, mut start) = (Vec::new(), Vec::new(), 0);
    for part in name.split('/') {
        Detector::default().find(part, &IN_NAMES, &mut found);
        all.extend(
            found
                .drain(..)
                .map(|finding| Finding { range: start + finding.range.start..start + finding.range.end, ..finding }),
        );
        start += part.len() + 1;
    }
    all
}

/// Masks the personal data in a name that came with the data.
pub fn safe_name(name: &str) -> SafeName {
    SafeName::trusted(&masked(name))
}

/// The same, for a place that does its own escaping.
pub fn masked(name: &str) -> String {
    let mut masked = name.to_owned();
    for finding in find_in_name(name).into_iter().rev() {
        masked.replace_range(finding.range, &format!("<{}>", finding.entity.spec().name.to_uppercase()));
    }
    masked
}
