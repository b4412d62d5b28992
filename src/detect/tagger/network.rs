//! The model file, used in place, and the small network that it holds.

use std::sync::LazyLock;

use fearless_simd::{Level, dispatch};

use super::tokens::Token;

pub const TAGS: usize = 5;
pub const OUTSIDE: u8 = 0;
/// The tag after each of these goes on with its span.
pub const NAME_BEGIN: u8 = 1;
pub const ADDRESS_BEGIN: u8 = 3;
pub type Scores = [i32; TAGS];

const HIDDEN: usize = 32;
const BUCKETS: usize = 170_000;
const SLOTS: usize = 4;
const PRINT_BITS: u32 = 10;
const FREQUENT: u32 = 3;
/// The size of each feature's table, in the order of [`features`].
const BITS: [u32; 31] =
    [13, 13, 13, 12, 12, 12, 12, 12, 9, 9, 9, 8, 8, 12, 11, 11, 9, 9, 12, 12, 11, 11, 11, 11, 10, 10, 9, 9, 12, 11, 11];

/// Where each part of the file starts.
const BIASES: usize = 8;
const TRANSITIONS: usize = 28;
const OUTPUT_LAYER: usize = 128;
const LEXICON: usize = 512;
const ROWS: usize = LEXICON + 4 * BUCKETS * SLOTS;

/// Aligned, so that no bucket or row straddles two cache lines.
#[repr(align(64))]
struct Aligned<T: ?Sized>(T);

static MODEL: &Aligned<[u8]> = &Aligned(*include_bytes!("model.bin"));

fn word(at: usize) -> i32 {
    i32::from_le_bytes(MODEL.0[at..].first_chunk().copied().unwrap_or_default())
}

#[inline(always)]
pub fn transition(from: usize, to: usize) -> i32 {
    word(TRANSITIONS + 4 * (from * TAGS + to))
}

/// The lexicon's entry for a word, or 0.
#[inline(always)]
pub fn look_up(hash: u32) -> u32 {
    let bucket =
        &MODEL.0[LEXICON..ROWS].as_chunks::<{ 4 * SLOTS }>().0[((u64::from(hash) * BUCKETS as u64) >> 32) as usize];
    let slots = bucket.as_chunks().0.iter().map(|slot| u32::from_le_bytes(*slot));
    // From the back, so that the first match wins without a branch that waits for memory.
    slots.rev().fold(0, |entry, slot| {
        std::hint::select_unpredictable((slot ^ hash) << (32 - PRINT_BITS) == 0, slot >> PRINT_BITS, entry)
    })
}

/// The features of token `c`.
#[inline(always)]
fn features([z, a, b, c, d, e, f, g]: &[Token; 8]) -> [u32; BITS.len()] {
    let word = |token: &Token| if token.entry >> 3 & 3 == FREQUENT { token.hash } else { token.shape };
    let capital = |token: &Token| u32::from(token.is_capitalised());
    let mix = |key: u32, bits: u32| key.wrapping_mul(0x9e37_79b1) >> (32 - bits);
    let joined = |first: u32, factor: u32, second: u32| first.wrapping_mul(factor).wrapping_add(second);
    [
        // Frequent words
        mix(word(c).wrapping_add(capital(c)), 13),
        mix(word(b), 13),
        mix(word(d), 13),
        mix(word(a), 12),
        mix(word(e), 12),
        mix(joined(c.gap, 31, word(b)), 12),
        mix(joined(d.gap, 31, word(d)), 12),
        mix(joined(word(a), 31, word(b)), 12),
        // Clusters
        b.entry >> 14 << 1 | capital(b),
        c.entry >> 14 << 1 | capital(c),
        d.entry >> 14 << 1 | capital(d),
        a.entry >> 14,
        e.entry >> 14,
        // What the lists of names say
        (c.entry >> 3 & 2047) << 1 | capital(c),
        b.entry >> 3 & 2047,
        d.entry >> 3 & 2047,
        (a.entry >> 5 & 31) << 4 | a.shape,
        (e.entry >> 5 & 31) << 4 | e.shape,
        // Affixes
        mix(c.tail, 12),
        mix(c.tail & 0xff_ffff, 12),
        mix(c.head, 11),
        mix(b.tail & 0xff_ffff, 11),
        mix(d.tail & 0xff_ffff, 11),
        // Punctuation, shapes and roles
        mix(joined(c.gap, 8191, joined(d.gap, 17, c.shape)), 11),
        mix(c.gap << 4 | b.shape, 10),
        mix(d.gap << 4 | d.shape, 10),
        mix(b.gap << 1 | capital(a), 9),
        mix(e.gap << 1 | capital(e), 9),
        b.shape << 8 | c.shape << 4 | d.shape,
        mix(z.role() << 16 | z.shape << 12 | a.role() << 6 | b.role() << 3 | c.role(), 11),
        mix(d.role() << 12 | e.role() << 9 | f.role() << 6 | g.role() << 3 | capital(f), 11),
    ]
}

/// The features' rows are summed, negatives are dropped, and one layer gives each tag's score.
#[inline(always)]
fn run(near: &[Token; 8]) -> Scores {
    let rows = MODEL.0[ROWS..].as_chunks::<HIDDEN>().0;
    let (mut hidden, mut table) = ([0i16; HIDDEN], 0);
    for (key, bits) in features(near).into_iter().zip(BITS) {
        let row = &rows[table + (key as usize & ((1 << bits) - 1))];
        for index in 0..HIDDEN {
            hidden[index] += i16::from(row[index] as i8);
        }
        table += 1 << bits;
    }
    let (layer, mut scores) = (MODEL.0[OUTPUT_LAYER..LEXICON].as_chunks::<2>().0.as_chunks::<HIDDEN>().0, [0; TAGS]);
    for tag in 0..TAGS {
        scores[tag] = word(BIASES + 4 * tag);
        for index in 0..HIDDEN {
            scores[tag] += i32::from(hidden[index].max(0)) * i32::from(i16::from_le_bytes(layer[tag][index]));
        }
    }
    scores
}

pub fn scores(near: &[Token; 8]) -> Scores {
    static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);
    dispatch!(*LEVEL, _ => run(near))
}
