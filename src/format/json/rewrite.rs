//! Rewrites the records of a chunk, and what wraps them.

use std::ops::Range;

use super::cut::{Piece, Wrapper, ends_mid_line, skip_space};
use super::tape::{PIN, push_compact};
use super::{ValueEditor, Values};
use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::base::value::Edits;
use crate::format::chunk::{Chunk, Joint, Rewriter, Rewritten, Splice};
use crate::format::{Editor, FieldId, OnBadRecord};

pub struct ValueRewriter<'v> {
    values: &'v Values,
    value: ValueEditor,
    edits: Edits,
}

/// The rewriting of one chunk.
struct Pass<'a> {
    chunk: &'a Chunk<'a>,
    editor: &'a mut dyn Editor,
    splice: Splice<'a>,
    json_lines: Option<&'a mut String>,
    counts: &'a mut Counts,
    joint: &'a mut Joint,
    /// Where the record or wrapper in hand starts.
    at: usize,
}

impl<'v> ValueRewriter<'v> {
    pub fn new(values: &'v Values) -> Self {
        Self { values, value: ValueEditor::default(), edits: Edits::default() }
    }

    fn read(&mut self, text: &str, start: usize) -> Result<usize, Fault> {
        self.value.tape.read(text, start, self.values.options.limits.max_depth)
    }

    /// Edits the record on the tape, and says whether it stays.
    fn edit(&mut self, text: &str, root: FieldId, pass: &mut Pass) -> Result<bool, Fault> {
        pass.editor.start_record(pass.counts.records_in);
        if pass.editor.edit_json_record(text, &self.value.tape, &mut self.edits) {
            return Ok(pass.editor.keeps_record());
        }
        self.value.name_fields(text, root, pass.editor);
        Ok(pass.editor.keeps_record() && self.value.edit(text, pass.editor, &mut self.edits)?)
    }

    fn write(&self, record: Range<usize>, pass: &mut Pass) {
        if pass.json_lines.is_some() {
            pass.splice.copy_to(record.start);
        }
        let written = pass.splice.out.len();
        for (span, replacement) in self.edits.spans() {
            pass.splice.replace(span.range.clone()).push_str(replacement);
        }
        if let Some(lines) = &mut pass.json_lines {
            pass.splice.copy_to(record.end);
            match self.value.tape.is_compact() {
                true => lines.push_str(&pass.splice.out[written..]),
                false => push_compact(&pass.splice.out[written..], lines),
            }
            lines.push('\n');
        }
        pass.counts.records_out += 1;
    }

    fn top_level(&mut self, range: Range<usize>, starts_mid_line: bool, pass: &mut Pass) -> Result<(), Fault> {
        let text = &pass.chunk.text[..range.end];
        let skips_bad_lines = self.values.is_lines && self.values.options.on_bad_record == OnBadRecord::Skip;
        pass.at = skip_space(text.as_bytes(), range.start);
        let mut line_end = if skips_bad_lines { 0 } else { text.len() };
        while pass.at < text.len() && pass.counts.records_in < pass.chunk.record_limit {
            let start = pass.at;
            if line_end <= start {
                line_end = text[start..].find('\n').map_or(text.len(), |length| start + length);
            }
            let (end, stays) = match self.read(&text[..line_end], start) {
                Ok(end) => (end, pass.chunk.check(start..end).and_then(|()| self.edit(text, FieldId::ROOT, pass))?),
                Err(fault) if skips_bad_lines && matches!(fault.cause(), Cause::Json(_)) => {
                    pass.counts.bad_records += 1;
                    (line_end, false)
                }
                Err(fault) => return Err(fault),
            };
            pass.at = skip_space(text.as_bytes(), end);
            // A record that shared its line leaves the line break to the one before it.
            let shares_line = || ends_mid_line(&text.as_bytes()[range.start..start], starts_mid_line);
            match stays {
                true => self.write(start..end, pass),
                false if self.values.is_lines && shares_line() => _ = pass.splice.replace(start..end),
                false => _ = pass.splice.replace(start..pass.at),
            }
            pass.counts.records_in += 1;
        }
        Ok(())
    }

    fn elements(
        &mut self,
        range: Range<usize>,
        path: &[String],
        starts_array: bool,
        pass: &mut Pass,
    ) -> Result<(), Fault> {
        let text = &pass.chunk.text[..range.end];
        let root = path.iter().fold(FieldId::ROOT, |parent, key| pass.editor.field(parent, key));
        let mut end = range.start;
        while end < text.len() && pass.counts.records_in < pass.chunk.record_limit {
            let is_first = starts_array && end == range.start;
            let after_comma = if is_first { end } else { skip_space(text.as_bytes(), end) + 1 };
            let separator = end..skip_space(text.as_bytes(), after_comma);
            pass.at = separator.end;
            if !is_first && text.as_bytes()[after_comma - 1] != b',' {
                return Err(Cause::Json("expected a comma or a closing bracket").into());
            }
            end = self.read(pass.chunk.text, pass.at)?;
            pass.chunk.check(pass.at..end)?;
            if self.edit(text, root, pass)? {
                // The first element that stays must not follow a comma.
                match pass.joint.has_element.replace(true) {
                    Some(true) => {}
                    Some(false) => _ = pass.splice.replace(separator),
                    None => {
                        pass.joint.separator.push_str(&text[separator.clone()]);
                        pass.splice.replace(separator);
                    }
                }
                self.write(pass.at..end, pass);
            } else {
                pass.splice.replace(separator.start..end);
            }
            pass.counts.records_in += 1;
        }
        Ok(())
    }

    fn wrapper(&mut self, wrapper: &Wrapper, pass: &mut Pass) -> Result<(), Fault> {
        let own = &pass.chunk.text[wrapper.range.clone()];
        pass.at = wrapper.range.start;
        pass.chunk.check(wrapper.range.clone())?;
        if own.contains(PIN) {
            return Err(Cause::Json("it holds a NUL byte").into());
        }
        if pass.json_lines.is_some() && wrapper.has_other_members && self.values.options.records_path.is_none() {
            let problem =
                "other members stand beside `Records`; set `records_path` to convert the records without them";
            return Err(Cause::Conversion(problem).into());
        }
        let whole = [&wrapper.opener, own, &wrapper.closer].concat();
        self.value.tape.allows_pins = true;
        let read = self.read(&whole, skip_space(whole.as_bytes(), 0));
        self.value.tape.allows_pins = false;
        if read? != whole.len() {
            return Err(Cause::Json("expected a comma or a closing bracket").into());
        }
        self.value.key_suffix = if wrapper.number == 0 { String::new() } else { format!("-{}", wrapper.number) };
        pass.editor.start_record(pass.counts.records_in);
        self.value.name_fields(&whole, FieldId::ROOT, pass.editor);
        let stays = self.value.edit(&whole, pass.editor, &mut self.edits);
        self.value.key_suffix.clear();
        if !stays? {
            return Err(pass.editor.fault(FieldId::ROOT, "is to be dropped, but it wraps other records"));
        }
        let mut scratch = String::new();
        let new = if self.edits.span_count() == 0 { &whole } else { self.edits.applied(&whole, &mut scratch) };
        let between_pins = new.split(PIN).nth(usize::from(!wrapper.opener.is_empty())).unwrap_or_default();
        pass.splice.replace(wrapper.range.clone()).push_str(between_pins);
        pass.joint.has_element = Some(false);
        Ok(())
    }
}

impl Rewriter for ValueRewriter<'_> {
    fn rewrite(&mut self, chunk: &Chunk, editor: &mut dyn Editor, out: &mut Rewritten) -> Result<(), Fault> {
        let Rewritten { text, json_lines, counts, joint, .. } = out;
        let splice = Splice::new(chunk.text);
        let mut pass = Pass { chunk, editor, splice, json_lines: json_lines.as_mut(), counts, joint, at: 0 };
        for piece in chunk.pieces {
            let done = match piece {
                _ if pass.counts.records_in >= chunk.record_limit => break,
                Piece::Values { range, starts_mid_line } => self.top_level(range.clone(), *starts_mid_line, &mut pass),
                Piece::Elements { range, path, starts_array } => {
                    self.elements(range.clone(), path, *starts_array, &mut pass)
                }
                Piece::Wrapper(wrapper) => self.wrapper(wrapper, &mut pass),
            };
            done.map_err(|fault| chunk.place(fault, pass.counts, pass.at))?;
        }
        *text = pass.splice.finish();
        Ok(())
    }
}
