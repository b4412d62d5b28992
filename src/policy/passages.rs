//! The free text of the record in hand. A name that the model finds in one passage must not survive in another.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::base::simd::ByteSet;
use crate::format::FieldId;

/// Beyond this, a record's further passages stand by themselves.
const MAX_BYTES: usize = 1 << 20;
/// Latin capitals, and the first bytes of accented, Greek and Cyrillic ones.
const CAPITALS: ByteSet<5> = ByteSet::of([0xc3, 0xc4, 0xc5, 0xce, 0xd0]).and_range(b'A', b'Z');

#[derive(Default)]
pub(super) struct Passages {
    text: String,
    all: Vec<(FieldId, Range<usize>)>,
    /// The hash of each capitalised word, with its passage and its start.
    words: Vec<(u64, u32, u32)>,
}

/// The word at the start of a text.
fn first_word(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len())]
}

impl Passages {
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.all.clear();
    }

    pub fn add(&mut self, field: FieldId, text: &str) {
        if self.text.len() + text.len() <= MAX_BYTES {
            self.all.push((field, self.text.len()..self.text.len() + text.len()));
            self.text.extend([text, "\n"]);
        }
    }

    #[inline]
    pub fn are_several(&self) -> bool {
        self.all.len() > 1
    }

    /// Calls `visit` with each passage that has capitalised words in common with another, and with
    /// where they start. Only these need the model a second time. The passages are then forgotten.
    pub fn drain_shared(&mut self, mut visit: impl FnMut(FieldId, &str, &[usize])) {
        self.words.clear();
        for (index, (_, range)) in self.all.iter().enumerate() {
            let (text, mut from) = (&self.text[range.clone()], 0);
            while let Some(start) = CAPITALS.find(text.as_bytes(), from) {
                let word = first_word(&text[start..]);
                if word.len() > 2 && word.starts_with(char::is_uppercase) {
                    let mut hasher = FixedState::default().build_hasher();
                    word.chars().flat_map(char::to_lowercase).for_each(|letter| hasher.write_u16(letter as u16));
                    self.words.push((hasher.finish(), index as u32, start as u32));
                }
                from = start + word.len().max(1);
            }
        }
        self.words.sort_unstable();
        let in_several = self.words.chunk_by(|a, b| a.0 == b.0).filter(|same| same[0].1 != same[same.len() - 1].1);
        let mut shared: Vec<_> =
            in_several.flatten().map(|&(_, index, start)| (index as usize, start as usize)).collect();
        shared.retain(|&(index, start)| {
            !crate::detect::is_function_word(first_word(&self.text[self.all[index].1.start + start..]))
        });
        shared.sort_unstable();
        for words in shared.chunk_by(|a, b| a.0 == b.0) {
            let (field, range) = self.all[words[0].0].clone();
            visit(field, &self.text[range], &words.iter().map(|(_, start)| *start).collect::<Vec<_>>());
        }
        self.clear();
    }
}
