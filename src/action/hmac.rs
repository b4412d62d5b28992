//! HMAC-SHA-256. Most values fit one block, and for those the library's buffering costs a third of the time.

use hmac::{Hmac, KeyInit, Mac};
use sha2::block_api::compress256;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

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

/// The digest of a key block and then a short message.
#[inline(always)]
fn finish(mut state: [u32; 8], message: &[u8]) -> [u8; 32] {
    let mut block = [0; BLOCK_BYTES];
    block[..message.len()].copy_from_slice(message);
    block[message.len()] = 0x80;
    block[SHORT_BYTES + 1..].copy_from_slice(&(8 * (BLOCK_BYTES + message.len()) as u64).to_be_bytes());
    compress256(&mut state, &[block]);
    let mut digest = [0; 32];
    digest.copy_from_slice(state.map(u32::to_be_bytes).as_flattened());
    digest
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

    #[inline]
    pub fn of(&self, message: &[u8]) -> [u8; 32] {
        match message.len() {
            ..=SHORT_BYTES => finish(self.states[1], &finish(self.states[0], message)),
            _ => self.general.clone().chain_update(message).finalize().into_bytes().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
