//! Reads a stream as chunks of whole records.

use std::io::{ErrorKind, Read};

use super::Stream;
use crate::base::fault::Fault;
use crate::format::chunk::{Cut, Cutter};

/// A cutter may hold this much back beyond a record's end.
pub const CUTTER_SLACK_BYTES: usize = 128 << 10;

/// A chunk that lies at the start of a [`Buffer`].
pub struct Extent {
    pub cut: Cut,
    pub is_first: bool,
    pub is_last: bool,
}

/// One thread's room for a chunk. It is never cleared, so reading into it costs no zeroing.
#[derive(Default)]
pub struct Buffer(pub Vec<u8>);

pub struct Chunker<'a> {
    stream: Stream<'a>,
    cutter: Box<dyn Cutter + 'a>,
    /// What was read beyond the last chunk.
    rest: Vec<u8>,
    chunk_bytes: usize,
    max_record_bytes: usize,
    at_end: bool,
    is_first: bool,
    is_done: bool,
}

impl<'a> Chunker<'a> {
    pub fn new(stream: Stream<'a>, cutter: Box<dyn Cutter + 'a>, chunk_bytes: usize, max_record_bytes: usize) -> Self {
        Self {
            stream,
            cutter,
            rest: Vec::new(),
            chunk_bytes,
            max_record_bytes,
            at_end: false,
            is_first: true,
            is_done: false,
        }
    }

    /// Even an empty input has one chunk. Where chunks end depends on the bytes alone, not on how they arrive.
    pub fn next(&mut self, Buffer(buffer): &mut Buffer) -> Result<Option<Extent>, Fault> {
        if self.is_done {
            return Ok(None);
        }
        let (mut filled, mut step) = (self.rest.len(), self.chunk_bytes);
        if buffer.len() > 4 * (filled + step).max(1 << 20) {
            *buffer = Vec::new();
        }
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.rest);
        loop {
            filled = self.fill(buffer, filled, filled + step)?;
            let cut = self.cutter.cut(&buffer[..filled], self.at_end).map_err(|fault| fault.at(0, None))?;
            if cut.length > 0 || self.at_end {
                self.rest.clear();
                self.rest.shrink_to(self.chunk_bytes);
                self.rest.extend_from_slice(&buffer[cut.length..filled]);
                self.is_done = self.at_end && cut.length == filled && !self.cutter.is_within_record();
                return Ok(Some(Extent { cut, is_first: std::mem::take(&mut self.is_first), is_last: self.is_done }));
            }
            let limit = self.max_record_bytes.saturating_add(CUTTER_SLACK_BYTES);
            if filled > limit {
                return Err(Fault::record_too_large(self.max_record_bytes).at(0, Some(0)));
            }
            // Each try looks at all of it again, so it must grow by a share for the time to stay linear.
            step = (filled / 4).max(step).min(limit + 1 - filled);
        }
    }

    fn fill(&mut self, buffer: &mut Vec<u8>, mut filled: usize, wanted: usize) -> Result<usize, Fault> {
        while filled < wanted && !self.at_end {
            if filled == buffer.len() {
                // A small input should not pay for a whole chunk's room.
                buffer.resize(wanted.min(4 * filled + (8 << 10)), 0);
            }
            let end = wanted.min(buffer.len());
            match self.stream.read(&mut buffer[filled..end]) {
                Ok(0) => self.at_end = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(Fault::from(error).at(0, None)),
            }
        }
        Ok(filled)
    }
}
