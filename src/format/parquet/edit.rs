//! Puts the values of a row group to an editor, column by column.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::basic::{Repetition, Type as Physical};
use parquet::data_type::ByteArray;
use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::column::{self, Column, Cursor, Reader, Values};
use super::scalar::Scalar;
use super::schema::{Leaf, Levels, Step};
use super::target::{Fate, base_field};
use super::{Encoded, File, Target, Window, pages};
use crate::base::fault::Fault;
use crate::base::key::push_hex;
use crate::base::value::{Edits, Type, Value, Verdict};
use crate::format::names::UniqueNames;
use crate::format::{Editor, FieldId, Handling};

/// Records that are edited and encoded at a time, so that they are still in the cache.
const BATCH_RECORDS: usize = 2048;
const OPAQUE: &str = "holds bytes that are not text and so cannot be scanned; add a rule that keeps or drops it";
const UNFIT: &str = "has a value whose result fits neither its type nor a null; add a `fields` rule for it, so that its type is settled beforehand";

/// Some records of a leaf, with the map keys that name its values.
pub(super) struct Entries<'f> {
    leaf: &'f Leaf,
    pub column: Column,
    /// For each key on the way to the leaf: how to read it, its column, and for each entry, its key.
    keys: Vec<(Scalar, Column, Vec<Option<usize>>)>,
}

/// Reads a leaf and the keys on the way to it, in step.
pub(super) struct EntryReader<'f> {
    leaf: &'f Leaf,
    values: Reader,
    keys: Vec<(Scalar, Reader, Levels)>,
}

impl<'f> EntryReader<'f> {
    pub fn new(file: &'f File, group: &RowGroupMetaData, window: &Window, index: usize) -> Result<Self, Fault> {
        let (leaves, mut keys) = (&file.schema.leaves, Vec::new());
        let reader = |index| Reader::new(window, group.column(index), group.num_rows() as usize);
        for step in &leaves[index].steps {
            if let &Step::Key { leaf, entries } = step {
                keys.push((leaves[leaf].scalar, reader(leaf)?, entries));
            }
        }
        Ok(Self { leaf: &leaves[index], values: reader(index)?, keys })
    }

    pub fn read(&mut self, most: usize) -> Result<Entries<'f>, Fault> {
        let (column, mut keys) = (self.values.read(most)?, Vec::new());
        for (scalar, reader, entries) in &mut self.keys {
            let (names, mut cursor, mut key) = (reader.read(most)?, Cursor::default(), None);
            let key_of = |entry| {
                if column.repetition(entry) <= entries.repetition {
                    key = names.advance(&mut cursor);
                }
                key
            };
            let key_of_entry = (0..column.entries).map(key_of).collect();
            keys.push((*scalar, names, key_of_entry));
        }
        Ok(Entries { leaf: self.leaf, column, keys })
    }
}

impl Entries<'_> {
    /// `base` is the leaf's field, which is all there is to know unless it lies in a map.
    #[inline]
    pub fn field(&self, entry: usize, base: FieldId, editor: &mut dyn Editor) -> FieldId {
        if self.keys.is_empty() {
            return base;
        }
        let (mut keys, mut scratch) = (self.keys.iter(), String::new());
        self.leaf.steps.iter().fold(FieldId::ROOT, |parent, step| match step {
            Step::Name(name) => editor.field(parent, name),
            Step::Key { .. } => {
                let key = keys.next().and_then(|(scalar, names, of_entry)| {
                    scalar.read(&names.values, of_entry[entry]?, &mut scratch).ok()
                });
                key.map_or(parent, |key| editor.field(parent, key.text))
            }
        })
    }

    /// Calls `visit` with each entry of the record at `cursor`, and moves past it.
    #[inline]
    pub fn each_of_record<E>(
        &self,
        cursor: &mut Cursor,
        mut visit: impl FnMut(usize, Option<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            visit(cursor.entry, self.column.advance(cursor))?;
            if self.column.repetition(cursor.entry) == 0 {
                return Ok(());
            }
        }
    }
}

/// A leaf that is observed for each of the other columns, and so is read as text only once.
struct Watched<'f> {
    /// Without their values.
    entries: Entries<'f>,
    /// By record.
    places: Vec<Cursor>,
    text: String,
    /// By value: where its text ends, and its type unless it is no text at all.
    values: Vec<(usize, Option<Type>)>,
}

impl<'f> Watched<'f> {
    fn new(mut entries: Entries<'f>) -> Self {
        let (mut cursor, mut text, mut values, mut scratch) =
            (Cursor::default(), String::new(), Vec::new(), String::new());
        let place = |_| {
            let start = cursor;
            let Ok(()) = entries.each_of_record(&mut cursor, |_, index| {
                if let Some(index) = index {
                    let value = entries.leaf.scalar.read(&entries.column.values, index, &mut scratch).ok();
                    text.extend(value.map(|value| value.text));
                    values.push((text.len(), value.map(|value| value.of_type)));
                }
                Ok::<_, Infallible>(())
            });
            start
        };
        let places = (0..entries.column.records).map(place).collect();
        entries.column.values = Values::Boolean(Vec::new());
        Self { entries, places, text, values }
    }

    #[inline]
    fn value(&self, index: usize) -> Option<Value<'_>> {
        let (start, (end, of_type)) =
            (index.checked_sub(1).map_or(0, |before| self.values[before].0), self.values[index]);
        Some(Value { text: &self.text[start..end], of_type: of_type? })
    }
}

/// What all columns of a row group need to know of its records.
#[derive(Default)]
struct Shared<'f> {
    watched: Vec<Watched<'f>>,
    /// By record; empty if none can be dropped.
    is_dropped: Vec<bool>,
}

pub struct RowGroup<'f> {
    file: &'f File,
    metadata: &'f RowGroupMetaData,
    window: Window,
    first_record: u64,
    shared: Mutex<Option<Arc<Shared<'f>>>>,
}

/// A changed value: its index, and its new text unless it becomes null.
type Change = (usize, Option<Range<usize>>);

/// The editing of one column.
struct Pass<'a, 'f> {
    shared: &'a Shared<'f>,
    editor: &'a mut dyn Editor,
    base: FieldId,
    handling: Handling,
    /// The fields of the watched leaves, if this column's edits depend on them.
    watched: Vec<FieldId>,
    record: usize,
    first_record: u64,
    edits: Edits,
    scratch: [String; 2],
    /// Of the batch in hand.
    changes: Vec<Change>,
    new_text: String,
    dropped_records: Vec<usize>,
}

impl<'f> RowGroup<'f> {
    pub fn read(file: &'f File, metadata: &'f RowGroupMetaData, first_record: u64) -> Result<Self, Fault> {
        Ok(Self { file, metadata, window: file.read_group(metadata)?, first_record, shared: Mutex::default() })
    }

    pub fn records(&self) -> usize {
        self.metadata.num_rows() as usize
    }

    pub fn bytes(&self) -> usize {
        self.window.bytes.len()
    }

    fn reader(&self, index: usize) -> Result<EntryReader<'f>, Fault> {
        EntryReader::new(self.file, self.metadata, &self.window, index)
    }

    /// `probe` is an editor whose counts are thrown away: it only finds the records to drop.
    fn shared(&self, target: &Target, probe: &mut dyn Editor) -> Result<Arc<Shared<'f>>, Fault> {
        let mut slot = self.shared.lock();
        if let Some(shared) = &*slot {
            return Ok(shared.clone());
        }
        let mut shared = Shared::default();
        for (index, leaf) in self.file.schema.leaves.iter().enumerate() {
            if leaf.keys_of.is_none() && (target.fates[index].handling.watched || leaf.is_keyed()) {
                shared.watched.push(Watched::new(self.reader(index)?.read(usize::MAX)?));
            }
        }
        if target.filters {
            shared.is_dropped = self.dropped_records(&shared, target, probe)?;
        }
        Ok(slot.insert(Arc::new(shared)).clone())
    }

    fn dropped_records(
        &self,
        shared: &Shared<'f>,
        target: &Target,
        probe: &mut dyn Editor,
    ) -> Result<Vec<bool>, Fault> {
        let mut is_dropped = vec![false; self.records()];
        if probe.filters_records() {
            let mut pass = Pass::new(self, shared, &self.file.schema.leaves[0], true, probe);
            for (record, is_dropped) in is_dropped.iter_mut().enumerate() {
                pass.start_record(record);
                *is_dropped = !pass.editor.keeps_record();
            }
        }
        for (index, leaf) in self
            .file
            .schema
            .leaves
            .iter()
            .enumerate()
            .filter(|(index, leaf)| target.fates[*index].handling.may_drop_record || leaf.is_keyed())
        {
            let mut pass = Pass::new(self, shared, leaf, true, probe);
            pass.edit(&self.reader(index)?.read(usize::MAX)?)?;
            pass.dropped_records.iter().for_each(|&record| is_dropped[record] = true);
        }
        Ok(is_dropped)
    }

    /// Gives a column as it is to be written, and the number of its records.
    pub fn edit(
        &self,
        index: usize,
        target: &Target,
        editor: &mut dyn Editor,
        probe: &mut dyn Editor,
    ) -> Result<(Encoded, usize), Fault> {
        let (leaf, fate, chunk) = (&self.file.schema.leaves[index], target.fates[index], self.metadata.column(index));
        let descriptor = target.descriptor.column(fate.index.unwrap_or_default());
        let is_scanned = fate.handling.edits || fate.handling.drops || leaf.is_keyed() || leaf.keys_of.is_some();
        let reads_record = fate.handling.reads_record
            || leaf.scalar == Scalar::Bytes && fate.handling.text_reads_record
            || leaf.is_keyed();
        let shared =
            if target.filters || is_scanned && reads_record { self.shared(target, probe)? } else { Arc::default() };
        let dropped = shared.is_dropped.iter().filter(|&&is_dropped| is_dropped).count();
        let is_reshaped = fate.is_retyped || fate.is_made_nullable || dropped > 0;
        let copy = || Ok((column::copy(&self.window, chunk, self.records(), &descriptor)?, self.records()));
        if !is_scanned && !is_reshaped {
            return copy();
        }
        let is_plain_text =
            leaf.scalar == Scalar::Bytes && chunk.column_type() == Physical::BYTE_ARRAY && leaf.keys_of.is_none();
        if fate.handling.is_uniform && is_plain_text && !is_reshaped && !reads_record {
            let field = base_field(leaf, editor);
            if let Some(encoded) = pages::rewrite(&self.window, chunk, self.records(), &descriptor, (editor, field))? {
                return Ok((encoded, self.records()));
            }
        }

        let mut pass = Pass::new(self, &shared, leaf, reads_record, editor);
        if column::has_dictionary(chunk) {
            pass.editor.expect_repeats(pass.base);
        }
        // A column that is only scanned will most likely not change, and can then be copied.
        let is_sure_to_change = is_reshaped || fate.handling.becomes_text;
        let mut reader = self.reader(index)?;
        let mut edited = None;
        if !is_sure_to_change {
            let entries = reader.read(usize::MAX)?;
            pass.edit(&entries)?;
            if pass.changes.is_empty() && !column::has_unused_entries(&self.window, chunk, &entries.column)? {
                return copy();
            }
            edited = Some(entries);
        }
        let next = |_| {
            let entries = match edited.take() {
                Some(entries) => entries,
                None => reader.read(BATCH_RECORDS).and_then(|entries| pass.edit(&entries).map(|()| entries))?,
            };
            pass.rebuild(&entries, fate, &descriptor)
        };
        let batches = (0..if is_sure_to_change { self.records().div_ceil(BATCH_RECORDS) } else { 1 }).map(next);
        Ok((
            column::encode(&descriptor, chunk.compression(), chunk.compressed_size() as usize, batches)?,
            self.records() - dropped,
        ))
    }
}

impl<'a, 'f> Pass<'a, 'f> {
    fn new(
        group: &RowGroup,
        shared: &'a Shared<'f>,
        leaf: &Leaf,
        reads_record: bool,
        editor: &'a mut dyn Editor,
    ) -> Self {
        let base = base_field(leaf, editor);
        let watched = shared
            .watched
            .iter()
            .filter(|_| reads_record)
            .map(|watched| base_field(watched.entries.leaf, editor))
            .collect();
        let (edits, scratch, changes, new_text, dropped_records) = Default::default();
        Self {
            shared,
            handling: editor.handling(base),
            editor,
            base,
            watched,
            record: 0,
            first_record: group.first_record,
            edits,
            scratch,
            changes,
            new_text,
            dropped_records,
        }
    }

    #[inline]
    fn start_record(&mut self, record: usize) {
        self.editor.start_record(self.first_record + record as u64);
        for (watched, &base) in self.shared.watched.iter().zip(&self.watched) {
            let Ok(()) = watched.entries.each_of_record(&mut watched.places[record].clone(), |entry, index| {
                let field = watched.entries.field(entry, base, self.editor);
                self.editor.observe(field, index.and_then(|index| watched.value(index)));
                Ok::<_, Infallible>(())
            });
        }
    }

    /// Lists the changes to the next records.
    fn edit(&mut self, entries: &Entries) -> Result<(), Fault> {
        self.changes.clear();
        self.new_text.clear();
        let (mut cursor, mut names) = (Cursor::default(), None);
        for record in self.record..self.record + entries.column.records {
            let is_dropped = self.shared.is_dropped.get(record) == Some(&true);
            self.start_record(record);
            let edited = entries.each_of_record(&mut cursor, |entry, value| {
                match (value.filter(|_| !is_dropped), entries.leaf.keys_of) {
                    (None, _) => Ok(()),
                    (Some(value), None) => self.edit_value(entries, entry, value, record),
                    (Some(value), Some(levels)) => self.edit_key(entries, Cursor { entry, value }, levels, &mut names),
                }
            });
            edited.map_err(|fault| fault.at(self.first_record + record as u64, None))?;
        }
        self.record += entries.column.records;
        Ok(())
    }

    #[inline]
    fn edit_value(&mut self, entries: &Entries, entry: usize, index: usize, record: usize) -> Result<(), Fault> {
        let field = entries.field(entry, self.base, self.editor);
        let handling = if field == self.base { self.handling } else { self.editor.handling(field) };
        if !handling.edits {
            self.changes.extend(handling.drops.then_some((index, None)));
            return Ok(());
        }
        let [scratch, applied] = &mut self.scratch;
        let mut hex = String::new();
        let value = match entries.leaf.scalar.read(&entries.column.values, index, scratch) {
            Ok(value) => value,
            Err(bytes) if handling.has_rule && (handling.becomes_text || handling.becomes_nullable) => {
                bytes.chunks(32).for_each(|part| push_hex(part, &mut hex));
                Value::text(&hex)
            }
            Err(_) if handling.has_rule => return Ok(()),
            Err(_) => return Err(self.editor.fault(field, OPAQUE)),
        };
        match if value.text.is_empty() { Verdict::Keep } else { self.editor.edit(field, value, &mut self.edits)? } {
            Verdict::Keep => {}
            Verdict::DropRecord => self.dropped_records.push(record),
            Verdict::Null | Verdict::Drop => self.changes.push((index, None)),
            Verdict::Spans | Verdict::Text | Verdict::Typed => {
                let start = self.new_text.len();
                self.new_text.push_str(self.edits.applied(value.text, applied));
                self.changes.push((index, Some(start..self.new_text.len())));
            }
        }
        Ok(())
    }

    /// `names` holds the keys of the map in hand, once one of them has changed, and where it starts.
    fn edit_key(
        &mut self,
        entries: &Entries,
        at: Cursor,
        levels: Levels,
        names: &mut Option<(Range<usize>, UniqueNames)>,
    ) -> Result<(), Fault> {
        let (column, map) = (&entries.column, entries.field(at.entry, self.base, self.editor));
        let [scratch, applied] = &mut self.scratch;
        let key = match entries.leaf.scalar.read(&column.values, at.value, scratch) {
            Ok(key) => key.text,
            Err(_) if self.handling.has_rule => return Ok(()),
            Err(_) => return Err(self.editor.fault(map, OPAQUE)),
        };
        let field = self.editor.field(map, key);
        if !self.editor.handling(field).renames || self.editor.edit_name(map, key, &mut self.edits)? == Verdict::Keep {
            return Ok(());
        }
        names.take_if(|(values, _)| !values.contains(&at.value));
        let (_, names) = names.get_or_insert_with(|| {
            let continues = |entry: &usize| column.repetition(*entry) == levels.repetition;
            let values = at.value - (0..=at.entry).rev().take_while(continues).count()
                ..at.value + 1 + (at.entry + 1..column.entries).take_while(continues).count();
            let text =
                |value| Some(entries.leaf.scalar.read(&column.values, value, &mut String::new()).ok()?.text.to_owned());
            (values.clone(), UniqueNames::among(values.filter_map(text)))
        });
        let start = self.new_text.len();
        self.new_text.push_str(&names.claim(self.edits.applied(key, applied)));
        self.changes.push((at.value, Some(start..self.new_text.len())));
        Ok(())
    }

    /// The records that were last edited, with their changes, in the type of the output.
    fn rebuild(&mut self, entries: &Entries, fate: Fate, descriptor: &ColumnDescPtr) -> Result<Column, Fault> {
        let (old, scalar) = (&entries.column, entries.leaf.scalar);
        let mut new = Column::new(descriptor);
        let takes_text = fate.is_retyped || scalar == Scalar::Bytes;
        let shared_text = Bytes::copy_from_slice(self.new_text.as_bytes());
        let (mut changes, mut cursor) = (self.changes.iter().peekable(), Cursor::default());
        for record in self.record - old.records..self.record {
            let is_dropped = self.shared.is_dropped.get(record) == Some(&true);
            entries.each_of_record(&mut cursor, |entry, value| {
                if is_dropped {
                    return Ok(());
                }
                let is_written = match (value, changes.next_if(|(index, _)| Some(*index) == value), &mut new.values) {
                    (None, ..) | (_, Some((_, None)), _) => false,
                    (_, Some((_, Some(range))), Values::Bytes(values)) if takes_text => {
                        values.push(shared_text.slice(range.clone()).into());
                        true
                    }
                    (_, Some((_, Some(range))), values) => scalar
                        .push(&self.new_text[range.clone()], values, descriptor.type_length().max(0) as usize)
                        .ok_or_else(|| self.editor.count_unfit())
                        .is_ok(),
                    (Some(index), None, Values::Bytes(values)) if fate.is_retyped => {
                        let mut hex = String::new();
                        let text = scalar
                            .read(&old.values, index, &mut self.scratch[0])
                            .map(|value| value.text)
                            .unwrap_or_else(|bytes| {
                                bytes.chunks(32).for_each(|part| push_hex(part, &mut hex));
                                &hex
                            });
                        values.push(ByteArray::from(text));
                        true
                    }
                    (Some(index), None, values) => {
                        values.push_from(&old.values, index);
                        true
                    }
                };
                new.definitions.push(match (is_written, value) {
                    (true, _) => new.max_definition,
                    (false, None) => old.definition(entry),
                    (false, Some(_))
                        if descriptor.get_basic_info().repetition() == Repetition::OPTIONAL
                            && entries.leaf.keys_of.is_none() =>
                    {
                        new.max_definition - 1
                    }
                    (false, Some(_)) => {
                        return Err(self.editor.fault(self.base, UNFIT).at(self.first_record + record as u64, None));
                    }
                });
                new.repetitions.push(old.repetition(entry));
                Ok(())
            })?;
        }
        Ok(new)
    }
}
