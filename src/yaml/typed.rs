//! From the tree to typed settings.
//!
//! Serde stops at the first mistake. So the node that caused it is patched, and reading starts
//! again, until every mistake has been seen.

use std::fmt;
use std::rc::Rc;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::problems::{closest, did_you_mean};
use super::tree::{Content, Node, Patch, Scalar};
use super::{Position, Reporter};

/// Names by which our wrapper types ask for special treatment.
pub(super) const POSITIONED: &str = "positioned";
pub(super) const LIST_OR_MAPPING: &str = "list or mapping";
pub(super) const BY_KEYS: &str = "by keys";
const MAX_MISTAKES: usize = 100;

pub(super) fn read<T: DeserializeOwned>(tree: &Node, reporter: &mut Reporter) -> Option<T> {
    for _ in 0..MAX_MISTAKES {
        match tree.read(std::marker::PhantomData) {
            Ok(settings) => return Some(settings),
            Err(mistake) => reporter.error(mistake.at.unwrap_or(tree.at), mistake.message),
        }
    }
    None
}

#[derive(Debug, Default)]
pub struct Mistake {
    message: String,
    at: Option<Position>,
    correction: Option<&'static str>,
    missing: Option<&'static str>,
}

impl Mistake {
    fn unknown(what: &str, given: &str, known: &'static [&'static str]) -> Self {
        let message = format!("unknown {what} `{given}`{}", did_you_mean(given, known.iter().copied()));
        Self { message, correction: closest(given, known.iter().copied()), ..Self::default() }
    }
}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    fn unknown_field(given: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", given, known)
    }

    fn unknown_variant(given: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("value", given, known)
    }

    fn missing_field(key: &'static str) -> Self {
        Self { missing: Some(key), ..Self::custom(format!("`{key}` is missing")) }
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::custom(format!("`{key}` is given twice, under two spellings"))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mistake {}

fn expected<T>(what: &str) -> Result<T, Mistake> {
    Err(de::Error::custom(format!("expected {what}")))
}

impl Node {
    /// Reads this node. A mistake that no node inside has claimed is this one's.
    fn read<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Mistake> {
        seed.deserialize(self).map_err(|mut mistake| {
            if mistake.at.is_none() {
                mistake.at = Some(Position { patched: self.is_blank(), ..self.at });
                match mistake.missing {
                    Some(key) => {
                        let blank = Node::new(self.at, Content::Scalar(String::new(), Scalar::Text));
                        blank.patch.set(Patch::Blank);
                        self.missing.borrow_mut().push((key, Rc::new(blank)));
                    }
                    None => self.patch.set(mistake.correction.map_or(Patch::Blank, Patch::Corrected)),
                }
            }
            mistake
        })
    }

    fn is_blank(&self) -> bool {
        self.patch.get() == Patch::Blank
    }

    fn is_empty(&self) -> bool {
        self.is_blank() || matches!(self.content, Content::Scalar(_, Scalar::Null))
    }

    /// The scalar's text, or `blank` in place of a reported mistake.
    fn text<'a>(&'a self, blank: &'a str, what: &str) -> Result<&'a str, Mistake> {
        match (self.patch.get(), &self.content) {
            (Patch::Corrected(text), _) => Ok(text),
            (Patch::Blank, _) => Ok(blank),
            (_, Content::Scalar(text, scalar)) if *scalar != Scalar::Null || !text.is_empty() => Ok(text),
            _ => expected(what),
        }
    }

    fn parsed<T: std::str::FromStr>(&self, blank: &str, what: &str) -> Result<T, Mistake> {
        self.text(blank, what)?.to_lowercase().replace('_', "").parse().or_else(|_| expected(what))
    }
}

macro_rules! scalars {
    ($($method:ident => $visit:ident($blank:literal, $what:literal),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            visitor.$visit(self.parsed($blank, $what)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Mistake;

    scalars! {
        deserialize_bool => visit_bool("false", "true or false"),
        deserialize_u8 => visit_u8("1", "a whole number below 256"),
        deserialize_u32 => visit_u32("1", "a whole number"),
        deserialize_u64 => visit_u64("1", "a whole number"),
        deserialize_i16 => visit_i16("1", "a whole number"),
        deserialize_f32 => visit_f32("1", "a number"),
        deserialize_f64 => visit_f64("1", "a number"),
    }

    serde::forward_to_deserialize_any! {
        i8 i32 i64 u16 bytes byte_buf unit unit_struct tuple tuple_struct ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.content {
            _ if self.is_empty() => visitor.visit_unit(),
            Content::Scalar(_, Scalar::Boolean) => self.deserialize_bool(visitor),
            Content::Scalar(text, Scalar::Number) => match text.parse() {
                Ok(whole) => visitor.visit_i64(whole),
                Err(_) => self.deserialize_f64(visitor),
            },
            Content::Scalar(..) => self.deserialize_str(visitor),
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Mapping(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_str(self.text("", "text")?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_char(self.text("*", "one character")?.parse().or_else(|_| expected("one character"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.content {
            Content::Scalar(_, Scalar::Null) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Mistake> {
        match (name, &self.content) {
            (POSITIONED, _) => {
                let at = Position { patched: self.is_blank(), ..self.at };
                visitor.visit_seq(Positioned { at: Some(at), node: self })
            }
            (LIST_OR_MAPPING, Content::Mapping(_)) => self.deserialize_map(visitor),
            (LIST_OR_MAPPING, _) => self.deserialize_seq(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let items = match &self.content {
            Content::Scalar(_, Scalar::Null) => &[][..],
            Content::List(items) if !self.is_blank() => items,
            _ => std::slice::from_ref(self),
        };
        SeqAccessDeserializer::new(Items(items.iter())).deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let entries = match &self.content {
            _ if self.is_empty() => &[][..],
            Content::Mapping(entries) => entries,
            _ => return expected("settings, as `key: value`"),
        };
        let entries = Entries { entries: entries.iter(), missing_so_far: 0, value: None, blank: None, mapping: self };
        MapAccessDeserializer::new(entries).deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, keys: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        match name {
            BY_KEYS if self.has_any(keys) => visitor.visit_some(self),
            BY_KEYS => visitor.visit_newtype_struct(self),
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        let what = format!("one of {}", variants.join(", "));
        visitor.visit_enum(self.text(variants.first().unwrap_or(&""), &what)?.into_deserializer())
    }
}

struct Positioned<'a> {
    at: Option<Position>,
    node: &'a Node,
}

impl<'de> de::SeqAccess<'de> for Positioned<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        match self.at.take() {
            Some(at) => seed.deserialize(at.pack().into_deserializer()).map(Some),
            None => seed.deserialize(self.node).map(Some),
        }
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        self.0.next().map(|item| item.read(seed)).transpose()
    }
}

struct Entries<'a> {
    entries: std::slice::Iter<'a, (Node, Node)>,
    missing_so_far: usize,
    value: Option<&'a Node>,
    blank: Option<Rc<Node>>,
    mapping: &'a Node,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mistake> {
        if let Some((key, value)) = self.entries.find(|(key, _)| !key.is_blank()) {
            self.value = Some(value);
            return key.read(seed).map(Some);
        }
        let missing = self.mapping.missing.borrow().get(self.missing_so_far).cloned();
        self.missing_so_far += 1;
        let Some((key, blank)) = missing else { return Ok(None) };
        (self.value, self.blank) = (None, Some(blank));
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        self.value.or(self.blank.as_deref()).map_or_else(|| expected("a value"), |value| value.read(seed))
    }
}
