//! Cuts a stream of CSV, JSON or text into pieces that can each be read as a file of their own.

use std::sync::Arc;

use super::{Format, Hints, ReadOptions, csv, json, sniff, text};
use crate::codec::Codec;

enum Kind {
    /// With everything above the first record, which goes in front of every later piece.
    Table {
        delimiter: u8,
        heading: Vec<u8>,
    },
    Values,
    Lines,
}

pub struct StreamCutter {
    options: ReadOptions,
    hints: Arc<dyn Hints + Send + Sync>,
    kind: Option<Kind>,
    /// How the first piece was read, so that all are read alike.
    settled: Arc<parking_lot::Mutex<ReadOptions>>,
}

impl StreamCutter {
    pub fn new(options: &ReadOptions, hints: Arc<dyn Hints + Send + Sync>) -> Self {
        Self { options: options.clone(), hints, kind: None, settled: Arc::new(options.clone().into()) }
    }

    pub fn settled(&self) -> Arc<parking_lot::Mutex<ReadOptions>> {
        self.settled.clone()
    }

    /// Takes the whole records off the front of `pending`. Gives nothing if the stream cannot be cut.
    pub fn cut(&mut self, pending: &mut Vec<u8>, at_end: bool) -> Option<Vec<u8>> {
        let is_first = self.kind.is_none();
        if is_first {
            let whole_lines =
                if at_end { pending.len() } else { memchr::memrchr(b'\n', pending).map_or(0, |at| at + 1) };
            // One line does not show whether it is a header.
            let is_too_early = memchr::memchr_iter(b'\n', pending)
                .nth(usize::from(!pending.starts_with(b"{") && self.options.file_type != Some(Format::Raw)))
                .is_none();
            if is_too_early && !at_end && pending.len() < 1 << 20 {
                return Some(Vec::new());
            }
            self.kind = Some(self.judge(&pending[..whole_lines])?);
        }
        let (heading, end) = match self.kind.as_ref()? {
            Kind::Table { delimiter, heading } => {
                (&heading[..], csv::last_row_end(pending, 0..pending.len(), *delimiter).unwrap_or(0))
            }
            Kind::Values => (&[][..], json::whole_values_end(pending)),
            Kind::Lines => (&[][..], text::whole_records_end(pending)),
        };
        let end = if at_end { pending.len() } else { end };
        if pending.len() - end > self.options.limits.max_record_bytes {
            return None;
        }
        let piece = if is_first || end == 0 { pending[..end].to_vec() } else { [heading, &pending[..end]].concat() };
        pending.drain(..end);
        Some(piece)
    }

    fn judge(&self, head: &[u8]) -> Option<Kind> {
        let is_plain =
            Codec::of_content(head).is_none() && self.options.encoding.is_none() && self.options.records_path.is_none();
        let text = str::from_utf8(head).ok().filter(|text| is_plain && !text.is_empty())?;
        let declared = sniff::declared(self.options.file_type, "", head).ok()?;
        let format = sniff::of_text(declared, declared.is_some(), text, true, &*self.hints).ok()?;
        let mut settled = self.settled.lock();
        let kind = match format {
            Format::Csv | Format::Tsv => {
                let table = csv::Table::judge(text, true, format, &self.options, &*self.hints).ok()?;
                (settled.delimiter, settled.header) = (Some(table.delimiter), Some(table.has_header()));
                Kind::Table { delimiter: table.delimiter, heading: head[..table.records_start].to_vec() }
            }
            Format::Json | Format::JsonLines
                if json::Values::judge(text, true, format, &self.options, false).is_sequence() =>
            {
                Kind::Values
            }
            Format::Raw => Kind::Lines,
            _ => return None,
        };
        settled.file_type = Some(if matches!(kind, Kind::Values) { Format::JsonLines } else { format });
        Some(kind)
    }
}
