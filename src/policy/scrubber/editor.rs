//! The scrubber as formats see it.

use super::Scrubber;
use crate::action::Action;
use crate::base::entity::Kind;
use crate::base::fault::{Cause, Fault};
use crate::base::value::{Edits, Value, Verdict};
use crate::format::json::tape::Tape;
use crate::format::{Editor, FieldId, Handling};
use crate::policy::field::Field;
use crate::policy::known::Known;
use crate::policy::session::whole_name;
use crate::policy::tally::Listing;

impl Editor for Scrubber<'_> {
    fn field(&mut self, parent: FieldId, name: &str) -> FieldId {
        let known = &self.fields[parent.index()];
        if let Some(&id) = known.children.get(name) {
            return id;
        }
        let mut field = Field::new(self.session, Some(&known.field), whole_name(&known.field.name, parent, name), name);
        // `self.found` may be in use: this is also called for JSON within a string.
        let mut found = Vec::new();
        if !known.field.name_search.is_idle() {
            self.plan.detector.find(name, &known.field.name_search.in_names(), &mut found);
        }
        field.handling.renames = !found.is_empty();
        let is_name_personal = known.is_name_personal
            || !found.is_empty()
            || !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let id = self.add(field, parent, is_name_personal);
        self.fields[parent.index()].children.insert(name.into(), id);
        id
    }

    fn handling(&self, field: FieldId) -> Handling {
        let mut handling = self.known(field).handling;
        handling.is_uniform &= self.listing == Listing::Nothing;
        match self.listing {
            // A preview shows what is kept or dropped unread, too.
            Listing::Values(_) if self.depth == 0 => Handling {
                edits: true,
                drops: false,
                becomes_nullable: handling.drops || handling.becomes_nullable,
                ..handling
            },
            _ => handling,
        }
    }

    #[inline]
    fn start_record(&mut self, number: u64) {
        self.record = number;
        self.row.clear();
        self.clues.clear();
    }

    fn observe(&mut self, id: FieldId, value: Option<Value>) {
        let Known { field, parent, .. } = &self.fields[id.index()];
        if let Some(side) = field.side {
            self.clues.observe_half_of_pair([*parent, id], side, value.map_or("", |value| value.text), self.session);
        }
        // JSON within a value is no part of the record that rules see.
        if self.depth > 0 {
            return;
        }
        if self.session.reads_whole_record {
            self.row.add_for_expressions(&field.row_path, value);
        }
        let Some(Value { text, .. }) = value else { return };
        field.slots.iter().for_each(|&slot| self.row.fill(slot, text));
        self.clues.observe(id, field, text);
    }

    fn keeps_record(&mut self) -> bool {
        let stays = !self.plan.filters.iter().any(|conditions| self.row.meets(conditions));
        if !stays && !self.is_rehearsing() {
            self.account(FieldId::ROOT, "", Verdict::DropRecord, &Edits::default());
        }
        stays
    }

    fn filters_records(&self) -> bool {
        !self.plan.filters.is_empty()
    }

    fn edit(&mut self, id: FieldId, value: Value, edits: &mut Edits) -> Result<Verdict, Fault> {
        edits.clear();
        let known = &mut self.fields[id.index()];
        let is_passed_over = known.field.passes_over(value.text, &self.clues.facts);
        if is_passed_over && self.is_plain_pass {
            known.tally.values += u64::from(self.depth == 0);
            return Ok(Verdict::Keep);
        }
        self.edit_and_count(id, value, is_passed_over, edits)
    }

    fn push_uniform(&mut self, id: FieldId, text: &str, out: &mut String) -> bool {
        let known = &self.fields[id.index()];
        let uniform = known.uniform.as_ref().filter(|_| !known.field.is_missing(text));
        match uniform {
            Some(uniform) => uniform.push_soon(text, &mut self.actors, out),
            None => out.push_str(text),
        }
        uniform.is_some()
    }

    fn uniform_alphabet(&self, id: FieldId) -> Option<&str> {
        self.fields[id.index()].uniform.as_ref()?.alphabet()
    }

    fn settle_uniform(&mut self, out: &mut [u8]) {
        self.actors.iter_mut().for_each(|actor| actor.settle(out));
    }

    fn count_uniform(&mut self, id: FieldId, count: u64) {
        if !self.is_rehearsing()
            && let Known { uniform: Some(uniform), tally, .. } = &mut self.fields[id.index()]
            && count > 0
        {
            tally.values += count;
            tally.add(uniform.reason, count);
        }
    }

    fn edit_json_record(&mut self, _: &str, _: &Tape, edits: &mut Edits) -> bool {
        edits.clear();
        self.copies_records
    }

    fn expect_repeats(&mut self, id: FieldId) {
        let known = &mut self.fields[id.index()];
        let is_cheap = |action: &Action| {
            matches!(action, Action::Redact | Action::Replace(_) | Action::Mask { .. } | Action::Null)
        };
        let is_cheap =
            known.field.direct.map_or(known.field.whole.is_empty() && known.field.search.is_quick(), |direct| {
                self.plan.rules[direct.index].may_do(is_cheap)
            });
        // There are too many dates for their results to stay in the cache.
        let holds_dates = known.field.entity.is_some_and(|entity| entity.kind() == Kind::BirthDate);
        if known.field.is_memorable && !is_cheap && !holds_dates && self.consulting.is_none() {
            known.memory.get_or_insert_default();
        }
    }

    fn edit_name(&mut self, parent: FieldId, name: &str, edits: &mut Edits) -> Result<Verdict, Fault> {
        self.edit_outside_values(parent, name, true, edits)
    }

    fn edit_note(&mut self, text: &str, edits: &mut Edits) -> Result<Verdict, Fault> {
        self.edit_outside_values(FieldId::ROOT, text, false, edits)
    }

    fn count_unfit(&mut self) {
        self.unfit += u64::from(!self.is_rehearsing());
    }

    fn fault(&self, field: FieldId, problem: &'static str) -> Fault {
        Cause::Field { field: self.known(field).safe_name(), problem }.into()
    }
}
