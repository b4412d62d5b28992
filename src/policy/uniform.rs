//! The short way for a field in which one action gives new text for every value.

use super::Policy;
use super::field::Field;
use crate::action::{Action, Actor, Subject};
use crate::base::value::{Reason, Value};

/// All that [`super::Scrubber`] would otherwise work out for each value.
pub(super) struct Uniform<'p> {
    action: &'p Action,
    keying: usize,
    /// But for its value.
    subject: Subject<'p>,
    pub reason: Reason,
}

impl<'p> Uniform<'p> {
    pub fn of(field: &Field, policy: &'p Policy) -> Option<Self> {
        let (whole, action, keying) = field.uniform_step(&policy.plan)?;
        let rule = &policy.plan.rules[whole.index];
        let ([entity, shown], (score, basis)) = (rule.entities_of(field.entity), whole.certainty());
        let subject = Subject {
            value: Value::text(""),
            entity,
            label: policy.label(shown),
            is_canonical: rule.takes_canonical_form(),
            habits: field.habits,
            by: None,
        };
        let reason = Reason { entity: shown, score, basis, rule: whole.index as u16, unreadable: false };
        Some(Self { action, keying, subject, reason })
    }

    pub fn alphabet(&self) -> Option<&'p str> {
        match self.action {
            Action::Redact => Some(self.subject.label),
            Action::Replace(with) => Some(with),
            Action::Hash { .. } => Some("0123456789abcdef"),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn push(&self, text: &str, actors: &mut [Actor], out: &mut String) {
        actors[self.keying].apply(self.action, &Subject { value: Value::text(text), ..self.subject }, out);
    }

    /// The same, but not final until the actors settle.
    #[inline(always)]
    pub fn push_soon(&self, text: &str, actors: &mut [Actor], out: &mut String) {
        actors[self.keying].apply_soon(self.action, &Subject { value: Value::text(text), ..self.subject }, out);
    }
}
