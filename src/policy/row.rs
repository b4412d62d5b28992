//! What rules know of the record in hand, for `when`, `by` and `row`.

use std::ops::Range;
use std::sync::Arc;

use minijinja::Value as Jinja;
use regex::Regex;

use super::expression::{RowObject, to_jinja};
use super::plan::Slot;
use crate::base::value::Value;

/// Tests on one field, all of which must pass.
#[derive(Clone, Default)]
pub struct Condition {
    pub slot: Slot,
    /// In lower case, as is `not`.
    pub is: Option<Vec<String>>,
    pub not: Vec<String>,
    pub matches: Option<Regex>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub present: Option<bool>,
}

/// Compares as text, so that a rule means the same for a CSV cell and for a typed number.
fn is_among(listed: &[String], value: &str) -> bool {
    let is_same = |listed: &String| match (listed.contains('.') || value.contains('.'), value.is_ascii()) {
        (true, _) if listed.parse::<f64>().is_ok_and(|number| value.parse() == Ok(number)) => true,
        (_, true) => listed.eq_ignore_ascii_case(value),
        (_, false) => *listed == value.to_lowercase(),
    };
    listed.iter().any(is_same)
}

impl Condition {
    fn admits(&self, value: &str) -> bool {
        let number = || value.parse::<f64>().ok();
        self.is.as_ref().is_none_or(|listed| is_among(listed, value))
            && self.matches.as_ref().is_none_or(|pattern| pattern.is_match(value))
            && self.min.is_none_or(|min| number().is_some_and(|number| number >= min))
            && self.max.is_none_or(|max| number().is_some_and(|number| number <= max))
    }

    fn holds(&self, row: &Row) -> bool {
        let needs_value = self.is.is_some() || self.matches.is_some() || self.min.is_some() || self.max.is_some();
        self.present.is_none_or(|present| row.values(self.slot).next().is_some() == present)
            && !row.values(self.slot).any(|value| is_among(&self.not, value))
            && (!needs_value || row.values(self.slot).any(|value| self.admits(value)))
    }
}

#[derive(Default)]
pub struct Row {
    text: String,
    slots: Vec<(Slot, Range<usize>)>,
    /// Every value, if an expression reads `row`.
    all: Vec<(Arc<[String]>, Jinja)>,
    object: Option<Jinja>,
}

impl Row {
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.slots.clear();
        self.all.clear();
        self.object = None;
    }

    pub fn fill(&mut self, slot: Slot, value: &str) {
        let value = value.trim();
        if !value.is_empty() {
            self.slots.push((slot, self.text.len()..self.text.len() + value.len()));
            self.text.push_str(value);
        }
    }

    pub fn add_for_expressions(&mut self, path: &Arc<[String]>, value: Option<Value>) {
        self.all.push((path.clone(), to_jinja(value)));
    }

    fn values(&self, slot: Slot) -> impl Iterator<Item = &str> {
        self.slots.iter().filter(move |(own, _)| *own == slot).map(|(_, range)| &self.text[range.clone()])
    }

    #[inline]
    pub fn meets(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|condition| condition.holds(self))
    }

    /// The values of the `by` fields as one text, unless one of them is missing.
    pub fn joined(&self, slots: &[Slot]) -> Option<String> {
        Some(slots.iter().map(|&slot| self.values(slot).next()).collect::<Option<Vec<_>>>()?.join("\u{1f}"))
    }

    pub fn object(&mut self) -> Jinja {
        let all = &mut self.all;
        self.object
            .get_or_insert_with(|| Jinja::from_object(RowObject { values: all.drain(..).collect(), path: Vec::new() }))
            .clone()
    }
}
