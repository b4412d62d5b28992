//! What the other fields of a record give away about the value in hand.

use super::field::Field;
use super::known::Known;
use super::pairs::{Pairs, Side};
use super::passages::Passages;
use super::session::Session;
use crate::base::value::{Basis, Type, Value};
use crate::detect::{Finding, RecordFacts};
use crate::format::FieldId;

/// A weaker guess at a name stays in its own field.
const LEAST_SCORE_TO_SPREAD: f32 = 0.7;

#[derive(Default)]
pub(super) struct Clues {
    pub facts: RecordFacts,
    pairs: Pairs,
    passages: Passages,
}

impl Clues {
    #[inline]
    pub fn clear(&mut self) {
        self.facts.clear();
        self.pairs.clear();
        self.passages.clear();
    }

    #[inline]
    pub fn observe(&mut self, id: FieldId, field: &Field, text: &str) {
        if let Some(entity) = field.fact.filter(|_| !field.is_missing(text)) {
            self.facts.add(entity, text);
        }
        if field.is_passage {
            self.passages.add(id, text);
        }
    }

    /// `ids` are those of the field's parent and of the field.
    pub fn observe_half_of_pair(&mut self, ids: [FieldId; 2], side: Side, text: &str, session: &Session) {
        self.pairs.add(ids, side, text, |label| session.entity_for_label(label));
    }

    #[inline]
    pub fn find(&mut self, field: &Field, value: Value, fields: &[Known], session: &Session, found: &mut Vec<Finding>) {
        if field.side == Some(Side::Value)
            && let Some(entity) = self.pairs.entity_of(value.text)
        {
            found.push(Finding { range: 0..value.text.len(), entity, score: 0.9, basis: Basis::Record });
        }
        if field.is_passage && self.passages.are_several() {
            self.spread_names(fields, session);
        }
        if field.takes_facts && value.of_type == Type::Text {
            self.facts.find(value.text, &field.search, field.is_passage, found);
        }
    }

    fn spread_names(&mut self, fields: &[Known], session: &Session) {
        self.passages.drain_shared(|id, text, shared_words| {
            let mut found = Vec::new();
            session.policy.plan.detector.find(text, &fields[id.index()].field.search, &mut found);
            for name in found.iter().filter(|name| name.basis == Basis::Model && name.score >= LEAST_SCORE_TO_SPREAD) {
                let next = shared_words.get(shared_words.partition_point(|&start| start < name.range.start));
                if next.is_some_and(|start| name.range.contains(start)) {
                    self.facts.add_guessed_name(name.entity, &text[name.range.clone()]);
                }
            }
        });
    }
}
