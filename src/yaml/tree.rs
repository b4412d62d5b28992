//! A YAML document as a tree with positions.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::{Position, Reporter};

pub struct Node {
    pub(super) at: Position,
    pub(super) content: Content,
    pub(super) patch: Cell<Patch>,
    /// Keys that this mapping was reported to lack, each with a blank value.
    pub(super) missing: RefCell<Vec<(&'static str, Rc<Node>)>>,
}

pub(super) enum Content {
    /// The text as written, so that `007` and `1.10` survive, and what YAML takes it for.
    Scalar(String, Scalar),
    List(Vec<Node>),
    Mapping(Vec<(Node, Node)>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Null,
    Boolean,
    Number,
    Text,
}

/// What stands in for a node whose mistake has been reported.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patch {
    None,
    Corrected(&'static str),
    Blank,
}

impl Node {
    pub(super) fn new(at: Position, content: Content) -> Self {
        Self { at, content, patch: Cell::new(Patch::None), missing: RefCell::default() }
    }

    /// Gives each node the place that is listed for its line, if there is one.
    pub(super) fn relocate(&mut self, places: &[Position]) {
        let Some(&place) = places.get(self.at.line as usize - 1) else { return };
        self.at = place;
        match &mut self.content {
            Content::Scalar(..) => {}
            Content::List(items) => items.iter_mut().for_each(|item| item.relocate(places)),
            Content::Mapping(entries) => {
                entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(|node| node.relocate(places))
            }
        }
    }

    /// Whether this is a mapping with any of `keys`.
    pub fn has_any(&self, keys: &[&str]) -> bool {
        let is_wanted = |key: &Node| matches!(&key.content, Content::Scalar(text, _) if keys.contains(&text.as_str()));
        matches!(&self.content, Content::Mapping(entries) if entries.iter().any(|(key, _)| is_wanted(key)))
    }
}

pub(super) fn parse(text: &str, reporter: &mut Reporter) -> Option<Node> {
    let text = text.trim_start_matches('\u{feff}');
    let mut options = serde_saphyr::Options::default();
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    // A snippet could show a secret.
    options.with_snippet = false;
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(parsed) => Some(node(parsed, text)),
        Err(error) => {
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = message.split(" at line ").next().unwrap_or_default();
            reporter.error(error.location().map_or(Position::START, position), format!("invalid YAML: {message}"));
            None
        }
    }
}

fn position(location: Location) -> Position {
    Position { line: (location.line() as u32).max(1), column: (location.column() as u32).max(1), patched: false }
}

fn node(parsed: Spanned<Parsed>, source: &str) -> Node {
    let content = match parsed.value {
        Parsed::Text(text) => Content::Scalar(text, Scalar::Text),
        Parsed::Plain(scalar) => {
            let span = parsed.defined.span();
            let start = span.byte_offset().unwrap_or_default() as usize;
            let written = source.get(start..start + span.byte_len().unwrap_or_default() as usize);
            let written = written.filter(|text| scalar != Scalar::Null || text.eq_ignore_ascii_case("null"));
            Content::Scalar(written.unwrap_or_default().into(), scalar)
        }
        Parsed::List(items) => Content::List(items.into_iter().map(|item| node(item, source)).collect()),
        Parsed::Mapping(entries) => {
            Content::Mapping(entries.into_iter().map(|(key, value)| (node(key, source), node(value, source))).collect())
        }
    };
    Node::new(position(parsed.referenced), content)
}

enum Parsed {
    Text(String),
    Plain(Scalar),
    List(Vec<Spanned<Parsed>>),
    Mapping(Vec<(Spanned<Parsed>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyYaml)
    }
}

struct AnyYaml;

macro_rules! plain {
    ($($method:ident($($argument:ty)?) => $scalar:ident,)*) => {$(
        fn $method<E>(self $(, _: $argument)?) -> Result<Parsed, E> {
            Ok(Parsed::Plain(Scalar::$scalar))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyYaml {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML value")
    }

    plain! {
        visit_unit() => Null,
        visit_none() => Null,
        visit_bool(bool) => Boolean,
        visit_i64(i64) => Number,
        visit_u64(u64) => Number,
        visit_i128(i128) => Number,
        visit_u128(u128) => Number,
        visit_f64(f64) => Number,
    }

    fn visit_str<E>(self, text: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Parsed::Mapping)
    }
}
