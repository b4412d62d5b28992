//! The pass over a text. It jumps from anchor to anchor, and validates only there.

use std::cell::Cell;
use std::ops::Range;

use super::cues::{self, Context, Sense};
use super::numbers::DIGITS;
use super::{Finding, Search, facts, literals, names, words};
use crate::base::entity::{Entity, Kind};
use crate::base::simd::ByteSet;
use crate::base::value::Basis;

const ANCHORS: ByteSet<1> = ByteSet::of([b'@']).and_range(b'0', b'9');
/// No identifier is longer, but for the secrets that are found by their prefix.
const MAX_WORD_BYTES: usize = 160;
const UUID_BYTES: usize = 36;

/// Nothing shorter than `a@b.cc` is known by its form, and whole columns are judged elsewhere.
pub const LEAST_BYTES: usize = 6;

pub struct Scan<'a> {
    pub text: &'a str,
    pub bytes: &'a [u8],
    pub search: &'a Search,
    found: &'a mut Vec<Finding>,
    /// Several detectors ask about the same candidate.
    last_context: Cell<Option<(usize, Option<Context>)>>,
}

#[inline]
pub fn scan(text: &str, search: &Search, found: &mut Vec<Finding>) {
    let mut scan = Scan { text, bytes: text.as_bytes(), search, found, last_context: Cell::new(None) };
    if text.len() >= LEAST_BYTES {
        let mut done = 0;
        while let Some(at) = ANCHORS.find(scan.bytes, done) {
            let end = if scan.bytes[at] == b'@' { scan.at_sign(at) } else { scan.at_digit(done, at) };
            // A reader that looks back can find something that ends before the anchor.
            done = end.max(at + 1);
        }
        if search.needs.literals {
            literals::find(&mut scan);
        }
        if search.needs.labels {
            facts::find_labelled(&mut scan);
        }
    }
    if search.needs.names {
        names::find(text, search, found);
    }
    if search.needs.places {
        words::find_places(text, found);
    }
}

impl Scan<'_> {
    /// Records a finding, and returns its end.
    pub fn add(&mut self, range: Range<usize>, entity: Entity, score: f32) -> usize {
        let end = range.end;
        let has_check = matches!(entity.kind(), Kind::Card | Kind::Iban)
            || entity.spec().format.as_ref().is_some_and(|format| format.check_characters.1 > 0);
        self.found.push(Finding {
            range,
            entity,
            score,
            basis: if has_check && score > 0.8 { Basis::Checksum } else { Basis::Pattern },
        });
        end
    }

    /// The byte at a position, or 0 outside the text.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    /// The byte `back` places before a position, or 0.
    #[inline(always)]
    pub fn byte_before(&self, at: usize, back: usize) -> u8 {
        self.byte(at.wrapping_sub(back))
    }

    #[inline(always)]
    pub fn run(&self, from: usize, belongs: impl Fn(u8) -> bool) -> usize {
        from + self.bytes[from..].iter().take_while(|&&byte| belongs(byte)).count()
    }

    /// Whether a value can end here, rather than run on into a longer code.
    #[inline]
    pub fn is_boundary(&self, end: usize) -> bool {
        let next = self.byte(end);
        !(next.is_ascii_alphanumeric() || matches!(next, b'-' | b'.') && self.byte(end + 1).is_ascii_digit())
    }

    /// The cue for a value that starts here: in the words before it, or else in the field's name.
    pub fn context(&self, start: usize) -> Option<Context> {
        if let Some((_, context)) = self.last_context.get().filter(|(at, _)| *at == start) {
            return context;
        }
        let header = &self.search.header;
        let from_header = || {
            header.cue.map(|cue| Context {
                cue,
                distance: usize::from(!header.is_head) + 2 * start.min(1),
                is_header: true,
            })
        };
        let context = (start > 0).then(|| cues::before(self.text, start)).flatten().or_else(from_header);
        self.last_context.set(Some((start, context)));
        context
    }

    /// Whether a nearby cue announces this entity, and if so, whether it is a sure one.
    pub fn announces(&self, start: usize, entity: Entity) -> Option<bool> {
        let context = self.context(start)?;
        context.cue.strength(entity).filter(|&is_strong| is_strong || context.distance <= 1)
    }

    /// Whether the word right before says that this is an order number, a version or the like.
    pub fn is_disowned(&self, start: usize) -> bool {
        self.context(start).is_some_and(|context| {
            context.distance == 0 && matches!(context.cue.sense, Sense::Reference | Sense::Version)
        })
    }

    /// Letters and digits, with the marks that join the parts of one code.
    #[inline]
    fn word_end(&self, mut at: usize) -> usize {
        loop {
            at = self.run(at, |byte| byte.is_ascii_alphanumeric());
            if !(matches!(self.byte(at), b'-' | b'.') && self.byte(at + 1).is_ascii_alphanumeric()) {
                return at;
            }
            at += 1;
        }
    }

    /// Looks at the word whose first digit is at `at`, and returns where to go on.
    #[inline]
    fn at_digit(&mut self, done: usize, at: usize) -> usize {
        let mut start = at;
        while start > done
            && (self.bytes[start - 1].is_ascii_alphabetic()
                || matches!(self.bytes[start - 1], b'-' | b'.')
                    && start > done + 1
                    && self.bytes[start - 2].is_ascii_alphabetic())
        {
            start -= 1;
        }
        if let Some(end) = self.timestamp_end(start).filter(|_| !self.search.needs.on_request) {
            let date = start..start + 10;
            return self.search.needs.cued_numbers.then(|| self.fact(&date, at)).flatten().unwrap_or(end);
        }
        let word = start..if self.starts_uuid(start) { start + UUID_BYTES } else { at };
        let word = start..self.word_end(word.end);
        // The number inside an e-mail address is not one of its own.
        if word.len() > MAX_WORD_BYTES || self.byte(word.end) == b'@' && self.email_at(word.end).is_some() {
            return word.end;
        }
        let found = if self.is_uuid(&word) {
            None
        } else {
            self.colon_address(&word).or_else(|| self.iban(at)).or_else(|| self.number(start, at))
        };
        found
            .or_else(|| self.search.needs.cued_numbers.then(|| self.fact(&word, at).or_else(|| self.code(&word)))?)
            .unwrap_or(word.end)
    }

    #[inline]
    pub fn is_uuid(&self, word: &Range<usize>) -> bool {
        word.len() == UUID_BYTES && [8, 13, 18, 23].iter().all(|dash| self.bytes[word.start + dash] == b'-')
    }

    /// Logs are full of these and of timestamps, so each is passed in one step.
    #[inline(always)]
    fn starts_uuid(&self, start: usize) -> bool {
        let Some(uuid) = self.bytes[start..].first_chunk::<UUID_BYTES>().filter(|uuid| uuid[8] == b'-') else {
            return false;
        };
        let others = DIGITS.mask(uuid) | ByteSet::of([]).and_range(b'a', b'f').mask(uuid);
        others ^ ByteSet::of([b'-']).mask(uuid) == (1 << UUID_BYTES) - 1
            && !others << 28 == (1 << 8 | 1 << 13 | 1 << 18 | 1 << 23) << 28
    }

    /// Where a timestamp such as `2024-03-09T16:00:00.250+01:00` ends.
    #[inline(always)]
    fn timestamp_end(&self, start: usize) -> Option<usize> {
        let stamp @ [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, b':', _, _] =
            self.bytes[start..].first_chunk::<19>()?
        else {
            return None;
        };
        if DIGITS.mask(stamp) != 0b110_1101_1011_0110_1111 {
            return None;
        }
        let mut end = start + stamp.len();
        if self.byte(end) == b'.' {
            end += 1 + (DIGITS.mask(&self.bytes[end + 1..]).trailing_ones() as usize);
        }
        if let [b'+' | b'-', b'0' | b'1', b'0'..=b'9', b':', b'0'..=b'4', b'0' | b'5', ..] = self.bytes[end..] {
            end += 6;
        }
        Some(end).filter(|&end| end - start <= 35 && !self.byte(end).is_ascii_digit() && self.byte(end) != b'.')
    }
}
