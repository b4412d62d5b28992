//! The kinds of personal data, declared in tables that detection, fakes and the docs all read.

mod checks;
mod common;
mod national;

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub use checks::{iban_remainder, luhn_remainder};

/// Built-in and custom entities together.
pub const MAX_ENTITIES: usize = 512;
pub const BUILT_IN_COUNT: usize = common::COMMON.len() + national::NATIONAL.len();

/// An index into the built-in tables or, past their end, into a policy's own entities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity(u16);

impl Entity {
    /// The common entity of this name. In a constant, a wrong name does not compile.
    pub const fn common(name: &str) -> Self {
        let mut index = 0;
        while !common::COMMON[index].name.eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(index as u16)
    }

    pub const PERSON_NAME: Self = Self::common("person_name");
    pub const EMAIL: Self = Self::common("email_address");
    pub const PHONE: Self = Self::common("phone_number");
    pub const CARD: Self = Self::common("credit_card_number");
    pub const SSN: Self = Self::common("us_social_security_number");
    pub const IBAN: Self = Self::common("iban_code");
    pub const IP: Self = Self::common("ip_address");
    pub const STREET: Self = Self::common("street_address");
    pub const BIRTH_DATE: Self = Self::common("birth_date");
    pub const DATE: Self = Self::common("date");
    pub const URL: Self = Self::common("url");
    pub const USERNAME: Self = Self::common("username");

    pub fn built_in() -> impl Iterator<Item = (Self, &'static Spec)> {
        (0..).map(Self).zip(common::COMMON.iter().chain(national::NATIONAL))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::built_in().find(|(_, spec)| spec.name == name).map(|(entity, _)| entity)
    }

    pub fn custom(index: usize) -> Self {
        Self((BUILT_IN_COUNT + index) as u16)
    }

    pub fn is_custom(self) -> bool {
        self.index() >= BUILT_IN_COUNT
    }

    /// The wider entity that covers this one.
    pub fn parent(self) -> Option<Self> {
        Self::named(self.spec().parent?)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// A custom entity is described by [`CUSTOM`].
    #[inline]
    pub fn spec(self) -> &'static Spec {
        let in_national = || national::NATIONAL.get(self.index() - common::COMMON.len());
        common::COMMON.get(self.index()).or_else(in_national).unwrap_or(&CUSTOM)
    }

    pub fn kind(self) -> Kind {
        self.spec().kind
    }

    /// Whether upper-case letters and digits have this entity's shape.
    pub fn has_shape(self, compact: &[u8]) -> bool {
        // Compiled on first use: an input meets few of them, and start-up stays short.
        static SHAPES: [OnceLock<Option<Regex>>; BUILT_IN_COUNT] = [const { OnceLock::new() }; BUILT_IN_COUNT];
        let Some(format) = &self.spec().format else { return false };
        let compile = || RegexBuilder::new(&format!("^(?:{})$", format.shape)).unicode(false).build().ok();
        SHAPES[self.index()].get_or_init(compile).as_ref().is_some_and(|shape| shape.is_match(compact))
    }

    /// Whether upper-case letters and digits have this entity's shape and check characters.
    pub fn is_valid(self, compact: &[u8]) -> bool {
        self.has_shape(compact) && self.spec().format.as_ref().is_some_and(|format| (format.check)(compact))
    }
}

/// A set of entities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EntitySet([u64; MAX_ENTITIES / 64]);

impl EntitySet {
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.0[entity.index() / 64] >> (entity.index() % 64) & 1 == 1
    }

    pub fn insert(&mut self, entity: Entity) {
        self.0[entity.index() / 64] |= 1 << (entity.index() % 64);
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn with(self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn without(self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Those of its entities that have this scope.
    pub fn within(self, scope: Scope) -> Self {
        self.iter().filter(|entity| entity.spec().scope == scope).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = Entity> {
        let bits = |(index, &word): (usize, &u64)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| Entity((index * 64) as u16 + rest.trailing_zeros() as u16))
        };
        self.0.iter().enumerate().flat_map(bits)
    }
}

impl FromIterator<Entity> for EntitySet {
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        let mut set = Self::default();
        entities.into_iter().for_each(|entity| set.insert(entity));
        set
    }
}

/// What an entity's values are like. It picks the detector, the canonical form and the fake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    FullName,
    GivenName,
    FamilyName,
    Email,
    Phone,
    Card,
    Ssn,
    Iban,
    Ip,
    Mac,
    Street,
    BirthDate,
    Date,
    /// Letters and digits that some authority or business hands out.
    Code,
    /// A few digits, such as a PIN.
    Digits,
    /// A long, case-sensitive string, such as a key or a wallet.
    Token,
    Password,
    Username,
    Url,
    Coordinate,
    Postcode,
    /// Anything else. It has no fake.
    Other,
}

impl Kind {
    pub fn is_name(self) -> bool {
        matches!(self, Self::FullName | Self::GivenName | Self::FamilyName)
    }
}

/// When an entity counts as personal data without a rule that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Always,
    /// When the same record or text also identifies a person.
    WithPerson,
    OnRequest,
}

/// One row of the tables.
pub struct Spec {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: Kind,
    pub scope: Scope,
    /// A wider entity. A rule that names it covers this one too.
    pub parent: Option<&'static str>,
    /// Phrases that announce a value, in field names and in text: lower case, without accents or
    /// the spaces between words. One that ends in `?` counts only if the values agree.
    pub cues: &'static str,
    pub format: Option<Format>,
    /// A sentence that holds one, between `[` and `]`.
    pub example: &'static str,
}

/// The build of an identifier.
pub struct Format {
    /// A regex for its upper-case letters and digits, without separators.
    pub shape: &'static str,
    /// A regex for the way of writing it that needs no cue, or nothing.
    pub alone: &'static str,
    /// Given only what has the shape.
    pub check: fn(&[u8]) -> bool,
    /// The check characters: how far before the end they start, and how many there are.
    pub check_characters: (usize, usize),
    /// How many leading characters a fake keeps.
    pub fixed_prefix: usize,
}

static CUSTOM: Spec = Spec::new("custom", Kind::Other, "Defined by a policy", "");

impl Spec {
    const fn new(name: &'static str, kind: Kind, about: &'static str, example: &'static str) -> Self {
        Self { name, about, kind, scope: Scope::Always, parent: None, cues: "", format: None, example }
    }

    const fn cues(self, cues: &'static str) -> Self {
        Self { cues, ..self }
    }

    const fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    const fn within(self, parent: &'static str) -> Self {
        Self { parent: Some(parent), ..self }
    }

    const fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }
}

impl Format {
    const fn of(shape: &'static str) -> Self {
        Self { shape, alone: "", check: |_| true, check_characters: (0, 0), fixed_prefix: 0 }
    }

    /// With one check character, the last.
    const fn checked(shape: &'static str, check: fn(&[u8]) -> bool) -> Self {
        Self { check, check_characters: (1, 1), ..Self::of(shape) }
    }

    const fn check_at(self, before_end: usize, count: usize) -> Self {
        Self { check_characters: (before_end, count), ..self }
    }

    const fn alone(self, alone: &'static str) -> Self {
        Self { alone, ..self }
    }

    const fn prefix(self, fixed_prefix: usize) -> Self {
        Self { fixed_prefix, ..self }
    }
}

/// The upper-case ASCII letters and digits of a text.
pub fn compact(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_uppercase())
}
