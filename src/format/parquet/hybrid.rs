//! Parquet's mix of runs and bit-packed groups, which holds levels and dictionary indexes.
//! The library keeps its own coder private.

/// Appends `count` numbers of `width` bits. Nothing if the bytes end early.
pub fn decode(mut bytes: &[u8], width: usize, count: usize, numbers: &mut Vec<u32>) -> Option<()> {
    let end = numbers.len() + count;
    let mask = u32::MAX.unbounded_shr(32u32.checked_sub(width as u32)?);
    let word = |bytes: &[u8]| match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    while numbers.len() < end {
        let (header, rest) = bytes.split_at(1 + bytes.iter().take(5).position(|&byte| byte < 0x80)?);
        let header = header.iter().rev().fold(0, |header, byte| header << 7 | usize::from(byte & 0x7f));
        let (length, missing) = (header >> 1, end - numbers.len());
        if header & 1 == 0 {
            let (number, rest) = rest.split_at_checked(width.div_ceil(8))?;
            numbers.extend(std::iter::repeat_n(word(number) as u32 & mask, length.min(missing)));
            bytes = rest;
        } else {
            let taken = missing.min(8 * length);
            rest.get(..(taken * width).div_ceil(8))?;
            let number = |index: usize| (word(&rest[index * width / 8..]) >> (index * width % 8)) as u32 & mask;
            numbers.extend((0..taken).map(number));
            bytes = rest.get(length * width..).unwrap_or_default();
        }
    }
    Some(())
}

pub fn push_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Appends the width of the numbers, and then the numbers, as a page of indexes has them.
pub fn encode(numbers: &[u32], out: &mut Vec<u8>) {
    let width = numbers.iter().fold(1, |all, number| all | number).ilog2() as usize + 1;
    out.push(width as u8);
    let is_one_run = numbers.windows(2).all(|pair| pair[0] == pair[1]);
    push_varint(if is_one_run { numbers.len() << 1 } else { numbers.len().div_ceil(8) << 1 | 1 }, out);
    if is_one_run {
        return out.extend(&numbers.first().unwrap_or(&0).to_le_bytes()[..width.div_ceil(8)]);
    }
    let (end, mut pending, mut bits) = (out.len() + numbers.len().div_ceil(8) * width, 0u64, 0);
    for &number in numbers {
        (pending, bits) = (pending | u64::from(number) << bits, bits + width);
        if bits >= 32 {
            out.extend((pending as u32).to_le_bytes());
            (pending, bits) = (pending >> 32, bits - 32);
        }
    }
    out.extend(pending.to_le_bytes());
    out.resize(end, 0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_of_the_format_is_read() {
        let mut numbers = Vec::new();
        decode(&[0b11, 0b1000_1000, 0b1100_0110, 0b1111_1010, 4, 5], 3, 10, &mut numbers).unwrap();
        assert_eq!(numbers, [0, 1, 2, 3, 4, 5, 6, 7, 5, 5]);
    }

    #[test]
    fn what_is_encoded_is_decoded_and_a_cut_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let most = u32::MAX >> random.u32(..32);
            let numbers: Vec<_> = (0..random.usize(1..300)).map(|_| random.u32(..=most)).collect();
            let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
            encode(&numbers, &mut bytes);
            decode(&bytes[1..], bytes[0].into(), numbers.len(), &mut decoded).unwrap();
            assert_eq!(decoded, numbers);
            assert!(decode(&bytes[1..2], bytes[0].into(), numbers.len(), &mut decoded).is_none());
        }
    }
}
