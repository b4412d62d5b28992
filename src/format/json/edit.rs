//! Puts the keys and values of one JSON value to an editor, and lists the changes to its text.

use super::string::{RawOffsets, push_escaped, push_string};
use super::tape::{Kind, Tape, Token};
use crate::base::fault::Fault;
use crate::base::simd::is_same;
use crate::base::value::{Edits, Reason, Type, Value, Verdict};
use crate::format::names::UniqueNames;
use crate::format::{Editor, FieldId, Handling};

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    /// It holds records that are not here, so it cannot be dropped.
    Pinned,
    Dropped(Option<Reason>),
    RecordDropped,
}

/// What is remembered of a field.
#[derive(Clone, Default)]
struct Known {
    parent: FieldId,
    raw_key: Option<Box<str>>,
    handling: Option<Handling>,
    /// The field whose key came next last time. Records are much alike, so this saves the look-up.
    next: FieldId,
}

/// It serves one [`Editor`], whose field numbers it remembers.
#[derive(Default)]
pub struct ValueEditor {
    pub tape: Tape,
    /// Goes after every changed key, where other keys of the same object are out of sight.
    pub key_suffix: String,
    known: Vec<Known>,
    parents: Vec<FieldId>,
    value_edits: Edits,
    decoded: String,
    scratch: String,
}

impl ValueEditor {
    /// Gives each token of the tape its field. Watched values are also observed.
    pub fn name_fields(&mut self, text: &str, root: FieldId, editor: &mut dyn Editor) {
        self.parents.clear();
        self.learn(root, editor);
        let (mut parent, mut field, mut last_key) = (root, root, root);
        for index in 0..self.tape.tokens.len() {
            let token = self.tape.tokens[index];
            match token.kind {
                Kind::Key => {
                    field = self.field(parent, last_key, &token, text, editor);
                    last_key = field;
                }
                Kind::Object | Kind::Array => self.parents.push(std::mem::replace(&mut parent, field)),
                Kind::Close => {
                    parent = self.parents.pop().unwrap_or(root);
                    field = parent;
                }
                _ if self.handling(field).watched => editor.observe(field, scalar(&token, text, &mut self.decoded)),
                _ => {}
            }
            self.tape.tokens[index].field = field;
        }
    }

    #[inline]
    fn field(
        &mut self,
        parent: FieldId,
        last_key: FieldId,
        key: &Token,
        text: &str,
        editor: &mut dyn Editor,
    ) -> FieldId {
        let raw = &text[key.inside()];
        let guess = self.known[last_key.index()].next;
        let known = &self.known[guess.index()];
        if known.parent == parent && known.raw_key.as_deref().is_some_and(|key| is_same(key, raw)) {
            return guess;
        }
        let field = editor.field(parent, key.decoded(text, &mut self.decoded));
        let known = self.learn(field, editor);
        known.parent = parent;
        known.raw_key.get_or_insert_with(|| raw.into());
        self.known[last_key.index()].next = field;
        field
    }

    #[inline]
    fn learn(&mut self, field: FieldId, editor: &dyn Editor) -> &mut Known {
        if self.known.len() <= field.index() {
            self.known.resize(field.index() + 1, Known::default());
        }
        let known = &mut self.known[field.index()];
        known.handling.get_or_insert_with(|| editor.handling(field));
        known
    }

    #[inline]
    fn handling(&self, field: FieldId) -> Handling {
        self.known[field.index()].handling.unwrap_or_default()
    }

    /// Fills `edits` with the changes to `text`, and says whether the record stays.
    pub fn edit(&mut self, text: &str, editor: &mut dyn Editor, edits: &mut Edits) -> Result<bool, Fault> {
        edits.clear();
        let fate = match self.tape.tokens[0].kind {
            // The outermost brackets stay, even when everything within them goes.
            Kind::Object | Kind::Array => self.members(&mut 0, text, editor, edits)?.0,
            _ => self.value(&mut 0, text, editor, edits)?,
        };
        Ok(matches!(fate, Fate::Kept | Fate::Pinned))
    }

    /// Edits the value at `index`, and moves `index` past it.
    #[inline(always)]
    fn value(
        &mut self,
        index: &mut usize,
        text: &str,
        editor: &mut dyn Editor,
        edits: &mut Edits,
    ) -> Result<Fate, Fault> {
        let token = self.tape.tokens[*index];
        let handling = self.handling(token.field);
        if matches!(token.kind, Kind::Object | Kind::Array) {
            let had_members = self.tape.tokens[*index + 1].kind != Kind::Close;
            return Ok(match self.members(index, text, editor, edits)? {
                (Fate::Kept, 0) if handling.drops || handling.may_drop && had_members => Fate::Dropped(None),
                (fate, _) => fate,
            });
        }
        *index += 1;
        match () {
            () if token.kind == Kind::Pin => Ok(Fate::Pinned),
            () if handling.drops => Ok(Fate::Dropped(None)),
            () if handling.edits => self.scalar(&token, text, editor, edits),
            () => Ok(Fate::Kept),
        }
    }

    #[inline(always)]
    fn scalar(&mut self, token: &Token, text: &str, editor: &mut dyn Editor, edits: &mut Edits) -> Result<Fate, Fault> {
        let Some(value) = scalar(token, text, &mut self.decoded).filter(|value| !value.text.is_empty()) else {
            return Ok(Fate::Kept);
        };
        let verdict = editor.edit(token.field, value, &mut self.value_edits)?;
        let reason = self.value_edits.reason.or_else(|| self.value_edits.spans().find_map(|(span, _)| span.reason));
        match verdict {
            Verdict::Keep => return Ok(Fate::Kept),
            Verdict::Drop => return Ok(Fate::Dropped(reason)),
            Verdict::DropRecord => return Ok(Fate::RecordDropped),
            Verdict::Spans if token.kind == Kind::String => {
                splice_string(token, text, &self.value_edits, edits);
                return Ok(Fate::Kept);
            }
            Verdict::Text if token.kind == Kind::String => {
                push_escaped(&self.value_edits.text, &mut edits.text);
                edits.close_span(token.inside(), reason);
                return Ok(Fate::Kept);
            }
            Verdict::Spans | Verdict::Text => {
                push_string(self.value_edits.applied(value.text, &mut self.scratch), &mut edits.text)
            }
            Verdict::Typed => edits.text.push_str(&self.value_edits.text),
            Verdict::Null => edits.text.push_str("null"),
        }
        edits.close_span(token.range(), reason);
        Ok(Fate::Kept)
    }

    /// Edits the members of the object or array at `index`, and counts those that stay.
    fn members(
        &mut self,
        index: &mut usize,
        text: &str,
        editor: &mut dyn Editor,
        edits: &mut Edits,
    ) -> Result<(Fate, usize), Fault> {
        let container = *index;
        let (mut fate, mut kept, mut previous_end, mut names) = (Fate::Kept, 0, None, None);
        *index += 1;
        while self.tape.tokens[*index].kind != Kind::Close {
            let (first, mark) = (self.tape.tokens[*index], edits.span_count());
            let start = first.range().start;
            if let (0, Some(previous_end)) = (kept, previous_end) {
                edits.close_span(previous_end..start, None);
            }
            if first.kind == Kind::Key {
                if self.handling(first.field).renames {
                    self.rename(container, &first, &mut names, text, editor, edits)?;
                }
                *index += 1;
            }
            let member = self.value(index, text, editor, edits)?;
            let end = self.tape.tokens[*index - 1].range().end;
            match member {
                Fate::Kept => kept += 1,
                Fate::Pinned => (fate, kept) = (Fate::Pinned, kept + 1),
                Fate::RecordDropped => return Ok((member, 0)),
                Fate::Dropped(reason) => {
                    edits.truncate(mark);
                    edits.close_span(previous_end.unwrap_or(start)..end, reason);
                }
            }
            previous_end = Some(end);
        }
        *index += 1;
        Ok((fate, kept))
    }

    #[cold]
    fn rename(
        &mut self,
        object: usize,
        key: &Token,
        names: &mut Option<UniqueNames>,
        text: &str,
        editor: &mut dyn Editor,
        edits: &mut Edits,
    ) -> Result<(), Fault> {
        let old = key.decoded(text, &mut self.decoded);
        if editor.edit_name(self.tape.tokens[object].field, old, &mut self.value_edits)? == Verdict::Keep {
            return Ok(());
        }
        let names = names.get_or_insert_with(|| {
            let keys = self
                .tape
                .children(object)
                .map(|key| self.tape.tokens[key].decoded(text, &mut String::new()).to_owned());
            UniqueNames::among(keys)
        });
        let new = self.value_edits.applied(old, &mut self.scratch);
        let unique = names.claim(&format!("{new}{}", self.key_suffix));
        splice_string(key, text, &self.value_edits, edits);
        edits.text.push_str(&unique[new.len()..]);
        edits.close_span(key.inside().end..key.inside().end, None);
        Ok(())
    }
}

/// The value of a token, unless it is null.
#[inline(always)]
fn scalar<'a>(token: &Token, text: &'a str, scratch: &'a mut String) -> Option<Value<'a>> {
    let of_type = match token.kind {
        Kind::String => Type::Text,
        Kind::Number => Type::Number,
        Kind::Boolean => Type::Boolean,
        _ => return None,
    };
    Some(Value { text: token.decoded(text, scratch), of_type })
}

/// Moves changes from a decoded string to its escaped form, whose other escapes stay as they are.
fn splice_string(token: &Token, text: &str, changes: &Edits, edits: &mut Edits) {
    let start = token.inside().start;
    let mut offsets = RawOffsets::new(&text[token.inside()]);
    for (span, replacement) in changes.spans() {
        push_escaped(replacement, &mut edits.text);
        edits.close_span(start + offsets.of(span.range.start)..start + offsets.of(span.range.end), span.reason);
    }
}
