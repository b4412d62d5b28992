//! Text and logs, line by line.

use memchr::{memchr2, memmem, memrchr2};

use super::chunk::{Chunk, Cut, Cutter, Layout, Rewriter, Rewritten, Splice, after_line_break};
use super::{Editor, FieldId, json};
use crate::base::fault::Fault;
use crate::base::value::{Edits, Value, Verdict};

/// The name by which rules and conversions know a line.
const FIELD: &str = "line";
const PEM_BEGIN: &[u8] = b"-----BEGIN ";
const PEM_END: &[u8] = b"-----END ";
/// A block that has not ended by then is taken for ordinary lines.
const MAX_PEM_BYTES: usize = 64 << 10;

pub struct Lines;

impl Layout for Lines {
    fn cutter(&self) -> Box<dyn Cutter> {
        Box::new(Lines)
    }

    fn rewriter(&self, editor: &mut dyn Editor) -> Box<dyn Rewriter> {
        Box::new(LineRewriter { field: editor.field(FieldId::ROOT, FIELD), edits: Edits::default() })
    }

    fn is_table(&self) -> bool {
        true
    }
}

/// Finds the ends of records: of lines, and of whole PEM blocks.
struct Records<'a> {
    bytes: &'a [u8],
    at_end: bool,
    /// The next of each marker, or the length. Each is searched for only once passed.
    next_begin: usize,
    next_end: usize,
}

impl<'a> Records<'a> {
    fn new(bytes: &'a [u8], at_end: bool) -> Self {
        let next_begin = memmem::find(bytes, PEM_BEGIN).unwrap_or(bytes.len());
        Self { bytes, at_end, next_begin, next_end: 0 }
    }

    fn find(&self, marker: &[u8], from: usize) -> usize {
        memmem::find(&self.bytes[from..], marker).map_or(self.bytes.len(), |at| from + at)
    }

    fn line_end(&self, from: usize) -> Option<usize> {
        let found = memchr2(b'\n', b'\r', &self.bytes[from..]).map(|at| from + at);
        found.or(self.at_end.then_some(self.bytes.len()))
    }

    /// Where the lines of base64 end that follow the line which ends at `end`. A key that is cut short is still a secret.
    fn base64_end(&self, mut end: usize, limit: usize) -> usize {
        let is_base64 = |line: &[u8]| {
            line.len() >= 16 && line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
        };
        loop {
            let start = after_line_break(self.bytes, end);
            match self.line_end(start).filter(|&next| next < limit && is_base64(&self.bytes[start..next])) {
                Some(next) => end = next,
                None => return end,
            }
        }
    }

    /// Where the record at `start` ends, before its line break, unless that takes more bytes.
    fn end(&mut self, start: usize) -> Option<usize> {
        let mut end = self.line_end(start)?;
        while self.next_begin < end {
            if self.next_end <= self.next_begin {
                self.next_end = self.find(PEM_END, self.next_begin);
            }
            let limit = self.next_begin + MAX_PEM_BYTES;
            if self.next_end < self.bytes.len().min(limit) {
                end = self.line_end(self.next_end.max(end))?;
            } else if !self.at_end && self.bytes.len() < limit + PEM_END.len() {
                return None;
            } else {
                end = self.base64_end(end, limit);
            }
            self.next_begin = self.find(PEM_BEGIN, self.next_begin + 1);
        }
        Some(end)
    }
}

/// Where the last record that is known to be whole ends.
pub fn whole_records_end(bytes: &[u8]) -> usize {
    // A last carriage return may be the first half of a CRLF.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let mut records = Records::new(bytes, false);
    let mut length = memrchr2(b'\n', b'\r', &bytes[..records.next_begin]).map_or(0, |at| at + 1);
    while let Some(end) = records.end(length) {
        length = after_line_break(bytes, end);
    }
    length
}

impl Cutter for Lines {
    fn cut(&mut self, bytes: &[u8], at_end: bool) -> Result<Cut, Fault> {
        Ok(if at_end { bytes.len() } else { whole_records_end(bytes) }.into())
    }
}

struct LineRewriter {
    field: FieldId,
    edits: Edits,
}

impl LineRewriter {
    fn edit(&mut self, line: &str, editor: &mut dyn Editor) -> Result<Verdict, Fault> {
        let handling = editor.handling(self.field);
        if handling.watched {
            editor.observe(self.field, Some(Value::text(line)));
        }
        match () {
            () if handling.drops || !editor.keeps_record() => Ok(Verdict::DropRecord),
            () if handling.edits && !line.is_empty() => editor.edit(self.field, Value::text(line), &mut self.edits),
            () => Ok(Verdict::Keep),
        }
    }
}

impl Rewriter for LineRewriter {
    fn rewrite(&mut self, chunk: &Chunk, editor: &mut dyn Editor, out: &mut Rewritten) -> Result<(), Fault> {
        let Rewritten { text, json_lines, counts, columns, .. } = out;
        let mut splice = Splice::new(chunk.text);
        let mut records = Records::new(chunk.text.as_bytes(), true);
        let (mut start, mut scratch) = (chunk.start(), String::new());
        if chunk.is_first {
            columns.push(FIELD.into());
        }
        while start < chunk.text.len() && counts.records_in < chunk.record_limit {
            let end = records.end(start).unwrap_or(chunk.text.len());
            let next = after_line_break(chunk.text.as_bytes(), end);
            let line = &chunk.text[start..end];
            editor.start_record(counts.records_in);
            let verdict = chunk.check(start..end).and_then(|()| self.edit(line, editor));
            let verdict = verdict.map_err(|fault| chunk.place(fault, counts, start))?;
            counts.records_in += 1;
            let new = match verdict {
                Verdict::Keep => Some(line),
                Verdict::Drop | Verdict::DropRecord => None,
                Verdict::Null => Some(""),
                Verdict::Spans | Verdict::Text | Verdict::Typed => Some(self.edits.applied(line, &mut scratch)),
            };
            match new {
                Some(_) if verdict == Verdict::Keep => {}
                Some(new) => splice.replace(start..end).push_str(new),
                None => _ = splice.replace(start..next),
            }
            counts.records_out += u64::from(new.is_some());
            if let (Some(new), Some(lines)) = (new, &mut *json_lines) {
                lines.extend(["{\"", FIELD, "\":"]);
                json::push_string(new, lines);
                lines.push_str("}\n");
            }
            start = next;
        }
        splice.replace(start..chunk.text.len());
        *text = splice.finish();
        Ok(())
    }
}
