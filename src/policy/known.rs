//! What one thread keeps for each field that it has met.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::HashMap;

use super::Policy;
use super::field::Field;
use super::tally::Tally;
use super::uniform::Uniform;
use crate::base::simd::is_same;
use crate::base::value::{Edits, Type, Value, Verdict};
use crate::format::FieldId;

/// Bounds on what one thread remembers of repeated values.
const MAX_REMEMBERED: usize = 32 << 10;
const MAX_REMEMBERED_BYTES: usize = 100;
/// Misses after which a memory must have paid.
const PATIENCE: u32 = 8 << 10;

pub(super) struct Known<'p> {
    pub field: Rc<Field>,
    pub parent: FieldId,
    pub uniform: Option<Uniform<'p>>,
    pub children: HashMap<Box<str>, FieldId>,
    pub tally: Tally,
    /// Whether its name, or that of a field that holds it, may need masking in a report.
    pub is_name_personal: bool,
    masked_name: Option<String>,
    pub memory: Option<Box<Memory>>,
    /// Its name, for expressions.
    pub column: Option<minijinja::Value>,
}

impl<'p> Known<'p> {
    pub fn new(field: Field, parent: FieldId, is_name_personal: bool, policy: &'p Policy) -> Self {
        let (children, tally, masked_name, memory, column) = Default::default();
        Self {
            uniform: Uniform::of(&field, policy),
            field: Rc::new(field),
            parent,
            children,
            tally,
            is_name_personal,
            masked_name,
            memory,
            column,
        }
    }

    pub fn masked_name(&mut self) -> &str {
        if self.is_name_personal {
            self.masked_name.get_or_insert_with(|| self.field.masked_name())
        } else {
            &self.field.name
        }
    }
}

/// The results for values that have come before. It is packed, so that it stays in the cache.
#[derive(Default)]
pub(super) struct Memory {
    /// By the hash of the value.
    results: HashMap<u64, Remembered>,
    /// Each value, and right after it, its new text.
    texts: String,
    /// The edits but for their text. Most results share theirs with the one before.
    shapes: Vec<Edits>,
    hits: u32,
    misses: u32,
}

struct Remembered {
    start: u32,
    shape: u16,
    old_bytes: u8,
    new_bytes: u8,
    of_type: Type,
    verdict: Verdict,
}

impl Memory {
    /// JSON within a value has fields of its own, whose results may depend on the record.
    #[inline]
    pub fn could_hold(value: Value) -> bool {
        value.text.len() <= MAX_REMEMBERED_BYTES && !value.text.starts_with(['{', '[', ' '])
    }

    #[inline]
    pub fn recall(&mut self, value: Value, edits: &mut Edits) -> Option<Verdict> {
        let known = self.results.get(&self.results.hasher().hash_one(value.text))?;
        let (old, rest) = self.texts[known.start as usize..].split_at(known.old_bytes.into());
        if !is_same(old, value.text) || known.of_type != value.of_type {
            return None;
        }
        self.hits = self.hits.saturating_add(1);
        edits.copy_from(&self.shapes[usize::from(known.shape)]);
        edits.text.push_str(&rest[..known.new_bytes.into()]);
        Some(known.verdict)
    }

    /// `remembered` counts the results in all of a thread's memories. Says whether this one is still worth having.
    pub fn learn(&mut self, value: Value, verdict: Verdict, edits: &Edits, remembered: &mut usize) -> bool {
        self.misses = self.misses.saturating_add(1);
        if self.misses > PATIENCE && self.hits < self.misses / 8 {
            *remembered -= self.results.len();
            return false;
        }
        if let (true, Ok(new_bytes)) =
            (self.shapes.len().max(*remembered) < MAX_REMEMBERED, u8::try_from(edits.text.len()))
        {
            if edits.span_count() > 0
                || self.shapes.last().is_none_or(|last| last.span_count() > 0 || last.reason != edits.reason)
            {
                let mut shape = edits.clone();
                shape.text = String::new();
                self.shapes.push(shape);
            }
            let (start, shape, old_bytes) =
                (self.texts.len() as u32, self.shapes.len() as u16 - 1, value.text.len() as u8);
            if let Entry::Vacant(slot) = self.results.entry(self.results.hasher().hash_one(value.text)) {
                slot.insert(Remembered { start, shape, old_bytes, new_bytes, of_type: value.of_type, verdict });
                self.texts.extend([value.text, &edits.text]);
                *remembered += 1;
            }
        }
        true
    }
}
