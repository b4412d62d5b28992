//! Records as Parquet, by way of Arrow arrays.

use std::io::Write;
use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, Decimal128Builder, Float64Builder, Int64Builder, StringBuilder};
use arrow_array::{ArrayRef, ListArray, RecordBatch, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, Field, Fields, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Columns;
use super::shape::{Numbers, Shape};
use crate::base::fault::{Cause, Fault};
use crate::format::json::tape::{Kind, Tape};
use crate::format::parquet::{WRITING, corrupt, decimal_units};

const MAX_DECIMAL_DIGITS: usize = 38;
/// Parquet's readers give up at about a hundred levels, and a list takes two.
const MAX_DEPTH: usize = 30;
const BATCH_BYTES: usize = 256 << 10;

/// How the pages of a Parquet file are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParquetCodec {
    #[default]
    Snappy,
    Zstd,
    Gzip,
    Brotli,
    Lz4,
    #[serde(alias = "uncompressed")]
    None,
}

impl From<ParquetCodec> for Compression {
    fn from(codec: ParquetCodec) -> Self {
        match codec {
            ParquetCodec::Snappy => Self::SNAPPY,
            ParquetCodec::Zstd => Self::ZSTD(ZstdLevel::default()),
            ParquetCodec::Gzip => Self::GZIP(GzipLevel::default()),
            ParquetCodec::Brotli => Self::BROTLI(BrotliLevel::default()),
            ParquetCodec::Lz4 => Self::LZ4_RAW,
            ParquetCodec::None => Self::UNCOMPRESSED,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParquetOptions {
    pub codec: Option<ParquetCodec>,
    pub row_group_rows: Option<usize>,
}

enum Builder<'c> {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Double(Float64Builder),
    Decimal(Decimal128Builder, usize),
    /// With `true`, strings too are written as JSON, to tell them from objects and arrays.
    Text(StringBuilder, bool),
    List(Box<Builder<'c>>, Vec<usize>, NullBufferBuilder),
    Object(&'c Columns, Vec<Builder<'c>>, NullBufferBuilder, Vec<Option<usize>>),
}

impl<'c> Builder<'c> {
    fn new(shape: &'c Shape, depth: usize) -> Self {
        match shape {
            Shape::Boolean => Self::Boolean(BooleanBuilder::new()),
            Shape::Number(Numbers { fit_integer: true, .. }) => Self::Integer(Int64Builder::new()),
            Shape::Number(Numbers { fit_double: true, .. }) => Self::Double(Float64Builder::new()),
            &Shape::Number(Numbers { digits: Some((whole, scale)), .. }) if whole + scale <= MAX_DECIMAL_DIGITS => {
                Self::Decimal(
                    Decimal128Builder::new()
                        .with_data_type(arrow_schema::DataType::Decimal128(MAX_DECIMAL_DIGITS as u8, scale as i8)),
                    scale,
                )
            }
            Shape::List(element) if depth < MAX_DEPTH => {
                Self::List(Box::new(Self::new(element, depth + 1)), Vec::new(), NullBufferBuilder::new(0))
            }
            Shape::Object(columns) if depth < MAX_DEPTH && !columns.list.is_empty() => Self::object(columns, depth),
            Shape::Null | Shape::Text | Shape::Number(_) => Self::Text(StringBuilder::with_capacity(0, 0), false),
            Shape::Json | Shape::List(_) | Shape::Object(_) => Self::Text(StringBuilder::with_capacity(0, 0), true),
        }
    }

    fn object(columns: &'c Columns, depth: usize) -> Self {
        Self::Object(
            columns,
            columns.list.iter().map(|(_, shape)| Self::new(shape, depth + 1)).collect(),
            NullBufferBuilder::new(0),
            Vec::new(),
        )
    }

    fn add(&mut self, tape: &Tape, text: &str, index: Option<usize>, scratch: &mut String) {
        let raw = |index: usize| tape.raw(text, index);
        let present = index.filter(|&index| tape.tokens[index].kind != Kind::Null);
        match self {
            Self::Boolean(builder) => builder.append_option(present.map(|index| raw(index) == "true")),
            Self::Integer(builder) => builder.append_option(present.and_then(|index| raw(index).parse().ok())),
            Self::Double(builder) => builder.append_option(present.and_then(|index| raw(index).parse().ok())),
            Self::Decimal(builder, scale) => {
                builder.append_option(present.and_then(|index| decimal_units(raw(index), *scale)))
            }
            Self::Text(builder, as_json) => builder.append_option(present.map(|index| match tape.tokens[index].kind {
                Kind::String if !*as_json => tape.tokens[index].decoded(text, scratch),
                _ => raw(index),
            })),
            Self::List(element, lengths, nulls) => {
                let children = present.into_iter().flat_map(|index| tape.children(index));
                lengths.push(children.map(|child| element.add(tape, text, Some(child), scratch)).count());
                nulls.append(present.is_some());
            }
            Self::Object(columns, members, nulls, values) => {
                values.clear();
                if let Some(index) = present {
                    columns.locate(tape, text, index, values);
                }
                members
                    .iter_mut()
                    .enumerate()
                    .for_each(|(place, member)| member.add(tape, text, values.get(place).copied().flatten(), scratch));
                nulls.append(present.is_some());
            }
        }
    }

    fn finish(&mut self) -> Result<ArrayRef, ArrowError> {
        Ok(match self {
            Self::Boolean(builder) => Arc::new(builder.finish()),
            Self::Integer(builder) => Arc::new(builder.finish()),
            Self::Double(builder) => Arc::new(builder.finish()),
            Self::Decimal(builder, _) => Arc::new(builder.finish()),
            Self::Text(builder, _) => Arc::new(builder.finish()),
            Self::List(element, lengths, nulls) => {
                let values = element.finish()?;
                let field = Arc::new(Field::new("element", values.data_type().clone(), true));
                Arc::new(ListArray::try_new(
                    field,
                    OffsetBuffer::from_lengths(lengths.drain(..)),
                    values,
                    nulls.finish(),
                )?)
            }
            Self::Object(columns, members, nulls, _) => {
                let arrays: Vec<_> = members.iter_mut().map(Self::finish).collect::<Result<_, _>>()?;
                let fields: Fields = columns
                    .list
                    .iter()
                    .zip(&arrays)
                    .map(|((name, _), array)| Field::new(name, array.data_type().clone(), true))
                    .collect();
                Arc::new(StructArray::try_new(fields, arrays, nulls.finish())?)
            }
        })
    }

    /// The records so far. A record that is itself null is a row of nulls.
    fn batch(&mut self) -> Result<RecordBatch, Fault> {
        let records = self.finish().map_err(|_| Cause::Parquet(WRITING))?;
        let (fields, arrays, _) = arrow_array::cast::as_struct_array(&records).clone().into_parts();
        Ok(RecordBatch::from(StructArray::new(fields, arrays, None)))
    }
}

/// Encodes row groups, on any thread.
pub struct ParquetTable<'c> {
    columns: &'c Columns,
    schema: SchemaRef,
    groups: ArrowRowGroupWriterFactory,
}

impl<'c> ParquetTable<'c> {
    /// `columns` must not be empty.
    pub fn new<W: Write + Send>(
        columns: &'c Columns,
        options: ParquetOptions,
        out: W,
    ) -> Result<(Self, SerializedFileWriter<W>), Fault> {
        let schema = Builder::object(columns, 0).batch()?.schema();
        let properties = WriterProperties::builder()
            .set_compression(options.codec.unwrap_or_default().into())
            .set_dictionary_page_size_limit(128 << 10)
            .build();
        let writer = ArrowWriter::try_new_with_options(
            out,
            schema.clone(),
            ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true),
        );
        let (file, groups) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(corrupt(WRITING))?;
        Ok((Self { columns, schema, groups }, file))
    }

    pub fn row_group(&self, mut lines: &str) -> Result<Vec<ArrowColumnChunk>, Fault> {
        let mut writers = self.groups.create_column_writers(0).map_err(corrupt(WRITING))?;
        let (mut builder, mut scratch) = (Builder::object(self.columns, 0), String::new());
        while !lines.is_empty() {
            let least = BATCH_BYTES.min(lines.len() - 1);
            let (part, rest) = lines
                .split_at(memchr::memchr(b'\n', &lines.as_bytes()[least..]).map_or(lines.len(), |at| least + at + 1));
            super::each_record(part, |tape, line| {
                builder.add(tape, line, Some(0), &mut scratch);
                Ok(())
            })?;
            let (batch, mut writers) = (builder.batch()?, writers.iter_mut());
            for (field, array) in self.schema.fields().iter().zip(batch.columns()) {
                let leaves = compute_leaves(field, array).map_err(corrupt(WRITING))?;
                leaves
                    .iter()
                    .zip(&mut writers)
                    .try_for_each(|(leaf, writer)| writer.write(leaf))
                    .map_err(corrupt(WRITING))?;
            }
            lines = rest;
        }
        writers.into_iter().map(|writer| writer.close().map_err(corrupt(WRITING))).collect()
    }

    pub fn append<W: Write + Send>(
        file: &mut SerializedFileWriter<W>,
        chunks: Vec<ArrowColumnChunk>,
    ) -> Result<(), Fault> {
        let mut group = file.next_row_group().map_err(corrupt(WRITING))?;
        chunks
            .into_iter()
            .try_for_each(|chunk| chunk.append_to_row_group(&mut group))
            .and_then(|()| group.close())
            .map(drop)
            .map_err(corrupt(WRITING))
    }
}
