//! What the text formats share: an input is cut into chunks of whole records, and each chunk is
//! rewritten on its own.

use std::ops::Range;

use super::{Editor, json};
use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How one input is built, as judged from its first part.
pub trait Layout: Sync {
    fn cutter(&self) -> Box<dyn Cutter + '_>;

    /// A rewriter serves one thread, always with the same editor.
    fn rewriter(&self, editor: &mut dyn Editor) -> Box<dyn Rewriter + '_>;

    /// The keys that lead to the records, if rules may leave them out.
    fn records_path(&self) -> &[String] {
        &[]
    }

    /// Whether every field is known from the start.
    fn is_table(&self) -> bool {
        false
    }
}

/// Finds where chunks may end. It sees the input once, in order.
pub trait Cutter: Send {
    /// `bytes` start where the last cut ended. A cut of no length asks for more of them.
    fn cut(&mut self, bytes: &[u8], at_end: bool) -> Result<Cut, Fault>;

    /// Whether the input cannot end where the last cut did.
    fn is_within_record(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Cut {
    pub length: usize,
    /// For JSON whose records lie within arrays.
    pub pieces: Vec<json::Piece>,
}

impl From<usize> for Cut {
    fn from(length: usize) -> Self {
        Self { length, pieces: Vec::new() }
    }
}

pub trait Rewriter {
    fn rewrite(&mut self, chunk: &Chunk, editor: &mut dyn Editor, out: &mut Rewritten) -> Result<(), Fault>;
}

pub struct Chunk<'a> {
    pub text: &'a str,
    pub pieces: &'a [json::Piece],
    pub is_first: bool,
    pub is_last: bool,
    /// Where the input was not valid text, and the encoding's name. `text` has stand-ins there.
    pub invalid: Option<(usize, &'static str)>,
    pub max_record_bytes: usize,
    /// Rewriting stops after this many records.
    pub record_limit: u64,
}

impl Chunk<'_> {
    /// Where the content starts.
    pub fn start(&self) -> usize {
        if self.is_first && self.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    }

    /// The checks that every record must pass, whatever `on_bad_record` says.
    #[inline]
    pub fn check(&self, record: Range<usize>) -> Result<(), Fault> {
        match self.invalid {
            Some((at, encoding)) if at < record.end => Err(Cause::Encoding(encoding).into()),
            _ if record.len() > self.max_record_bytes => Err(Fault::record_too_large(self.max_record_bytes)),
            _ => Ok(()),
        }
    }

    /// Gives a fault the place of the record that starts at `at`.
    #[cold]
    pub fn place(&self, fault: Fault, counts: &Counts, at: usize) -> Fault {
        fault.at(counts.records_in, Some(count_lines(&self.text[..at])))
    }
}

pub fn count_lines(text: &str) -> u64 {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count() as u64;
    Some(count(b'\n')).filter(|&lines| lines > 0).unwrap_or_else(|| count(b'\r'))
}

/// The result of one chunk.
#[derive(Default)]
pub struct Rewritten {
    /// In the input's own format.
    pub text: Vec<u8>,
    /// The same records as JSON Lines, if this was set before rewriting. Conversions start here.
    pub json_lines: Option<String>,
    /// The table's columns, from its first chunk, so that a conversion of no rows still has them.
    pub columns: Vec<String>,
    pub joint: Joint,
    pub counts: Counts,
}

/// How a chunk fits on to the one before, where a JSON array runs through both.
#[derive(Default)]
pub struct Joint {
    /// What goes in front of the chunk, unless every earlier element of the array was dropped.
    pub separator: String,
    /// Whether the array that is open at the chunk's end has an element, if this chunk settles that.
    pub has_element: Option<bool>,
}

/// What the result of a chunk will most likely fit in.
pub fn room_for(text: &str) -> usize {
    text.len() + text.len().min(1 << 20)
}

/// Copies a text with some ranges replaced.
pub struct Splice<'a> {
    source: &'a str,
    copied: usize,
    pub out: String,
}

impl<'a> Splice<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, copied: 0, out: String::with_capacity(room_for(source)) }
    }

    /// Copies the rest.
    pub fn finish(mut self) -> Vec<u8> {
        self.copy_to(self.source.len());
        self.out.into_bytes()
    }

    #[inline]
    pub fn copy_to(&mut self, end: usize) {
        // A copy of a fixed size needs no call, and between two changed cells lie only a few bytes.
        match self.source.get(self.copied..self.copied + 16).filter(|_| end - self.copied <= 16) {
            Some(more) => {
                let length = self.out.len() + (end - self.copied);
                self.out.push_str(more);
                self.out.truncate(length);
            }
            None => self.out.push_str(&self.source[self.copied..end]),
        }
        self.copied = end;
    }

    /// Leaves a range out, and returns the output for what goes in its place.
    #[inline]
    pub fn replace(&mut self, range: Range<usize>) -> &mut String {
        self.copy_to(range.start);
        self.copied = range.end;
        &mut self.out
    }

    #[inline]
    pub fn mark(&self) -> (usize, usize) {
        (self.copied, self.out.len())
    }

    /// Undoes everything since a mark.
    pub fn rewind(&mut self, (copied, length): (usize, usize)) {
        self.copied = copied;
        self.out.truncate(length);
    }
}

/// The end of the line break at `at`, if there is one.
#[inline]
pub fn after_line_break(bytes: &[u8], at: usize) -> usize {
    match bytes.get(at..).unwrap_or_default() {
        [b'\r', b'\n', ..] => at + 2,
        [b'\r' | b'\n', ..] => at + 1,
        _ => at,
    }
}
