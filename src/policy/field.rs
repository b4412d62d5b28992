//! Which rules bear on one field. It is worked out once, so no value needs a rule looked up.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::file::{FoundIn, Otherwise};
use super::pairs::Side;
use super::pattern::{FieldPattern, segments};
use super::plan::{Does, Plan, Rule, Slot};
use super::session::{Judged, Session};
use crate::action::{Action, BucketLabel, Habits};
use crate::base::entity::{Entity, EntitySet, Kind, Scope};
use crate::base::safe_name::SafeName;
use crate::base::value::{Basis, LONGEST_PLACEHOLDER, is_placeholder};
use crate::detect::columns::{Judgement, is_row_number};
use crate::detect::{self, RecordFacts, Search};
use crate::format::Handling;

/// A rule that takes whole values.
#[derive(Clone, Copy)]
pub(super) struct WholeRule {
    pub index: usize,
    /// It matched the column's entity, not its name.
    pub by_entity: bool,
    /// It takes only the values that resemble the entity.
    pub if_resembling: bool,
}

impl WholeRule {
    /// The score and the basis of its changes.
    pub fn certainty(self) -> (f32, Basis) {
        match (self.by_entity, self.if_resembling) {
            (false, _) => (1.0, Basis::Rule),
            (true, false) => (1.0, Basis::Header),
            (true, true) => (0.8, Basis::Values),
        }
    }
}

pub(super) struct Field {
    /// Its keys, joined by dots.
    pub name: String,
    pub own_name: String,
    pub path: Arc<[String]>,
    /// Its path within its record, for expressions.
    pub row_path: Arc<[String]>,
    pub entity: Option<Entity>,
    pub habits: Habits,
    /// In order. Only the last can be sure to apply.
    pub whole: Vec<WholeRule>,
    /// Set where one rule takes every value, whatever it is.
    pub direct: Option<WholeRule>,
    /// What no whole rule takes is dropped, under `otherwise: drop`.
    pub drops_rest: bool,
    /// The rules for findings in its values, in order, and what to look for.
    pub spans: Vec<usize>,
    pub search: Search,
    /// The same for the keys and titles within it.
    pub name_spans: Vec<usize>,
    pub name_search: Search,
    pub enters_json: bool,
    is_only_scanned: bool,
    /// Only its entity, and no rule that names it, makes its values change.
    is_by_entity: bool,
    spares_row_numbers: bool,
    parent: Option<Rc<Field>>,
    pub slots: Vec<Slot>,
    /// Its values are looked for in the rest of the record, as this entity.
    pub fact: Option<Entity>,
    pub takes_facts: bool,
    /// It is free text, in a record that may have more.
    pub is_passage: bool,
    pub side: Option<Side>,
    /// Its results depend on the value alone.
    pub is_memorable: bool,
    pub repeats: bool,
    pub handling: Handling,
}

impl Field {
    pub fn new(session: &Session, parent: Option<&Rc<Field>>, name: String, own_name: &str) -> Self {
        let plan = &session.policy.plan;
        let path: Arc<[String]> =
            parent.map_or(Arc::default(), |parent| parent.path.iter().cloned().chain(segments(own_name)).collect());
        let row_path = path
            .strip_prefix(&session.records_path[..])
            .filter(|_| !session.records_path.is_empty())
            .map_or(path.clone(), Arc::from);
        let covers = |pattern: &FieldPattern| {
            pattern.might_cover(&path)
                && (pattern.covers(&path) || row_path.len() < path.len() && pattern.covers(&row_path))
        };
        let Judged { header, judgement, habits, repeats, is_id, is_prose } =
            session.judged(&name, parent.map_or("", |parent| &parent.own_name), own_name);

        let mut applying = Vec::new();
        for (index, rule) in plan.rules.iter().enumerate() {
            let mut matches = !rule.is_for_some_fields()
                || rule.id_columns && is_id
                || rule.field_patterns.iter().any(|pattern| parent.is_some() && pattern.is_match(&name));
            for (_, seen) in rule.fields.iter().zip(&session.seen[index]).filter(|(pattern, _)| covers(pattern)) {
                seen.store(true, Ordering::Relaxed);
                matches = true;
            }
            applying.extend(matches.then_some((index, rule)));
        }
        let routes = Routes::new(session, &applying, judgement);
        routes
            .whole
            .iter()
            .filter(|whole| plan.rules[whole.index].when.is_empty() && !whole.if_resembling)
            .for_each(|whole| session.note_match(whole.index));
        let entity = judgement.map(|judgement| judgement.entity);
        let is_reached = |rule: &Rule| {
            rule.fields.iter().any(|pattern| pattern.reaches_into(&path) || pattern.reaches_into(&row_path))
        };
        let has_rules_within = parent.is_some() && !routes.is_closed && plan.rules.iter().any(is_reached);
        // The model cannot tell one part of a name from another, so it would undo a rule that keeps given names.
        let is_kept_name = routes.keeps_entity && entity.is_some_and(|entity| entity.kind().is_name());
        let search = search_for(session, &routes.spans, &header, is_kept_name);
        let is_passage = is_prose && session.may_have_passages && search.guesses_names();
        let takes_facts = is_passage
            || session.has_person && !search.is_idle() && entity.is_none_or(|entity| entity.kind() != Kind::Other);
        let side = Side::of(own_name)
            .filter(|&side| !session.sought.is_empty() && (side == Side::Value || session.may_have_pairs_at(&name)));
        let in_use = || {
            routes
                .whole
                .iter()
                .map(|whole| whole.index)
                .chain(routes.spans.iter().copied())
                .map(|index| &plan.rules[index])
        };
        let mut field = Self {
            name,
            own_name: own_name.into(),
            entity,
            habits,
            direct: routes
                .whole
                .first()
                .copied()
                .filter(|_| routes.is_closed && routes.whole.len() == 1 && !routes.keeps && !routes.may_be_allowed),
            drops_rest: routes.drops_rest,
            name_search: search_for(session, &routes.name_spans, &header, false),
            is_by_entity: !routes.whole.is_empty()
                && !routes.drops_rest
                && routes.whole.iter().all(|whole| whole.by_entity && !plan.rules[whole.index].does(&Action::Drop)),
            parent: parent.cloned(),
            is_only_scanned: plan.outside_detectors.is_empty()
                && routes.whole.is_empty()
                && side != Some(Side::Value)
                && !routes.drops_rest
                && !has_rules_within,
            enters_json: has_rules_within || !search.is_idle(),
            search,
            slots: (0..plan.watched.len()).filter(|&slot| covers(&plan.watched[slot])).collect(),
            fact: entity.filter(|&entity| {
                RecordFacts::helps_to_find(entity) && session.sought.contains(entity) && !routes.keeps
            }),
            takes_facts,
            is_passage,
            side,
            spares_row_numbers: judgement.is_some_and(|judgement| judgement.spares_row_numbers),
            is_memorable: !in_use().any(Rule::reads_record),
            repeats: repeats
                || entity.is_some_and(|entity| matches!(entity.kind(), Kind::GivenName | Kind::FamilyName)),
            handling: Handling::default(),
            whole: routes.whole.clone(),
            spans: routes.spans.clone(),
            name_spans: routes.name_spans.clone(),
            path,
            row_path,
        };
        field.handling = field.handling(session, &routes, judgement);
        field
    }

    fn handling(&self, session: &Session, routes: &Routes, judgement: Option<Judgement>) -> Handling {
        let plan = &session.policy.plan;
        let whole = || self.whole.iter().map(|whole| (whole, &plan.rules[whole.index]));
        let any = |action: Action| whole().any(|(_, rule)| rule.may_do(|own| *own == action));
        // A column's type must not depend on its values, or two files of one table could differ.
        let settled = || {
            whole()
                .filter(|(whole, _)| !whole.by_entity || judgement.is_some_and(|judgement| judgement.by_name))
                .map(|(_, rule)| rule)
        };
        let gives_text = |rule: &Rule| match &rule.steps[0].does {
            // The middle of a range need not be whole.
            Does::Action(Action::Bucket { buckets, .. }) if buckets.label == BucketLabel::Middle => true,
            Does::Action(action) => !action.keeps_type(rule.as_entity.or(self.entity)),
            Does::Expression(_) => true,
            Does::Fail => false,
        };
        let drops = self.direct.is_some_and(|direct| plan.rules[direct.index].does(&Action::Drop))
            || self.drops_rest && self.whole.is_empty();
        Handling {
            edits: !drops
                && (self.enters_json || self.drops_rest || whole().any(|(_, rule)| !rule.does(&Action::Keep))),
            is_uniform: self.uniform_step(plan).is_some(),
            drops,
            may_drop: any(Action::Drop) || self.drops_rest,
            may_drop_record: any(Action::DropRecord)
                || self.enters_json
                    && plan.rules.iter().any(|rule| {
                        rule.may_do(|action| *action == Action::DropRecord)
                            && (rule.entities.is_some()
                                || !self.search.is_idle()
                                || rule.fields.iter().any(|pattern| pattern.reaches_into(&self.path)))
                    }),
            watched: !self.slots.is_empty()
                || self.fact.is_some()
                || self.is_passage
                || self.side.is_some()
                || session.reads_whole_record,
            reads_record: !self.is_memorable,
            text_reads_record: self.takes_facts || self.side == Some(Side::Value),
            renames: false,
            has_rule: routes.is_named || plan.otherwise == Otherwise::Keep,
            becomes_text: plan.is_dry && !self.search.is_idle() || settled().any(gives_text),
            becomes_nullable: settled().any(|rule| rule.does(&Action::Null) || rule.does(&Action::Drop))
                || self.drops_rest,
        }
    }

    /// The one action that takes every text, if it is sure to give text.
    pub fn uniform_step<'p>(&self, plan: &'p Plan) -> Option<(WholeRule, &'p Action, usize)> {
        let step = &plan.rules[self.direct?.index].steps[0];
        let Does::Action(action) = &step.does else { return None };
        let gives_text =
            matches!(action, Action::Redact | Action::Replace(_) | Action::Mask { .. } | Action::Hash { .. });
        gives_text.then_some((self.direct?, action, step.keying))
    }

    /// Whether a value of a personal column only says that there is none, or is a row's number.
    /// A fake for `n/a` would invent a person.
    #[inline(always)]
    pub fn is_missing(&self, text: &str) -> bool {
        // "Nan" and "Na" are names, and any word may be a password.
        let may_be_a_word = || {
            self.entity.is_some_and(|entity| {
                entity.kind().is_name() || matches!(entity.kind(), Kind::Password | Kind::Username)
            })
        };
        let is_placeholder =
            || is_placeholder(text) && !(text.bytes().all(|byte| byte.is_ascii_alphabetic()) && may_be_a_word());
        text.len() <= LONGEST_PLACEHOLDER
            && self.is_by_entity
            && (is_placeholder() || self.spares_row_numbers && is_row_number(text))
    }

    /// With the personal data in each key masked.
    pub fn masked_name(&self) -> String {
        let mut keys: Vec<_> = std::iter::successors(Some(self), |field| field.parent.as_deref())
            .map(|field| detect::masked(&field.own_name))
            .collect();
        keys.pop();
        keys.reverse();
        keys.join(".")
    }

    pub fn safe_name(&self) -> SafeName {
        SafeName::trusted(&self.masked_name())
    }

    /// Whether one look shows that no rule can bear on a value.
    #[inline(always)]
    pub fn passes_over(&self, text: &str, facts: &RecordFacts) -> bool {
        if self.is_only_scanned { self.search.passes_over(text, facts) } else { self.is_missing(text) }
    }

    pub fn is_changed_whole(&self, plan: &Plan) -> bool {
        self.drops_rest || self.whole.iter().any(|whole| !plan.rules[whole.index].does(&Action::Keep))
    }
}

#[derive(Default)]
struct Routes {
    whole: Vec<WholeRule>,
    spans: Vec<usize>,
    name_spans: Vec<usize>,
    /// The last whole rule is sure to apply.
    is_closed: bool,
    /// And it is `keep`.
    keeps: bool,
    /// A rule keeps the column's entity, but it is still scanned for others.
    keeps_entity: bool,
    may_be_allowed: bool,
    is_named: bool,
    drops_rest: bool,
}

impl Routes {
    fn new(session: &Session, applying: &[(usize, &Rule)], judgement: Option<Judgement>) -> Self {
        let plan = &session.policy.plan;
        let mut routes = Self::default();
        let mut is_covered = false;
        for &(index, rule) in applying {
            let keeps = rule.does(&Action::Keep);
            let Some(entities) = rule.entities else {
                routes.whole.push(WholeRule { index, by_entity: false, if_resembling: false });
                routes.name_spans.push(index);
                routes.is_named = true;
                if rule.when.is_empty() {
                    (routes.is_closed, routes.keeps) = (true, keeps);
                    break;
                }
                continue;
            };
            if rule.found_in != FoundIn::Columns {
                routes.name_spans.push(index);
            }
            if rule.is_otherwise && plan.otherwise == Otherwise::Drop {
                routes.drops_rest = !is_covered;
            }
            if routes.drops_rest {
                break;
            }
            if rule.found_in != FoundIn::Columns {
                routes.spans.push(index);
            }
            let counts = |entity: Entity| {
                entities.contains(entity)
                    && (entity.spec().scope != Scope::WithPerson || session.has_person || rule.named.contains(entity))
            };
            let column = judgement.filter(|judgement| counts(judgement.entity));
            is_covered |= rule.is_for_some_fields() || column.is_some();
            // A kept column is still scanned for the entities of later rules.
            let is_kept = |&earlier: &usize| {
                plan.rules[earlier].does(&Action::Keep)
                    && plan.rules[earlier].when.is_empty()
                    && plan.rules[earlier]
                        .entities
                        .zip(judgement)
                        .is_some_and(|(kept, judgement)| kept.contains(judgement.entity))
            };
            match column {
                Some(_)
                    if keeps && rule.found_in != FoundIn::Columns && rule.when.is_empty()
                        || routes.spans.iter().any(is_kept) =>
                {
                    routes.keeps_entity = true
                }
                Some(Judgement { by_name, .. }) => {
                    routes.whole.push(WholeRule { index, by_entity: true, if_resembling: !by_name });
                    routes.may_be_allowed =
                        !plan.detector.allowed_values.is_empty() || !plan.detector.allowed_patterns.is_empty();
                    if by_name && rule.when.is_empty() {
                        (routes.is_closed, routes.keeps) = (true, keeps);
                        break;
                    }
                }
                None => {}
            }
        }
        if routes.is_closed
            && !routes.keeps
            && !routes.whole.iter().any(|whole| plan.rules[whole.index].does(&Action::Keep))
        {
            routes.spans.clear();
        }
        routes
    }
}

/// What the rules would change if it were found. A rule on whole fields, which covers the keys
/// within them too, stands for all personal data there.
fn search_for(session: &Session, rules: &[usize], header: &detect::Header, keeps_names: bool) -> Search {
    let plan = &session.policy.plan;
    let (mut wanted, mut kept, mut named) = (EntitySet::default(), EntitySet::default(), EntitySet::default());
    if keeps_names {
        kept = Entity::built_in().map(|(entity, _)| entity).filter(|entity| entity.kind().is_name()).collect();
    }
    for rule in rules.iter().map(|&index| &plan.rules[index]) {
        let entities = rule.entities.unwrap_or(plan.personal).without(&kept);
        match (rule.does(&Action::Keep), rule.when.is_empty()) {
            (true, true) => kept = kept.with(&entities.without(&wanted)),
            (true, false) => {}
            (false, _) => (wanted, named) = (wanted.with(&entities), named.with(&rule.named)),
        }
    }
    let only_with_person =
        if session.has_person { EntitySet::default() } else { wanted.without(&named).within(Scope::WithPerson) };
    Search::new(wanted, only_with_person, plan.min_score, header.clone())
}
