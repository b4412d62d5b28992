//! The policy file, as it is written. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::action::{BucketLabel, Locale, Period};
use crate::base::date::DateOrder;
use crate::outside::WorkerFile;
use crate::yaml::{At, List, ShortOr};

/// What to do with which data.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyFile {
    /// The version of this file's format: 1.
    pub version: Option<At<u32>>,
    /// For the reader.
    #[allow(dead_code, reason = "only people read it")]
    pub description: Option<String>,
    /// A built-in policy, path or `s3://` URL. Its rules come after those of this file.
    pub extends: Option<At<String>>,
    /// Entities of your own.
    #[serde(default)]
    pub custom_entities: List<At<CustomEntityFile>>,
    /// Workers that find personal data in text, beside the built-in detectors.
    #[serde(default)]
    pub detectors: List<At<WorkerFile>>,
    /// Values that are never personal data, in any letter case.
    #[serde(default)]
    pub allow: List<String>,
    /// Regexes. A value that one matches as a whole is never personal data.
    #[serde(default)]
    pub allow_patterns: List<At<String>>,
    /// Findings that score less are ignored. From 0 to 1; the default is 0.5.
    pub min_score: Option<At<f32>>,
    /// The share of a column's first values that must be one entity for the column to count as
    /// that entity without a telling name. The default is 0.8.
    pub column_share: Option<At<f32>>,
    /// For each field, and each finding in text, the first rule that matches decides.
    #[serde(default)]
    pub rules: List<At<RuleFile>>,
    /// What happens to what no rule covers.
    pub otherwise: Option<Otherwise>,
    /// Log a warning that names the personal columns which this policy keeps.
    pub warn_kept: Option<bool>,
    /// Cases for `scrubline test`.
    #[serde(default)]
    pub tests: List<At<Case>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Otherwise {
    /// Redact the personal data that is found there.
    #[default]
    Redact,
    /// Leave it as it is, unread.
    Keep,
    /// Remove every such field.
    Drop,
    /// Fail the object if any personal data is found there.
    Fail,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomEntityFile {
    /// What rules call it. `redact` writes it in capitals.
    pub name: At<String>,
    /// Regexes. Where one has a group called `value`, only that group is the finding.
    #[serde(default, alias = "regex", alias = "pattern")]
    pub patterns: List<At<ShortOr<PatternFile>>>,
    /// Words and phrases, found where they stand whole.
    #[serde(default)]
    pub words: List<String>,
    /// Files with a word or phrase on each line.
    #[serde(default, alias = "words_file")]
    pub word_files: List<At<String>>,
    /// Whether words must have the letter case that is given.
    #[serde(default)]
    pub case_sensitive: bool,
    /// Every value of a field whose name ends in one of these is this entity.
    #[serde(default)]
    pub cues: List<String>,
    /// The score of its findings. The default is 0.9.
    pub score: Option<At<f32>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatternFile {
    pub regex: At<String>,
    /// In place of the entity's score.
    pub score: Option<At<f32>>,
    /// A regex. The pattern is used only in fields whose names it matches.
    pub only_in_fields: Option<At<String>>,
    /// A regex. The pattern is not used in fields whose names it matches.
    pub except_in_fields: Option<At<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    /// Shown in reports.
    pub name: Option<String>,
    /// Field names: keys joined by dots. `*` is one level or part of a name, `**` any number of levels.
    pub fields: Option<At<List<At<String>>>>,
    /// Regexes for field names, as they are written.
    pub field_patterns: Option<At<List<At<String>>>>,
    /// Matches the columns whose first values are all different: a table's ids.
    pub id_columns: Option<At<bool>>,
    /// Entities, wherever they are found; with `fields`, only there. `*` is all personal data.
    pub entities: Option<At<List<At<String>>>>,
    /// Where `entities` count.
    pub found_in: Option<At<FoundIn>>,
    /// The rule applies only to records whose fields pass all these tests.
    pub when: Option<At<BTreeMap<String, At<ShortOr<Test>>>>>,
    /// Fail an object that lacks any of `fields`.
    pub required: Option<At<bool>>,
    /// Treat the values of `fields` as this entity.
    #[serde(rename = "as")]
    pub as_entity: Option<At<String>>,
    pub action: At<ActionName>,
    /// Actions to try in turn on a value that `action` cannot handle. The last resort is `redact`.
    #[serde(default)]
    pub fallback: List<At<RuleFile>>,

    /// replace: the new text.
    pub with: Option<At<String>>,
    /// mask: what hides a letter or digit. The default is `*`.
    pub char: Option<At<char>>,
    /// mask: letters and digits left readable at the start.
    pub keep_first: Option<At<usize>>,
    /// mask: letters and digits left readable at the end.
    pub keep_last: Option<At<usize>>,
    /// hash: how many of the 64 hex digits to keep.
    pub length: Option<At<usize>>,
    /// hash: a secret to use in place of the key, to match tokens that were made elsewhere.
    pub secret: Option<At<String>>,
    /// hash, fake, shift_date, shift_number: mixed with the key, for results unrelated to those of other rules.
    pub seed: Option<At<String>>,
    /// fake: the country of names and streets. The default is `en_US`.
    pub locale: Option<At<Locale>>,
    /// encrypt: take the value as it is written, not in its entity's canonical form.
    pub exact: Option<At<bool>>,
    /// shift_date, shift_number: the least amount. bucket: where the lowest range starts.
    #[schemars(with = "Option<f64>")]
    pub min: Option<At<String>>,
    /// shift_date, shift_number: the greatest amount. bucket: where the open top range starts.
    #[schemars(with = "Option<f64>")]
    pub max: Option<At<String>>,
    /// shift_date, shift_number: records that agree on these fields move by the same amount.
    pub by: Option<At<List<String>>>,
    /// shift_date, truncate_date: which comes first in `03/04/2021`.
    pub date_order: Option<At<DateOrder>>,
    /// shift_date, truncate_date: strftime patterns for unusual spellings.
    pub formats: Option<At<List<String>>>,
    /// truncate_date: what is kept. The default is `year`.
    pub to: Option<At<Period>>,
    /// truncate_date: earlier dates become the start of this year.
    pub earliest_year: Option<At<i16>>,
    /// shift_number, bucket: `.` or `,`.
    pub decimal_mark: Option<At<char>>,
    /// bucket: the width of each range.
    #[schemars(with = "Option<f64>")]
    pub size: Option<At<String>>,
    /// bucket: where ranges start, in rising order.
    #[schemars(with = "Option<Vec<f64>>")]
    pub edges: Option<At<List<At<String>>>>,
    /// bucket: what stands for a range. The default is `range`.
    pub label: Option<At<BucketLabel>>,
    /// truncate_ip: bits kept of an IPv4 address. The default is 24.
    pub prefix: Option<At<u8>>,
    /// truncate_ip: bits kept of an IPv6 address. The default is 48.
    pub prefix_v6: Option<At<u8>>,
    /// expr: a Jinja expression over `this`, `row` and `column`.
    #[serde(alias = "expression")]
    pub expr: Option<At<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FoundIn {
    /// Whole columns, and spans in any value.
    #[default]
    Anywhere,
    /// Only columns that hold the entity.
    Columns,
    /// Anywhere, but the action takes the whole value in which a span is found.
    Values,
}

/// Tests on one field. A field with several values passes if any of them does.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// It is one of these, in any letter case.
    #[serde(alias = "equals", alias = "in")]
    pub is: Option<List<String>>,
    /// It is none of these, or is missing.
    pub not: Option<List<String>>,
    /// This regex is found in it.
    pub matches: Option<At<String>>,
    /// It is a number, and at least this.
    pub min: Option<f64>,
    /// It is a number, and at most this.
    pub max: Option<f64>,
    /// It has a value, or with `false`, is missing, null or empty.
    pub present: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionName {
    /// Write the entity's name, such as `<EMAIL_ADDRESS>`.
    Redact,
    /// Write the text of `with`.
    Replace,
    /// Remove the field, or the span.
    Drop,
    /// Make the value null.
    Null,
    /// Leave it as it is.
    Keep,
    /// Remove the whole record.
    DropRecord,
    /// Hide letters and digits.
    Mask,
    /// HMAC-SHA-256 under the key, in hex.
    Hash,
    /// A believable value of the same entity.
    Fake,
    /// An AES-SIV token, which `reveal` undoes.
    Encrypt,
    /// FF1, keeping length and alphabet, which `reveal` undoes.
    Fpe,
    /// Move a date by a keyed number of days.
    ShiftDate,
    /// Move a number by a keyed amount.
    ShiftNumber,
    /// Keep only the year or month.
    TruncateDate,
    /// Write the range that holds the number.
    Bucket,
    /// Keep only the network.
    TruncateIp,
    /// Keep the first three digits of a US ZIP code, or `000` for a sparse area.
    TruncateZip,
    /// Write the result of an expression.
    Expr,
}

/// A record, and what the policy must make of it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: Option<String>,
    #[serde(alias = "in")]
    pub input: serde_json::Value,
    /// The record that comes out, or `null` if it is dropped.
    #[serde(default, alias = "out", alias = "expected")]
    pub output: serde_json::Value,
    /// In place of `output`: the object must fail, with a message that holds this text.
    pub fails: Option<String>,
}
