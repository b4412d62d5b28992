//! Entities that a policy defines: by regexes, by word lists and by the names of fields.

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::Finding;
use super::header::{Header, words};
use crate::base::entity::Entity;
use crate::base::value::Basis;

pub struct CustomEntity {
    pub entity: Entity,
    pub name: String,
    pub patterns: Vec<Pattern>,
    pub words: Option<WordList>,
    pub score: f32,
    /// Every value is one in a field whose name ends in any of these.
    pub cues: Vec<String>,
}

pub struct Pattern {
    /// If it has a group called `value`, only that is the finding.
    pub regex: Regex,
    pub score: f32,
    pub only_in_fields: Option<Regex>,
    pub except_in_fields: Option<Regex>,
}

impl CustomEntity {
    pub fn find(&self, text: &str, header: &Header, found: &mut Vec<Finding>) {
        let mut add = |range: std::ops::Range<usize>, score| {
            if !range.is_empty() {
                found.push(Finding { range, entity: self.entity, score, basis: Basis::Pattern });
            }
        };
        for Pattern { regex, score, only_in_fields, except_in_fields } in &self.patterns {
            let names_field = |regex: &Regex| regex.is_match(&header.name);
            if !only_in_fields.as_ref().is_none_or(names_field) || except_in_fields.as_ref().is_some_and(names_field) {
                continue;
            }
            if regex.captures_len() > 1 && regex.capture_names().any(|name| name == Some("value")) {
                regex
                    .captures_iter(text)
                    .filter_map(|groups| groups.name("value"))
                    .for_each(|value| add(value.range(), *score));
            } else {
                regex.find_iter(text).for_each(|hit| add(hit.range(), *score));
            }
        }
        if let Some(words) = &self.words {
            words.find(text).for_each(|(range, _)| add(range, self.score));
        }
    }

    pub fn is_announced_by(&self, header: &Header) -> bool {
        let name = words(&header.name);
        self.cues
            .iter()
            .map(|cue| words(cue).concat())
            .any(|cue| (0..name.len()).any(|first| name[first..].concat() == cue))
    }
}

/// Words and phrases, found wherever they stand whole.
pub struct WordList {
    searcher: AhoCorasick,
    /// For each pattern of the searcher, its phrase's place in the list.
    places: Vec<u32>,
}

impl WordList {
    pub fn new<'a>(
        phrases: impl IntoIterator<Item = &'a str>,
        ignore_case: bool,
    ) -> Result<Self, aho_corasick::BuildError> {
        let (mut patterns, mut places) = (Vec::new(), Vec::new());
        for (place, phrase) in (0..).zip(phrases).filter(|(_, phrase)| !phrase.is_empty()) {
            patterns.push(phrase.to_owned());
            // The searcher folds ASCII only.
            if ignore_case && !phrase.is_ascii() {
                let lower = phrase.to_lowercase();
                let capitalised =
                    lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)).collect();
                patterns.extend([phrase.to_uppercase(), capitalised, lower]);
            }
            places.resize(patterns.len(), place);
        }
        Ok(Self { searcher: AhoCorasick::builder().ascii_case_insensitive(ignore_case).build(patterns)?, places })
    }

    /// Each occurrence, with the phrase's place in the list. They may overlap.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (std::ops::Range<usize>, usize)> + 'a {
        let hits = self.searcher.find_overlapping_iter(text).filter(|hit| stands_whole(text, hit.range()));
        hits.map(|hit| (hit.range(), self.places[hit.pattern()] as usize))
    }
}

/// Whether neither end of the range is in the middle of a word. Scripts without spaces have no such middles.
pub fn stands_whole(text: &str, range: std::ops::Range<usize>) -> bool {
    let is_in_word = |character: char| character.is_alphanumeric() && character < '\u{2e80}';
    let splits_word = |at: usize| text[..at].ends_with(is_in_word) && text[at..].starts_with(is_in_word);
    !splits_word(range.start) && !splits_word(range.end)
}
