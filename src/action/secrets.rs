//! What is derived from the key, and the keyed choices that are made with it.

use aes::Aes128;
use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherEncBackend, BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, KeyInit};

use zeroize::Zeroizing;

use super::hmac::KeyedHash;
use crate::base::key::{Key, push_hex};

const FEISTEL_ROUNDS: u64 = 8;

pub struct Secrets {
    pub(super) hmac: KeyedHash,
    choices: Zeroizing<[u8; 32]>,
    permutations: Aes128,
    pub(super) siv: Zeroizing<[u8; 32]>,
    pub(super) ff1: Zeroizing<[u8; 32]>,
}

/// One position of a value that is to be scrambled: `digit` is below `radix`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub digit: u32,
    pub radix: u32,
}

impl Place {
    /// Takes the last digit of a number, and returns the rest.
    #[inline(always)]
    fn take_from(&mut self, number: u64) -> u64 {
        // Division by a constant is several times quicker, and most places are decimal digits.
        let rest = match (self.radix, u32::try_from(number)) {
            (10, _) => number / 10,
            (radix, Ok(small)) => (small / radix).into(),
            (radix, Err(_)) => number / u64::from(radix),
        };
        self.digit = (number - rest * u64::from(self.radix)) as u32;
        rest
    }
}

/// Adds a share of `size`, in units of 2^-64, and wraps around at `size`.
#[inline(always)]
fn add_within(half: u64, share: u64, size: u64) -> u64 {
    let sum = half + ((u128::from(share) * u128::from(size)) >> 64) as u64;
    sum.min(sum.wrapping_sub(size))
}

/// A keyed stream of choices.
pub struct Choices([u8; 32], usize);

impl Choices {
    /// A number below `count`. There are eight to be had.
    pub fn below(&mut self, count: usize) -> usize {
        let word = self.0.as_chunks::<4>().0[self.1 % 8];
        self.1 += 1;
        ((u64::from(u32::from_le_bytes(word)) * count as u64) >> 32) as usize
    }

    pub fn wide(&self) -> u128 {
        u128::from_le_bytes(self.0.as_chunks::<16>().0[1])
    }
}

impl Secrets {
    /// Rules with another `seed` get unrelated results from the same key. `hash_secret` takes the
    /// key's place in `hash` alone.
    pub fn new(key: &Key, seed: Option<&str>, hash_secret: Option<&str>) -> Self {
        let derive = |context: &str| {
            let secret = key.derive(context);
            seed.map_or(secret.clone(), |seed| Zeroizing::new(blake3::keyed_hash(&secret, seed.as_bytes()).into()))
        };
        let seeded = derive("scrubline 2027-01 seeded hash");
        let hmac_key = hash_secret.map(str::as_bytes).or(seed.map(|_| &seeded[..])).unwrap_or(key.expose().as_bytes());
        Self {
            hmac: KeyedHash::new(hmac_key),
            choices: derive("scrubline 2027-01 choices"),
            permutations: Aes128::new((&derive("scrubline 2027-01 permutations").as_chunks::<16>().0[0]).into()),
            siv: derive("scrubline 2027-01 encrypt"),
            ff1: derive("scrubline 2027-01 fpe"),
        }
    }

    #[inline]
    pub fn push_hmac(&self, text: &str, length: usize, out: &mut String) {
        let end = out.len() + length;
        push_hex(&self.hmac.of(text.as_bytes()), out);
        out.truncate(end);
    }

    /// Choices that depend on the key, a purpose and a text.
    pub(super) fn choose(&self, purpose: u8, text: &[u8]) -> Choices {
        let mut short = [purpose; 64];
        let hash = match short.get_mut(1..=text.len()) {
            Some(room) => {
                room.copy_from_slice(text);
                blake3::keyed_hash(&self.choices, &short[..=text.len()])
            }
            None => blake3::Hasher::new_keyed(&self.choices).update(&[purpose]).update(text).finalize(),
        };
        Choices(hash.into(), 0)
    }

    /// Moves a value to another of the same radixes. For one `tweak`, no two values get the same
    /// result and none gets itself. Returns nothing if the radixes allow only one value.
    pub(super) fn scramble(&self, places: &mut [Place], tweak: u64) -> Option<()> {
        let mut result = None;
        self.permutations.encrypt_with_backend(Scrambling { places, tweak, result: &mut result });
        result
    }
}

/// The cipher sets its keys up anew for each call, so one call does all the rounds.
struct Scrambling<'a> {
    places: &'a mut [Place],
    tweak: u64,
    result: &'a mut Option<()>,
}

impl BlockSizeUser for Scrambling<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Scrambling<'_> {
    #[inline(always)]
    fn call<B: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &B) {
        *self.result = Rounds(backend).scramble(self.places, self.tweak);
    }
}

struct Rounds<'a, B>(&'a B);

impl<B: BlockCipherEncBackend<BlockSize = U16>> Rounds<'_, B> {
    #[inline(always)]
    fn keyed(&self, high: u64, low: u64) -> u64 {
        let mut block = (u128::from(high) << 64 | u128::from(low)).to_le_bytes().into();
        self.0.encrypt_block_inplace(&mut block);
        u128::from_le_bytes(block.into()) as u64
    }

    #[inline(always)]
    fn scramble(&self, places: &mut [Place], tweak: u64) -> Option<()> {
        let last = places.iter().rposition(|place| place.radix > 1)?;
        let (body, tail) = places.split_at_mut(last);
        let tail = &mut tail[0];
        // Where the halves outgrow a word, chance keeps values apart: each stretch is keyed on the whole value.
        let bits = |side| body.iter().skip(side).step_by(2).map(|place| 32 - place.radix.leading_zeros()).sum::<u32>();
        let is_short = body.len() <= 24 && body.iter().all(|place| place.radix < 32) || body.len() <= 3;
        let stretch = if !is_short && bits(0).max(bits(1)) > 62 { 6 } else { body.len().max(1) };
        let mut mix = self.keyed(tweak, u64::from(tail.digit));
        if stretch < body.len() {
            mix = body.iter().fold(mix, |mix, place| self.keyed(mix, place.digit.into()));
        }
        let mut new_body = 0;
        for part in body.chunks_mut(stretch) {
            let (left, right) = self.permute(part, mix);
            new_body = self.keyed(tweak ^ new_body ^ left.rotate_left(13), right);
            mix = mix.wrapping_add(FEISTEL_ROUNDS);
        }
        // The step is never zero, and follows from the new body, so it can be undone.
        let step = if body.is_empty() { self.keyed(!tweak, 0) } else { new_body };
        tail.digit = ((u64::from(tail.digit) + 1 + step % u64::from(tail.radix - 1)) % u64::from(tail.radix)) as u32;
        Some(())
    }

    /// A Feistel network whose halves are the places at even and at odd positions.
    #[inline(always)]
    fn permute(&self, places: &mut [Place], tweak: u64) -> (u64, u64) {
        // Each round waits for the one before, so the halves are kept out of arrays, and so in registers.
        let join = |(half, size): (u64, u64), place: &Place| {
            (half * u64::from(place.radix) + u64::from(place.digit), size * u64::from(place.radix))
        };
        let (mut left, left_size) = places.iter().step_by(2).fold((0, 1), join);
        let (mut right, right_size) = places.iter().skip(1).step_by(2).fold((0, 1), join);
        for round in (0..FEISTEL_ROUNDS).step_by(2) {
            left = add_within(left, self.keyed(tweak.wrapping_add(round), right), left_size);
            right = add_within(right, self.keyed(tweak.wrapping_add(round + 1), left), right_size);
        }
        let (mut even, mut odd) = (left, right);
        for pair in places.chunks_mut(2).rev() {
            even = pair[0].take_from(even);
            odd = pair.get_mut(1).map_or(odd, |place| place.take_from(odd));
        }
        (left, right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scrambling_is_one_to_one_and_moves_every_value() {
        let secrets = Secrets::new(&Key::new("k".repeat(32)).unwrap(), None, None);
        for radixes in [&[10][..], &[2, 2], &[7, 1, 10, 3], &[26, 10, 10, 1]] {
            let count: u32 = radixes.iter().product();
            let mut results = std::collections::HashSet::new();
            for number in 0..count {
                let digits = radixes.iter().scan(number, |rest, &radix| {
                    Some(Place { digit: std::mem::replace(rest, *rest / radix) % radix, radix })
                });
                let before: Vec<_> = digits.collect();
                let mut after = before.clone();
                secrets.scramble(&mut after, 7).unwrap();
                assert_ne!(after, before);
                assert!(after.iter().all(|place| place.digit < place.radix));
                assert!(results.insert(after.iter().map(|place| place.digit).collect::<Vec<_>>()));
            }
        }
    }
}
