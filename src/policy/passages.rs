//! The free text of the record in hand. A name that the model finds in one passage must not survive in another.

use std::ops::Range;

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
    let ascii = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    &text[..text.len() - text[ascii..].trim_start_matches(char::is_alphabetic).len()]
}

/// A clash costs only a needless run of the model.
fn hash_in_any_case(word: &str) -> u64 {
    let add = |hash: u64, byte: u8| (hash ^ u64::from(byte | 0x20)).wrapping_mul(0x100_0000_01b3);
    if word.is_ascii() { word.bytes().fold(0, add) } else { word.to_lowercase().bytes().fold(0, add) }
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
                    self.words.push((hash_in_any_case(word), index as u32, start as u32));
                }
                from = start + word.len().max(1);
            }
        }
        // Mostly no word comes twice, and a set of bits shows that without sorting.
        let mut seen = [0u64; 64];
        let mut is_new = |hash: u64| {
            let (word, bit) = (&mut seen[(hash >> 26) as usize % 64], 1 << (hash >> 20 & 63));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        if self.words.iter().all(|&(hash, ..)| is_new(hash)) {
            return self.clear();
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
