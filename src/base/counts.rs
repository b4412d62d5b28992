//! What happened to one input, in numbers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::value::Basis;

/// Keys that are data, such as ids, would otherwise make the counts grow with the input.
const MAX_FIELDS: usize = 10_000;
const OTHER_FIELDS: &str = "(other fields)";

/// The counts that logs and reports are made of. They never hold a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Records read.
    pub records_in: u64,
    /// Records written.
    pub records_out: u64,
    /// Malformed records left out under `on_bad_record: skip`.
    pub bad_records: u64,
    /// Title and footer rows of a CSV file. They are scanned, but a conversion has no place for them.
    pub note_rows: u64,
    /// Values and spans that an action changed.
    pub changes: u64,
    /// Values that their action could not read, and that were redacted or nulled instead.
    pub unreadable_values: u64,
    /// Bytes read, after decompression.
    pub bytes_in: u64,
    /// Bytes written to all outputs.
    pub bytes_out: u64,
    /// Changes by the name of the entity.
    pub entities: BTreeMap<String, u64>,
    /// By the name of the field, with any personal data in that name masked.
    pub(crate) fields: BTreeMap<String, FieldCounts>,
    /// Fields that were removed as a whole.
    pub(crate) dropped_fields: Vec<String>,
    /// These two are filled only for a report.
    pub(crate) unmatched_rules: Vec<String>,
    pub(crate) kept_personal_fields: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FieldCounts {
    /// Those that were looked at and are neither null nor empty.
    pub values: u64,
    pub changes: Vec<ChangeCount>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ChangeCount {
    pub entity: Option<String>,
    pub action: &'static str,
    pub rule: String,
    pub basis: Basis,
    pub count: u64,
    /// The values that had one or more of them.
    pub values: u64,
}

/// Such as "1 record" and "2 records".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Counts {
    /// Adds the counts of another part of the work.
    pub(crate) fn add(&mut self, other: &Counts) {
        self.add_totals(other);
        other.fields.iter().for_each(|(name, field)| self.add_to_field(name, field));
        other.dropped_fields.iter().for_each(|name| self.add_dropped_field(name));
        self.unmatched_rules.extend_from_slice(&other.unmatched_rules);
        self.kept_personal_fields.extend(other.kept_personal_fields.clone());
    }

    /// The same, but for what concerns single fields.
    pub(crate) fn add_totals(&mut self, other: &Counts) {
        self.records_in += other.records_in;
        self.records_out += other.records_out;
        self.bad_records += other.bad_records;
        self.note_rows += other.note_rows;
        self.changes += other.changes;
        self.unreadable_values += other.unreadable_values;
        self.bytes_in += other.bytes_in;
        self.bytes_out += other.bytes_out;
        for (entity, count) in &other.entities {
            *self.entities.entry(entity.clone()).or_default() += count;
        }
    }

    pub(crate) fn add_to_field(&mut self, name: &str, more: &FieldCounts) {
        let name = if self.fields.len() < MAX_FIELDS || self.fields.contains_key(name) { name } else { OTHER_FIELDS };
        let field = self.fields.entry(name.into()).or_default();
        field.values += more.values;
        for change in &more.changes {
            match field.changes.binary_search_by(|own| {
                (&own.entity, &own.rule, own.basis).cmp(&(&change.entity, &change.rule, change.basis))
            }) {
                Ok(at) => {
                    (field.changes[at].count, field.changes[at].values) =
                        (field.changes[at].count + change.count, field.changes[at].values + change.values)
                }
                Err(at) => field.changes.insert(at, change.clone()),
            }
        }
    }

    pub(crate) fn add_dropped_field(&mut self, name: &str) {
        if let (Err(at), true) =
            (self.dropped_fields.binary_search_by(|own| own.as_str().cmp(name)), self.dropped_fields.len() < MAX_FIELDS)
        {
            self.dropped_fields.insert(at, name.into());
        }
    }
}
