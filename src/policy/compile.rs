//! From policy files to a [`Plan`], with every mistake reported.

use regex::Regex;

use super::cases::Cases;
use super::consulting::UNNAMED_ENTITY;
use super::file::{ActionName, CustomEntityFile, FoundIn, Otherwise, PatternFile, RuleFile, Test};
use super::load::{Layer, Loader};
use super::pattern::FieldPattern;
use super::plan::{Does, Plan, Rule, Slot, Step};
use super::row::Condition;
use crate::action::Action;
use crate::base::entity::{BUILT_IN_COUNT, Entity, EntitySet, MAX_ENTITIES, Scope};
use crate::detect::custom::{CustomEntity, Pattern, WordList};
use crate::detect::{self, columns};
use crate::outside::{Outside, Role};
use crate::yaml::{At, Position, Reporter, ShortOr, did_you_mean};

const MAX_RULES: usize = 10_000;
const CUSTOM_SCORE: f32 = 0.9;

pub(super) struct Compiler<'a> {
    pub plan: Plan,
    loader: Loader<'a>,
    /// Every layer could be read, so a name that is not known here is a mistake.
    is_whole: bool,
    fingerprint: blake3::Hasher,
}

pub(super) fn regex(pattern: &At<String>, reporter: &mut Reporter) -> Option<Regex> {
    let explain = |error: &regex::Error| {
        let text = error.to_string();
        let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        let advice = match () {
            () if cause.contains("look-around") => {
                "; match the context too, and put the part to change in a group, `(?P<value>…)`"
            }
            () if cause.contains("backreferences") => "; write out each alternative",
            () if cause.contains("unclosed") || cause.contains("unopened") || cause.contains("repetition") => {
                "; write `\\` before a mark that stands for itself"
            }
            () => "",
        };
        format!("invalid regex: {cause}{advice}")
    };
    Regex::new(pattern).inspect_err(|error| reporter.error(pattern.at, explain(error))).ok()
}

fn share(setting: &At<f32>, reporter: &mut Reporter) -> f32 {
    if !(0.0..=1.0).contains(&setting.value) {
        reporter.error(setting.at, "expected a number from 0 to 1");
    }
    setting.value
}

impl<'a> Compiler<'a> {
    /// The first layer extends the second, and so on.
    pub fn compile(layers: &[Layer], is_whole: bool, loader: Loader<'a>, reporter: &mut Reporter) -> Plan {
        let plan = Plan {
            min_score: detect::DEFAULT_MIN_SCORE,
            column_share: columns::DEFAULT_SHARE,
            keyings: vec![(None, None)],
            ..Plan::default()
        };
        let mut compiler = Self { plan, loader, is_whole, fingerprint: blake3::Hasher::new() };
        for layer in layers.iter().rev() {
            compiler.settings(layer, &mut reporter.about(&layer.document.name));
        }
        for layer in layers.iter().take(if compiler.plan.outside_detectors.is_empty() { 0 } else { layers.len() }) {
            compiler.declare_outside_entities(layer, &mut reporter.about(&layer.document.name));
        }
        for (depth, layer) in layers.iter().enumerate() {
            let mut reporter = reporter.about(&layer.document.name);
            for (index, file) in layer.file.rules.iter().enumerate() {
                let place = if depth == 0 {
                    format!("rule {}", index + 1)
                } else {
                    format!("rule {} of {}", index + 1, layer.document.name)
                };
                compiler.rule(file, file.name.clone().unwrap_or(place), depth == 0, &mut reporter);
            }
        }
        compiler.plan.cases = Cases::of(&layers[0]);
        compiler.finish()
    }

    fn finish(mut self) -> Plan {
        let step = match self.plan.otherwise {
            Otherwise::Keep => None,
            // Under `drop`, it serves the keys and titles that are not dropped.
            Otherwise::Redact | Otherwise::Drop => Some(Step::plain("redact", Does::Action(Action::Redact))),
            Otherwise::Fail => Some(Step::plain("fail", Does::Fail)),
        };
        let last = |step| Rule {
            name: "otherwise".into(),
            entities: Some(self.personal()),
            steps: vec![step],
            is_otherwise: true,
            ..Rule::default()
        };
        let last = step.map(last);
        self.plan.rules.extend(last);
        self.fingerprint.update(format!("{} {:?}", detect::VERSION, self.plan.otherwise).as_bytes());
        Plan { personal: self.personal(), fingerprint: self.fingerprint.finalize().into(), ..self.plan }
    }

    /// Adds settings to the fingerprint, without their places in the file.
    fn note(&mut self, settings: impl std::fmt::Debug) {
        self.fingerprint.update(format!("{settings:?}").as_bytes());
    }

    fn settings(&mut self, layer: &Layer, reporter: &mut Reporter) {
        let file = &layer.file;
        self.note((
            &file.custom_entities,
            &file.allow,
            &file.allow_patterns,
            &file.min_score,
            &file.column_share,
            &file.rules,
        ));
        if let Some(version) = file.version.as_ref().filter(|version| version.value != 1) {
            reporter.error(version.at, format!("unknown version {}; this release reads version 1", version.value));
        }
        let plan = &mut self.plan;
        plan.otherwise = file.otherwise.unwrap_or(plan.otherwise);
        plan.warns_of_kept = file.warn_kept.unwrap_or(plan.warns_of_kept);
        plan.min_score = file.min_score.as_ref().map_or(plan.min_score, |score| share(score, reporter));
        plan.column_share = file.column_share.as_ref().map_or(plan.column_share, |value| share(value, reporter));
        plan.detector.allowed_values.extend(file.allow.iter().map(|value| value.to_lowercase()));
        for pattern in file.allow_patterns.iter().filter_map(|pattern| regex(pattern, reporter)) {
            plan.detector.allowed_patterns.extend(Regex::new(&format!("^(?:{pattern})$")));
        }
        let check = |file| Outside::check(file, Role::DETECTOR, &layer.document.folder, self.loader.registry, reporter);
        for detector in file.detectors.iter().filter_map(check) {
            self.fingerprint.update(&detector.fingerprint);
            self.plan.outside_detectors.push(detector);
        }
        for custom in file.custom_entities.iter() {
            self.custom_entity(custom, layer, reporter);
        }
    }

    fn custom_entity(&mut self, file: &At<CustomEntityFile>, layer: &Layer, reporter: &mut Reporter) {
        let name = file.name.to_lowercase();
        if self.plan.entity_named(&name).is_some() {
            return reporter.error(
                file.name.at,
                format!("there is already an entity `{name}`; choose another name, and list both in your rules"),
            );
        }
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-/".contains(c)) {
            return reporter.error(file.name.at, "an entity's name is made of letters, digits, `_`, `-` and `/`");
        }
        if BUILT_IN_COUNT + self.plan.detector.custom.len() + 1 >= MAX_ENTITIES {
            return reporter.error(
                file.at,
                format!("a policy may have {} entities of its own", MAX_ENTITIES - BUILT_IN_COUNT - 1),
            );
        }
        if file.patterns.is_empty() && file.words.is_empty() && file.word_files.is_empty() && file.cues.is_empty() {
            reporter.error(file.at, "an entity needs `patterns`, `words`, `word_files` or `cues`");
        }
        let score = file.score.as_ref().map_or(CUSTOM_SCORE, |score| share(score, reporter));
        let mut patterns = Vec::new();
        for pattern in file.patterns.iter() {
            let short = |text: &String| PatternFile {
                regex: At { value: text.clone(), at: pattern.at },
                score: None,
                only_in_fields: None,
                except_in_fields: None,
            };
            let written = match &pattern.value {
                ShortOr::Short(texts) => texts.iter().map(short).collect(),
                ShortOr::Long(long) => vec![long.clone()],
            };
            for file in written {
                let [only_in_fields, except_in_fields] =
                    [&file.only_in_fields, &file.except_in_fields].map(|fields| regex(fields.as_ref()?, reporter));
                let score = file.score.as_ref().map_or(score, |score| share(score, reporter));
                patterns.extend(regex(&file.regex, reporter).map(|regex| Pattern {
                    regex,
                    score,
                    only_in_fields,
                    except_in_fields,
                }));
            }
        }
        let lists: Vec<_> = file
            .word_files
            .iter()
            .filter_map(|path| self.loader.read(path, &layer.document.folder, reporter))
            .collect();
        lists.iter().for_each(|list| _ = self.fingerprint.update(list.text.as_bytes()));
        let listed = lists.iter().flat_map(|list| list.text.trim_start_matches('\u{feff}').lines());
        let phrases = file.words.iter().map(String::as_str).chain(listed).map(str::trim);
        let words = (!file.words.is_empty() || !lists.is_empty()).then(|| WordList::new(phrases, !file.case_sensitive));
        let words = words.and_then(|list| {
            list.inspect_err(|error| reporter.error(file.at, format!("too many words: {error}"))).ok()
        });
        let entity = Entity::custom(self.plan.detector.custom.len());
        self.plan.detector.custom.push(CustomEntity { entity, name, patterns, words, score, cues: file.cues.to_vec() });
    }

    fn personal(&self) -> EntitySet {
        self.plan.all_entities().filter(|entity| entity.spec().scope != Scope::OnRequest).collect()
    }

    /// An entity that only outside detectors report.
    fn declare(&mut self, name: &str) {
        let (custom, name) = (&self.plan.detector.custom, name.to_lowercase());
        if self.plan.entity_named(&name).is_none() && BUILT_IN_COUNT + custom.len() + 1 < MAX_ENTITIES {
            let (entity, patterns, cues) = (Entity::custom(custom.len()), Vec::new(), Vec::new());
            self.plan.detector.custom.push(CustomEntity {
                entity,
                name,
                patterns,
                words: None,
                score: CUSTOM_SCORE,
                cues,
            });
        }
    }

    /// Outside detectors may report any name, so rules may use any.
    fn declare_outside_entities(&mut self, layer: &Layer, reporter: &mut Reporter) {
        self.declare(UNNAMED_ENTITY);
        let names = layer.file.rules.iter().flat_map(|rule| &rule.entities).flat_map(|names| names.iter());
        for name in names.filter(|name| !name.ends_with('*')) {
            let advice = did_you_mean(name, Entity::built_in().map(|(_, spec)| spec.name));
            if self.plan.entity_named(name).is_none() && !advice.is_empty() {
                reporter.warning(
                    name.at,
                    format!("`{}` is taken for an entity of an outside detector{advice}", name.value),
                );
            }
            self.declare(name);
        }
    }

    fn entity(&self, name: &At<String>, reporter: &mut Reporter) -> Option<Entity> {
        let entity = self.plan.entity_named(name);
        if entity.is_none() && self.is_whole {
            let by_cue =
                detect::entity_for_word(name).map(|entity| format!("; did you mean `{}`?", entity.spec().name));
            let advice = by_cue.unwrap_or_else(|| {
                did_you_mean(name, self.plan.all_entities().map(|entity| self.plan.entity_name(entity)))
            });
            let advice = if advice.is_empty() { "; `scrubline entities` lists them".into() } else { advice };
            reporter.error(name.at, format!("unknown entity `{}`{advice}", name.value));
        }
        entity
    }

    pub fn slot(&mut self, field: &str) -> Slot {
        let pattern = FieldPattern::new(field);
        self.plan.watched.iter().position(|known| *known == pattern).unwrap_or_else(|| {
            self.plan.watched.push(pattern);
            self.plan.watched.len() - 1
        })
    }

    fn condition(&mut self, field: &str, test: &At<ShortOr<Test>>, reporter: &mut Reporter) -> Condition {
        let folded = |values: &[String]| values.iter().map(|value| value.to_lowercase()).collect();
        let plain = Condition { slot: self.slot(field), ..Condition::default() };
        match &test.value {
            ShortOr::Short(values) if values.is_empty() => Condition { present: Some(false), ..plain },
            ShortOr::Short(values) => Condition { is: Some(folded(values)), ..plain },
            ShortOr::Long(Test { is, not, matches, min, max, present }) => Condition {
                is: is.as_deref().map(folded),
                not: not.as_deref().map(folded).unwrap_or_default(),
                matches: matches.as_ref().and_then(|pattern| regex(pattern, reporter)),
                min: *min,
                max: *max,
                present: *present,
                ..plain
            },
        }
    }

    fn rule(&mut self, file: &At<RuleFile>, name: String, warns: bool, reporter: &mut Reporter) {
        for list in
            [&file.fields, &file.field_patterns, &file.entities].into_iter().flatten().filter(|list| list.is_empty())
        {
            reporter.error(list.at, "the list is empty");
        }
        let listed = |list: &Option<At<crate::yaml::List<At<String>>>>| {
            list.as_ref().map(|list| list.to_vec()).unwrap_or_default()
        };
        let mut rule = Rule {
            name,
            fields: listed(&file.fields).iter().map(|field| FieldPattern::new(field)).collect(),
            field_patterns: listed(&file.field_patterns)
                .iter()
                .filter_map(|pattern| regex(pattern, reporter))
                .collect(),
            id_columns: file.id_columns.as_deref() == Some(&true),
            found_in: file.found_in.as_deref().copied().unwrap_or_default(),
            when: file
                .when
                .iter()
                .flat_map(|tests| tests.iter())
                .map(|(field, test)| self.condition(field, test, reporter))
                .collect(),
            required: file.required.as_deref() == Some(&true),
            as_entity: file.as_entity.as_ref().and_then(|name| self.entity(name, reporter)),
            steps: std::iter::once(file).chain(file.fallback.iter()).map(|step| self.step(step, reporter)).collect(),
            ..Rule::default()
        };
        if file.entities.is_some() {
            self.add_entities(&listed(&file.entities), &mut rule, reporter);
        }
        check_shape(file, reporter);
        let has_subject =
            file.fields.is_some() || file.field_patterns.is_some() || rule.id_columns || file.entities.is_some();
        match () {
            () if !has_subject && rule.does(&Action::DropRecord) && !rule.when.is_empty() => {
                self.plan.filters.push(rule.when)
            }
            () if !has_subject => reporter.error(file.at, "a rule needs `fields` or `entities`"),
            () if self.plan.rules.len() == MAX_RULES => {
                reporter.error(file.at, format!("a policy may have {MAX_RULES} rules"))
            }
            () => {
                if warns {
                    self.warn_if_shadowed(&rule, file.at, reporter);
                }
                self.plan.rules.push(rule);
            }
        }
    }

    fn add_entities(&self, names: &[At<String>], rule: &mut Rule, reporter: &mut Reporter) {
        let mut all = EntitySet::default();
        for name in names {
            match name.strip_suffix('*') {
                Some("") => all = all.with(&self.personal()),
                Some(prefix) => {
                    let mut group = self
                        .plan
                        .all_entities()
                        .filter(|&entity| self.plan.entity_name(entity).starts_with(&prefix.to_lowercase()))
                        .peekable();
                    if group.peek().is_none() && self.is_whole {
                        reporter.error(name.at, format!("no entity's name starts with `{prefix}`"));
                    }
                    group.for_each(|entity| rule.spelt_out.insert(entity));
                }
                None => self.entity(name, reporter).into_iter().for_each(|entity| rule.spelt_out.insert(entity)),
            }
        }
        let is_within = |&entity: &Entity| {
            rule.spelt_out.contains(entity) || entity.parent().is_some_and(|parent| rule.spelt_out.contains(parent))
        };
        if !rule.spelt_out.is_empty() {
            rule.named = self.plan.all_entities().filter(is_within).collect();
        }
        rule.entities = Some(all.with(&rule.named));
    }

    fn warn_if_shadowed(&self, rule: &Rule, at: Position, reporter: &mut Reporter) {
        let earlier = || self.plan.rules.iter().filter(|earlier| earlier.when.is_empty());
        let is_taken = |pattern: &FieldPattern| {
            earlier()
                .filter(|earlier| earlier.entities.is_none())
                .flat_map(|earlier| &earlier.fields)
                .any(|wider| wider.includes(pattern))
        };
        let everywhere =
            || earlier().filter(|earlier| !earlier.is_for_some_fields() && earlier.found_in != FoundIn::Columns);
        let taken_entities =
            everywhere().filter_map(|earlier| earlier.entities).fold(EntitySet::default(), |all, more| all.with(&more));
        let has_only_names = !rule.fields.is_empty() && rule.field_patterns.is_empty() && !rule.id_columns;
        if has_only_names && rule.fields.iter().all(is_taken) {
            reporter.warning(at, "this rule can never match: earlier rules cover all its fields");
        } else if rule.entities.is_some_and(|entities| {
            !entities.is_empty()
                && entities.without(&taken_entities).without(&rule.named.without(&self.personal())).is_empty()
                && rule.named.without(&taken_entities).is_empty()
        }) {
            reporter.warning(at, "this rule can never match: earlier rules cover all its entities");
        } else if rule.does(&Action::Fpe) && !taken_entities.is_empty() {
            reporter.warning(
                at,
                "put `fpe` rules before `entities` rules, or `reveal` may not tell which of them took a column",
            );
        }
    }
}

/// Settings that do not go together.
fn check_shape(file: &RuleFile, reporter: &mut Reporter) {
    let has_entities = file.entities.is_some();
    if let Some(required) = file.required.as_ref().filter(|_| file.fields.is_none()) {
        reporter.error(required.at, "`required` needs `fields`");
    }
    if let Some(entity) = file.as_entity.as_ref().filter(|_| has_entities && file.action.value != ActionName::Fake) {
        reporter.error(entity.at, "`as` is for rules without `entities`");
    }
    if let Some(found_in) = file.found_in.as_ref().filter(|_| !has_entities) {
        reporter.error(found_in.at, "`found_in` needs `entities`");
    }
    if file.action.value == ActionName::Fpe && has_entities {
        reporter.error(
            file.action.at,
            "`fpe` is for `fields` rules only, since its result cannot be found again in text; use `encrypt`",
        );
    }
    for step in file.fallback.iter() {
        let selects = [&step.fields, &step.field_patterns, &step.entities].iter().any(|list| list.is_some())
            || step.when.is_some()
            || step.as_entity.is_some();
        if selects || !step.fallback.is_empty() {
            reporter.error(step.at, "a fallback has only an action and its options");
        } else if step.action.value == ActionName::Fpe || file.action.value == ActionName::Fpe {
            reporter.error(step.at, "`fpe` cannot have or be a fallback: `reveal` could not tell the results apart");
        }
    }
}
