//! HMAC-SHA-256. Most values fit one block, and for those the library's buffering costs a third of the time.

use std::ops::Range;

use hmac::{Hmac, KeyInit, Mac};
use sha2::block_api::compress256;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::base::key::{hex_digits, push_hex};

const AT_A_TIME: usize = 16;
const BLOCK_BYTES: usize = 64;
/// The rest of a block holds the padding and the length.
const SHORT_BYTES: usize = 55;
const INITIAL_STATE: [u32; 8] =
    [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];

pub struct KeyedHash {
    general: Hmac<Sha256>,
    /// The states after the inner and the outer key block.
    states: Zeroizing<[[u32; 8]; 2]>,
}

/// The block that follows a key block, for a short message.
#[inline(always)]
fn fill(block: &mut [u8; BLOCK_BYTES], message: &[u8]) {
    *block = [0; BLOCK_BYTES];
    block[..message.len()].copy_from_slice(message);
    block[message.len()] = 0x80;
    block[SHORT_BYTES + 1..].copy_from_slice(&(8 * (BLOCK_BYTES + message.len()) as u64).to_be_bytes());
}

#[inline(always)]
fn digest(state: &[u32; 8]) -> [u8; 32] {
    let mut digest = [0; 32];
    digest.as_chunks_mut().0.iter_mut().zip(state).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
    digest
}

/// Hashes that have their room in a text, but are not yet written there. Each step of one hash waits
/// for the step before, so the processor does far more in the same time when it has several in hand.
pub struct PendingHashes {
    blocks: [[u8; BLOCK_BYTES]; AT_A_TIME],
    /// For all rooms but those whose blocks still wait.
    states: Vec<[u32; 8]>,
    rooms: Vec<Range<usize>>,
}

impl Default for PendingHashes {
    fn default() -> Self {
        Self { blocks: [[0; BLOCK_BYTES]; AT_A_TIME], states: Vec::new(), rooms: Vec::new() }
    }
}

impl PendingHashes {
    /// Appends `length` hex digits, or room for them.
    #[inline]
    pub fn push(&mut self, hash: &KeyedHash, message: &[u8], length: usize, out: &mut String) {
        const ROOM: &str = "0000000000000000000000000000000000000000000000000000000000000000";
        let (room, waiting) = (out.len()..out.len() + length, self.rooms.len() % AT_A_TIME);
        if message.len() > SHORT_BYTES {
            push_hex(&hash.of(message), out);
        } else {
            out.push_str(ROOM);
            fill(&mut self.blocks[waiting], message);
            self.rooms.push(room.clone());
            if waiting + 1 == AT_A_TIME {
                self.work_out(hash);
            }
        }
        out.truncate(room.end);
    }

    fn work_out(&mut self, hash: &KeyedHash) {
        let waiting = self.rooms.len() - self.states.len();
        self.states.extend_from_slice(&hash.of_blocks::<AT_A_TIME>(&mut self.blocks[..waiting])[..waiting]);
    }

    /// `out` is the text that was pushed to.
    pub fn settle(&mut self, hash: &KeyedHash, out: &mut [u8]) {
        self.work_out(hash);
        for (room, state) in self.rooms.drain(..).zip(self.states.drain(..)) {
            let (room, hex) = (&mut out[room], hex_digits(&digest(&state)));
            match room.first_chunk_mut() {
                Some(whole) => *whole = hex,
                None => room.copy_from_slice(&hex[..room.len()]),
            }
        }
    }
}

impl KeyedHash {
    pub fn new(key: &[u8]) -> Self {
        let mut block = Zeroizing::new([0; BLOCK_BYTES]);
        match block.get_mut(..key.len()) {
            Some(start) => start.copy_from_slice(key),
            None => block[..32].copy_from_slice(&Sha256::digest(key)),
        }
        let state = |pad: u8| {
            let mut state = INITIAL_STATE;
            compress256(&mut state, &*Zeroizing::new([block.map(|byte| byte ^ pad)]));
            state
        };
        Self { general: Hmac::new((&*block).into()), states: Zeroizing::new([0x36, 0x5c].map(state)) }
    }

    /// The last state for each of up to `N` blocks, which are used up.
    #[inline(always)]
    fn of_blocks<const N: usize>(&self, blocks: &mut [[u8; BLOCK_BYTES]]) -> [[u32; 8]; N] {
        let [mut inner, mut outer] = self.states.map(|state| [state; N]);
        inner.iter_mut().zip(&*blocks).for_each(|(state, block)| compress256(state, std::slice::from_ref(block)));
        inner.iter().zip(&mut *blocks).for_each(|(state, block)| fill(block, &digest(state)));
        outer.iter_mut().zip(&*blocks).for_each(|(state, block)| compress256(state, std::slice::from_ref(block)));
        outer
    }

    #[inline]
    pub fn of(&self, message: &[u8]) -> [u8; 32] {
        match message.len() {
            ..=SHORT_BYTES => {
                let mut block = [[0; BLOCK_BYTES]];
                fill(&mut block[0], message);
                digest(&self.of_blocks::<1>(&mut block)[0])
            }
            _ => self.general.clone().chain_update(message).finalize().into_bytes().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pending_hashes_come_out_as_immediate_ones_do() {
        let (hash, mut pending, mut out, mut expected) =
            (KeyedHash::new(b"key"), PendingHashes::default(), String::new(), String::new());
        for length in 1..100 {
            let (message, digits) = (vec![b'x'; length], 1 + length % 64);
            pending.push(&hash, &message, digits, &mut out);
            expected.extend(hex_digits(&hash.of(&message))[..digits].iter().map(|&digit| char::from(digit)));
            [&mut out, &mut expected].into_iter().for_each(|text| text.push('é'));
        }
        let mut out = out.into_bytes();
        pending.settle(&hash, &mut out);
        assert_eq!(out, expected.as_bytes());
    }

    #[test]
    fn it_agrees_with_the_library_at_every_length() {
        let bytes: Vec<u8> = (1..=130).collect();
        for (key, message) in (0..130)
            .flat_map(|key| (0..70).map(move |message| (key, message)))
            .map(|(key, message)| (&bytes[..key], &bytes[..message]))
        {
            let expected = Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(message).finalize().into_bytes();
            assert_eq!(KeyedHash::new(key).of(message), expected[..]);
        }
    }
}
