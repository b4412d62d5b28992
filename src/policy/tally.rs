//! Counts the changes of one thread, and lists them for those who ask.

use std::ops::Range;

use super::Plan;
use crate::base::counts::{ChangeCount, Counts, FieldCounts};

use crate::base::value::{Edits, Reason, Verdict};

/// What a lane is to keep a list of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    Nothing,
    Changes,
    /// Every value, changed or not, of this many records from the start of each chunk.
    Values(u64),
}

/// What became of one value. It holds the value, so it is for the user's eyes, never for a log.
#[derive(Clone)]
pub struct Change {
    pub record: u64,
    pub field: String,
    /// The same, with the personal data in it masked.
    pub masked_field: String,
    pub value: String,
    pub verdict: Verdict,
    pub edits: Edits,
}

impl Change {
    /// Each changed range of the value, in bytes, with its replacement and its reason.
    pub fn parts(&self) -> impl Iterator<Item = (Range<usize>, &str, Reason)> {
        let whole = self.edits.reason.map(|reason| (0..self.value.len(), self.edits.text.as_str(), reason));
        whole
            .into_iter()
            .chain(self.edits.spans().filter_map(|(span, new)| Some((span.range.clone(), new, span.reason?))))
    }
}

struct Line {
    reason: Reason,
    count: u64,
    values: u64,
    /// The last value that it counted, by its number.
    last_value: u64,
}

/// The changes to one field. A field meets few kinds, so a list is quickest.
#[derive(Default)]
pub(super) struct Tally {
    pub values: u64,
    lines: Vec<Line>,
}

impl Tally {
    /// `count` is that of the values which were last added to `values`.
    #[inline(always)]
    pub fn add(&mut self, reason: Reason, count: u64) {
        let is_same = |line: &&mut Line| {
            (line.reason.entity, line.reason.rule, line.reason.basis, line.reason.unreadable)
                == (reason.entity, reason.rule, reason.basis, reason.unreadable)
        };
        match self.lines.iter_mut().find(is_same) {
            Some(line) => {
                line.count += count;
                line.values += count * u64::from(std::mem::replace(&mut line.last_value, self.values) != self.values);
            }
            None => self.lines.push(Line { reason, count, values: count, last_value: self.values }),
        }
    }

    /// `note_rule` is told of each rule that did something.
    pub fn drain_into(&mut self, field: &str, plan: &Plan, counts: &mut Counts, note_rule: impl Fn(u16)) {
        let mut changes = Vec::new();
        for Line { reason, count, values, .. } in self.lines.drain(..) {
            let entity = reason.entity.map(|entity| plan.entity_name(entity).to_owned());
            counts.changes += count;
            counts.unreadable_values += if reason.unreadable { count } else { 0 };
            entity.iter().for_each(|entity| *counts.entities.entry(entity.clone()).or_default() += count);
            note_rule(reason.rule);
            changes.push(ChangeCount {
                entity,
                action: plan.action_name(reason.rule),
                rule: plan.rule_name(reason.rule).into(),
                basis: reason.basis,
                count,
                values,
            });
        }
        if self.values > 0 || !changes.is_empty() {
            counts.add_to_field(field, &FieldCounts { values: std::mem::take(&mut self.values), changes });
        }
    }
}
