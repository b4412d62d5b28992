//! A policy at work on one input: what its columns hold, judged once from its first part.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};

use super::pairs::Side;
use super::plan::{Policy, Rule};
use super::scrubber::Scrubber;
use super::tally::Listing;
use crate::action::{Action, Habits, proven_decimal_mark};
use crate::base::date::WrittenDate;
use crate::base::entity::{Entity, EntitySet, Kind, Scope};
use crate::base::fault::{Cause, Fault};
use crate::base::safe_name::SafeName;
use crate::detect::Header;
use crate::detect::columns::{Column, Judge, Judgement, identifies_person};
use crate::format::sample::Sample;
use crate::format::{Editor, FieldId};

/// What the first part shows of one field.
#[derive(Clone, Default)]
pub(super) struct Judged {
    pub header: Header,
    pub judgement: Option<Judgement>,
    pub habits: Habits,
    pub repeats: bool,
    pub is_id: bool,
    pub is_prose: bool,
}

pub struct Session<'p> {
    pub policy: &'p Policy,
    /// By the field's whole name.
    columns: HashMap<String, Judged>,
    /// Some column says who each record is about.
    pub(super) has_person: bool,
    /// A record may have several passages of free text.
    pub(super) may_have_passages: bool,
    /// Some column is called `value` or the like.
    has_pairs: bool,
    pub(super) records_path: Vec<String>,
    /// The entities that some rule looks for in text.
    pub(super) sought: EntitySet,
    pub(super) reads_whole_record: bool,
    /// By rule, then by its field patterns: whether any field has matched.
    pub(super) seen: Vec<Vec<AtomicBool>>,
    has_fields: AtomicBool,
    /// By rule.
    matched: Vec<AtomicBool>,
    column_count: usize,
    needs_entities: bool,
}

/// What all of the values that prove anything prove, if they agree.
fn agreed<T: PartialEq>(mut proofs: impl Iterator<Item = T>) -> Option<T> {
    let first = proofs.next()?;
    proofs.all(|proof| proof == first).then_some(first)
}

impl<'p> Session<'p> {
    /// `judges_all` asks for every column's entity, even if no rule needs it.
    pub fn new(policy: &'p Policy, sample: &Sample, judges_all: bool) -> Result<Self, Fault> {
        let rules = &policy.plan.rules;
        let changing = rules.iter().filter(|rule| !rule.does(&Action::Keep));
        let names_entity = |action: &Action| matches!(action, Action::Redact | Action::Fake { .. });
        let mut session = Self {
            policy,
            columns: HashMap::default(),
            has_person: false,
            may_have_passages: false,
            has_pairs: sample.fields.iter().any(|field| Side::of(&field.name) == Some(Side::Value)),
            records_path: sample.records_path.iter().flat_map(|key| super::pattern::segments(key)).collect(),
            sought: changing.filter_map(|rule| rule.entities).fold(EntitySet::default(), |all, more| all.with(&more)),
            reads_whole_record: rules.iter().any(|rule| rule.reads_whole_record()),
            seen: rules.iter().map(|rule| rule.fields.iter().map(|_| AtomicBool::new(false)).collect()).collect(),
            column_count: sample.fields.len(),
            has_fields: AtomicBool::new(false),
            matched: rules.iter().map(|_| AtomicBool::new(false)).collect(),
            needs_entities: judges_all
                || policy.plan.warns_of_kept
                || rules.iter().any(|rule| rule.entities.is_some() || rule.may_do(names_entity)),
        };
        if !policy.plan.changes_nothing() || judges_all {
            session.judge(sample);
        }
        if policy.plan.warns_of_kept {
            session.warn_of_kept(sample);
        }
        if sample.is_complete && rules.iter().any(|rule| rule.required) {
            session.with_fields_of(sample);
            session.check_required()?;
        }
        Ok(session)
    }

    fn judge(&mut self, sample: &Sample) {
        let plan = &self.policy.plan;
        let uses = |wanted: fn(&Action) -> bool| plan.rules.iter().any(|rule| rule.may_do(wanted));
        let reads_dates = uses(|action| {
            matches!(action, Action::ShiftDate { .. } | Action::TruncateDate { .. } | Action::Hash { .. })
        });
        let reads_numbers = uses(|action| matches!(action, Action::ShiftNumber { .. } | Action::Bucket { .. }));
        let (mut names, mut families) = (vec![String::new()], HashMap::<_, Vec<_>>::default());
        for (index, field) in sample.fields.iter().enumerate() {
            if index > 0 {
                names.push(whole_name(&names[field.parent.index()], field.parent, &field.name));
            }
            let values = field.values();
            let distinct = values.iter().collect::<HashSet<_>>().len();
            let orders = values
                .iter()
                .filter(|value| reads_dates && value.contains(['/', '-', '.']))
                .filter_map(|value| WrittenDate::read(value.trim())?.proven_order());
            let marks = values.iter().filter(|_| reads_numbers).filter_map(|value| proven_decimal_mark(value));
            let judged = Judged {
                habits: Habits { date_order: agreed(orders), decimal_mark: agreed(marks) },
                // One repeat in twenty among a thousand values points to a stock of about ten thousand.
                repeats: values.len() >= 100 && 20 * distinct <= 19 * values.len(),
                is_id: distinct > 1
                    && distinct == values.len()
                    && values.iter().all(|value| !value.contains([' ', '.'])),
                is_prose: values.iter().filter(|value| value.matches(' ').nth(1).is_some()).count() * 3 > values.len(),
                ..Judged::default()
            };
            let column = self.column(&sample.fields[field.parent.index()].name, &field.name, &values);
            families.entry(field.parent).or_default().push((index, judged, column));
        }
        for mut family in families.into_values() {
            Column::confer(&mut family.iter_mut().filter_map(|(.., column)| column.as_mut()).collect::<Vec<_>>());
            for (index, judged, column) in family {
                self.columns.insert(std::mem::take(&mut names[index]), judged.with(column));
            }
        }
        self.has_person = self
            .columns
            .values()
            .filter_map(|judged| judged.judgement)
            .any(|judgement| identifies_person(judgement.entity) && !judgement.is_doubtful());
        self.may_have_passages =
            !sample.is_complete || self.columns.values().filter(|judged| judged.is_prose).count() > 1;
    }

    fn column(&self, parent: &str, name: &str, values: &[&str]) -> Option<Column> {
        // A flattened name, `user.phone`, says what a nested one does.
        let (parent, own) = name
            .rsplit_once('.')
            .filter(|(_, own)| !own.is_empty() && !own.starts_with([' ', '-']))
            .unwrap_or((parent, name));
        // In MongoDB's `{"dob": {"$date": …}}`, the inner key is only a type.
        let (parent, own) = if own.starts_with('$') && !parent.is_empty() { ("", parent) } else { (parent, own) };
        let plan = &self.policy.plan;
        self.needs_entities.then(|| {
            Column::judge(
                Header::of(parent, own),
                values,
                &Judge {
                    least_share: plan.column_share,
                    min_score: plan.min_score,
                    sought: self.sought,
                    detector: &plan.detector,
                },
            )
        })
    }

    /// A field that the first part lacks is judged by its name.
    pub(super) fn judged(&self, whole_name: &str, parent: &str, name: &str) -> Judged {
        self.has_fields.fetch_or(!name.is_empty(), Ordering::Relaxed);
        self.columns.get(whole_name).cloned().unwrap_or_else(|| Judged::default().with(self.column(parent, name, &[])))
    }

    /// Whether a label in this field may have a value beside it. Fields that are met late may have anything.
    pub(super) fn may_have_pairs_at(&self, whole_name: &str) -> bool {
        self.has_pairs || !self.columns.contains_key(whole_name)
    }

    /// What a value under this label is, if it looks the part.
    pub(super) fn entity_for_label(&self, label: &str) -> Option<Entity> {
        let Judgement { entity, by_name, .. } = self.column("", label, &[])?.judgement?;
        // Any word looks like these.
        (by_name || !matches!(entity.kind(), Kind::Username | Kind::Other)).then_some(entity)
    }

    /// A scrubber that knows the sample's fields, under the same numbers.
    fn with_fields_of(&self, sample: &Sample) -> Scrubber<'_> {
        let mut scrubber = Scrubber::new(self, Listing::Nothing);
        sample.fields.iter().skip(1).for_each(|field| _ = scrubber.field(field.parent, &field.name));
        scrubber
    }

    /// The columns that hold personal data and that the policy does not change, each with its entity.
    pub fn kept_columns(&self, sample: &Sample) -> BTreeMap<String, String> {
        let scrubber = self.with_fields_of(sample);
        let describe = |index| {
            let field = scrubber.known(FieldId(index));
            let is_doubtful =
                self.columns.get(&field.name).and_then(|judged| judged.judgement).is_some_and(Judgement::is_doubtful);
            let entity = field.entity.filter(|_| !is_doubtful).filter(|entity| {
                entity.spec().scope == Scope::Always || entity.spec().scope == Scope::WithPerson && self.has_person
            })?;
            let plan = &self.policy.plan;
            (!field.is_changed_whole(plan)).then(|| (field.safe_name().to_string(), plan.entity_name(entity).into()))
        };
        (0..sample.fields.len() as u32).filter_map(describe).collect()
    }

    fn warn_of_kept(&self, sample: &Sample) {
        let columns = self
            .kept_columns(sample)
            .iter()
            .map(|(name, entity)| format!("{name} ({entity})"))
            .collect::<Vec<_>>()
            .join(", ");
        let mut warned = self.policy.warned.lock();
        if !columns.is_empty() && warned.len() < 1000 && warned.insert(columns.clone()) {
            tracing::warn!(
                columns,
                "the policy keeps personal columns; to close them, extend it with `otherwise: redact`"
            );
        }
    }

    /// Fails if a `required` field has not been met. An input with no fields at all lacks nothing.
    pub fn check_required(&self) -> Result<(), Fault> {
        let required = self
            .policy
            .plan
            .rules
            .iter()
            .zip(&self.seen)
            .filter(|(rule, _)| rule.required && self.has_fields.load(Ordering::Relaxed));
        match required
            .flat_map(|(rule, seen)| rule.fields.iter().zip(seen))
            .find(|(_, seen)| !seen.load(Ordering::Relaxed))
        {
            Some((pattern, _)) => Err(Cause::Field {
                field: SafeName::trusted(&pattern.written),
                problem: "is required by the policy, but the input lacks it",
            }
            .into()),
            None => Ok(()),
        }
    }

    pub(super) fn column_count(&self) -> usize {
        self.column_count
    }

    pub fn scrubber(&self, listing: Listing) -> Scrubber<'_> {
        Scrubber::new(self, listing)
    }

    pub(super) fn note_match(&self, rule: usize) {
        self.matched[rule].store(true, Ordering::Relaxed);
    }

    /// The names of the rules that no field and no finding has come to. What `keep` rules cover in
    /// text is not looked for, so nothing is said of them.
    pub fn unmatched_rules(&self) -> Vec<String> {
        let is_idle = |(rule, matched): &(&Rule, &AtomicBool)| {
            !(rule.is_otherwise
                || matched.load(Ordering::Relaxed)
                || rule.entities.is_some() && rule.does(&Action::Keep))
        };
        self.policy.plan.rules.iter().zip(&self.matched).filter(is_idle).map(|(rule, _)| rule.name.clone()).collect()
    }
}

impl Judged {
    fn with(self, column: Option<Column>) -> Self {
        column.map_or(self.clone(), |Column { header, judgement, .. }| Self {
            header,
            judgement,
            is_prose: self.is_prose && judgement.is_none(),
            ..self
        })
    }
}

pub(super) fn whole_name(parent_name: &str, parent: FieldId, name: &str) -> String {
    if parent == FieldId::ROOT { name.into() } else { format!("{parent_name}.{name}") }
}
