//! Carries out the rule that was decided on, for a whole value or for the findings in one.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Scrubber, Target};
use crate::action::{Action, Outcome, Subject};
use crate::base::entity::Kind;
use crate::base::fault::{Cause, Fault};
use crate::base::safe_name::SafeName;
use crate::base::value::{Edits, Reason, Type, Value, Verdict, is_json_number};
use crate::detect::{self, Finding};
use crate::format::{Editor, FieldId};
use crate::policy::field::Field;
use crate::policy::file::FoundIn;
use crate::policy::plan::Does;

const URL_SAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

impl Scrubber<'_> {
    /// Applies to each of `self.found` the first of `rules` that covers it. A key or a title is no
    /// value: it can only get other text.
    pub(super) fn apply_to_findings(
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
    pub(super) fn apply(&mut self, target: Target, out: &mut String) -> Result<(Verdict, Reason), Fault> {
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
