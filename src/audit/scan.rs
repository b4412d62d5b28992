//! What a scan found, summed over its inputs.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::base::counts::{Counts, counted};
use crate::base::entity::{Entity, Kind};
use crate::base::value::Basis;

const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Scan {
    pub version: u32,
    pub objects: u64,
    pub records: u64,
    /// Some object was not read to its end.
    pub is_sample: bool,
    pub findings: u64,
    pub entities: BTreeMap<String, u64>,
    pub fields: Vec<Field>,
    pub failed: Vec<Failed>,
}

#[derive(Serialize)]
pub struct Field {
    pub field: String,
    pub values: u64,
    pub entities: Vec<Found>,
}

#[derive(Serialize)]
pub struct Found {
    pub entity: String,
    pub findings: u64,
    /// Of the field's values, those that hold one or more.
    pub share: f64,
    pub basis: Vec<Basis>,
}

#[derive(Serialize)]
pub struct Failed {
    pub object: String,
    pub cause: String,
}

/// What stands for an entity where a rule takes a field that holds none.
pub const BY_RULE: &str = "(by rule)";

impl Scan {
    pub fn new(counts: &Counts, objects: u64, is_sample: bool, failed: Vec<Failed>) -> Self {
        let mut fields = Vec::new();
        for (name, field) in &counts.fields {
            let found = |changes: &[crate::base::counts::ChangeCount]| {
                let mut basis: Vec<_> = changes.iter().map(|change| change.basis).collect();
                basis.sort_unstable();
                basis.dedup();
                let values: u64 = changes.iter().map(|change| change.values).sum();
                let (entity, findings) = (
                    changes[0].entity.as_deref().unwrap_or(BY_RULE).into(),
                    changes.iter().map(|change| change.count).sum(),
                );
                Found { entity, findings, share: (values as f64 / field.values.max(1) as f64).min(1.0), basis }
            };
            let mut entities: Vec<_> = field.changes.chunk_by(|a, b| a.entity == b.entity).map(found).collect();
            entities.sort_by_key(|found| std::cmp::Reverse(found.findings));
            fields.push(Field {
                field: if name.is_empty() { "(titles and keys)".into() } else { name.clone() },
                values: field.values,
                entities,
            });
        }
        Self {
            version: VERSION,
            objects,
            records: counts.records_in,
            is_sample,
            findings: counts.changes,
            entities: counts.entities.clone(),
            fields,
            failed,
        }
    }

    /// A policy that names each personal column, so that it no longer rests on detection.
    pub fn suggested_policy(&self) -> String {
        let mut policy = String::from(
            "# Suggested by `scrubline scan`. Review it with `scrubline preview INPUT --model FILE`.\nversion: 1\n\nrules:\n",
        );
        let quoted = |text: &str| serde_json::Value::from(text.replace("${", "$${")).to_string();
        let is_column = |found: &&Found| {
            found.basis.iter().any(|basis| matches!(basis, Basis::Header | Basis::Values)) && found.share > 0.99
        };
        // A name that was masked, or that holds a pattern's own marks, cannot be written as a rule.
        for field in self.fields.iter().filter(|field| !field.field.contains(['<', '*', '\\', '(', '…'])) {
            let Some((found, entity)) =
                field.entities.iter().find(is_column).and_then(|found| Some((found, Entity::named(&found.entity)?)))
            else {
                continue;
            };
            let action = match entity.kind() {
                Kind::Card => "mask\n    keep_last: 4",
                Kind::Password | Kind::Token | Kind::Digits | Kind::Other => "redact",
                _ => "fake",
            };
            // Without `as`, a column of given or family names keeps the part that its header gives it.
            let as_entity =
                if entity == Entity::PERSON_NAME { String::new() } else { format!("\n    as: {}", found.entity) };
            let _ = writeln!(
                policy,
                "  # {} in {}\n  - fields: [{}]{as_entity}\n    action: {action}\n",
                found.entity,
                counted(field.values, "value"),
                quoted(&field.field)
            );
        }
        for field in self
            .fields
            .iter()
            .filter(|field| !field.entities.is_empty() && !field.entities.iter().any(|found| is_column(&found)))
        {
            let entities: Vec<_> = field.entities.iter().map(|found| found.entity.as_str()).collect();
            let _ = writeln!(policy, "  # Within {}: {}", quoted(&field.field), entities.join(", "));
        }
        policy
            + "  # All personal data in text, and in columns that appear later.\n  - entities: [\"*\"]\n    action: fake\n"
    }
}

impl Found {
    pub fn why(&self) -> String {
        self.basis.iter().map(|basis| format!("{basis:?}").to_lowercase()).collect::<Vec<_>>().join(", ")
    }
}
