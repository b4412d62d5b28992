//! Byte searches that `memchr` does not offer.
//!
//! They run on short stretches, where choosing an instruction set at each call would cost more
//! than wider vectors save, so they use the vectors that every processor of the target has.

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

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
    fn contains(&self, byte: u8) -> bool {
        let in_range = self.range.is_some_and(|(first, last)| byte.wrapping_sub(first) <= last - first);
        self.listed.iter().fold(in_range, |found, &listed| found | (listed == byte))
    }

    #[inline(always)]
    fn mask_with<S: Simd>(&self, simd: S, block: &[u8; 16]) -> u64 {
        let block = u8x16::load_array_ref(simd, block);
        let mut found = block.simd_eq(self.listed[0]);
        for &byte in &self.listed[1..] {
            found |= block.simd_eq(byte);
        }
        if let Some((first, last)) = self.range {
            found |= (block - first).simd_le(last - first);
        }
        found.to_bitmask()
    }

    #[inline(always)]
    fn mask16(&self, block: &[u8; 16]) -> u64 {
        dispatch!(Level::baseline(), simd => self.mask_with(simd, block))
    }

    /// One bit for each of the first 64 bytes, set where the byte is in the set.
    #[inline(always)]
    pub fn mask(&self, bytes: &[u8]) -> u64 {
        match bytes.first_chunk::<64>() {
            Some(block) => {
                let quarters = block.as_chunks::<16>().0.iter().enumerate();
                quarters.fold(0, |mask, (index, quarter)| mask | self.mask16(quarter) << (16 * index))
            }
            None => bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(self.contains(byte))),
        }
    }

    /// The mask of fewer than 16 bytes. Most cells are that short, so their two ends are read as one vector.
    #[inline(always)]
    fn short_mask(&self, bytes: &[u8]) -> u64 {
        let Some((first, last)) = bytes.first_chunk::<8>().zip(bytes.last_chunk::<8>()) else {
            return self.mask(bytes);
        };
        let mask = self.mask16(
            &(u128::from(u64::from_le_bytes(*last)) << 64 | u128::from(u64::from_le_bytes(*first))).to_le_bytes(),
        );
        mask & 0xff | mask >> 8 << (bytes.len() - 8)
    }

    /// The first position at or after `from` whose byte is in the set.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], mut from: usize) -> Option<usize> {
        while let Some(block) = bytes.get(from..)?.first_chunk() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_searches_agree_with_a_plain_loop() {
        let set = ByteSet::of([b'@', b'"']).and_range(b'0', b'9');
        let member = |byte: u8| matches!(byte, b'@' | b'"' | b'0'..=b'9');
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            for from in 0..=length + 1 {
                assert_eq!(set.find(&bytes, from), (from..length).find(|&at| member(bytes[at])));
            }
            for (at, &byte) in bytes.iter().enumerate().take(64) {
                assert_eq!(set.mask(&bytes) >> at & 1 == 1, member(byte));
            }
        }
    }
}
