//! The one secret from which every pseudonym and ciphertext follows.

use std::{env, fmt, fs, io};

use zeroize::Zeroizing;

const MIN_CHARS: usize = 32;

/// The user's key. It never prints, and is wiped when dropped.
pub struct Key {
    text: Zeroizing<String>,
}

/// Why there is no usable key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The key could be guessed.
    #[error("the key has fewer than {MIN_CHARS} characters; `scrubline keygen` makes a good one")]
    TooShort,
    /// Two keys were given.
    #[error("both SCRUBLINE_KEY and SCRUBLINE_KEY_FILE are set; keep one")]
    Both,
    /// The variable is not UTF-8.
    #[error("SCRUBLINE_KEY is not valid text")]
    NotText,
    /// The key file cannot be read.
    #[error("cannot read the file that SCRUBLINE_KEY_FILE names: {0}")]
    File(io::Error),
    /// The system gave no random bytes.
    #[error("the system has no source of randomness")]
    NoRandomness,
}

impl Key {
    /// Takes a key of 32 characters or more.
    pub fn new(text: impl Into<String>) -> Result<Self, KeyError> {
        let text = Zeroizing::new(text.into());
        if text.chars().count() < MIN_CHARS {
            return Err(KeyError::TooShort);
        }
        Ok(Self { text })
    }

    /// Reads `SCRUBLINE_KEY`, or the file that `SCRUBLINE_KEY_FILE` names.
    pub fn from_env() -> Result<Option<Self>, KeyError> {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        match (set("SCRUBLINE_KEY"), set("SCRUBLINE_KEY_FILE")) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) => Err(KeyError::Both),
            (Some(text), None) => Self::new(text.into_string().map_err(|_| KeyError::NotText)?).map(Some),
            (None, Some(path)) => {
                let text = Zeroizing::new(fs::read_to_string(path).map_err(KeyError::File)?);
                let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
                Self::new(line.unwrap_or(&text)).map(Some)
            }
        }
    }

    /// Makes a new key: 256 random bits in hex.
    pub fn random() -> Result<Self, KeyError> {
        let mut bytes = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *bytes).map_err(|_| KeyError::NoRandomness)?;
        let mut text = String::with_capacity(64);
        push_hex(&*bytes, &mut text);
        Self::new(text)
    }

    /// Eight hex digits that tell keys apart without giving them away.
    pub fn id(&self) -> String {
        let mut id = String::new();
        push_hex(&self.derive("scrubline 2027-01 key id")[..4], &mut id);
        id
    }

    pub(crate) fn expose(&self) -> &str {
        &self.text
    }

    /// A secret for one purpose. Each `context` is part of the stored format.
    pub(crate) fn derive(&self, context: &str) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(blake3::derive_key(context, self.text.as_bytes()))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.id())
    }
}

/// Up to 32 bytes as lower-case hex, at the start of the result.
#[inline(always)]
pub fn hex_digits(bytes: &[u8]) -> [u8; 64] {
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    let mut hex = [0; 64];
    for (pair, byte) in hex.as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
    hex
}

#[inline]
pub fn push_hex(bytes: &[u8], out: &mut String) {
    out.push_str(simdutf8::basic::from_utf8(&hex_digits(bytes)[..2 * bytes.len()]).unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_never_prints() {
        let key = Key::new("0123456789abcdef0123456789abcdef").unwrap();
        assert_eq!(format!("{key:?}"), format!("Key({})", key.id()));
        assert!(!key.expose().contains(&key.id()));
    }

    #[test]
    fn a_short_key_is_refused() {
        assert!(matches!(Key::new("x".repeat(31)), Err(KeyError::TooShort)));
    }
}
