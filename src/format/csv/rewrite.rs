//! Rewrites the rows of a chunk, touching only the cells that change.

use std::ops::Range;

use super::split::{Row, Splitter, is_plain};
use super::{FOOTER_BYTES, Table};
use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::base::value::{Edits, Value, Verdict};
use crate::format::chunk::{Chunk, Rewriter, Rewritten, Splice};
use crate::format::names::UniqueNames;
use crate::format::{Editor, FieldId, Handling, OnBadRecord, json};

#[derive(Clone, Copy)]
struct Column {
    index: usize,
    field: FieldId,
    handling: Handling,
    /// Cells that were edited as uniform ones, and are still to be counted.
    uncounted: u64,
    /// Its new text never needs quotes.
    is_plain: bool,
}

pub struct RowRewriter<'t> {
    table: &'t Table,
    columns: Vec<Column>,
    watched: Vec<Column>,
    /// The columns that are edited or dropped.
    touched: Vec<Column>,
    /// A dropped column before this one takes the separator after it; any other, the one before.
    first_kept: usize,
    /// Whether what a uniform column gets stays where it is put: no row is taken back, and no hash needs quotes.
    may_write_in_place: bool,
    /// The names after editing. They are worked out once, when first needed.
    new_names: Option<Vec<String>>,
    json: Option<JsonRows>,
    edits: Edits,
    old: String,
    new: String,
}

impl<'t> RowRewriter<'t> {
    pub fn new(table: &'t Table, editor: &mut dyn Editor) -> Self {
        let column = |(index, name): (usize, &String)| {
            let field = editor.field(FieldId::ROOT, &name_or_position(name, index));
            let is_plain =
                editor.uniform_alphabet(field).is_some_and(|all| is_plain(all.as_bytes(), 0, table.delimiter));
            Column { index, field, handling: editor.handling(field), uncounted: 0, is_plain }
        };
        let columns: Vec<_> = table.names.iter().enumerate().map(column).collect();
        let those =
            |wanted: fn(&Handling) -> bool| columns.iter().filter(|column| wanted(&column.handling)).copied().collect();
        Self {
            table,
            watched: those(|handling| handling.watched),
            touched: those(|handling| handling.edits || handling.drops),
            first_kept: columns.iter().position(|column| !column.handling.drops).unwrap_or(columns.len()),
            may_write_in_place: columns.len() > 1
                && !table.delimiter.is_ascii_hexdigit()
                && !columns.iter().any(|column| column.handling.may_drop_record),
            columns,
            new_names: None,
            json: None,
            edits: Edits::default(),
            old: String::new(),
            new: String::new(),
        }
    }

    fn new_names(&mut self, editor: &mut dyn Editor) -> Result<&[String], Fault> {
        if self.new_names.is_none() {
            let mut names = self.table.names.clone();
            let mut taken = UniqueNames::among(&names);
            for column in self.columns.iter().filter(|column| column.handling.renames && !column.handling.drops) {
                let name = &mut names[column.index];
                if editor.edit_name(FieldId::ROOT, name, &mut self.edits)? != Verdict::Keep {
                    *name = taken.claim(self.edits.applied(name, &mut self.new));
                }
            }
            self.new_names = Some(names);
        }
        Ok(self.new_names.as_deref().unwrap_or_default())
    }

    fn header(&mut self, text: &str, row: &Row, editor: &mut dyn Editor, splice: &mut Splice) -> Result<(), Fault> {
        for (index, name) in self.new_names(editor)?.to_vec().iter().enumerate() {
            if self.columns[index].handling.drops {
                splice.replace(with_separator(row, index, self.first_kept));
            } else if *name != self.table.names[index] {
                let cell = row.cell(text, index);
                cell.push_new(name, self.table.delimiter, splice.replace(cell.range.clone()));
            }
        }
        Ok(())
    }

    /// A title or footer row. It has no columns, so all of it is scanned as text.
    fn note(&mut self, text: &str, row: &Row, editor: &mut dyn Editor, splice: &mut Splice) -> Result<(), Fault> {
        let mut label = String::new();
        for cell in row.cells(text).filter(|cell| !cell.has_no_value()) {
            // In `Phone,5550132`, the cell before is what says that this one is personal.
            let value = cell.value(&mut self.old);
            let labelled = format!("{label}{value}");
            editor.edit_note(&labelled, &mut self.edits)?;
            let mut own = Edits::default();
            for (span, new) in self.edits.spans().filter(|(span, _)| span.range.end > label.len()) {
                own.text.push_str(new);
                own.close_span(span.range.start.saturating_sub(label.len())..span.range.end - label.len(), None);
            }
            if own.span_count() > 0 {
                cell.push_new(
                    own.applied(value, &mut self.new),
                    self.table.delimiter,
                    splice.replace(cell.range.clone()),
                );
                label.clear();
            } else {
                label = format!("{}: ", value.trim_end_matches(':'));
            }
        }
        Ok(())
    }

    /// Says whether the record stays.
    #[inline]
    fn record(&mut self, text: &str, row: &Row, editor: &mut dyn Editor, splice: &mut Splice) -> Result<bool, Fault> {
        for column in &self.watched {
            let cell = row.cell(text, column.index);
            editor.observe(column.field, (!cell.is_null()).then(|| Value::text(cell.value(&mut self.old))));
        }
        if !editor.keeps_record() {
            return Ok(false);
        }
        let may_write_in_place = self.json.is_none() && self.may_write_in_place;
        for column in &mut self.touched {
            if column.handling.drops {
                splice.replace(with_separator(row, column.index, self.first_kept));
                continue;
            }
            let cell = row.cell(text, column.index);
            if cell.has_no_value() {
                continue;
            }
            let old = cell.value(&mut self.old);
            if column.handling.is_uniform && may_write_in_place {
                let out = splice.replace(cell.range.clone());
                let start = out.len();
                let is_changed = editor.push_uniform(column.field, old, out);
                column.uncounted += u64::from(is_changed);
                if !(is_changed && column.is_plain) {
                    cell.quote_new(start, self.table.delimiter, out);
                }
                continue;
            }
            let new = match editor.edit(column.field, Value::text(old), &mut self.edits)? {
                Verdict::Keep => continue,
                Verdict::DropRecord => return Ok(false),
                Verdict::Spans
                    if self.json.is_none() && cell.splice_spans(old, &self.edits, self.table.delimiter, splice) =>
                {
                    continue;
                }
                Verdict::Null | Verdict::Drop => None,
                Verdict::Spans | Verdict::Text | Verdict::Typed => Some(self.edits.applied(old, &mut self.new)),
            };
            let out = splice.replace(cell.range.clone());
            match new.unwrap_or_default() {
                // A row of one empty cell would be read as no row.
                "" if row.width() == 1 && !cell.is_quoted => out.push_str("\"\""),
                new => cell.push_new(new, self.table.delimiter, out),
            }
            if let Some(json) = &mut self.json {
                json.change(column.index, new);
            }
        }
        Ok(true)
    }

    /// Whether the short row at `start`, which follows a blank one, and all after it are a footer.
    fn starts_footer(&self, chunk: &Chunk, blank_start: usize, start: usize) -> bool {
        if !chunk.is_last || self.table.is_double_spaced || chunk.text.len() - blank_start > FOOTER_BYTES {
            return false;
        }
        let (mut splitter, mut row) = (Splitter::new(chunk.text, start, self.table.delimiter), Row::default());
        while splitter.read(&mut row).unwrap_or(false) {
            let is_numbered =
                || self.table.starts_with_number && row.cell(chunk.text, 0).content.parse::<f64>().is_ok();
            if row.width() >= self.columns.len() && !row.is_blank(chunk.text) || row.width() > 1 && is_numbered() {
                return false;
            }
        }
        true
    }

    fn rows(
        &mut self,
        chunk: &Chunk,
        editor: &mut dyn Editor,
        Rewritten { json_lines, counts, .. }: &mut Rewritten,
        splice: &mut Splice,
        row: &mut Row,
    ) -> Result<(), Fault> {
        let (text, width) = (chunk.text, self.columns.len());
        let (table_start, records_start) =
            if chunk.is_first { (self.table.table_start, self.table.records_start) } else { (0, 0) };
        let mut splitter = Splitter::new(text, chunk.start(), self.table.delimiter);
        let (mut blank_start, mut in_footer) = (None, false);
        while counts.records_in < chunk.record_limit && splitter.read(row)? {
            chunk.check(row.start..row.next)?;
            if row.is_blank(text) && (width > 1 || row.extent(0).is_empty() || row.start < records_start) {
                blank_start = Some(row.start);
                for column in self.touched.iter().filter(|column| column.handling.drops && row.width() == width) {
                    splice.replace(with_separator(row, column.index, self.first_kept));
                }
                continue;
            }
            if let Some(blank_start) = blank_start.take().filter(|_| row.width() < width && row.start >= records_start)
            {
                in_footer = in_footer || self.starts_footer(chunk, blank_start, row.start);
            }
            if in_footer || row.start < table_start || width == 0 {
                counts.note_rows += 1;
                self.note(text, row, editor, splice)?;
            } else if row.start < records_start {
                self.header(text, row, editor, splice)?;
            } else if row.width() == width {
                let mark = splice.mark();
                editor.start_record(counts.records_in);
                let stays = self.record(text, row, editor, splice)?;
                counts.records_in += 1;
                counts.records_out += u64::from(stays);
                if !stays {
                    splice.rewind(mark);
                    splice.replace(row.start..row.next);
                }
                if let (Some(json), Some(lines)) = (&mut self.json, &mut *json_lines) {
                    json.finish_row(text, row, stays.then_some(lines));
                }
            } else {
                self.skip_ragged(row, counts)?;
                splice.replace(row.start..row.next);
            }
        }
        Ok(())
    }

    fn skip_ragged(&self, row: &Row, counts: &mut Counts) -> Result<(), Fault> {
        if self.table.options.on_bad_record == OnBadRecord::Fail {
            return Err(Cause::RaggedRow { found: row.width(), expected: self.columns.len() }.into());
        }
        counts.records_in += 1;
        counts.bad_records += 1;
        Ok(())
    }
}

impl Rewriter for RowRewriter<'_> {
    fn rewrite(&mut self, chunk: &Chunk, editor: &mut dyn Editor, out: &mut Rewritten) -> Result<(), Fault> {
        if out.json_lines.is_some() && self.json.is_none() {
            let names = self.new_names(editor)?.to_vec();
            self.json = Some(JsonRows::new(&names, &self.columns));
        }
        if let Some(json) = self.json.as_ref().filter(|_| chunk.is_first) {
            out.columns =
                json.members.iter().filter(|member| member.has_name).map(|member| member.name.clone()).collect();
        }
        let (mut splice, mut row) = (Splice::new(chunk.text), Row::default());
        let rewritten = self.rows(chunk, editor, out, &mut splice, &mut row);
        out.text = splice.finish();
        editor.settle_uniform(&mut out.text);
        rewritten.map_err(|fault| chunk.place(fault, &out.counts, row.start))?;
        self.touched
            .iter_mut()
            .for_each(|column| editor.count_uniform(column.field, std::mem::take(&mut column.uncounted)));
        Ok(())
    }
}

#[inline]
fn with_separator(row: &Row, index: usize, first_kept: usize) -> Range<usize> {
    let cell = row.extent(index);
    if index > first_kept {
        cell.start - 1..cell.end
    } else {
        cell.start..cell.end + usize::from(index + 1 < row.width())
    }
}

fn name_or_position(name: &str, index: usize) -> String {
    if name.is_empty() { format!("column_{}", index + 1) } else { name.to_owned() }
}

/// Writes rows as JSON objects. Every cell is a string, so `007` stays `007`.
struct JsonRows {
    members: Vec<Member>,
    /// By column, the new value as JSON, if the cell was changed.
    changed: Vec<String>,
    scratch: String,
}

struct Member {
    index: usize,
    name: String,
    /// The name as JSON, with its colon.
    key: String,
    has_name: bool,
}

impl JsonRows {
    fn new(names: &[String], columns: &[Column]) -> Self {
        let mut taken = UniqueNames::default();
        let is_headless = names.iter().all(String::is_empty);
        let member = |column: &Column| {
            let name = taken.claim(&name_or_position(&names[column.index], column.index));
            let mut key = String::new();
            json::push_string(&name, &mut key);
            Member {
                index: column.index,
                name,
                key: key + ":",
                has_name: is_headless || !names[column.index].is_empty(),
            }
        };
        let members = columns.iter().filter(|column| !column.handling.drops).map(member).collect();
        Self { members, changed: vec![String::new(); columns.len()], scratch: String::new() }
    }

    fn change(&mut self, index: usize, new: Option<&str>) {
        match new {
            Some(new) => json::push_string(new, &mut self.changed[index]),
            None => self.changed[index].push_str("null"),
        }
    }

    fn finish_row(&mut self, text: &str, row: &Row, lines: Option<&mut String>) {
        if let Some(lines) = lines {
            lines.push('{');
            for member in &self.members {
                let cell = row.cell(text, member.index);
                // A separator at the end of every row makes a column with no name and no values.
                if !member.has_name && cell.content.is_empty() {
                    continue;
                }
                if !lines.ends_with('{') {
                    lines.push(',');
                }
                lines.push_str(&member.key);
                match self.changed[member.index].as_str() {
                    "" if cell.is_null() => lines.push_str("null"),
                    "" => json::push_string(cell.value(&mut self.scratch), lines),
                    changed => lines.push_str(changed),
                }
            }
            lines.push_str("}\n");
        }
        self.changed.iter_mut().for_each(String::clear);
    }
}
