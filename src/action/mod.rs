//! The ways in which a value can change. An action knows nothing of files or detectors.
//!
//! What the keyed actions write is stored by users, so it may never change: see the golden vectors
//! in `tests.rs`.

mod canonical;
mod cipher;
mod dates;
mod fake;
mod hmac;
mod numbers;
mod secrets;

#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub use cipher::TOKEN_PATTERN;
pub use dates::{DateReading, Period};
pub use fake::{Locale, has_fake};
pub use numbers::{BucketLabel, Buckets, Decimal, proven_decimal_mark};
pub use secrets::Secrets;

use crate::base::date::DateOrder;
use crate::base::entity::{Entity, Kind};
use crate::base::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Keep,
    Redact,
    Replace(String),
    Drop,
    Null,
    DropRecord,
    Mask { with: char, keep_first: usize, keep_last: usize },
    Hash { length: usize },
    Fake { locale: Locale },
    Encrypt { exact: bool },
    Decrypt,
    Fpe,
    UndoFpe,
    ShiftDate { min: i64, max: i64, reading: DateReading },
    TruncateDate { to: Period, earliest_year: Option<i16>, reading: DateReading },
    ShiftNumber { min: Decimal, max: Decimal, decimal_mark: Option<char> },
    Bucket { buckets: Buckets, decimal_mark: Option<char> },
    TruncateIp { prefix: u8, prefix_v6: u8 },
    TruncateZip,
}

/// How a column writes what could be read in two ways, if its first values show it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<char>,
}

/// A value, and what is known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub value: Value<'a>,
    pub entity: Option<Entity>,
    /// What `redact` writes.
    pub label: &'a str,
    /// Whether `hash` and `encrypt` take the entity's canonical form.
    pub is_canonical: bool,
    pub habits: Habits,
    /// What a shift is keyed on, if not the value itself.
    pub by: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The new text was appended.
    Written,
    Kept,
    Null,
    Drop,
    DropRecord,
    /// The action cannot handle this value. Whatever was appended is to be thrown away.
    Unreadable,
    /// The entity has no fake.
    NoFake,
    /// The object must fail. This continues "field `name` …".
    Failed(&'static str),
}

impl From<Option<()>> for Outcome {
    fn from(written: Option<()>) -> Self {
        written.map_or(Self::Unreadable, |()| Self::Written)
    }
}

/// One thread's buffers and cipher state for one set of secrets.
pub struct Actor<'s> {
    secrets: &'s Secrets,
    cipher: Option<Box<cipher::Cipher>>,
    scratch: String,
    pending: Option<Box<hmac::PendingHashes>>,
}

impl<'s> Actor<'s> {
    pub fn new(secrets: &'s Secrets) -> Self {
        Self { secrets, cipher: None, scratch: String::new(), pending: None }
    }

    /// For an action that always gives text. What it appends is not final until [`Actor::settle`].
    #[inline(always)]
    pub fn apply_soon(&mut self, action: &Action, subject: &Subject, out: &mut String) {
        match *action {
            Action::Hash { length } => {
                let text = canonical::of(subject, &mut self.scratch);
                self.pending.get_or_insert_default().push(&self.secrets.hmac, text.as_bytes(), length, out);
            }
            _ => _ = self.apply(action, subject, out),
        }
    }

    pub fn settle(&mut self, out: &mut [u8]) {
        self.pending.iter_mut().for_each(|pending| pending.settle(&self.secrets.hmac, out));
    }

    #[inline(always)]
    pub fn apply(&mut self, action: &Action, subject: &Subject, out: &mut String) -> Outcome {
        let (secrets, text) = (self.secrets, subject.value.text);
        match action {
            Action::Keep => return Outcome::Kept,
            Action::Drop => return Outcome::Drop,
            Action::Null => return Outcome::Null,
            Action::DropRecord => return Outcome::DropRecord,
            Action::Redact => out.push_str(subject.label),
            Action::Replace(with) => out.push_str(with),
            &Action::Mask { with, keep_first, keep_last } => mask(text, with, keep_first, keep_last, out),
            &Action::Hash { length } => secrets.push_hmac(canonical::of(subject, &mut self.scratch), length, out),
            _ => return self.apply_rarer(action, subject, out),
        }
        Outcome::Written
    }

    fn apply_rarer(&mut self, action: &Action, subject: &Subject, out: &mut String) -> Outcome {
        let (secrets, text) = (self.secrets, subject.value.text);
        let new_cipher = || Box::new(cipher::Cipher::new(secrets));
        match action {
            &Action::Fake { locale } => fake::write(secrets, subject, locale, &mut self.scratch, out),
            &Action::Encrypt { exact } => {
                // The capitals of a name and the spelling of a date are content, which `reveal` must give back.
                let is_wordy = |entity: Entity| {
                    matches!(
                        entity.kind(),
                        Kind::FullName
                            | Kind::GivenName
                            | Kind::FamilyName
                            | Kind::Street
                            | Kind::Date
                            | Kind::BirthDate
                    )
                };
                let text = if exact || subject.entity.is_some_and(is_wordy) {
                    text
                } else {
                    canonical::of(subject, &mut self.scratch)
                };
                self.cipher.get_or_insert_with(new_cipher).encrypt(text, out).into()
            }
            Action::Decrypt => match self.cipher.get_or_insert_with(new_cipher).decrypt(text, out) {
                Some(()) => Outcome::Written,
                None => Outcome::Failed("holds a token that this key did not make, or that was damaged"),
            },
            Action::Fpe => self.cipher.get_or_insert_with(new_cipher).fpe(text, true, out).into(),
            // A value that was too short to encrypt was redacted, and that cannot be undone.
            Action::UndoFpe if is_redaction(text) => Outcome::Kept,
            Action::UndoFpe => self
                .cipher
                .get_or_insert_with(new_cipher)
                .fpe(text, false, out)
                .map_or(Outcome::Kept, |()| Outcome::Written),
            Action::ShiftDate { min, max, reading } => dates::shift(secrets, subject, *min..=*max, reading, out),
            Action::TruncateDate { to, earliest_year, reading } => {
                dates::truncate(subject, *to, *earliest_year, reading, out)
            }
            Action::ShiftNumber { min, max, decimal_mark } => {
                numbers::shift(secrets, subject, *min, *max, *decimal_mark, out)
            }
            Action::Bucket { buckets, decimal_mark } => numbers::bucket(subject, buckets, *decimal_mark, out),
            &Action::TruncateIp { prefix, prefix_v6 } => truncate_ip(text, prefix, prefix_v6, out).into(),
            Action::TruncateZip => truncate_zip(text, out).into(),
            _ => Outcome::Unreadable,
        }
    }
}

impl Action {
    /// Whether a number, date or time keeps its type. `entity` is that of the column.
    pub fn keeps_type(&self, entity: Option<Entity>) -> bool {
        match self {
            Self::Keep | Self::Drop | Self::Null | Self::DropRecord => true,
            Self::ShiftDate { .. } | Self::TruncateDate { .. } | Self::ShiftNumber { .. } => true,
            Self::Bucket { buckets, .. } => buckets.label != BucketLabel::Range,
            Self::Fake { .. } => entity.is_some_and(fake::keeps_type),
            _ => false,
        }
    }
}

fn is_redaction(text: &str) -> bool {
    let label = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    label.is_some_and(|label| label == "REDACTED" || Entity::named(&label.to_lowercase()).is_some())
}

fn mask(text: &str, with: char, mut keep_first: usize, mut keep_last: usize, out: &mut String) {
    // Accents that stand alone and emoji can tell as much as letters.
    let is_telling = |character: char| {
        character.is_ascii_alphanumeric()
            || !character.is_ascii() && !character.is_whitespace() && !"’–—«»“”".contains(character)
    };
    if with.is_ascii() && mask_short_ascii(text, with as u8, keep_first, keep_last, out).is_some() {
        return;
    }
    let count = text.chars().filter(|&c| is_telling(c)).count();
    if keep_first.saturating_add(keep_last) >= count {
        (keep_first, keep_last) = (0, 0);
    }
    let mut seen = 0;
    for character in text.chars() {
        let is_hidden = is_telling(character) && (keep_first..count - keep_last).contains(&seen) || count == 0;
        seen += usize::from(is_telling(character));
        out.push(if is_hidden { with } else { character });
    }
}

/// The usual case of [`mask`], with no branch that depends on a character.
#[inline]
fn mask_short_ascii(text: &str, with: u8, keep_first: usize, keep_last: usize, out: &mut String) -> Option<()> {
    let (bytes, mut room) = (text.as_bytes(), [0; 32]);
    room.get_mut(..bytes.len()).filter(|_| text.is_ascii())?.copy_from_slice(bytes);
    let telling = || bytes.iter().enumerate().filter(|(_, byte)| byte.is_ascii_alphanumeric()).map(|(at, _)| at as u8);
    let (first, last) = telling().nth(keep_first).zip(telling().nth_back(keep_last)).filter(|(a, b)| a <= b)?;
    for (at, byte) in (0..).zip(&mut room) {
        *byte = if byte.is_ascii_alphanumeric() & (first <= at) & (at <= last) { with } else { *byte };
    }
    let end = out.len() + bytes.len();
    out.push_str(str::from_utf8(&room).ok()?);
    out.truncate(end);
    Some(())
}

fn truncate_ip(text: &str, prefix: u8, prefix_v6: u8, out: &mut String) -> Option<()> {
    let v4 = |address: Ipv4Addr| Ipv4Addr::from_bits(address.to_bits() & !u32::MAX.unbounded_shr(prefix.into()));
    let network = match canonical::ip_address(text)? {
        IpAddr::V4(address) => IpAddr::V4(v4(address)),
        IpAddr::V6(address) => match address.to_ipv4_mapped() {
            Some(mapped) => v4(mapped).to_ipv6_mapped().into(),
            None => Ipv6Addr::from_bits(address.to_bits() & !u128::MAX.unbounded_shr(prefix_v6.into())).into(),
        },
    };
    write!(out, "{network}").ok()
}

/// The three-digit areas with 20,000 people or fewer in the census of 2000 or of 2010.
const SPARSE_ZIP_AREAS: [&str; 24] = [
    "036", "059", "063", "102", "202", "203", "204", "205", "369", "556", "692", "753", "772", "790", "821", "823",
    "830", "831", "878", "879", "884", "890", "893", "000",
];

fn truncate_zip(text: &str, out: &mut String) -> Option<()> {
    let text = text.trim().trim_end_matches(".0");
    let digits =
        text.split_once(['-', ' ']).map_or(Some(text), |(digits, more)| (more.len() == 4).then_some(digits))?;
    // Spreadsheets and number columns lose the zeros in front.
    let whole = match digits.len() {
        3..=5 => format!("{digits:0>5}"),
        8..=9 => format!("{digits:0>9}"),
        _ => return None,
    };
    let area = whole.bytes().all(|byte| byte.is_ascii_digit()).then(|| &whole[..3])?;
    out.push_str(if SPARSE_ZIP_AREAS.contains(&area) { "000" } else { area });
    Some(())
}
