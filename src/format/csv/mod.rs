//! CSV as people save it.

mod dialect;
mod rewrite;
mod split;

use super::chunk::{Cut, Cutter, Layout, Rewriter};
use super::{Editor, ReadOptions};
use crate::base::fault::Fault;

pub use dialect::looks_like_table;
pub use split::last_row_end;

/// A footer starts within this many bytes of the end. The last chunk always holds them all, so
/// that what counts as a footer does not depend on where chunks are cut. A fuzzer's inputs are
/// short, and would never be cut at the real size.
const FOOTER_BYTES: usize = if cfg!(fuzzing) { 24 } else { 16 << 10 };

/// The build of one CSV input.
pub struct Table {
    pub delimiter: u8,
    /// Where the first row after any titles starts.
    table_start: usize,
    /// Where the first record starts: after the header, if there is one.
    pub records_start: usize,
    names: Vec<String>,
    /// These two keep a record that was cut short from passing as a footer.
    is_double_spaced: bool,
    starts_with_number: bool,
    options: ReadOptions,
}

impl Table {
    pub fn has_header(&self) -> bool {
        self.records_start > self.table_start
    }
}

impl Layout for Table {
    fn cutter(&self) -> Box<dyn Cutter + '_> {
        Box::new(RowCutter { delimiter: self.delimiter, from: self.records_start })
    }

    fn rewriter(&self, editor: &mut dyn Editor) -> Box<dyn Rewriter + '_> {
        Box::new(rewrite::RowRewriter::new(self, editor))
    }

    fn is_table(&self) -> bool {
        true
    }
}

struct RowCutter {
    delimiter: u8,
    /// The first chunk holds everything up to the first record.
    from: usize,
}

impl Cutter for RowCutter {
    fn cut(&mut self, bytes: &[u8], at_end: bool) -> Result<Cut, Fault> {
        if at_end {
            return Ok(bytes.len().into());
        }
        // One more byte, so that a CRLF that is kept whole does not reach into the footer's room.
        let limit = bytes.len().saturating_sub(FOOTER_BYTES + 1);
        let length = split::last_row_end(bytes, self.from..limit, self.delimiter).unwrap_or(0);
        if length > 0 {
            self.from = 0;
        }
        Ok(length.into())
    }
}
