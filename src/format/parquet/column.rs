//! Decodes and encodes the values and levels of one column.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::column::writer::{ColumnWriter, get_column_writer};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::{Encoded, WRITING, Window, corrupt};
use crate::base::fault::{Cause, Fault};

const CORRUPT_PAGE: &str = "a page is corrupt";

/// Declares [`Values`], and what is the same for each physical type.
macro_rules! physical_types {
    ($($variant:ident($native:ty): $physical:ident, $reader:ident, $writer:ident;)*) => {
        /// The values of a column that are not null.
        pub enum Values {
            $($variant(Vec<$native>),)*
        }

        impl Values {
            pub fn new(physical: Physical) -> Self {
                match physical {
                    $(Physical::$physical => Self::$variant(Vec::new()),)*
                }
            }

            /// Appends a value of another column of the same type.
            pub fn push_from(&mut self, other: &Self, index: usize) {
                match (self, other) {
                    $((Self::$variant(own), Self::$variant(other)) => own.extend_from_slice(&other[index..=index]),)*
                    _ => {}
                }
            }

            fn read(&mut self, reader: &mut ColumnReader, records: usize, levels: [&mut Vec<i16>; 2]) -> ParquetResult<(usize, usize, usize)> {
                let [definitions, repetitions] = levels.map(Some);
                match (self, reader) {
                    $((Self::$variant(values), ColumnReader::$reader(reader)) => reader.read_records(records, definitions, repetitions, values),)*
                    _ => Ok((0, 0, 0)),
                }
            }

            fn write(&self, writer: &mut ColumnWriter, definitions: Option<&[i16]>, repetitions: Option<&[i16]>) -> ParquetResult<usize> {
                match (self, writer) {
                    $((Self::$variant(values), ColumnWriter::$writer(writer)) => writer.write_batch(values, definitions, repetitions),)*
                    _ => Ok(0),
                }
            }
        }
    };
}

physical_types! {
    Boolean(bool): BOOLEAN, BoolColumnReader, BoolColumnWriter;
    Int32(i32): INT32, Int32ColumnReader, Int32ColumnWriter;
    Int64(i64): INT64, Int64ColumnReader, Int64ColumnWriter;
    Int96(Int96): INT96, Int96ColumnReader, Int96ColumnWriter;
    Float(f32): FLOAT, FloatColumnReader, FloatColumnWriter;
    Double(f64): DOUBLE, DoubleColumnReader, DoubleColumnWriter;
    Bytes(ByteArray): BYTE_ARRAY, ByteArrayColumnReader, ByteArrayColumnWriter;
    Fixed(FixedLenByteArray): FIXED_LEN_BYTE_ARRAY, FixedLenByteArrayColumnReader, FixedLenByteArrayColumnWriter;
}

impl Values {
    #[inline]
    pub fn bytes(&self, index: usize) -> Option<&[u8]> {
        match self {
            Self::Bytes(all) => Some(all[index].data()),
            Self::Fixed(all) => Some(all[index].data()),
            _ => None,
        }
    }

    pub fn integer(&self, index: usize) -> Option<i128> {
        match self {
            Self::Int32(all) => Some(all[index].into()),
            Self::Int64(all) => Some(all[index].into()),
            _ => None,
        }
    }
}

/// Some whole records of a column. Each entry has levels, and a value if it is fully defined.
pub struct Column {
    pub values: Values,
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    pub max_definition: i16,
    pub entries: usize,
    pub records: usize,
}

/// A place in a [`Column`].
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub entry: usize,
    pub value: usize,
}

impl Column {
    pub fn new(descriptor: &ColumnDescPtr) -> Self {
        let values = Values::new(descriptor.physical_type());
        Self {
            values,
            definitions: Vec::new(),
            repetitions: Vec::new(),
            max_definition: descriptor.max_def_level(),
            entries: 0,
            records: 0,
        }
    }

    #[inline]
    pub fn definition(&self, entry: usize) -> i16 {
        self.definitions.get(entry).copied().unwrap_or(0)
    }

    #[inline]
    pub fn repetition(&self, entry: usize) -> i16 {
        self.repetitions.get(entry).copied().unwrap_or(0)
    }

    /// Moves past an entry, and returns the index of its value if it has one.
    #[inline]
    pub fn advance(&self, cursor: &mut Cursor) -> Option<usize> {
        let has_value = self.definition(cursor.entry) == self.max_definition && cursor.entry < self.entries;
        cursor.entry += 1;
        cursor.value += usize::from(has_value);
        has_value.then(|| cursor.value - 1)
    }
}

/// Some writers put 0 for a dictionary page that is not there.
fn dictionary_offset(chunk: &ColumnChunkMetaData) -> Option<i64> {
    chunk.dictionary_page_offset().filter(|&offset| offset > 0)
}

pub fn byte_range(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    let start = u64::try_from(dictionary_offset(chunk).unwrap_or(chunk.data_page_offset())).ok()?;
    Some(start..start.checked_add(chunk.compressed_size().try_into().ok()?)?)
}

fn repaired(chunk: &ColumnChunkMetaData) -> Result<ColumnChunkMetaData, Fault> {
    chunk
        .clone()
        .into_builder()
        .set_dictionary_page_offset(dictionary_offset(chunk))
        .build()
        .map_err(corrupt(CORRUPT_PAGE))
}

pub fn has_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    chunk.encodings().any(|encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY))
}

pub(super) fn pages(
    window: &Window,
    chunk: &ColumnChunkMetaData,
    rows: usize,
) -> Result<impl PageReader + use<>, Fault> {
    SerializedPageReader::new(Arc::new(window.clone()), &repaired(chunk)?, rows, None).map_err(corrupt(CORRUPT_PAGE))
}

/// Whether the chunk's dictionary has entries that no row uses. A filtered table can leave them
/// there, and since they were never scanned, the chunk cannot be copied.
pub fn has_unused_entries(window: &Window, chunk: &ColumnChunkMetaData, column: &Column) -> Result<bool, Fault> {
    let Values::Bytes(values) = &column.values else { return Ok(false) };
    if !has_dictionary(chunk) {
        return Ok(false);
    }
    let Some(Page::DictionaryPage { buf: page, .. }) =
        pages(window, chunk, column.records)?.get_next_page().map_err(corrupt(CORRUPT_PAGE))?
    else {
        return Ok(false);
    };
    let mut unused: foldhash::HashSet<_> = super::pages::entries(&page).collect();
    Ok(!unused.is_empty() && !values.iter().any(|value| unused.remove(value.data()) && unused.is_empty()))
}

pub struct Reader {
    reader: ColumnReader,
    descriptor: ColumnDescPtr,
    rows_left: usize,
}

impl Reader {
    pub(super) fn new(window: &Window, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self, Fault> {
        let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages(window, chunk, rows)?));
        Ok(Self { reader, descriptor: chunk.column_descr_ptr(), rows_left: rows })
    }

    /// Reads up to `most` further records.
    pub fn read(&mut self, most: usize) -> Result<Column, Fault> {
        let (mut column, wanted) = (Column::new(&self.descriptor), most.min(self.rows_left));
        let levels = [&mut column.definitions, &mut column.repetitions];
        (column.records, _, column.entries) =
            column.values.read(&mut self.reader, wanted, levels).map_err(corrupt(CORRUPT_PAGE))?;
        self.rows_left -= wanted;
        if column.records == wanted {
            Ok(column)
        } else {
            Err(Cause::Parquet("a column has fewer rows than its row group").into())
        }
    }
}

/// The chunk as it is, under a descriptor that differs at most in its names. Its page index and
/// bloom filter stay behind.
pub(super) fn copy(
    window: &Window,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    descriptor: &ColumnDescPtr,
) -> Result<Encoded, Fault> {
    let mut metadata = ColumnChunkMetaData::builder(descriptor.clone())
        .set_compression(chunk.compression())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_num_values(chunk.num_values())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(dictionary_offset(chunk));
    // Old writers sorted text and unsigned numbers wrongly, and the new footer would vouch for them.
    if let Some(statistics) = chunk.statistics().filter(|statistics| !statistics.is_min_max_deprecated()) {
        metadata = metadata.set_statistics(statistics.clone());
    }
    Ok(Encoded::new(window.clone(), metadata.build().map_err(corrupt(WRITING))?, rows))
}

/// Encodes a column in batches, with fresh statistics and a fresh dictionary.
pub(super) fn encode(
    descriptor: &ColumnDescPtr,
    compression: Compression,
    size_hint: usize,
    mut batches: impl Iterator<Item = Result<Column, Fault>>,
) -> Result<Encoded, Fault> {
    let first = batches.next().transpose()?;
    let repeats = first.as_ref().is_none_or(|first| match &first.values {
        Values::Bytes(values) => {
            10 * values.iter().map(ByteArray::data).collect::<foldhash::HashSet<_>>().len() < 9 * values.len()
        }
        _ => true,
    });
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_dictionary_enabled(repeats)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let mut bytes = TrackedWrite::new(Vec::with_capacity(size_hint));
    let mut writer = get_column_writer(
        descriptor.clone(),
        Arc::new(properties.build()),
        Box::new(SerializedPageWriter::new(&mut bytes)),
    );
    for batch in first.map(Ok).into_iter().chain(batches) {
        let batch = batch?;
        let definitions = Some(&batch.definitions[..]).filter(|_| descriptor.max_def_level() > 0);
        let repetitions = Some(&batch.repetitions[..]).filter(|_| descriptor.max_rep_level() > 0);
        batch.values.write(&mut writer, definitions, repetitions).map_err(corrupt(WRITING))?;
    }
    let summary = writer.close().map_err(corrupt(WRITING))?;
    Ok(Encoded { window: Window { bytes: bytes.into_inner().map_err(corrupt(WRITING))?.into(), offset: 0 }, summary })
}
