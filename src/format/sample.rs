//! The fields and values of an input's first part, from which its columns are judged.

use foldhash::HashMap;

use super::{Editor, FieldId, Handling};
use crate::base::fault::{Cause, Fault};
use crate::base::safe_name::SafeName;
use crate::base::value::{Edits, Value, Verdict};

/// The first part ends at whichever of these comes first, but holds at least one record.
pub const SAMPLE_RECORDS: u64 = 1000;
pub const SAMPLE_BYTES: usize = 1 << 20;
const MAX_VALUE_BYTES: usize = 300;
const MAX_FIELDS: usize = 100_000;

/// An editor that changes nothing and remembers what it is shown.
pub struct Sample {
    /// By [`FieldId`]; a parent comes before its children.
    pub fields: Vec<SampledField>,
    ids: HashMap<(FieldId, String), FieldId>,
    /// The keys that lead to the records, if rules may leave them out.
    pub records_path: Vec<String>,
    /// No field can appear later.
    pub is_complete: bool,
}

#[derive(Default)]
pub struct SampledField {
    pub parent: FieldId,
    pub name: String,
    text: String,
    ends: Vec<usize>,
}

impl SampledField {
    pub fn values(&self) -> Vec<&str> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.text[start..end]).collect()
    }
}

impl Default for Sample {
    fn default() -> Self {
        Self {
            fields: vec![SampledField::default()],
            ids: HashMap::default(),
            records_path: Vec::new(),
            is_complete: false,
        }
    }
}

impl Editor for Sample {
    fn field(&mut self, parent: FieldId, name: &str) -> FieldId {
        if self.fields.len() > MAX_FIELDS {
            return FieldId::ROOT;
        }
        *self.ids.entry((parent, name.into())).or_insert_with(|| {
            self.fields.push(SampledField { parent, name: name.into(), ..SampledField::default() });
            FieldId(self.fields.len() as u32 - 1)
        })
    }

    fn handling(&self, _: FieldId) -> Handling {
        Handling { edits: true, ..Handling::default() }
    }

    fn start_record(&mut self, _: u64) {}

    fn observe(&mut self, _: FieldId, _: Option<Value>) {}

    fn edit(&mut self, field: FieldId, value: Value, _: &mut Edits) -> Result<Verdict, Fault> {
        let field = &mut self.fields[field.index()];
        if field.ends.len() < SAMPLE_RECORDS as usize {
            field.text.push_str(&value.text[..value.text.floor_char_boundary(MAX_VALUE_BYTES)]);
            field.ends.push(field.text.len());
        }
        Ok(Verdict::Keep)
    }

    /// Faults are left for the real pass to report.
    fn fault(&self, _: FieldId, problem: &'static str) -> Fault {
        Cause::Field { field: SafeName::trusted(""), problem }.into()
    }
}
