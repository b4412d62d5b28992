//! Conversion to CSV and Parquet. Both start with their columns, which are known only after the
//! last record, so the transformed records wait: in memory, then in a temporary file.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::Plumbing;
use super::lanes::map_in_order;
use super::output::{Encoder, Output, Packer, Part, as_text, pack};
use crate::base::fault::{Cause, Fault};
use crate::base::limits::Limits;
use crate::format::Format;
use crate::format::convert::{Columns, CsvTable, ParquetTable};
use crate::format::parquet::{WRITING, corrupt};

const READ_BYTES: usize = 256 << 10;
const IN_MEMORY_BYTES: usize = 1 << 20;
/// Of JSON Lines. It bounds memory, since each thread holds one row group.
const ROW_GROUP_BYTES: usize = 16 << 20;
/// Where the rows of a group are set, they may take more.
const LARGEST_ROW_GROUP_BYTES: usize = 1 << 30;

pub fn spool_file() -> SpooledTempFile {
    SpooledTempFile::new(IN_MEMORY_BYTES)
}

/// Records as JSON Lines, and the columns that they need.
pub struct Spool {
    lines: SpooledTempFile,
    columns: Columns,
}

impl Default for Spool {
    fn default() -> Self {
        Self { lines: spool_file(), columns: Columns::default() }
    }
}

/// Reads whole lines up to either limit.
pub fn next_lines(reader: &mut impl BufRead, mut most_lines: usize, most_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let mut lines = Vec::new();
    loop {
        let block = reader.fill_buf()?;
        let is_last = |&(count, at): &(usize, usize)| count + 1 == most_lines || lines.len() + at + 1 >= most_bytes;
        let mut seen = 0;
        let last = memchr::memchr_iter(b'\n', block).inspect(|_| seen += 1).enumerate().find(is_last);
        let taken = last.map_or(block.len(), |(_, at)| at + 1);
        if last.is_none() && taken > 0 && lines.is_empty() {
            lines.reserve(most_bytes.min(ROW_GROUP_BYTES) + READ_BYTES / 4);
        }
        lines.extend_from_slice(&block[..taken]);
        reader.consume(taken);
        most_lines -= seen;
        if last.is_some() || taken == 0 {
            return Ok(Some(lines).filter(|lines| !lines.is_empty()));
        }
    }
}

/// Writes JSON Lines that need no transforming in another shape, and returns the size of the result.
/// `read_as` is the format that they came from.
pub fn write_lines(
    mut lines: impl Read + Seek + Send,
    read_as: Format,
    output: Output,
    work: &Plumbing,
) -> Result<u64, Fault> {
    let is_raw = output.shape.format == Some(Format::Raw);
    let (mut encoder, mut outlet) = output.split(Format::JsonLines);
    (encoder.input, outlet.encoder.input) = (read_as, read_as);
    let is_table = matches!(encoder.target, Some(Format::Csv | Format::Tsv | Format::Parquet));
    let (mut reader, mut columns) = (BufReader::with_capacity(READ_BYTES, &mut lines), Columns::default());
    let encode = |lines: Vec<u8>| {
        let lines = lines.into();
        Encoder { target: encoder.target.filter(|_| !is_raw), ..encoder }.encode(&lines, &lines, &[])
    };
    // A table's records are already where they can be read again, so only its columns are gathered.
    let write = |part: Part| match part.columns.as_ref().filter(|_| !encoder.shape.complex_to_string) {
        Some(more) => widen(&mut columns, more, &work.limits),
        None => outlet.write("", part, &work.limits),
    };
    map_in_order(work.threads, 2, || Ok(next_lines(&mut reader, usize::MAX, READ_BYTES)?), encode, write)?;
    if !is_table || encoder.shape.complex_to_string {
        return outlet.finish(work);
    }
    lines.rewind()?;
    write_table(lines, columns, &encoder, &mut outlet.out, work)?;
    Ok(outlet.out.bytes)
}

fn widen(columns: &mut Columns, more: &Columns, limits: &Limits) -> Result<(), Fault> {
    columns.widen(more);
    if columns.width() > limits.max_columns { Err(Fault::too_many_columns(limits.max_columns)) } else { Ok(()) }
}

impl Spool {
    pub fn add(&mut self, lines: &[u8], columns: &Columns, limits: &Limits) -> Result<(), Fault> {
        widen(&mut self.columns, columns, limits)?;
        Ok(self.lines.write_all(lines)?)
    }

    pub(super) fn write_table(mut self, encoder: &Encoder, out: &mut Packer, work: &Plumbing) -> Result<(), Fault> {
        let work = Plumbing { threads: work.threads.filter(|_| self.lines.is_rolled()), ..work.clone() };
        self.lines.rewind()?;
        write_table(self.lines, self.columns, encoder, out, &work)
    }
}

fn write_table(
    lines: impl Read + Send,
    columns: Columns,
    encoder: &Encoder,
    out: &mut Packer,
    work: &Plumbing,
) -> Result<(), Fault> {
    let mut reader = BufReader::with_capacity(if work.threads.is_some() { READ_BYTES } else { 8 << 10 }, lines);
    let mut next = |most_lines, most_bytes| {
        if work.cancel.is_cancelled() {
            Err(Cause::Cancelled.into())
        } else {
            Ok(next_lines(&mut reader, most_lines, most_bytes)?)
        }
    };
    if encoder.target == Some(Format::Parquet) {
        let columns = if columns.width() == 0 { Columns::named(&["value".into()]) } else { columns };
        let (table, mut file) =
            ParquetTable::new(&columns, encoder.shape.parquet, BufWriter::with_capacity(READ_BYTES, out))?;
        let (rows, bytes) = encoder
            .shape
            .parquet
            .row_group_rows
            .map_or((usize::MAX, ROW_GROUP_BYTES), |rows| (rows, LARGEST_ROW_GROUP_BYTES));
        map_in_order(
            work.threads,
            1,
            || next(rows, bytes),
            |lines| table.row_group(as_text(&lines)),
            |chunks| ParquetTable::append(&mut file, chunks),
        )?;
        return file.finish().map(drop).map_err(corrupt(WRITING));
    }
    let delimiter = if encoder.target == Some(Format::Tsv) { b'\t' } else { b',' };
    let table =
        CsvTable { columns: &columns, delimiter, guards_formulas: !matches!(encoder.input, Format::Csv | Format::Tsv) };
    out.write_all(&table.header()?)?;
    // Records with few of many columns grow when they are written.
    let most_lines = (READ_BYTES / columns.width().max(1)).max(1);
    let codec = out.codec;
    let encode = |lines: Vec<u8>| Ok(pack(codec, table.rows(as_text(&lines))?.into())?);
    map_in_order(work.threads, 2, || next(most_lines, READ_BYTES), encode, |packed| Ok(out.write_packed(&packed)?))
}
