//! Compares a record with what a worker made of it, so that what it left alone keeps its bytes.

use std::hash::BuildHasher;

use foldhash::HashMap;

use crate::base::limits::DEEPEST_NESTING;
use crate::base::value::{Edits, Verdict};
use crate::format::json::tape::{Kind, Tape};
use crate::policy::{FieldPattern, name_segments};

/// Stands for the keys that lead to a field.
pub type PathHash = u64;

pub fn path_within(parent: PathHash, name: &str) -> PathHash {
    foldhash::quality::FixedState::with_seed(parent).hash_one(name)
}

/// Valid JSON with its tokens.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    pub text: &'a str,
    pub tape: &'a Tape,
}

impl<'a> Json<'a> {
    /// `text` has been read before, so it cannot fail now.
    pub fn read(text: &'a str, tape: &'a mut Tape) -> Self {
        let _valid = tape.read(text, 0, DEEPEST_NESTING);
        Self { text, tape }
    }

    fn kind(self, index: usize) -> Kind {
        self.tape.tokens[index].kind
    }

    fn raw(self, index: usize) -> &'a str {
        self.tape.raw(self.text, index)
    }

    fn decoded(self, index: usize) -> std::borrow::Cow<'a, str> {
        let raw = &self.text[self.tape.tokens[index].inside()];
        if raw.contains('\\') {
            self.tape.tokens[index].decoded(self.text, &mut String::new()).to_owned().into()
        } else {
            raw.into()
        }
    }

    /// The value of a member or element.
    fn value_of(self, child: usize) -> usize {
        child + usize::from(self.kind(child) == Kind::Key)
    }

    fn is_container(self, index: usize) -> bool {
        matches!(self.kind(index), Kind::Object | Kind::Array)
    }
}

/// The fields that a worker is sent.
#[derive(Clone, Default)]
pub struct Selection {
    /// Empty for all.
    patterns: Vec<FieldPattern>,
    covered: HashMap<PathHash, bool>,
    /// By token of the record in hand.
    is_withheld: Vec<bool>,
}

impl Selection {
    pub fn new(fields: &[String]) -> Self {
        Self { patterns: fields.iter().map(|field| FieldPattern::new(field)).collect(), ..Self::default() }
    }

    pub fn is_everything(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The record as the worker gets it.
    pub fn project(&mut self, record: Json) -> String {
        let mut out = String::new();
        self.is_withheld.clear();
        self.is_withheld.resize(record.tape.tokens.len(), false);
        self.push_part(record, 0, (0, &mut Vec::new()), &mut out);
        out
    }

    /// Says whether it holds anything that is selected. Elements keep their places.
    fn push_part(
        &mut self,
        record: Json,
        index: usize,
        (hash, keys): (PathHash, &mut Vec<usize>),
        out: &mut String,
    ) -> bool {
        let is_covered = *self.covered.entry(hash).or_insert_with(|| {
            let path: Vec<_> =
                keys.iter().flat_map(|&key| name_segments(&record.decoded(key)).collect::<Vec<_>>()).collect();
            self.patterns.iter().any(|pattern| pattern.covers(&path))
        });
        if is_covered || !record.is_container(index) {
            out.push_str(if is_covered { record.raw(index) } else { "null" });
            self.is_withheld[index] = !is_covered;
            return is_covered;
        }
        let (is_object, mut has_any) = (record.kind(index) == Kind::Object, false);
        out.push(if is_object { '{' } else { '[' });
        let start = out.len();
        for child in record.tape.children(index) {
            let mark = out.len();
            out.extend((mark > start).then_some(','));
            if !is_object {
                has_any |= self.push_part(record, child, (hash, keys), out);
                continue;
            }
            out.extend([record.raw(child), ":"]);
            keys.push(child);
            match self.push_part(record, child + 1, (path_within(hash, &record.decoded(child)), keys), out) {
                true => has_any = true,
                false => out.truncate(mark),
            }
            keys.pop();
        }
        out.push(if is_object { '}' } else { ']' });
        self.is_withheld[index] = !has_any && index > 0;
        has_any || index == 0
    }
}

/// A new value for a cell of a table.
pub struct CellChange {
    pub path: PathHash,
    /// Among the field's values in the record that are neither null nor empty.
    pub occurrence: u32,
    pub verdict: Verdict,
    pub text: String,
}

pub struct Comparison<'a> {
    old: Json<'a>,
    new: Json<'a>,
    is_withheld: &'a [bool],
}

/// Each old member or element with its new value, and the new ones that are left over.
type Pairs = (Vec<(usize, Option<usize>)>, Vec<usize>);

impl<'a> Comparison<'a> {
    pub fn new(old: Json<'a>, new: Json<'a>, selection: &'a mut Selection) -> Self {
        if !selection.is_everything() {
            selection.project(old);
        }
        Self { old, new, is_withheld: &selection.is_withheld }
    }

    fn is_withheld(&self, old: usize) -> bool {
        self.is_withheld.get(old) == Some(&true)
    }

    /// Most languages read `1.10` and write `1.1`.
    fn is_same_scalar(&self, old: usize, new: usize) -> bool {
        let (before, after) = (self.old.raw(old), self.new.raw(new));
        let is_whole = |number: &str| !number.contains(['.', 'e', 'E']);
        before == after
            || match (self.old.kind(old), self.new.kind(new)) {
                (Kind::String, Kind::String) | (Kind::Key, Kind::Key) => self.old.decoded(old) == self.new.decoded(new),
                (Kind::Number, Kind::Number) if is_whole(before) && is_whole(after) => before == "-0" && after == "0",
                (Kind::Number, Kind::Number) => before.parse::<f64>() == after.parse(),
                _ => false,
            }
    }

    /// Most records come back as they went, in another spelling at most.
    pub fn is_same(&self) -> bool {
        let (old, new) = (&self.old.tape.tokens, &self.new.tape.tokens);
        let is_same = |index: usize| match old[index].kind {
            kind @ (Kind::Object | Kind::Array | Kind::Close) => new[index].kind == kind,
            kind => new[index].kind == kind && self.is_same_scalar(index, index),
        };
        old.len() == new.len() && (0..old.len()).all(is_same)
    }

    fn pairs(&self, old: usize, new: usize) -> Pairs {
        let (before, mut after) = (self.old.tape.children(old), self.new.tape.children(new));
        if self.old.kind(old) == Kind::Array {
            return (before.map(|element| (element, after.next())).collect(), after.collect());
        }
        let mut by_key: HashMap<_, _> = after.map(|key| (self.new.decoded(key), (key, false))).collect();
        let pair = |key| {
            let other = by_key.get_mut(&self.old.decoded(key)).map(|(other, is_paired)| {
                *is_paired = true;
                *other + 1
            });
            (key, other)
        };
        let pairs = before.map(pair).collect();
        let mut added: Vec<_> = by_key.into_values().filter(|(_, is_paired)| !is_paired).map(|(key, _)| key).collect();
        added.sort_unstable();
        (pairs, added)
    }

    /// Lists the changes to the old text, for a format that can take any shape.
    pub fn splice(&self, old: usize, new: usize, edits: &mut Edits) {
        if self.is_withheld(old) || !self.old.is_container(old) && self.is_same_scalar(old, new) {
            return;
        }
        if !self.old.is_container(old) || self.old.kind(old) != self.new.kind(new) {
            crate::format::json::tape::push_compact(self.new.raw(new), &mut edits.text);
            return edits.close_span(self.old.tape.extent(old), None);
        }
        let ((pairs, added), mut has_kept, mut previous_end) = (self.pairs(old, new), false, None);
        for (child, other) in pairs {
            let value = self.old.value_of(child);
            let (start, end) = (self.old.tape.tokens[child].range().start, self.old.tape.extent(value).end);
            if other.is_none() && !self.is_withheld(value) {
                edits.close_span(previous_end.unwrap_or(start)..end, None);
            } else {
                // The first member that stays must not follow a comma.
                if let (false, Some(previous_end)) = (std::mem::replace(&mut has_kept, true), previous_end) {
                    edits.close_span(previous_end..start, None);
                }
                other.into_iter().for_each(|other| self.splice(value, other, edits));
            }
            previous_end = Some(end);
        }
        let end = previous_end.unwrap_or(self.old.tape.tokens[old].range().end);
        for child in added {
            edits.text.extend(std::mem::replace(&mut has_kept, true).then_some(','));
            let member = self.new.tape.tokens[child].range().start..self.new.tape.extent(self.new.value_of(child)).end;
            crate::format::json::tape::push_compact(&self.new.text[member], &mut edits.text);
            edits.close_span(end..end, None);
        }
    }

    /// Lists the changed cells, for a format whose columns are settled. Nothing if the shape changed.
    pub fn cells(&self) -> Option<Vec<CellChange>> {
        let mut changes = Vec::new();
        self.add_cells(0, Some(0), 0, &mut HashMap::default(), &mut changes).map(|()| changes)
    }

    fn add_cells(
        &self,
        old: usize,
        new: Option<usize>,
        path: PathHash,
        seen: &mut HashMap<PathHash, u32>,
        changes: &mut Vec<CellChange>,
    ) -> Option<()> {
        let new = new.filter(|&new| self.new.kind(new) != Kind::Null);
        if self.is_withheld(old) || self.old.kind(old) == Kind::Null || self.old.raw(old) == "\"\"" {
            return Some(());
        }
        if !self.old.is_container(old) {
            let count = seen.entry(path).or_default();
            let (verdict, text) = match new {
                Some(new) if self.is_same_scalar(old, new) => (Verdict::Keep, String::new()),
                Some(new) if self.new.kind(new) == Kind::String => (Verdict::Text, self.new.decoded(new).into()),
                Some(new) => (Verdict::Text, self.new.raw(new).into()),
                None => (Verdict::Null, String::new()),
            };
            changes.extend((verdict != Verdict::Keep).then_some(CellChange {
                path,
                occurrence: *count,
                verdict,
                text,
            }));
            *count += 1;
            return Some(());
        }
        let pairs = match new {
            None => self.old.tape.children(old).map(|child| (child, None)).collect(),
            Some(new) if self.old.kind(old) != self.new.kind(new) => return None,
            Some(new) => Some(self.pairs(old, new)).filter(|(_, added)| added.is_empty())?.0,
        };
        pairs.into_iter().try_for_each(|(child, other)| {
            let is_key = self.old.kind(child) == Kind::Key;
            let path = if is_key { path_within(path, &self.old.decoded(child)) } else { path };
            self.add_cells(self.old.value_of(child), other, path, seen, changes)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn merged(old: &str, new: &str, fields: &[&str]) -> String {
        let (mut tapes, mut edits) = ([Tape::default(), Tape::default()], Edits::default());
        let [old_tape, new_tape] = &mut tapes;
        let mut selection = Selection::new(&fields.iter().map(|field| field.to_string()).collect::<Vec<_>>());
        Comparison::new(Json::read(old, old_tape), Json::read(new, new_tape), &mut selection).splice(0, 0, &mut edits);
        if edits.span_count() == 0 { old.into() } else { edits.applied(old, &mut String::new()).into() }
    }

    #[test]
    fn what_a_worker_leaves_alone_keeps_its_bytes() {
        let old = r#"{"a": 1.10, "b": "\u00e9", "c": [1, 2], "d": "x"}"#;
        assert_eq!(
            merged(old, r#"{"d":"y","c":[1],"b":"é","a":1.1,"e":0}"#, &[]),
            r#"{"a": 1.10, "b": "\u00e9", "c": [1], "d": "y","e":0}"#
        );
    }

    #[test]
    fn what_is_not_sent_cannot_change() {
        let (old, mut tape) = (r#"{"id":1,"users":[{"note":"x","age":3},7]}"#, Tape::default());
        assert_eq!(
            Selection::new(&["note".into()]).project(Json::read(old, &mut tape)),
            r#"{"users":[{"note":"x"},null]}"#
        );
        assert_eq!(
            merged(old, r#"{"id":2,"users":[{"note":"y"},null]}"#, &["note"]),
            r#"{"id":1,"users":[{"note":"y","age":3},7]}"#
        );
    }

    #[test]
    fn the_merged_record_equals_the_reply() {
        fn value(random: &mut fastrand::Rng, depth: u32) -> Value {
            match random.u32(..if depth == 0 { 3 } else { 6 }) {
                0 => Value::Null,
                1 => json!(random.u8(..3)),
                2 => json!(["", "é\n"][random.usize(..2)]),
                3 => (0..random.u8(..4)).map(|_| value(random, depth - 1)).collect(),
                _ => (0..random.u8(..4))
                    .map(|_| (random.char('a'..='d').to_string(), value(random, depth - 1)))
                    .collect(),
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (old, new) = (value(&mut random, 3), value(&mut random, 3));
            let result = merged(&format!("{old:#}"), &new.to_string(), &[]);
            assert_eq!(serde_json::from_str::<Value>(&result).unwrap(), new, "{old}");
        }
    }
}
