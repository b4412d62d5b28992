//! Outside workers take batches, and an editor takes one value at a time. So a chunk is first gone
//! through for what they are to be asked, and their answers are at hand when it is edited.

use std::sync::Arc;

use crate::base::fault::{Cause, Fault};
use crate::base::value::{Edits, Value, Verdict};
use crate::format::chunk::{Chunk, Layout, Rewritten};
use crate::format::parquet::Batches;
use crate::format::{Editor, FieldId, Handling};
use crate::worker::{Answers, Job, Lane, Needs};

/// Changes nothing, and notes the number of each record. Those that are skipped leave gaps.
#[derive(Default)]
struct RecordNumbers {
    current: u64,
    all: Vec<u64>,
}

impl Editor for RecordNumbers {
    fn field(&mut self, _: FieldId, _: &str) -> FieldId {
        FieldId::ROOT
    }

    fn handling(&self, _: FieldId) -> Handling {
        Handling::default()
    }

    fn start_record(&mut self, number: u64) {
        self.current = number;
    }

    fn observe(&mut self, _: FieldId, _: Option<Value>) {}

    fn keeps_record(&mut self) -> bool {
        self.all.push(self.current);
        true
    }

    fn edit(&mut self, _: FieldId, _: Value, _: &mut Edits) -> Result<Verdict, Fault> {
        Ok(Verdict::Keep)
    }

    fn edit_json_record(&mut self, _: &str, _: &crate::format::json::tape::Tape, edits: &mut Edits) -> bool {
        edits.clear();
        true
    }

    fn fault(&self, _: FieldId, _: &'static str) -> Fault {
        Cause::Panic.into()
    }
}

/// Readies a lane for a chunk of text. Any answers are for [`Job::check_followed`].
pub fn of_chunk(
    job: &dyn Job,
    lane: &mut dyn Lane,
    layout: &dyn Layout,
    chunk: &Chunk,
) -> Result<Option<Arc<Answers>>, Fault> {
    match job.needs() {
        Needs::Nothing => Ok(None),
        Needs::Texts => {
            lane.rehearse();
            layout.rewriter(lane).rewrite(chunk, lane, &mut Rewritten::default())?;
            lane.consult().map(|()| None)
        }
        Needs::Records(_) => {
            let (mut numbers, mut out) =
                (RecordNumbers::default(), Rewritten { json_lines: Some(String::new()), ..Rewritten::default() });
            layout.rewriter(&mut numbers).rewrite(chunk, &mut numbers, &mut out)?;
            let (lines, mut answers) = (out.json_lines.unwrap_or_default(), Answers::new(!layout.is_table()));
            job.answer(&numbers.all.into_iter().zip(lines.lines()).collect::<Vec<_>>(), &mut answers)?;
            let answers = Arc::new(answers);
            lane.follow(answers.clone());
            Ok(Some(answers))
        }
    }
}

/// The answers for the records of a row group, which all its columns share.
pub fn of_row_group(job: &dyn Job, mut batches: Batches, first_record: u64) -> Result<Option<Arc<Answers>>, Fault> {
    let Needs::Records(at_a_time) = job.needs() else { return Ok(None) };
    let (mut answers, mut next) = (Answers::new(false), first_record);
    loop {
        let (mut lines, mut count) = (String::new(), 0);
        while count < 2 * at_a_time
            && lines.len() < 16 << 20
            && let Some(batch) = batches.next()?
        {
            count += batch.records;
            lines.push_str(&batch.json_lines());
        }
        if count == 0 {
            return Ok(Some(Arc::new(answers)));
        }
        job.answer(&(next..).zip(lines.lines()).collect::<Vec<_>>(), &mut answers)?;
        next += count as u64;
    }
}
