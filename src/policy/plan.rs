//! A checked policy.

use std::sync::Arc;

use regex::Regex;

use super::cases::Cases;
use super::expression::Expression;
use super::file::{FoundIn, Otherwise};
use super::pattern::FieldPattern;
use super::row::Condition;
use crate::action::{Action, Actor, Habits, Secrets, Subject, TOKEN_PATTERN};
use crate::base::entity::{Entity, EntitySet, Kind};
use crate::base::key::Key;
use crate::base::value::Value;
use crate::detect::custom::{CustomEntity, Pattern};
use crate::detect::{Detector, Header};
use crate::format::Hints;
use crate::outside::Outside;

/// Rules, in the order in which they are tried, and what they need.
#[derive(Default)]
pub struct Plan {
    /// `otherwise: redact` and `fail` are the last of them.
    pub(super) rules: Vec<Rule>,
    /// A record that meets any of these is dropped.
    pub(super) filters: Vec<Vec<Condition>>,
    pub(super) otherwise: Otherwise,
    pub(super) detector: Detector,
    pub outside_detectors: Vec<Arc<Outside>>,
    /// The entities that count as personal data without being named.
    pub(super) personal: EntitySet,
    pub(super) min_score: f32,
    pub(super) column_share: f32,
    /// The fields that conditions and `by` look at. A `Slot` is an index into this.
    pub(super) watched: Vec<FieldPattern>,
    /// Each different `seed` and `secret`; the first has neither.
    pub(super) keyings: Vec<(Option<String>, Option<String>)>,
    pub(super) warns_of_kept: bool,
    /// Nothing that it makes is written, so every column may become text.
    pub(super) is_dry: bool,
    pub(super) fingerprint: [u8; 32],
    pub cases: Cases,
}

pub type Slot = usize;

#[derive(Clone, Default)]
pub struct Rule {
    /// How reports call it.
    pub name: String,
    pub fields: Vec<FieldPattern>,
    pub field_patterns: Vec<Regex>,
    pub id_columns: bool,
    /// None for a rule on whole fields.
    pub entities: Option<EntitySet>,
    /// Those that it asks for by name, and not as part of all personal data.
    pub named: EntitySet,
    /// Those that stand in it letter for letter, not as part of a wider entity.
    pub spelt_out: EntitySet,
    pub found_in: FoundIn,
    pub when: Vec<Condition>,
    pub required: bool,
    pub as_entity: Option<Entity>,
    /// The action, then its fallbacks.
    pub steps: Vec<Step>,
    pub is_otherwise: bool,
}

#[derive(Clone)]
pub struct Step {
    pub does: Does,
    pub name: &'static str,
    /// An index into [`Plan::keyings`].
    pub keying: usize,
    pub by: Vec<Slot>,
}

#[derive(Clone)]
pub enum Does {
    Action(Action),
    Expression(Arc<Expression>),
    Fail,
}

impl Step {
    pub fn plain(name: &'static str, does: Does) -> Self {
        Self { does, name, keying: 0, by: Vec::new() }
    }
}

impl Rule {
    pub fn is_for_some_fields(&self) -> bool {
        !self.fields.is_empty() || !self.field_patterns.is_empty() || self.id_columns
    }

    pub fn does(&self, action: &Action) -> bool {
        self.steps.first().is_some_and(|step| matches!(&step.does, Does::Action(own) if own == action))
    }

    pub fn may_do(&self, wanted: impl Fn(&Action) -> bool) -> bool {
        self.steps.iter().any(|step| matches!(&step.does, Does::Action(action) if wanted(action)))
    }

    /// The entity that its actions take a value for, and the one that is shown.
    /// Given and family names are told apart only for those who ask.
    #[inline]
    pub fn entities_of(&self, found: Option<Entity>) -> [Option<Entity>; 2] {
        let is_part_of_name =
            |own: Entity| matches!(own.kind(), Kind::GivenName | Kind::FamilyName) && !self.spelt_out.contains(own);
        let shown = found.map(|own| if is_part_of_name(own) { Entity::PERSON_NAME } else { own });
        [self.as_entity.or(found), self.as_entity.or(shown)]
    }

    pub fn takes_canonical_form(&self) -> bool {
        self.entities.is_some() || self.as_entity.is_some()
    }

    pub fn reads_whole_record(&self) -> bool {
        self.steps.iter().any(|step| matches!(&step.does, Does::Expression(expression) if expression.reads_row))
    }

    pub fn reads_record(&self) -> bool {
        !self.when.is_empty() || self.steps.iter().any(|step| !step.by.is_empty()) || self.reads_whole_record()
    }
}

impl Plan {
    pub fn entity_name(&self, entity: Entity) -> &str {
        let custom = self.detector.custom.iter().find(|custom| custom.entity == entity);
        custom.map_or(entity.spec().name, |custom| &custom.name)
    }

    pub(super) fn all_entities(&self) -> impl Iterator<Item = Entity> {
        Entity::built_in().map(|(entity, _)| entity).chain(self.detector.custom.iter().map(|custom| custom.entity))
    }

    pub(super) fn entity_named(&self, name: &str) -> Option<Entity> {
        self.all_entities().find(|&entity| self.entity_name(entity).eq_ignore_ascii_case(name))
    }

    /// Whether it has rules that `reveal` undoes. They need a key that is kept.
    pub fn is_reversible(&self) -> bool {
        self.rules.iter().any(|rule| rule.may_do(|action| matches!(action, Action::Encrypt { .. } | Action::Fpe)))
    }

    /// Whether its results depend on the key.
    pub fn uses_key(&self) -> bool {
        let is_keyed = |action: &Action| {
            matches!(
                action,
                Action::Hash { .. } | Action::Fake { .. } | Action::ShiftDate { .. } | Action::ShiftNumber { .. }
            )
        };
        self.is_reversible() || self.rules.iter().any(|rule| rule.may_do(is_keyed))
    }

    /// Whether it matters where one record ends and the next begins.
    pub fn has_record_rules(&self) -> bool {
        !self.filters.is_empty()
            || self.rules.iter().any(|rule| rule.reads_record() || rule.may_do(|action| *action == Action::DropRecord))
    }

    /// Whether what a column holds, or how it is written, can bear on any rule.
    pub fn judges_values(&self) -> bool {
        let is_blind = |action: &Action| {
            matches!(
                action,
                Action::Keep
                    | Action::Drop
                    | Action::Null
                    | Action::DropRecord
                    | Action::Replace(_)
                    | Action::Mask { .. }
                    | Action::Hash { .. }
            )
        };
        self.warns_of_kept
            || self.is_dry
            || self
                .rules
                .iter()
                .any(|rule| rule.takes_canonical_form() || rule.id_columns || rule.may_do(|action| !is_blind(action)))
    }

    pub fn changes_nothing(&self) -> bool {
        self.otherwise == Otherwise::Keep
            && self.filters.is_empty()
            && self.rules.iter().all(|rule| rule.does(&Action::Keep))
    }

    pub fn rule_name(&self, rule: u16) -> &str {
        &self.rules[usize::from(rule)].name
    }

    pub fn action_name(&self, rule: u16) -> &'static str {
        self.rules[usize::from(rule)].steps[0].name
    }

    /// The plan that changes the same things in the cheapest way, and that fails on none of them.
    pub fn for_scanning(mut self) -> Self {
        for rule in self.rules.iter_mut().filter(|rule| !rule.does(&Action::Keep)) {
            rule.steps = vec![Step::plain(rule.steps[0].name, Does::Action(Action::Replace(String::new())))];
            rule.required = false;
        }
        Self { warns_of_kept: false, is_dry: true, ..self }
    }

    /// The plan that undoes this one's `encrypt` and `fpe`. Its other rules stay, as `keep`, so that
    /// the same fields fall to the `fpe` rules as before.
    pub fn reversed(mut self) -> Self {
        for rule in &mut self.rules {
            let (name, action) =
                if rule.does(&Action::Fpe) { ("reveal", Action::UndoFpe) } else { ("keep", Action::Keep) };
            rule.steps = vec![Step::plain(name, Does::Action(action))];
            rule.required = false;
        }
        let token = Entity::custom(self.detector.custom.len());
        let patterns = Regex::new(TOKEN_PATTERN).map(|regex| Pattern {
            regex,
            score: 1.0,
            only_in_fields: None,
            except_in_fields: None,
        });
        let patterns = patterns.into_iter().collect();
        self.detector.custom.push(CustomEntity {
            entity: token,
            name: "token".into(),
            patterns,
            words: None,
            score: 1.0,
            cues: Vec::new(),
        });
        let steps = vec![Step::plain("reveal", Does::Action(Action::Decrypt))];
        self.rules.insert(
            0,
            Rule { name: "reveal".into(), entities: Some([token].into_iter().collect()), steps, ..Rule::default() },
        );
        Self {
            filters: Vec::new(),
            outside_detectors: Vec::new(),
            otherwise: Otherwise::Keep,
            warns_of_kept: false,
            ..self
        }
    }
}

impl Hints for Plan {
    fn is_column_name(&self, text: &str) -> bool {
        let path: Vec<_> = super::pattern::segments(text).collect();
        let names_it = |pattern: &FieldPattern| {
            !pattern.written.contains('*') && pattern.might_cover(&path) && pattern.covers(&path)
        };
        Header::is_familiar(text) || self.rules.iter().flat_map(|rule| &rule.fields).chain(&self.watched).any(names_it)
    }

    fn is_personal_value(&self, text: &str) -> bool {
        crate::detect::is_personal_value(text)
    }
}

/// A plan with its key.
pub struct Policy {
    pub plan: Plan,
    pub(super) secrets: Vec<Secrets>,
    /// What `redact` writes, by entity.
    labels: Vec<String>,
    /// The sets of kept columns that have been warned of.
    pub(super) warned: parking_lot::Mutex<foldhash::HashSet<String>>,
}

impl Policy {
    pub fn new(plan: Plan, key: &Key) -> Self {
        let secrets =
            plan.keyings.iter().map(|(seed, secret)| Secrets::new(key, seed.as_deref(), secret.as_deref())).collect();
        let labels =
            plan.all_entities().map(|entity| format!("<{}>", plan.entity_name(entity).to_uppercase())).collect();
        Self { plan, secrets, labels, warned: Default::default() }
    }

    #[inline]
    pub(super) fn label(&self, entity: Option<Entity>) -> &str {
        entity.map_or("<REDACTED>", |entity| &self.labels[entity.index()])
    }

    /// An object's key, with a keyed token for each e-mail address, phone, card or national id that
    /// the policy would change wherever it stood in the content.
    pub fn scrub_key(&self, key: &str) -> String {
        const TOKEN_DIGITS: usize = 20;
        let mut scrubbed = key.to_owned();
        for finding in crate::detect::find_in_name(key).into_iter().rev() {
            let entity = finding.entity;
            let is_listed =
                matches!(entity.kind(), Kind::Email | Kind::Phone | Kind::Card | Kind::Ssn | Kind::Iban | Kind::Code);
            let decides = |rule: &&Rule| {
                !rule.is_for_some_fields()
                    && rule.entities.is_some_and(|entities| entities.contains(entity))
                    && (rule.when.is_empty() || !rule.does(&Action::Keep))
            };
            let written = &key[finding.range.clone()];
            if is_listed
                && self.plan.rules.iter().find(decides).is_some_and(|rule| !rule.does(&Action::Keep))
                && !self.plan.detector.allows(written)
            {
                let decoded = crate::detect::percent_decode(written);
                let value = Value::text(decoded.as_ref().map_or(written, |decoded| &decoded.text));
                let subject = Subject {
                    value,
                    entity: Some(entity),
                    label: "",
                    is_canonical: true,
                    habits: Habits::default(),
                    by: None,
                };
                let mut token = String::new();
                Actor::new(&self.secrets[0]).apply(&Action::Hash { length: TOKEN_DIGITS }, &subject, &mut token);
                scrubbed.replace_range(finding.range, &token);
            }
        }
        scrubbed
    }

    /// Changes whenever the output could: with the rules, the word lists, the detectors or the key.
    pub fn fingerprint(&self) -> [u8; 32] {
        // Keyed, since a policy may hold a secret or a list of real names.
        let mut token = String::new();
        self.secrets[0].push_hmac(&format!("fingerprint {:?}", self.plan.fingerprint), 64, &mut token);
        blake3::derive_key("scrubline 2027-01 policy fingerprint", token.as_bytes())
    }
}
