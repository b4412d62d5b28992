//! What formats ask, and policies answer.

use super::json::tape::Tape;
use crate::base::fault::Fault;
use crate::base::value::{Edits, Value, Verdict};

/// A field, as one [`Editor`] numbers them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldId(pub u32);

impl FieldId {
    /// The record itself.
    pub const ROOT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known about a field before any of its values is seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Handling {
    /// Its values go through [`Editor::edit`]. Otherwise they are copied unread.
    pub edits: bool,
    /// Each of its texts gets new text, whatever else the record holds, so [`Editor::push_uniform`] may be used.
    pub is_uniform: bool,
    /// It is removed, but for any fields within it that stay.
    pub drops: bool,
    /// It is removed from some records.
    pub may_drop: bool,
    /// One of its values may remove its whole record.
    pub may_drop_record: bool,
    /// Its values go through [`Editor::observe`] before any value of their record is edited.
    pub watched: bool,
    /// Its edits depend on the watched fields of the record.
    pub reads_record: bool,
    /// So do its edits of text, since what other fields hold is looked for there.
    pub text_reads_record: bool,
    /// Its name goes through [`Editor::edit_name`].
    pub renames: bool,
    /// A rule names it, rather than its being scanned.
    pub has_rule: bool,
    /// A typed column has to become text to hold the results.
    pub becomes_text: bool,
    /// A column has to allow nulls to hold the results.
    pub becomes_nullable: bool,
}

/// Decides what becomes of each value. Every thread has its own.
pub trait Editor {
    /// The field called `name` within `parent`. Array elements belong to their array's field.
    fn field(&mut self, parent: FieldId, name: &str) -> FieldId;

    fn handling(&self, field: FieldId) -> Handling;

    /// `number` counts from the start of the chunk.
    fn start_record(&mut self, number: u64);

    /// `None` is a null.
    fn observe(&mut self, field: FieldId, value: Option<Value>);

    /// Asked once the watched values of a record are observed.
    fn keeps_record(&mut self) -> bool {
        true
    }

    /// Whether [`Editor::keeps_record`] can be false.
    fn filters_records(&self) -> bool {
        false
    }

    /// Decides on a value that is neither null nor empty. `edits` is cleared first.
    fn edit(&mut self, field: FieldId, value: Value, edits: &mut Edits) -> Result<Verdict, Fault>;

    /// A quicker [`Editor::edit`] for a uniform field: it appends the result, counts nothing,
    /// and says whether that is a change.
    fn push_uniform(&mut self, _field: FieldId, _text: &str, _out: &mut String) -> bool {
        false
    }

    /// Every character that the new text of a uniform field can have, if that does not depend on the old.
    fn uniform_alphabet(&self, _field: FieldId) -> Option<&str> {
        None
    }

    /// Makes final what [`Editor::push_uniform`] has appended to `out`. Until then, hex digits may
    /// stand there as zeros, and must stay where they are.
    fn settle_uniform(&mut self, _out: &mut [u8]) {}

    /// Counts values whose new text came from [`Editor::push_uniform`].
    fn count_uniform(&mut self, _field: FieldId, _count: u64) {}

    /// Fills `edits` with the changes to a whole record of JSON, and says so, if that is this editor's way.
    fn edit_json_record(&mut self, _text: &str, _tape: &Tape, _edits: &mut Edits) -> bool {
        false
    }

    /// Says that the values of a field repeat, so that it pays to remember their edits.
    fn expect_repeats(&mut self, _field: FieldId) {}

    /// Decides on a key or column name within `parent`: `Keep` or `Spans`.
    fn edit_name(&mut self, _parent: FieldId, _name: &str, _edits: &mut Edits) -> Result<Verdict, Fault> {
        Ok(Verdict::Keep)
    }

    /// Decides on text outside any record, such as a title: `Keep` or `Spans`.
    fn edit_note(&mut self, _text: &str, _edits: &mut Edits) -> Result<Verdict, Fault> {
        Ok(Verdict::Keep)
    }

    /// Counts a result that became null, since the type of its column cannot hold it.
    fn count_unfit(&mut self) {}

    /// A fault that names the field, safely. `problem` continues "field `name` …".
    fn fault(&self, field: FieldId, problem: &'static str) -> Fault;
}

/// What helps to tell a header from data.
pub trait Hints {
    /// Whether a text is a name that columns are known to have.
    fn is_column_name(&self, text: &str) -> bool;

    /// Whether a text is, as a whole, personal data.
    fn is_personal_value(&self, text: &str) -> bool;
}
