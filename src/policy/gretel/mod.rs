//! Gretel's Transform v1 and Classify files. One is written out in our own language, and loaded as that.

mod file;
mod names;
mod python_regex;
mod steps;

pub use names::{BLUEPRINTS, advice_for_name};

use file::{Attributes, Envelope, File, Kind, Predictors, Rule};
use steps::Setting;

use super::compile::regex;
use crate::base::entity::Entity;
use crate::yaml::{At, Document, Node, Position, Reporter, did_you_mean};

/// The score of Gretel's `low`. It counts, as all of its scores do.
const LOW_SCORE: f32 = 0.2;

pub fn is_gretel(tree: &Node) -> bool {
    tree.has_any(&["schema_version", "models", "task", "steps", "globals"])
}

/// The equal policy in our own language. Mistakes in it are reported at their places in the original.
pub fn convert(document: &Document, reporter: &mut Reporter) -> Option<Document> {
    let Envelope { models, task, steps, globals } = document.load(reporter)?;
    let v2_model = models.iter().find(|model| model.contains_key("transform_v2")).map(|model| model.at);
    if let Some(at) = v2_model.or(task.or(steps).or(globals).map(|setting| setting.at)) {
        reporter.error(at, names::ADVICE_FOR_V2);
        return None;
    }
    let file: File = document.load(reporter)?;
    let mut converter = Converter { reporter, lines: Vec::new(), custom: Vec::new() };
    converter.file(&file);
    let (lines, origins): (Vec<_>, _) = converter.lines.into_iter().unzip();
    Some(Document { text: lines.join("\n"), origins, ..document.clone() })
}

/// A text as YAML writes it, with no variable in it.
fn quoted(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_/-".contains(c))
        && !["null", "true", "false", "nan", "inf"].contains(&text.to_lowercase().as_str());
    if is_word { text.into() } else { serde_json::Value::from(text.replace("${", "$${")).to_string() }
}

fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| quoted(item.as_ref())).collect::<Vec<_>>().join(", "))
}

struct Converter<'a, 'r> {
    reporter: &'a mut Reporter<'r>,
    /// Each with the place that it comes from.
    lines: Vec<(String, Position)>,
    /// The labels that the file defines.
    custom: Vec<String>,
}

impl Converter<'_, '_> {
    fn line(&mut self, text: impl Into<String>, at: Position) {
        self.lines.push((text.into(), at));
    }

    /// Writes an item of a list, this many levels deep.
    fn item(&mut self, depth: usize, settings: impl IntoIterator<Item = Setting>) {
        for (index, (key, value, at)) in settings.into_iter().enumerate() {
            let lead = if index == 0 { "  - " } else { "    " };
            self.line(format!("{}{lead}{key}: {value}", "    ".repeat(depth)), at);
        }
    }

    fn file(&mut self, file: &File) {
        if let Some(version) = file.schema_version.as_ref().filter(|version| version.parse() != Ok(1.0)) {
            self.reporter.error(version.at, format!("unknown schema_version {}; Transform v1 has 1.0", version.value));
        }
        if let Some(notifications) = &file.notifications {
            self.reporter
                .warning(notifications.at, "`notifications` are not sent; watch the pipeline's metrics instead");
        }
        self.line("version: 1", Position::START);
        file.name.iter().for_each(|name| self.line(format!("description: {}", quoted(name)), Position::START));
        self.predictors(&file.label_predictors);
        self.line("rules:", file.models.at);
        match file.models.iter().map(|model| (&model.transforms, &model.classify)).collect::<Vec<_>>()[..] {
            [(Some(transforms), None)] => {
                let rules = || {
                    transforms.policies.iter().flat_map(|policy| policy.rules.iter().map(move |rule| (policy, rule)))
                };
                // A label within a value claims no field, so every rule on fields goes first.
                for on_values in [false, true] {
                    for (policy, rule) in rules() {
                        let name = rule.name.as_ref().or(policy.name.as_ref());
                        self.rule(rule, name, &policy.transform_attrs, on_values);
                    }
                }
                self.line("warn_kept: true", Position::START);
            }
            [(None, Some(classify))] => {
                let every =
                    std::iter::once("*".into()).chain(self.custom.clone()).map(|value| At { value, at: classify.at });
                let labels = if classify.labels.is_empty() { every.collect() } else { classify.labels.to_vec() };
                let entities = self.entities(&labels);
                self.item(0, entities.into_iter().chain([("action", "redact".into(), classify.at)]));
            }
            _ => self.reporter.error(file.models.at, "expected one model, either `transforms` or `classify`"),
        }
        self.line("otherwise: keep", Position::START);
    }

    fn translated(&mut self, python: &At<String>) -> String {
        let ours = At { value: python_regex::translate(python), at: python.at };
        regex(&ours, self.reporter).map_or("x".into(), |_| ours.value)
    }

    fn predictors(&mut self, predictors: &Predictors) {
        if let Some(share) = &predictors.field_label_threshold {
            self.line(format!("column_share: {}", share.value), share.at);
        }
        let regexes = predictors.regex.iter().map(|(name, predictor)| (name, predictor.at));
        let all: std::collections::BTreeMap<_, _> =
            regexes.chain(predictors.phrase.iter().map(|(name, predictor)| (name, predictor.at))).collect();
        let Some(&first) = all.values().next() else { return };
        if predictors.namespace.is_none() {
            self.reporter.error(first, "labels of your own need a `namespace`");
        }
        self.line(format!("min_score: {LOW_SCORE}"), first);
        self.line("custom_entities:", first);
        for (name, at) in all {
            let label = format!("{}/{name}", predictors.namespace.as_deref().unwrap_or_default()).to_lowercase();
            self.item(0, [("name", quoted(&label), at)]);
            self.custom.push(label);
            if let Some(phrases) = predictors.phrase.get(name) {
                let at = phrases.paths.first().map_or(at, |first| first.path.at);
                self.line(format!("    word_files: {}", list(phrases.paths.iter().map(|path| &path.path.value))), at);
                let is_on = |setting: &str| ["yes", "true", "on"].contains(&setting.to_lowercase().as_str());
                let minding_case = phrases.paths.iter().filter(|path| path.case.as_deref().is_some_and(is_on)).count();
                if minding_case == phrases.paths.len() {
                    self.line("    case_sensitive: true", at);
                } else if minding_case > 0 {
                    self.reporter
                        .warning(at, "these files differ in `case`, so all their phrases match in any letter case");
                }
            }
            if let Some(predictor) = predictors.regex.get(name) {
                self.line("    patterns:", at);
                predictor.patterns.iter().for_each(|pattern| self.pattern(pattern));
            }
        }
    }

    fn pattern(&mut self, pattern: &file::Pattern) {
        let (score, score_at) =
            pattern.score.as_ref().map_or(("high", pattern.regex.at), |score| (score.as_str(), score.at));
        let score = match score.to_lowercase().as_str() {
            "high" => "0.8".into(),
            "med" | "medium" => "0.5".into(),
            "low" => LOW_SCORE.to_string(),
            number if number.parse::<f32>().is_ok() => number.into(),
            _ => return self.reporter.error(score_at, "expected high, med or low"),
        };
        let mut settings =
            vec![("regex", quoted(&self.translated(&pattern.regex)), pattern.regex.at), ("score", score, score_at)];
        for (key, headers) in [("only_in_fields", &pattern.header_match), ("except_in_fields", &pattern.header_skip)] {
            let any: Vec<_> = headers.iter().map(|header| format!("(?i:{})", self.translated(header))).collect();
            settings.extend(headers.first().map(|first| (key, quoted(&any.join("|")), first.at)));
        }
        self.item(1, settings);
    }

    /// Nothing if the labels stand for no entity.
    fn entities(&mut self, labels: &[At<String>]) -> Option<Setting> {
        let mut entities = Vec::new();
        for At { value, at } in labels {
            let label = value.trim().to_lowercase();
            let known = || names::LABELS.split_ascii_whitespace().chain(self.custom.iter().map(String::as_str));
            let meant: Vec<_> = match label.strip_suffix('*') {
                Some("") => names::LABELS.split_ascii_whitespace().collect(),
                Some(prefix) => known().filter(|known| known.starts_with(prefix)).collect(),
                None => vec![&label],
            };
            if meant.is_empty() {
                self.reporter
                    .warning(*at, format!("`{value}` matches no label, since `label_predictors` defines none like it"));
            }
            for entity in meant.into_iter().flat_map(names::entities_of) {
                if Entity::named(entity).is_none() && !self.custom.iter().any(|custom| custom == entity) {
                    self.reporter.error(*at, format!("unknown label `{value}`{}", did_you_mean(&label, known())));
                } else if !entities.iter().any(|listed| listed == entity) {
                    entities.push(entity.to_owned());
                }
            }
        }
        labels.first().filter(|_| !entities.is_empty()).map(|first| ("entities", list(entities), first.at))
    }

    /// The conditions that name fields, any of which may match.
    fn fields(&mut self, rule: &At<Rule>, keeps: bool) -> Vec<Setting> {
        let (conditions, at) = (&rule.conditions, rule.conditions.at);
        // Our names match more widely than Gretel's, which must never widen what is kept.
        let (exact, names): (Vec<_>, Vec<_>) =
            conditions.field_name.iter().partition(|name| keeps || name.contains(['*', '[']));
        let exact = exact.iter().map(|name| format!("(?i)^{}$", regex::escape(name)));
        let patterns: Vec<_> = exact
            .chain(conditions.field_name_regex.iter().map(|python| format!("^(?:{})", self.translated(python))))
            .collect();
        let is_id = conditions.field_attributes.as_ref().and_then(|attributes| attributes.is_id.as_ref());
        let settings = [
            (!names.is_empty()).then(|| ("fields", list(names.iter().map(|name| &name.value)), at)),
            (!patterns.is_empty()).then(|| ("field_patterns", list(patterns), at)),
            is_id.filter(|is_id| is_id.value).map(|is_id| ("id_columns", "true".into(), is_id.at)),
        ];
        settings.into_iter().flatten().collect()
    }

    fn rule(&mut self, rule: &At<Rule>, name: Option<&String>, defaults: &Attributes, on_values: bool) {
        let conditions = &rule.conditions;
        let Some(first) = rule.transforms.first() else {
            return self.reporter.error(rule.transforms.at, "a rule needs at least one transform");
        };
        if let Some(similar) = conditions.field_name_similarity.first() {
            self.reporter.error(
                similar.at,
                "`field_name_similarity` is not supported; list the names under `field_name` or `field_name_regex`",
            );
        }
        let found_in = |place: &str| ("found_in", place.to_owned(), conditions.at);
        let selections: Vec<Vec<Setting>> = if on_values {
            // Gretel drops the whole field in which a label occurs.
            let place = (first.kind.value == Kind::Drop).then(|| found_in("values"));
            self.entities(&conditions.value_label)
                .map(|entities| [entities].into_iter().chain(place).collect())
                .into_iter()
                .collect()
        } else {
            let fields =
                Some(self.fields(rule, first.kind.value == Kind::Passthrough)).filter(|fields| !fields.is_empty());
            if fields.is_none()
                && conditions.field_label.is_empty()
                && conditions.value_label.is_empty()
                && conditions.field_name_similarity.is_empty()
            {
                self.reporter.error(conditions.at, "a rule needs a condition that can match");
            }
            fields
                .into_iter()
                .chain(self.entities(&conditions.field_label).map(|entities| vec![entities, found_in("columns")]))
                .collect()
        };
        for selection in selections {
            self.item(0, name.map(|name| ("name", quoted(name), rule.at)).into_iter().chain(selection));
            for (index, transform) in rule.transforms.iter().enumerate() {
                let settings = steps::settings(transform, defaults, index == 0, self.reporter);
                if index == 1 {
                    self.line("    fallback:", transform.kind.at);
                }
                match index {
                    0 => settings.into_iter().for_each(|(key, value, at)| self.line(format!("    {key}: {value}"), at)),
                    _ => self.item(1, settings),
                }
            }
        }
    }
}
