//! The two reversible actions: AES-SIV tokens, and FF1.

use aes::Aes256;
use aes_siv::KeyInit;
use aes_siv::siv::Aes128Siv;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fpe::ff1::{FF1, FlexibleNumeralString, NumeralString, Operations};
use zeroize::Zeroizing;

use super::Secrets;

/// The `1` is the format's version. No character of a token needs escaping in CSV, JSON or a URL.
const TOKEN_START: &str = "ENC1~";
const TOKEN_END: char = '~';
/// Finds the tokens again.
pub const TOKEN_PATTERN: &str = "ENC1~[A-Za-z0-9_-]{22,}~";
const NO_HEADERS: [&[u8]; 0] = [];
const CLASSES: [&str; 3] = ["0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
/// FF1 takes time that grows with the square of the length.
const MAX_FPE_CHARS: usize = 4096;

pub struct Cipher {
    siv: Aes128Siv,
    ff1_key: Zeroizing<[u8; 32]>,
    /// The alphabet and cipher for each mix of [`CLASSES`].
    ff1: [Option<(String, FF1<Aes256>)>; 8],
    buffer: Vec<u8>,
}

fn class_of(byte: u8) -> Option<usize> {
    [byte.is_ascii_digit(), byte.is_ascii_lowercase(), byte.is_ascii_uppercase()].iter().position(|&is| is)
}

fn classes_in(bytes: impl Iterator<Item = u8>) -> usize {
    bytes.filter_map(class_of).fold(0, |classes, class| classes | 1 << class)
}

impl Cipher {
    pub fn new(secrets: &Secrets) -> Self {
        Self {
            siv: Aes128Siv::new((&*secrets.siv).into()),
            ff1_key: secrets.ff1.clone(),
            ff1: Default::default(),
            buffer: Vec::new(),
        }
    }

    pub fn encrypt(&mut self, text: &str, out: &mut String) -> Option<()> {
        self.buffer.clear();
        self.buffer.extend(text.as_bytes());
        self.siv.encrypt_in_place(NO_HEADERS, &mut self.buffer).ok()?;
        out.push_str(TOKEN_START);
        URL_SAFE_NO_PAD.encode_string(&self.buffer, out);
        out.push(TOKEN_END);
        Some(())
    }

    pub fn decrypt(&mut self, token: &str, out: &mut String) -> Option<()> {
        let mut sealed = URL_SAFE_NO_PAD.decode(token.strip_prefix(TOKEN_START)?.strip_suffix(TOKEN_END)?).ok()?;
        self.siv.decrypt_in_place(NO_HEADERS, &mut sealed).ok()?;
        out.push_str(str::from_utf8(&sealed).ok()?);
        Some(())
    }

    /// Encrypts or decrypts the letters and digits, in the alphabet of the classes that they use.
    pub fn fpe(&mut self, text: &str, forwards: bool, out: &mut String) -> Option<()> {
        // A letter outside ASCII would stay in clear.
        if text.len() > MAX_FPE_CHARS
            || text.chars().any(|character| !character.is_ascii() && character.is_alphanumeric())
        {
            return None;
        }
        let classes = classes_in(text.bytes());
        if self.ff1[classes].is_none() {
            let alphabet: String =
                (0..3).filter(|class| classes >> class & 1 == 1).map(|class| CLASSES[class]).collect();
            self.ff1[classes] = FF1::new(&*self.ff1_key, alphabet.len() as u32).ok().map(|ff1| (alphabet, ff1));
        }
        let (alphabet, ff1) = self.ff1[classes].as_ref()?;
        let alphabet = alphabet.as_bytes();
        let mut numerals: Vec<u16> =
            text.bytes().filter_map(|byte| Some(memchr::memchr(byte, alphabet)? as u16)).collect();
        // The result must use the same classes, or it could not be told how to decrypt it.
        loop {
            numerals = run_ff1(ff1, alphabet.len() as u32, &[], numerals, forwards)?;
            if classes_in(numerals.iter().map(|&numeral| alphabet[usize::from(numeral)])) == classes {
                break;
            }
        }
        let mut new = numerals.into_iter().map(|numeral| char::from(alphabet[usize::from(numeral)]));
        out.extend(text.chars().map(|old| if old.is_ascii_alphanumeric() { new.next().unwrap_or('?') } else { old }));
        Some(())
    }
}

/// Refuses fewer than a million possible values, as the standard does.
fn run_ff1(ff1: &FF1<Aes256>, radix: u32, tweak: &[u8], numerals: Vec<u16>, forwards: bool) -> Option<Vec<u16>> {
    fn run<S: NumeralString>(ff1: &FF1<Aes256>, tweak: &[u8], string: &S, forwards: bool) -> Option<S> {
        if forwards { ff1.encrypt(tweak, string) } else { ff1.decrypt(tweak, string) }.ok()
    }
    if u64::from(radix).checked_pow(numerals.len().div_ceil(2) as u32).is_none_or(|size| size > u64::MAX / 2) {
        return run(ff1, tweak, &FlexibleNumeralString::from(numerals), forwards).map(Vec::from);
    }
    run(ff1, tweak, &Short { numerals, radix }, forwards).map(|short| short.numerals)
}

/// A string whose halves fit in a machine word each, which spares FF1 its big numbers.
struct Short {
    numerals: Vec<u16>,
    radix: u32,
}

struct Half {
    number: u64,
    count: usize,
    radix: u64,
}

impl NumeralString for Short {
    type Ops = Half;

    fn is_valid(&self, radix: u32) -> bool {
        radix == self.radix
    }

    fn numeral_count(&self) -> usize {
        self.numerals.len()
    }

    fn split(&self) -> (Half, Half) {
        let radix = u64::from(self.radix);
        let half = |part: &[u16]| Half {
            number: part.iter().fold(0, |number, &numeral| number * radix + u64::from(numeral)),
            count: part.len(),
            radix,
        };
        let (left, right) = self.numerals.split_at(self.numerals.len() / 2);
        (half(left), half(right))
    }

    fn concat(left: Half, right: Half) -> Self {
        let mut numerals = vec![0; left.count + right.count];
        let (first, second) = numerals.split_at_mut(left.count);
        for (part, mut number) in [(first, left.number), (second, right.number)] {
            for numeral in part.iter_mut().rev() {
                (*numeral, number) = ((number % left.radix) as u16, number / left.radix);
            }
        }
        Self { numerals, radix: left.radix as u32 }
    }
}

/// The last `length` bytes of a number.
struct BigEndian([u8; 8], usize);

impl AsRef<[u8]> for BigEndian {
    fn as_ref(&self) -> &[u8] {
        &self.0[8 - self.1..]
    }
}

impl Half {
    fn moved(self, by: impl Iterator<Item = u8>, step: fn(u64, u64) -> u64) -> Self {
        let size = self.radix.pow(self.count as u32);
        let by = by.fold(0, |number, byte| number << 8 | u128::from(byte)) % u128::from(size);
        Self { number: (self.number + step(by as u64, size)) % size, ..self }
    }
}

impl Operations for Half {
    type Bytes = BigEndian;

    fn numeral_count(&self) -> usize {
        self.count
    }

    fn to_be_bytes(&self, _: u32, length: usize) -> BigEndian {
        BigEndian(self.number.to_be_bytes(), length)
    }

    fn add_mod_exp(self, other: impl Iterator<Item = u8>, _: u32, _: usize) -> Self {
        self.moved(other, |by, _| by)
    }

    fn sub_mod_exp(self, other: impl Iterator<Item = u8>, _: u32, _: usize) -> Self {
        self.moved(other, |by, size| size - by)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(hex: &str) -> Vec<u8> {
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
    }

    /// NIST's FF1 samples 7, 8 and 9.
    #[test]
    fn ff1_agrees_with_the_published_samples() {
        let key = bytes("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94");
        for (radix, tweak, plain, sealed) in [
            (10, "", "0123456789", "6657667009"),
            (10, "39383736353433323130", "0123456789", "1001623463"),
            (36, "3737373770717273373737", "0123456789abcdefghi", "xs8a0azh2avyalyzuwd"),
        ] {
            let numerals = |text: &str| text.chars().map(|c| c.to_digit(radix).unwrap() as u16).collect::<Vec<_>>();
            let ff1 = FF1::new(&key, radix).unwrap();
            assert_eq!(run_ff1(&ff1, radix, &bytes(tweak), numerals(plain), true).unwrap(), numerals(sealed));
            assert_eq!(run_ff1(&ff1, radix, &bytes(tweak), numerals(sealed), false).unwrap(), numerals(plain));
        }
    }

    #[test]
    fn short_strings_agree_with_big_numbers() {
        let mut random = fastrand::Rng::with_seed(4);
        for radix in [10, 26, 36, 52, 62] {
            let ff1 = FF1::<Aes256>::new(&[7; 32], radix).unwrap();
            for length in 6..42 {
                let numerals: Vec<u16> = (0..length).map(|_| random.u16(..radix as u16)).collect();
                let expected = Vec::from(ff1.encrypt(&[], &FlexibleNumeralString::from(numerals.clone())).unwrap());
                assert_eq!(run_ff1(&ff1, radix, &[], numerals, true).unwrap(), expected);
            }
        }
    }

    /// RFC 5297, appendix A.1.
    #[test]
    fn aes_siv_agrees_with_the_published_example() {
        let key = bytes("fffefdfcfbfaf9f8f7f6f5f4f3f2f1f0f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff");
        let header = bytes("101112131415161718191a1b1c1d1e1f2021222324252627");
        let sealed = Aes128Siv::new_from_slice(&key).unwrap().encrypt([header], &bytes("112233445566778899aabbccddee"));
        assert_eq!(sealed.unwrap(), bytes("85632d07c6e8f37f950acd320a2ecc9340c02b9690c4dc04daef7f6afe5c"));
    }
}
