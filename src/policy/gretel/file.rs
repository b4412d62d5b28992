//! Gretel's Transform v1 and Classify files, as they are written.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::yaml::{At, List};

/// A setting that is read only to see where it stands, or that has no bearing on the data.
pub type Unread = Option<At<serde_json::Value>>;

/// Enough of any Gretel file to tell which product it is for.
#[derive(Deserialize)]
pub struct Envelope {
    #[serde(default)]
    pub models: List<At<BTreeMap<String, serde_json::Value>>>,
    pub task: Unread,
    pub steps: Unread,
    pub globals: Unread,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub schema_version: Option<At<String>>,
    pub name: Option<String>,
    pub models: At<List<At<Model>>>,
    #[serde(default)]
    pub label_predictors: Predictors,
    pub notifications: Unread,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub transforms: Option<Transforms>,
    pub classify: Option<At<Classify>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transforms {
    /// What Gretel trained on. We train on nothing.
    #[serde(rename = "data_source")]
    _data_source: Unread,
    /// A label that is asked for is always looked for in text too.
    #[serde(rename = "use_nlp")]
    _use_nlp: Option<bool>,
    pub policies: List<Policy>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Classify {
    #[serde(rename = "data_source")]
    _data_source: Unread,
    #[serde(rename = "use_nlp")]
    _use_nlp: Option<bool>,
    #[serde(default)]
    pub labels: List<At<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub name: Option<String>,
    #[serde(default)]
    pub transform_attrs: Attributes,
    pub rules: List<At<Rule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: Option<String>,
    pub conditions: At<Conditions>,
    pub transforms: At<List<Transform>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    #[serde(default)]
    pub field_name: List<At<String>>,
    #[serde(default)]
    pub field_name_regex: List<At<String>>,
    #[serde(default)]
    pub field_label: List<At<String>>,
    #[serde(default)]
    pub value_label: List<At<String>>,
    pub field_attributes: Option<FieldAttributes>,
    #[serde(default)]
    pub field_name_similarity: List<At<serde_json::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldAttributes {
    pub is_id: Option<At<bool>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transform {
    #[serde(rename = "type")]
    pub kind: At<Kind>,
    #[serde(default)]
    pub attrs: Attributes,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Passthrough,
    #[serde(alias = "remove")]
    Drop,
    Fake,
    Hash,
    RedactWithChar,
    Numbershift,
    Dateshift,
    Numberbucket,
}

/// They depend on the transform. Most have one value.
pub type Attributes = BTreeMap<String, At<Attribute>>;
pub type Attribute = crate::yaml::ShortOr<BTreeMap<String, serde_json::Value>>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Predictors {
    pub namespace: Option<String>,
    pub field_label_threshold: Option<At<f32>>,
    #[serde(default)]
    pub regex: BTreeMap<String, At<RegexPredictor>>,
    #[serde(default)]
    pub phrase: BTreeMap<String, At<PhrasePredictor>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegexPredictor {
    pub patterns: List<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    pub regex: At<String>,
    pub score: Option<At<String>>,
    #[serde(default)]
    pub header_match: List<At<String>>,
    #[serde(default)]
    pub header_skip: List<At<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PhrasePredictor {
    pub paths: List<PhrasePath>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PhrasePath {
    pub path: At<String>,
    pub case: Option<String>,
}
