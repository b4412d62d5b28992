//! From transformed chunks to the bytes of each output.
//!
//! An [`Encoder`] does what can be done on any thread, and an [`Outlet`] what must be done in order.

use std::io::{self, Write};

use bytes::Bytes;

use super::Plumbing;
use super::table::Spool;
use crate::base::fault::Fault;
use crate::base::limits::Limits;
use crate::codec::Codec;
use crate::format::Format;
use crate::format::convert::{self, Columns, ParquetOptions};

/// What an output is to be. The default is the input's own format, not compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub format: Option<Format>,
    pub codec: Option<Codec>,
    pub complex_to_string: bool,
    /// JSON Lines are written anew even from JSON Lines, which may have blank or pretty-printed ones.
    pub one_record_a_line: bool,
    pub parquet: ParquetOptions,
}

impl Shape {
    /// Each record as one line of JSON, whatever the input.
    pub const RECORD_LINES: Self = Self {
        format: Some(Format::JsonLines),
        codec: None,
        complex_to_string: false,
        one_record_a_line: true,
        parquet: ParquetOptions { codec: None, row_group_rows: None },
    };

    /// The format of the output.
    pub fn format_for(&self, input: Format) -> Format {
        match self.format {
            // Raw is whatever text there is.
            Some(Format::Raw) if input == Format::Parquet => Format::JsonLines,
            Some(Format::Raw) | None => input,
            Some(format) => format,
        }
    }

    /// Whether the records are written anew, rather than the input's bytes with changes.
    pub(super) fn converts(&self, input: Format) -> bool {
        self.format_for(input) != input
            || self.one_record_a_line
            || self.complex_to_string && matches!(input, Format::Json | Format::JsonLines)
    }
}

pub struct Output<'a> {
    pub shape: Shape,
    pub writer: &'a mut (dyn Write + Send),
}

impl<'a> Output<'a> {
    pub(super) fn split<'o>(self, input: Format) -> (Encoder, Outlet<'o>)
    where
        'a: 'o,
    {
        let encoder = Encoder {
            shape: self.shape,
            input,
            target: self.shape.converts(input).then(|| self.shape.format_for(input)),
        };
        (
            encoder,
            Outlet {
                encoder,
                out: Packer { writer: self.writer, codec: self.shape.codec, bytes: 0 },
                has_records: false,
                spool: Spool::default(),
            },
        )
    }
}

#[derive(Clone, Copy)]
pub struct Encoder {
    pub shape: Shape,
    pub input: Format,
    /// Nothing if the input's own bytes are written.
    pub target: Option<Format>,
}

/// One chunk of one output.
pub struct Part {
    bytes: Bytes,
    /// For a table, whose `bytes` are still JSON Lines.
    pub(super) columns: Option<Columns>,
}

impl Encoder {
    pub fn converts(&self) -> bool {
        self.target.is_some()
    }

    /// `names` are columns that the output is to have even if no record does.
    pub fn encode(&self, native: &Bytes, json_lines: &Bytes, names: &[String]) -> Result<Part, Fault> {
        let Some(target) = self.target else { return self.packed(native.clone()) };
        let mut lines = json_lines.clone();
        if self.shape.complex_to_string {
            lines = convert::complex_to_string(as_text(&lines))?.into();
        }
        match target {
            Format::JsonLines | Format::Raw => self.packed(lines),
            Format::Json => self.packed(convert::array_elements(as_text(&lines)).into()),
            Format::Csv | Format::Tsv | Format::Parquet => {
                let mut columns = Columns::named(names);
                columns.widen(&Columns::of_lines(as_text(&lines), target == Format::Parquet)?);
                Ok(Part { bytes: lines, columns: Some(columns) })
            }
        }
    }

    fn packed(&self, bytes: Bytes) -> Result<Part, Fault> {
        Ok(Part { bytes: pack(self.shape.codec, bytes)?, columns: None })
    }
}

pub(super) fn as_text(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).unwrap_or_default()
}

pub(super) fn pack(codec: Option<Codec>, bytes: Bytes) -> io::Result<Bytes> {
    codec.filter(|_| !bytes.is_empty()).map_or(Ok(bytes.clone()), |codec| codec.compress(&bytes).map(Bytes::from))
}

/// Compresses each write as a member of its own, and counts what comes out.
pub(super) struct Packer<'a> {
    writer: &'a mut (dyn Write + Send),
    pub codec: Option<Codec>,
    pub bytes: u64,
}

impl Packer<'_> {
    pub fn write_packed(&mut self, packed: &[u8]) -> io::Result<()> {
        self.bytes += packed.len() as u64;
        self.writer.write_all(packed)
    }
}

impl Write for Packer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.codec.filter(|_| !bytes.is_empty()) {
            Some(codec) => self.write_packed(&codec.compress(bytes)?),
            None => self.write_packed(bytes),
        }
        .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Outlet<'a> {
    pub encoder: Encoder,
    pub(super) out: Packer<'a>,
    has_records: bool,
    spool: Spool,
}

impl Outlet<'_> {
    /// `separator` joins the input's own bytes to those before.
    pub fn write(&mut self, separator: &str, part: Part, limits: &Limits) -> Result<(), Fault> {
        if let Some(columns) = &part.columns {
            return self.spool.add(&part.bytes, columns, limits);
        }
        let separator = match self.encoder.target {
            None => separator,
            Some(Format::Json) if !part.bytes.is_empty() => {
                ["[\n", ",\n"][usize::from(std::mem::replace(&mut self.has_records, true))]
            }
            Some(_) => "",
        };
        self.out.write_all(separator.as_bytes())?;
        Ok(self.out.write_packed(&part.bytes)?)
    }

    /// Returns the size of the output.
    pub fn finish(mut self, work: &Plumbing) -> Result<u64, Fault> {
        match self.encoder.target {
            Some(Format::Json) => self.out.write_all(if self.has_records { b"\n]\n" } else { b"[]\n" })?,
            Some(Format::Csv | Format::Tsv | Format::Parquet) => {
                self.spool.write_table(&self.encoder, &mut self.out, work)?
            }
            _ => {}
        }
        // Zero bytes are no valid compressed file.
        if let Some(codec) = self.out.codec.filter(|_| self.out.bytes == 0) {
            self.out.write_packed(&codec.compress(b"")?)?;
        }
        Ok(self.out.bytes)
    }
}
