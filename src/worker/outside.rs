//! An outside worker that transforms records, as a stage.
//!
//! The worker is sent a chunk's records as JSON. Its answers are then applied to the chunk's own
//! bytes, by an editor like any other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use super::compare::{CellChange, Comparison, Json, PathHash, Selection, path_within};
use super::{Job, Lane, MAX_LATE_FIELDS, Needs, Stage};
use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::base::value::{Edits, Value, Verdict};
use crate::format::json::tape::Tape;
use crate::format::sample::Sample;
use crate::format::{Editor, FieldId, Handling, Hints};
use crate::outside::{Outside, Trouble};
use crate::policy::{Change, Listing, Plan};

pub struct Transformer {
    pub worker: Arc<Outside>,
    selection: Selection,
    /// A worker gives no hints of its own.
    hints: Plan,
}

enum Answer {
    Dropped,
    Json(String),
    /// Each with whether it has found its cell.
    Cells(HashMap<(PathHash, u32), (CellChange, AtomicBool)>),
}

/// What a worker made of the records of a chunk or row group.
pub struct Answers {
    /// By the record's number. One that is not here stays as it is.
    changed: HashMap<u64, Answer>,
    /// Whether the format takes records of any shape.
    is_json: bool,
}

impl Answers {
    pub fn new(is_json: bool) -> Self {
        Self { changed: HashMap::default(), is_json }
    }
}

impl Transformer {
    pub fn new(worker: Arc<Outside>, fields: &[String]) -> Self {
        Self { worker, selection: Selection::new(fields), hints: Plan::default() }
    }

    fn reshaped(&self) -> Fault {
        let problem = "added or renamed a field, or changed a record's shape, which only JSON can take; in a table it may change and remove values";
        self.worker.fault(Trouble::Lasting(problem.into()))
    }
}

impl Stage for Transformer {
    fn hints(&self) -> &dyn Hints {
        &self.hints
    }

    fn start<'a>(&'a self, _: &Sample, _: bool) -> Result<Box<dyn Job + 'a>, Fault> {
        Ok(Box::new(self))
    }

    fn fingerprint(&self) -> [u8; 32] {
        self.worker.fingerprint
    }
}

impl Job for &Transformer {
    fn lane(&self, _: Listing) -> Box<dyn Lane + '_> {
        Box::new(Follower {
            selection: self.selection.clone(),
            answers: Arc::new(Answers::new(false)),
            paths: vec![0],
            ids: HashMap::default(),
            record: 0,
            seen: HashMap::default(),
            tape: Tape::default(),
            changes: 0,
        })
    }

    fn needs(&self) -> Needs {
        Needs::Records(self.worker.items_at_a_time())
    }

    fn answer(&self, records: &[(u64, &str)], answers: &mut Answers) -> Result<(), Fault> {
        let (mut selection, mut old_tape, mut new_tape) = (self.selection.clone(), Tape::default(), Tape::default());
        let mut as_sent = |&(_, record): &(u64, &'_ str)| selection.project(Json::read(record, &mut old_tape));
        let replies = match self.selection.is_everything() {
            true => self.worker.ask(&records.iter().map(|(_, record)| record).collect::<Vec<_>>())?,
            false => self.worker.ask(&records.iter().map(&mut as_sent).collect::<Vec<_>>())?,
        };
        for (&(number, old), new) in records.iter().zip(replies.iter().flat_map(|reply| reply.answers())) {
            let answer = match new {
                _ if new == old => continue,
                "null" => Answer::Dropped,
                _ if answers.is_json => Answer::Json(new.into()),
                _ => {
                    let comparison =
                        Comparison::new(Json::read(old, &mut old_tape), Json::read(new, &mut new_tape), &mut selection);
                    if comparison.is_same() {
                        continue;
                    }
                    let cells = comparison.cells().ok_or_else(|| self.reshaped())?.into_iter();
                    Answer::Cells(
                        cells.map(|cell| ((cell.path, cell.occurrence), (cell, AtomicBool::new(false)))).collect(),
                    )
                }
            };
            answers.changed.insert(number, answer);
        }
        Ok(())
    }

    fn check_followed(&self, answers: &Answers) -> Result<(), Fault> {
        let is_left = |answer: &Answer| matches!(answer, Answer::Cells(cells) if cells.values().any(|(_, is_applied)| !is_applied.load(Ordering::Relaxed)));
        let problem = "changed a value that cannot be put back: opaque bytes, or a column whose name is not unique";
        if answers.changed.values().any(is_left) {
            Err(self.worker.fault(Trouble::Lasting(problem.into())))
        } else {
            Ok(())
        }
    }
}

/// Applies answers.
struct Follower {
    selection: Selection,
    answers: Arc<Answers>,
    /// By field.
    paths: Vec<PathHash>,
    ids: HashMap<PathHash, FieldId>,
    record: u64,
    /// How many values of each field the record in hand has had.
    seen: HashMap<FieldId, u32>,
    tape: Tape,
    changes: u64,
}

impl Editor for Follower {
    fn field(&mut self, parent: FieldId, name: &str) -> FieldId {
        let path = path_within(self.paths[parent.index()], name);
        *self.ids.entry(path).or_insert_with(|| {
            self.paths.push(path);
            FieldId(self.paths.len() as u32 - 1)
        })
    }

    fn handling(&self, _: FieldId) -> Handling {
        Handling { edits: true, has_rule: true, ..Handling::default() }
    }

    fn start_record(&mut self, number: u64) {
        self.record = number;
        self.seen.clear();
    }

    fn observe(&mut self, _: FieldId, _: Option<Value>) {}

    fn keeps_record(&mut self) -> bool {
        !matches!(self.answers.changed.get(&self.record), Some(Answer::Dropped))
    }

    fn filters_records(&self) -> bool {
        true
    }

    fn edit(&mut self, field: FieldId, _: Value, edits: &mut Edits) -> Result<Verdict, Fault> {
        let Some(Answer::Cells(cells)) = self.answers.changed.get(&self.record) else { return Ok(Verdict::Keep) };
        let seen = self.seen.entry(field).or_default();
        let Some((change, is_applied)) = cells.get(&(self.paths[field.index()], std::mem::replace(seen, *seen + 1)))
        else {
            return Ok(Verdict::Keep);
        };
        is_applied.store(true, Ordering::Relaxed);
        self.changes += 1;
        edits.clear();
        edits.text.push_str(&change.text);
        Ok(change.verdict)
    }

    fn edit_json_record(&mut self, text: &str, tape: &Tape, edits: &mut Edits) -> bool {
        edits.clear();
        if let Some(Answer::Json(new)) = self.answers.changed.get(&self.record) {
            let comparison = Comparison::new(Json { text, tape }, Json::read(new, &mut self.tape), &mut self.selection);
            if !comparison.is_same() {
                comparison.splice(0, 0, edits);
            }
            self.changes += edits.span_count() as u64;
        }
        true
    }

    fn fault(&self, _: FieldId, _: &'static str) -> Fault {
        Cause::Conversion("a worker's result fits neither its column's type nor a null").into()
    }
}

impl Lane for Follower {
    fn take_changes(&mut self) -> Vec<Change> {
        Vec::new()
    }

    fn drain_counts(&mut self, counts: &mut Counts) {
        counts.changes += std::mem::take(&mut self.changes);
    }

    fn is_overgrown(&self) -> bool {
        self.paths.len() > MAX_LATE_FIELDS
    }

    fn follow(&mut self, answers: Arc<Answers>) {
        self.answers = answers;
    }
}
