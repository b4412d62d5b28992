//! Entities that a policy defines: by regexes, by word lists and by the names of fields.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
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
        let mut add = |range: Range<usize>, score| {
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
            words.find(text).for_each(|range| add(range, self.score));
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
    /// The single words, which are most of any long list. A set of them is far smaller and quicker than an automaton.
    words: HashSet<Box<str>>,
    phrases: Option<AhoCorasick>,
    ignores_case: bool,
}

impl WordList {
    pub fn new<'a>(
        list: impl IntoIterator<Item = &'a str>,
        ignores_case: bool,
    ) -> Result<Self, aho_corasick::BuildError> {
        let (mut words, mut patterns) = (HashSet::default(), Vec::new());
        for entry in list.into_iter().filter(|entry| !entry.is_empty()) {
            if entry.chars().all(is_in_word) {
                words.insert(if ignores_case { entry.to_lowercase().into() } else { entry.into() });
                // The capitals of `ß` and `ı` do not lead back to them.
                words.extend((ignores_case && !entry.is_ascii()).then(|| entry.to_uppercase().to_lowercase().into()));
                continue;
            }
            patterns.push(entry.to_owned());
            // The searcher folds ASCII only.
            if ignores_case && !entry.is_ascii() {
                let lower = entry.to_lowercase();
                let capitalised =
                    lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)).collect();
                patterns.extend([entry.to_uppercase(), capitalised, lower]);
            }
        }
        patterns.sort_unstable();
        patterns.dedup();
        let build = || AhoCorasick::builder().ascii_case_insensitive(ignores_case).build(&patterns);
        Ok(Self { words, phrases: (!patterns.is_empty()).then(build).transpose()?, ignores_case })
    }

    /// Each occurrence. They may overlap.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let is_listed = |word: &&str| match self.ignores_case
            && word.bytes().any(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
        {
            true => self.words.contains(word.to_lowercase().as_str()),
            false => self.words.contains(*word),
        };
        let words =
            text[..if self.words.is_empty() { 0 } else { text.len() }].split(|c| !is_in_word(c)).filter(is_listed);
        let start_of = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
        let hits =
            self.phrases.iter().flat_map(move |phrases| phrases.find_overlapping_iter(text)).map(|hit| hit.range());
        words
            .map(move |word| start_of(word)..start_of(word) + word.len())
            .chain(hits.filter(|hit| stands_whole(text, hit.clone())))
    }
}

#[inline]
fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() && character < '\u{2e80}'
}

/// Whether neither end of the range is in the middle of a word. Scripts without spaces have no such middles.
pub fn stands_whole(text: &str, range: Range<usize>) -> bool {
    let splits_word = |at: usize| text[..at].ends_with(is_in_word) && text[at..].starts_with(is_in_word);
    !splits_word(range.start) && !splits_word(range.end)
}
