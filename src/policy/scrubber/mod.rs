//! Decides on each value. Every format goes through here, so a rule means the same in all of them.

mod apply;
mod editor;

use super::consulting::Consulting;
use super::field::{Field, WholeRule};
use super::known::{Known, Memory};
use super::plan::Plan;
use super::record::Clues;
use super::row::Row;
use super::session::Session;
use super::tally::{Change, Listing};
use crate::action::{Action, Actor};
use crate::base::counts::Counts;
use crate::base::entity::Entity;
use crate::base::fault::Fault;
use crate::base::safe_name::SafeName;
use crate::base::value::{Basis, Edits, Reason, Type, Value, Verdict};
use crate::detect::Finding;
use crate::detect::columns::resemble;
use crate::format::json::ValueEditor;
use crate::format::{Editor, FieldId};

/// JSON within a string within JSON, and so on. Deeper than this it is scanned as text.
const MAX_EMBEDDING: usize = 8;
const MAX_EMBEDDED_DEPTH: usize = 128;

/// What a rule is applied to.
#[derive(Clone, Copy)]
struct Target<'a> {
    id: FieldId,
    field: &'a Field,
    value: Value<'a>,
    entity: Option<Entity>,
    score: f32,
    basis: Basis,
    rule: usize,
}

pub struct Scrubber<'s> {
    session: &'s Session<'s>,
    plan: &'s Plan,
    fields: Vec<Known<'s>>,
    actors: Vec<Actor<'s>>,
    row: Row,
    clues: Clues,
    /// Set if the policy has outside detectors.
    consulting: Option<Consulting>,
    found: Vec<Finding>,
    /// One for each depth of JSON within strings.
    embedded: Vec<Option<Box<ValueEditor>>>,
    depth: usize,
    remembered: usize,
    /// Results that their column could not hold.
    unfit: u64,
    record: u64,
    listing: Listing,
    /// Values that stay are neither listed nor rehearsed.
    is_plain_pass: bool,
    /// The policy has no rules, so not even the keys of a record need a look.
    copies_records: bool,
    pub changes: Vec<Change>,
}

impl<'s> Scrubber<'s> {
    pub(super) fn new(session: &'s Session<'s>, listing: Listing) -> Self {
        let mut scrubber = Self {
            session,
            plan: &session.policy.plan,
            fields: Vec::new(),
            actors: session.policy.secrets.iter().map(Actor::new).collect(),
            row: Row::default(),
            clues: Clues::default(),
            consulting: (!session.policy.plan.outside_detectors.is_empty()).then(Consulting::default),
            found: Vec::new(),
            embedded: (0..MAX_EMBEDDING).map(|_| None).collect(),
            depth: 0,
            remembered: 0,
            unfit: 0,
            record: 0,
            listing,
            copies_records: listing == Listing::Nothing
                && session.policy.plan.changes_nothing()
                && session.policy.plan.rules.iter().all(|rule| rule.is_otherwise),
            is_plain_pass: !matches!(listing, Listing::Values(_)) && session.policy.plan.outside_detectors.is_empty(),
            changes: Vec::new(),
        };
        scrubber.add(Field::new(session, None, String::new(), ""), FieldId::ROOT, false);
        scrubber
    }

    fn add(&mut self, field: Field, parent: FieldId, is_name_personal: bool) -> FieldId {
        let (id, repeats) = (FieldId(self.fields.len() as u32), field.repeats);
        self.fields.push(Known::new(field, parent, is_name_personal, self.session.policy));
        if repeats {
            self.expect_repeats(id);
        }
        id
    }

    pub(super) fn known(&self, field: FieldId) -> &Field {
        &self.fields[field.index()].field
    }

    /// About how many fields it has met that the input's first part lacks.
    pub fn late_field_count(&self) -> usize {
        self.fields.len().saturating_sub(self.session.column_count())
    }

    pub fn start_rehearsal(&mut self) {
        self.consulting.iter_mut().for_each(Consulting::rehearse);
    }

    pub fn end_rehearsal(&mut self) -> Result<(), Fault> {
        self.consulting.iter_mut().try_for_each(|consulting| consulting.consult(self.plan))
    }

    #[inline]
    fn is_rehearsing(&self) -> bool {
        self.consulting.as_ref().is_some_and(|consulting| consulting.is_rehearsing)
    }

    /// Moves what has been counted so far into `counts`.
    pub fn move_counts(&mut self, counts: &mut Counts) {
        counts.unreadable_values += std::mem::take(&mut self.unfit);
        for known in &mut self.fields {
            let name = SafeName::trusted(known.masked_name()).to_string();
            let Known { field, tally, .. } = known;
            tally.drain_into(&name, self.plan, counts, |rule| self.session.note_match(rule.into()));
            if field.handling.drops && !field.path.is_empty() {
                counts.add_dropped_field(&name);
            }
        }
    }

    #[inline]
    fn decide(&mut self, id: FieldId, field: &Field, value: Value, edits: &mut Edits) -> Result<Verdict, Fault> {
        let applies = |whole: &WholeRule| {
            let is_entity = || {
                (!whole.if_resembling || field.entity.is_some_and(|entity| resemble(entity, value.text.trim())))
                    && !self.plan.detector.allows(value.text)
            };
            self.row.meets(&self.plan.rules[whole.index].when)
                && (!whole.by_entity || value.of_type != Type::Boolean && is_entity())
        };
        match field
            .direct
            .filter(|_| value.of_type != Type::Boolean)
            .or_else(|| field.whole.iter().copied().find(applies))
        {
            Some(whole) if !self.plan.rules[whole.index].does(&Action::Keep) => {
                let (score, basis) = whole.certainty();
                let (verdict, reason) = self.apply(
                    Target { id, field, value, entity: field.entity, score, basis, rule: whole.index },
                    &mut edits.text,
                )?;
                edits.reason = Some(reason);
                Ok(verdict)
            }
            None if field.drops_rest => Ok(Verdict::Drop),
            _ if value.of_type == Type::Boolean || !field.enters_json => Ok(Verdict::Keep),
            keeping => self.scan(id, field, value, keeping.map_or(usize::MAX, |keep| keep.index), edits),
        }
    }

    /// Only the rules before `limit` apply.
    #[inline]
    fn scan(
        &mut self,
        id: FieldId,
        field: &Field,
        value: Value,
        limit: usize,
        edits: &mut Edits,
    ) -> Result<Verdict, Fault> {
        if matches!(value.text.trim_ascii_start().as_bytes(), [b'{' | b'[', _, _, ..])
            && let Some(verdict) = self.scan_embedded(id, value.text, edits)?
        {
            return Ok(verdict);
        }
        self.find_facts(field, value);
        match self.consulting.as_mut().filter(|_| value.of_type == Type::Text && !field.search.is_idle()) {
            Some(consulting) if consulting.is_rehearsing => {
                consulting.note(value.text);
                return Ok(Verdict::Keep);
            }
            Some(consulting) => consulting.add_findings(self.plan, value.text, &mut self.found)?,
            None => {}
        }
        self.plan.detector.find(value.text, &field.search, &mut self.found);
        if self.found.is_empty() {
            return Ok(Verdict::Keep);
        }
        let rules = &field.spans[..field.spans.partition_point(|&rule| rule < limit)];
        self.apply_to_findings(id, field, value, rules, true, edits)
    }

    /// Starts `self.found` anew, with what the record's other fields give away.
    #[inline]
    fn find_facts(&mut self, field: &Field, value: Value) {
        self.found.clear();
        self.clues.find(field, value, &self.fields, self.session, &mut self.found);
    }

    /// Nothing if the text is not JSON after all.
    fn scan_embedded(&mut self, id: FieldId, text: &str, edits: &mut Edits) -> Result<Option<Verdict>, Fault> {
        let Some(slot) = self.embedded.get_mut(self.depth).filter(|_| text.trim_ascii_end().ends_with(['}', ']']))
        else {
            return Ok(None);
        };
        let mut editor = slot.take().unwrap_or_default();
        let start = text.len() - text.trim_ascii_start().len();
        let is_json =
            editor.tape.read(text, start, MAX_EMBEDDED_DEPTH).is_ok_and(|end| end == text.trim_ascii_end().len());
        self.depth += 1;
        let stays = is_json.then(|| {
            editor.name_fields(text, id, self);
            editor.edit(text, self, edits)
        });
        self.depth -= 1;
        self.embedded[self.depth] = Some(editor);
        Ok(stays.transpose()?.map(|stays| if stays { edits.span_verdict() } else { Verdict::DropRecord }))
    }

    #[inline]
    fn decide_or_recall(
        &mut self,
        id: FieldId,
        field: &Field,
        value: Value,
        edits: &mut Edits,
    ) -> Result<Verdict, Fault> {
        if self.fields[id.index()].memory.is_none() || !Memory::could_hold(value) {
            return self.decide(id, field, value, edits);
        }
        self.find_facts(field, value);
        let Some(memory) = self.fields[id.index()].memory.as_mut().filter(|_| self.found.is_empty()) else {
            return self.decide(id, field, value, edits);
        };
        if let Some(verdict) = memory.recall(value, edits) {
            return Ok(verdict);
        }
        let verdict = self.decide(id, field, value, edits)?;
        self.fields[id.index()].memory.take_if(|memory| !memory.learn(value, verdict, edits, &mut self.remembered));
        Ok(verdict)
    }

    /// Kept apart from [`Editor::edit`], so that a value which is passed over pays for none of it.
    #[inline(never)]
    fn edit_and_count(
        &mut self,
        id: FieldId,
        value: Value,
        is_passed_over: bool,
        edits: &mut Edits,
    ) -> Result<Verdict, Fault> {
        let known = &self.fields[id.index()];
        let verdict = if is_passed_over {
            Verdict::Keep
        } else if let Some(uniform) =
            known.uniform.as_ref().filter(|_| value.of_type == Type::Text && known.memory.is_none())
        {
            uniform.push(value.text, &mut self.actors, &mut edits.text);
            edits.reason = Some(uniform.reason);
            Verdict::Text
        } else {
            self.decide_or_recall(id, &known.field.clone(), value, edits)?
        };
        if self.depth == 0 && !self.is_rehearsing() {
            self.fields[id.index()].tally.values += 1;
            self.account(id, value.text, verdict, edits);
        }
        Ok(verdict)
    }

    /// Counts a change once, at the outermost value.
    #[inline(always)]
    fn account(&mut self, id: FieldId, text: &str, verdict: Verdict, edits: &Edits) {
        let known = &mut self.fields[id.index()];
        if let Some(reason) = edits.reason {
            known.tally.add(reason, 1);
        }
        for reason in edits.reasons_of_spans() {
            // A key of JSON within the text is no header of this field.
            let basis = if reason.basis == Basis::Header { Basis::Pattern } else { reason.basis };
            known.tally.add(Reason { basis, ..reason }, 1);
        }
        let is_listed = match self.listing {
            Listing::Nothing => false,
            Listing::Changes => verdict != Verdict::Keep,
            Listing::Values(records) => self.record < records,
        };
        if is_listed {
            self.list(id, text, verdict, edits);
        }
    }

    #[cold]
    fn list(&mut self, id: FieldId, text: &str, verdict: Verdict, edits: &Edits) {
        let known = &mut self.fields[id.index()];
        let (field, masked_field) = (known.field.name.clone(), known.masked_name().into());
        self.changes.push(Change {
            record: self.record,
            field,
            masked_field,
            value: text.into(),
            verdict,
            edits: edits.clone(),
        });
    }

    fn edit_outside_values(
        &mut self,
        id: FieldId,
        text: &str,
        is_name: bool,
        edits: &mut Edits,
    ) -> Result<Verdict, Fault> {
        let field = self.fields[id.index()].field.clone();
        edits.clear();
        self.found.clear();
        if let Some(consulting) = self.consulting.as_ref().filter(|_| !is_name) {
            consulting.add_findings(self.plan, text, &mut self.found)?;
        }
        self.plan.detector.find(
            text,
            &if is_name { field.name_search.in_names() } else { field.name_search.clone() },
            &mut self.found,
        );
        let verdict = self.apply_to_findings(id, &field, Value::text(text), &field.name_spans, false, edits)?;
        if self.depth == 0 && verdict != Verdict::Keep && !self.is_rehearsing() {
            self.account(id, text, verdict, edits);
        }
        Ok(verdict)
    }
}
