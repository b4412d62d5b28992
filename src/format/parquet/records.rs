//! Reads Parquet record by record: for its first part, and for conversion to JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::file::metadata::RowGroupMetaData;

use super::File;
use super::column::{Column, Cursor, Reader};
use super::edit::EntryReader;
use super::schema::{Levels, Node, Shape};
use super::target::base_field;
use crate::base::fault::Fault;
use crate::base::value::{Edits, Type, is_json_number};
use crate::format::sample::{SAMPLE_RECORDS, Sample};
use crate::format::{Editor, json};

const BATCH_BYTES: i64 = 256 << 10;

impl File {
    /// Without `has_values` it holds only the fields, which spares decoding a page of each column.
    pub fn sample(&self, has_values: bool) -> Result<Sample, Fault> {
        let mut sample = Sample::default();
        sample.is_complete = self.schema.leaves.iter().all(|leaf| !leaf.is_keyed());
        let fields: Vec<_> = self.schema.leaves.iter().map(|leaf| base_field(leaf, &mut sample)).collect();
        let (mut wanted, mut scratch) = (SAMPLE_RECORDS as usize, String::new());
        for group in self.groups().filter(|_| has_values) {
            let window = self.read_group(group)?;
            for (index, leaf) in self.schema.leaves.iter().enumerate().filter(|(_, leaf)| leaf.keys_of.is_none()) {
                let (entries, mut cursor) =
                    (EntryReader::new(self, group, &window, index)?.read(wanted)?, Cursor::default());
                for entry in 0..entries.column.entries {
                    let value = entries
                        .column
                        .advance(&mut cursor)
                        .and_then(|value| leaf.scalar.read(&entries.column.values, value, &mut scratch).ok());
                    if let Some(value) = value.filter(|value| !value.text.is_empty()) {
                        let field = entries.field(entry, fields[index], &mut sample);
                        sample.edit(field, value, &mut Edits::default())?;
                    }
                }
            }
            wanted = wanted.saturating_sub(group.num_rows() as usize);
            if wanted == 0 {
                break;
            }
        }
        Ok(sample)
    }

    /// The names of the top-level columns.
    pub fn column_names(&self) -> Vec<String> {
        let Shape::Struct(members) = &self.schema.root.shape else { return Vec::new() };
        members.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn batches<'f>(&'f self, groups: impl Iterator<Item = &'f RowGroupMetaData> + Send + 'f) -> Batches<'f> {
        Batches { file: self, groups: Box::new(groups), readers: Vec::new(), left: 0, records_at_a_time: 1 }
    }
}

pub struct Batches<'f> {
    file: &'f File,
    groups: Box<dyn Iterator<Item = &'f RowGroupMetaData> + Send + 'f>,
    readers: Vec<Reader>,
    left: usize,
    records_at_a_time: usize,
}

impl<'f> Batches<'f> {
    pub fn next(&mut self) -> Result<Option<Batch<'f>>, Fault> {
        if self.left == 0 {
            let Some(group) = self.groups.next() else { return Ok(None) };
            let window = self.file.read_group(group)?;
            self.left = group.num_rows() as usize;
            self.readers =
                group.columns().iter().map(|chunk| Reader::new(&window, chunk, self.left)).collect::<Result<_, _>>()?;
            let record_bytes = (group.total_byte_size() / group.num_rows()).max(8 * group.num_columns() as i64).max(1);
            self.records_at_a_time = (BATCH_BYTES / record_bytes).max(1) as usize;
        }
        let records = self.records_at_a_time.min(self.left);
        self.left -= records;
        let columns = self
            .readers
            .iter_mut()
            .map(|reader| Ok((reader.read(records)?, Cursor::default())))
            .collect::<Result<_, Fault>>()?;
        Ok(Some(Batch { file: self.file, columns, records, scratch: String::new() }))
    }
}

/// Some records of every column.
pub struct Batch<'f> {
    file: &'f File,
    columns: Vec<(Column, Cursor)>,
    pub records: usize,
    scratch: String,
}

impl Batch<'_> {
    pub fn json_lines(mut self) -> String {
        let mut out = String::new();
        for _ in 0..self.records {
            self.write(&self.file.schema.root, &mut out);
            out.push('\n');
        }
        out
    }

    /// The levels of the next entry. All leaves of a node agree on those that concern the node.
    fn next_levels(&self, node: &Node) -> Levels {
        let next = self.columns.get(node.leaves.start);
        next.map_or(Levels::default(), |(column, at)| Levels {
            definition: column.definition(at.entry),
            repetition: column.repetition(at.entry),
        })
    }

    fn write_absent(&mut self, node: &Node, text: &str, out: &mut String) {
        self.columns[node.leaves.clone()].iter_mut().for_each(|(column, cursor)| _ = column.advance(cursor));
        out.push_str(text);
    }

    fn write(&mut self, node: &Node, out: &mut String) {
        let definition = self.next_levels(node).definition;
        match &node.shape {
            _ if definition < node.defined_at => self.write_absent(node, "null", out),
            Shape::Leaf => self.write_value(node.leaves.start, false, out),
            Shape::Struct(members) => {
                out.push('{');
                for (index, (name, member)) in members.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    json::push_string(name, out);
                    out.push(':');
                    self.write(member, out);
                }
                out.push('}');
            }
            Shape::List(entries, _) if definition < entries.definition => self.write_absent(node, "[]", out),
            Shape::Map(entries, _) if definition < entries.definition => self.write_absent(node, "{}", out),
            Shape::List(entries, element) => {
                self.write_entries(node, *entries, ['[', ']'], out, |batch, out| batch.write(element, out))
            }
            Shape::Map(entries, parts) => self.write_entries(node, *entries, ['{', '}'], out, |batch, out| {
                batch.write_value(parts[0].leaves.start, true, out);
                out.push(':');
                batch.write(&parts[1], out);
            }),
        }
    }

    fn write_entries(
        &mut self,
        node: &Node,
        entries: Levels,
        brackets: [char; 2],
        out: &mut String,
        write: impl Fn(&mut Self, &mut String),
    ) {
        out.push(brackets[0]);
        write(self, out);
        while self.next_levels(node).repetition == entries.repetition {
            out.push(',');
            write(self, out);
        }
        out.push(brackets[1]);
    }

    /// JSON has no bytes, and no NaN: the first become base64, and the second a string.
    fn write_value(&mut self, leaf: usize, is_key: bool, out: &mut String) {
        let (column, cursor) = &mut self.columns[leaf];
        match column
            .advance(cursor)
            .map(|value| self.file.schema.leaves[leaf].scalar.read(&column.values, value, &mut self.scratch))
        {
            Some(Ok(value))
                if !is_key
                    && (value.of_type == Type::Boolean
                        || value.of_type == Type::Number && is_json_number(value.text)) =>
            {
                out.push_str(value.text)
            }
            Some(Ok(value)) => json::push_string(value.text, out),
            Some(Err(bytes)) => json::push_string(&STANDARD.encode(bytes), out),
            None => out.push_str(if is_key { "\"\"" } else { "null" }),
        }
    }
}
