//! Decides on each value. Every format goes through here, so a rule means the same in all of them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::consulting::Consulting;
use super::field::{Field, WholeRule};
use super::file::FoundIn;
use super::known::{Known, Memory};
use super::plan::{Does, Plan};
use super::record::Clues;
use super::row::Row;
use super::session::{Session, whole_name};
use super::tally::{Change, Listing};
use crate::action::{Action, Actor, Outcome, Subject};
use crate::base::counts::Counts;
use crate::base::entity::{Entity, Kind};
use crate::base::fault::{Cause, Fault};
use crate::base::safe_name::SafeName;
use crate::base::value::{Basis, Edits, Reason, Type, Value, Verdict, is_json_number};
use crate::detect::columns::resemble;
use crate::detect::{self, Finding};
use crate::format::json::ValueEditor;
use crate::format::json::tape::Tape;
use crate::format::{Editor, FieldId, Handling};

/// JSON within a string within JSON, and so on. Deeper than this it is scanned as text.
const MAX_EMBEDDING: usize = 8;
const MAX_EMBEDDED_DEPTH: usize = 128;
const URL_SAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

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

    /// Applies to each of `self.found` the first of `rules` that covers it. A key or a title is no
    /// value: it can only get other text.
    fn apply_to_findings(
        &mut self,
        id: FieldId,
        field: &Field,
        value: Value,
        rules: &[usize],
        is_value: bool,
        edits: &mut Edits,
    ) -> Result<Verdict, Fault> {
        for index in 0..self.found.len() {
            let Finding { range, entity, score, basis } = self.found[index].clone();
            let covers = |&&rule: &&usize| {
                self.plan.rules[rule].entities.is_none_or(|entities| entities.contains(entity))
                    && self.row.meets(&self.plan.rules[rule].when)
            };
            let Some(&rule) = rules.iter().find(covers) else { continue };
            let takes_value =
                is_value && (range.len() == value.text.len() || self.plan.rules[rule].found_in == FoundIn::Values);
            let written = if takes_value { value.text } else { &value.text[range.clone()] };
            let decoded = detect::percent_decode(written)
                .filter(|_| !matches!(entity.kind(), Kind::Url | Kind::Token | Kind::Password) && !entity.is_custom());
            let part = Value {
                text: decoded.as_ref().map_or(written, |decoded| &decoded.text),
                of_type: if takes_value { value.of_type } else { Type::Text },
            };
            let start = edits.text.len();
            let (verdict, mut reason) = self
                .apply(Target { id, field, value: part, entity: Some(entity), score, basis, rule }, &mut edits.text)?;
            match verdict {
                Verdict::Keep => continue,
                Verdict::Null | Verdict::Drop | Verdict::DropRecord if !is_value => {
                    edits.text.push_str(self.session.policy.label(reason.entity.or(Some(entity))));
                    reason.unreadable = true;
                }
                Verdict::Drop if !takes_value => {}
                Verdict::Text | Verdict::Typed if decoded.is_some() => {
                    let new = edits.text.split_off(start);
                    edits.text.extend(utf8_percent_encode(&new, URL_SAFE));
                }
                Verdict::Text | Verdict::Typed if !takes_value && is_form_encoded(written) => {
                    let new = edits.text.split_off(start);
                    edits.text.push_str(&new.replace(' ', "+"));
                }
                Verdict::Text | Verdict::Typed if !takes_value => {}
                _ => {
                    let new = edits.text.split_off(start);
                    edits.clear();
                    edits.text.push_str(&new);
                    edits.reason = Some(reason);
                    return Ok(verdict);
                }
            }
            edits.close_span(if takes_value { 0..value.text.len() } else { range }, Some(reason));
            if takes_value {
                break;
            }
        }
        Ok(edits.span_verdict())
    }

    /// Runs a rule's action, and its fallbacks if need be. New text is appended to `out`.
    #[inline]
    fn apply(&mut self, target: Target, out: &mut String) -> Result<(Verdict, Reason), Fault> {
        let Target { id, field, value, score, basis, .. } = target;
        let rule = &self.plan.rules[target.rule];
        let [mut entity, shown] = rule.entities_of(target.entity);
        let mut reason = Reason { entity: shown, score, basis, rule: target.rule as u16, unreadable: false };
        let label = self.session.policy.label(shown);
        let start = out.len();
        for (tried, step) in rule.steps.iter().enumerate() {
            let action = match &step.does {
                Does::Action(action) => action,
                Does::Expression(expression) => {
                    let row = if expression.reads_row { self.row.object() } else { minijinja::Value::UNDEFINED };
                    let column = self.fields[id.index()].column.get_or_insert_with(|| field.name.as_str().into());
                    let failed = |kind| Cause::Expression { field: field.safe_name(), kind };
                    return Ok((expression.evaluate(value, column, row, out).map_err(failed)?, reason));
                }
                Does::Fail => {
                    let entity = SafeName::trusted(shown.map_or("personal data", |shown| self.plan.entity_name(shown)));
                    return Err(Cause::Uncovered { field: field.safe_name(), entity }.into());
                }
            };
            if entity.is_none() && matches!(action, Action::Fake { .. }) {
                entity = self.plan.detector.whole(value.text.trim()).map(|finding| finding.entity);
            }
            let by = if step.by.is_empty() { None } else { self.row.joined(&step.by) };
            let subject = Subject {
                value,
                entity,
                label,
                is_canonical: rule.takes_canonical_form(),
                habits: field.habits,
                by: by.as_deref(),
            };
            let actor = &mut self.actors[step.keying];
            let outcome = if by.is_none() && !step.by.is_empty() {
                Outcome::Unreadable
            } else {
                actor.apply(action, &subject, out)
            };
            let verdict = match outcome {
                Outcome::Written if value.of_type != Type::Text && action.keeps_type(entity) => {
                    typed(value.of_type, out, start)
                }
                Outcome::Written => Verdict::Text,
                Outcome::Kept => Verdict::Keep,
                Outcome::Null => Verdict::Null,
                Outcome::Drop => Verdict::Drop,
                Outcome::DropRecord => Verdict::DropRecord,
                Outcome::Failed(problem) => return Err(self.fault(id, problem)),
                Outcome::NoFake if tried + 1 == rule.steps.len() => {
                    actor.apply(&Action::Hash { length: 64 }, &subject, out);
                    Verdict::Text
                }
                Outcome::NoFake | Outcome::Unreadable => {
                    out.truncate(start);
                    continue;
                }
            };
            return Ok((verdict, reason));
        }
        reason.unreadable = true;
        if value.of_type != Type::Text {
            return Ok((Verdict::Null, reason));
        }
        out.push_str(label);
        Ok((Verdict::Text, reason))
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

/// Whether plus signs stand for spaces, as in `12+Elm+St`.
fn is_form_encoded(text: &str) -> bool {
    text.get(1..).is_some_and(|rest| rest.contains('+')) && !text.contains([' ', '@'])
}

/// The verdict on new text for a value that is to keep its type.
fn typed(of_type: Type, out: &mut String, start: usize) -> Verdict {
    if of_type == Type::Number {
        let zeros = out[start..]
            .bytes()
            .zip(out[start..].bytes().skip(1))
            .take_while(|(zero, next)| *zero == b'0' && next.is_ascii_digit())
            .count();
        out.replace_range(start..start + zeros, "");
    }
    if of_type == Type::Time || is_json_number(&out[start..]) { Verdict::Typed } else { Verdict::Text }
}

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
