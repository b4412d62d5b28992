//! Byte searches that `memchr` does not offer.
//!
//! They run on short stretches, where choosing an instruction set at each call would cost more
//! than wider vectors save, so they use the vectors that every processor of the target has.

use fearless_simd::{Level, dispatch, mask8x16, prelude::*, u8x16};

/// A set of bytes: some that are listed, and a range.
#[derive(Clone, Copy)]
pub struct ByteSet<const N: usize> {
    listed: [u8; N],
    range: Option<(u8, u8)>,
}

impl<const N: usize> ByteSet<N> {
    pub const fn of(listed: [u8; N]) -> Self {
        Self { listed, range: None }
    }

    pub const fn and_range(self, first: u8, last: u8) -> Self {
        Self { range: Some((first, last)), ..self }
    }

    #[inline(always)]
    fn mask_with<S: Simd>(&self, simd: S, block: &[u8; 16]) -> u64 {
        let block = u8x16::load_array_ref(simd, block);
        let mut found = match self.range {
            Some((first, last)) => (block - first).simd_le(last - first),
            None => mask8x16::splat(simd, false),
        };
        for byte in self.listed {
            found |= block.simd_eq(byte);
        }
        found.to_bitmask()
    }

    #[inline(always)]
    fn mask16(&self, block: &[u8; 16]) -> u64 {
        match Level::baseline() {
            #[cfg(target_arch = "x86_64")]
            Level::Sse2(simd) => self.mask_with(simd, block),
            level => dispatch!(level, simd => self.mask_with(simd, block)),
        }
    }

    /// One bit for each of the first 64 bytes, set where the byte is in the set.
    #[inline(always)]
    pub fn mask(&self, bytes: &[u8]) -> u64 {
        let of_blocks = |bytes: &[u8]| {
            let mut mask = 0;
            for (index, block) in bytes.as_chunks().0.iter().enumerate() {
                mask |= self.mask16(block) << (16 * index);
            }
            mask
        };
        match (bytes.first_chunk::<64>(), bytes.last_chunk()) {
            (Some(all), _) => of_blocks(all),
            (None, Some(last)) => of_blocks(bytes) | self.mask16(last) << (bytes.len() - 16),
            (None, None) => self.short_mask(bytes),
        }
    }

    /// The mask of fewer than 16 bytes. Most cells are that short, so their two ends are read as one vector.
    #[inline(always)]
    fn short_mask(&self, bytes: &[u8]) -> u64 {
        let (first, last, width) = match *bytes {
            [] => return 0,
            [first, ..] if bytes.len() < 4 => {
                let three = [first, bytes[bytes.len() / 2], bytes[bytes.len() - 1], 0];
                return self.mask16(&u128::from(u32::from_le_bytes(three)).to_le_bytes()) & ((1 << bytes.len()) - 1);
            }
            _ => match bytes.first_chunk().zip(bytes.last_chunk()) {
                Some((first, last)) => (u64::from_le_bytes(*first), u64::from_le_bytes(*last), 8),
                None => {
                    let word = |four: Option<&[u8; 4]>| u64::from(four.copied().map_or(0, u32::from_le_bytes));
                    (word(bytes.first_chunk()), word(bytes.last_chunk()), 4)
                }
            },
        };
        let (mask, own) = (self.mask16(&(u128::from(last) << 64 | u128::from(first)).to_le_bytes()), (1 << width) - 1);
        mask & own | (mask >> 8 & own) << (bytes.len() - width)
    }

    /// The first position at or after `from` whose byte is in the set.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], mut from: usize) -> Option<usize> {
        for block in bytes.get(from..)?.as_chunks().0 {
            match self.mask16(block) {
                0 => from += 16,
                mask => return Some(from + mask.trailing_zeros() as usize),
            }
        }
        match bytes.last_chunk() {
            Some(block) => {
                let mask = self.mask16(block) >> (from + 16 - bytes.len());
                (mask != 0).then(|| from + mask.trailing_zeros() as usize)
            }
            None => {
                let mask = self.short_mask(bytes) >> from;
                (mask != 0).then(|| from + mask.trailing_zeros() as usize)
            }
        }
    }
}

/// `==` for texts as short as keys are, where the call to `memcmp` costs more than the comparing.
#[inline(always)]
pub fn is_same(a: &str, b: &str) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    match a.len() {
        _ if a.len() != b.len() => false,
        2..4 => same_ends::<2>(a, b),
        4..8 => same_ends::<4>(a, b),
        8..=16 => same_ends::<8>(a, b),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_differ_by_any_one_byte() {
        for text in (0..20).map(|length| "a".repeat(length)) {
            assert!(is_same(&text, &text.clone()) && !is_same(&text, &format!("{text}a")));
            assert!((0..text.len()).all(|at| !is_same(&text, &format!("{}b{}", &text[..at], &text[at + 1..]))));
        }
    }

    #[test]
    fn vector_searches_agree_with_a_plain_loop() {
        let set = ByteSet::of([b'@', b'"']).and_range(0, b'9');
        let member = |byte: u8| matches!(byte, b'@' | ..=b'9');
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..200).chain((0..320).map(|length| length % 16)) {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            for from in 0..=length + 1 {
                assert_eq!(set.find(&bytes, from), (from..length).find(|&at| member(bytes[at])));
            }
            for at in 0..64 {
                assert_eq!(set.mask(&bytes) >> at & 1 == 1, bytes.get(at).is_some_and(|&byte| member(byte)));
            }
        }
    }
}
