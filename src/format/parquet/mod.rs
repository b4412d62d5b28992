//! Parquet, column chunk by column chunk.
//!
//! It works on Parquet's own types and levels, not on Arrow's, because a round trip through Arrow
//! changes physical types, and a chunk can be copied only into a column of exactly its own type.

mod column;
mod edit;
mod footer;
mod hybrid;
mod pages;
mod records;
mod scalar;
mod schema;
mod target;

use std::io::{BufWriter, Write};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;

pub use edit::RowGroup;
pub use records::Batches;
pub use scalar::decimal_units;
pub use target::Target;

use super::sniff::PARQUET_MAGIC;
use crate::base::fault::{Cause, Fault};
use crate::base::limits::Limits;
use crate::base::ranges::Ranges;

/// The library's messages can quote values, so only its I/O errors are passed on.
pub fn corrupt(what: &'static str) -> impl Fn(ParquetError) -> Fault {
    move |error| match error {
        ParquetError::External(inner) if what == WRITING && inner.is::<std::io::Error>() => {
            inner.downcast::<std::io::Error>().map_or_else(|_| Cause::Parquet(what).into(), |error| (*error).into())
        }
        ParquetError::NYI(_) => {
            Cause::Unsupported("Parquet with a codec or encoding that is not supported, such as LZO").into()
        }
        _ => Cause::Parquet(what).into(),
    }
}

pub const WRITING: &str = "the result could not be encoded";

/// A Parquet file whose footer has been read.
pub struct File {
    ranges: Arc<dyn Ranges>,
    size: u64,
    metadata: ParquetMetaData,
    schema: schema::Schema,
    limits: Limits,
}

impl File {
    pub fn open(ranges: Arc<dyn Ranges>, limits: Limits) -> Result<Self, Fault> {
        let size = ranges.size()?;
        let no_footer = || Fault::from(Cause::Parquet("it has no footer, so it is cut short or no Parquet at all"));
        let tail = ranges.read(size.saturating_sub(64 << 10)..size)?;
        let (rest, length) =
            tail.strip_suffix(PARQUET_MAGIC).and_then(<[u8]>::split_last_chunk).ok_or_else(no_footer)?;
        let length = u32::from_le_bytes(*length) as usize;
        if length > limits.max_record_bytes {
            return Err(Fault::limit("the size of the Parquet footer", "max_record_bytes", limits.max_record_bytes));
        }
        let footer = match rest.len().checked_sub(length) {
            Some(start) => tail.slice(start..rest.len()),
            None => ranges.read((size - 8).checked_sub(length as u64).ok_or_else(no_footer)?..size - 8)?,
        };
        let metadata = ParquetMetaDataReader::decode_metadata(&footer).map_err(corrupt("its footer is corrupt"))?;
        let schema = schema::Schema::new(metadata.file_metadata().schema_descr(), &limits)?;
        Ok(Self { ranges, size, metadata, schema, limits })
    }

    pub fn column_count(&self) -> usize {
        self.schema.leaves.len()
    }

    /// The row groups that have rows.
    pub fn groups(&self) -> impl Iterator<Item = &RowGroupMetaData> + Send {
        self.metadata.row_groups().iter().filter(|group| group.num_rows() > 0)
    }

    /// Reads a row group in one request, however many columns it has.
    fn read_group(&self, group: &RowGroupMetaData) -> Result<Window, Fault> {
        let (mut start, mut end, mut decoded) = (u64::MAX, 0, 0u64);
        for chunk in group.columns() {
            let range = column::byte_range(chunk).filter(|range| range.end <= self.size && chunk.file_path().is_none());
            let range = range.ok_or(Cause::Parquet("a column chunk lies outside the file"))?;
            (start, end) = (start.min(range.start), end.max(range.end));
            // Runs and dictionaries let a few bytes stand for billions of values.
            decoded = decoded.saturating_add(
                chunk.uncompressed_size().unsigned_abs().max(chunk.num_values().unsigned_abs().saturating_mul(4)),
            );
        }
        if decoded.max(end.saturating_sub(start)) > self.limits.max_row_group_bytes {
            return Err(Fault::limit(
                "the size of a row group",
                "max_row_group_bytes",
                self.limits.max_row_group_bytes as usize,
            ));
        }
        Ok(Window { bytes: self.ranges.read(start.min(end)..end)?, offset: start })
    }
}

/// Some bytes of a file, read by their places in the file.
#[derive(Clone)]
struct Window {
    bytes: Bytes,
    offset: u64,
}

impl Window {
    fn from(&self, start: u64) -> parquet::errors::Result<Bytes> {
        let start = start.checked_sub(self.offset).filter(|&start| start <= self.bytes.len() as u64);
        start.map(|start| self.bytes.slice(start as usize..)).ok_or(ParquetError::EOF(String::new()))
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl ChunkReader for Window {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(self.from(start)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.from(start)?.get_bytes(0, length)
    }
}

/// A column chunk, ready to be written.
pub struct Encoded {
    window: Window,
    summary: ColumnCloseResult,
}

impl Encoded {
    /// A chunk with no page index and no bloom filter.
    fn new(window: Window, metadata: ColumnChunkMetaData, rows: usize) -> Self {
        let (bytes_written, rows_written) = (metadata.compressed_size() as u64, rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        Self {
            window,
            summary: ColumnCloseResult {
                bytes_written,
                rows_written,
                metadata,
                bloom_filter,
                column_index,
                offset_index,
            },
        }
    }
}

/// Puts encoded column chunks together into a file.
pub struct Writer<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<W>>,
    width: usize,
    group: Vec<Encoded>,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, target: &Target) -> Result<Self, Fault> {
        let out = BufWriter::with_capacity(256 << 10, out);
        let file = SerializedFileWriter::new(out, target.descriptor.root_schema_ptr(), target.file_properties.clone());
        Ok(Self { file: file.map_err(corrupt(WRITING))?, width: target.descriptor.num_columns(), group: Vec::new() })
    }

    /// Chunks come in the order of the file.
    pub fn add(&mut self, chunk: Encoded) -> Result<(), Fault> {
        self.group.push(chunk);
        if self.group.len() == self.width {
            self.write_group().map_err(corrupt(WRITING))?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> parquet::errors::Result<()> {
        let mut group = self.file.next_row_group()?;
        for chunk in self.group.drain(..) {
            group.append_column(&chunk.window, chunk.summary)?;
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> Result<(), Fault> {
        self.file.finish().map(drop).map_err(corrupt(WRITING))
    }
}
