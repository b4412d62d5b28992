//! The columns and types of a set of JSON records. They only ever widen, so no value is lost.

use foldhash::HashMap;

use crate::base::fault::Fault;
use crate::base::simd::is_same;
use crate::format::json::tape::{Kind, Tape};

/// The column for a record that is not an object.
const BARE_VALUE: &str = "value";
/// Every decimal of this many digits survives a round trip through a double.
const DOUBLE_DIGITS: usize = 15;

#[derive(Clone, Debug, Default)]
pub enum Shape {
    #[default]
    Null,
    Boolean,
    Number(Numbers),
    /// Strings, or a mix of strings, numbers and booleans.
    Text,
    /// A mix that includes objects or arrays.
    Json,
    List(Box<Shape>),
    Object(Columns),
}

/// What is known of the numbers in a column.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub fit_integer: bool,
    pub fit_double: bool,
    /// The most digits before and after the point, unless some number has an exponent.
    pub digits: Option<(usize, usize)>,
}

impl Numbers {
    /// Trying a double is slow, so it is done only while the column `may_be_double`.
    fn of(text: &str, may_be_double: bool) -> Self {
        if text.len() <= DOUBLE_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Self { fit_integer: true, fit_double: true, digits: Some((text.len(), 0)) };
        }
        let (unsigned, is_plain) = (text.trim_start_matches('-'), !text.bytes().any(|byte| byte.is_ascii_alphabetic()));
        let mantissa = if is_plain { unsigned } else { unsigned.split(['e', 'E']).next().unwrap_or(text) };
        let point = mantissa.bytes().position(|byte| byte == b'.');
        let (whole, fraction) = point.map_or((mantissa, ""), |at| (&mantissa[..at], &mantissa[at + 1..]));
        let significant = |number: &str| {
            number.split(['e', 'E']).next().unwrap_or(number).replace(['-', '.'], "").trim_matches('0').to_owned()
        };
        let survives = || {
            text.parse::<f64>().is_ok_and(|double| {
                !whole.starts_with(|c: char| c.is_ascii_digit())
                    || significant(&format!("{double:e}")) == significant(text)
            })
        };
        Self {
            fit_integer: is_plain && fraction.is_empty() && (whole.len() < 19 || text.parse::<i64>().is_ok()),
            fit_double: is_plain && mantissa.len() <= DOUBLE_DIGITS || may_be_double && survives(),
            digits: is_plain.then_some((whole.len(), fraction.len())),
        }
    }

    fn with(self, other: Self) -> Self {
        let digits = self.digits.zip(other.digits).map(|(own, other)| (own.0.max(other.0), own.1.max(other.1)));
        Self {
            fit_integer: self.fit_integer && other.fit_integer,
            fit_double: self.fit_double && other.fit_double,
            digits,
        }
    }
}

impl Shape {
    fn widen(&mut self, other: &Self) {
        match (&mut *self, other) {
            (_, Self::Null) | (Self::Boolean, Self::Boolean) => {}
            (Self::Null, _) => *self = other.clone(),
            (Self::Number(own), Self::Number(other)) => *own = own.with(*other),
            (Self::List(own), Self::List(other)) => own.widen(other),
            (Self::Object(own), Self::Object(other)) => own.widen(other),
            (Self::Boolean | Self::Number(_) | Self::Text, Self::Boolean | Self::Number(_) | Self::Text) => {
                *self = Self::Text
            }
            _ => *self = Self::Json,
        }
    }

    /// Takes in the value at `index`.
    fn add(&mut self, tape: &Tape, text: &str, index: usize) {
        let token = &tape.tokens[index];
        match (token.kind, &mut *self) {
            (Kind::Object, Self::Object(columns)) => columns.add(tape, text, index, true),
            (Kind::Array, Self::List(element)) => tape.children(index).for_each(|child| element.add(tape, text, child)),
            (Kind::Object | Kind::Array, Self::Null) => {
                *self = if token.kind == Kind::Object {
                    Self::Object(Columns::default())
                } else {
                    Self::List(Box::default())
                };
                self.add(tape, text, index);
            }
            (Kind::Object | Kind::Array, _) => *self = Self::Json,
            (Kind::String | Kind::Number, Self::Text) => {}
            (Kind::String, _) => self.widen(&Self::Text),
            (Kind::Number, Self::Number(own)) => *own = own.with(Numbers::of(&text[token.range()], own.fit_double)),
            (Kind::Number, _) => self.widen(&Self::Number(Numbers::of(&text[token.range()], true))),
            (Kind::Boolean, _) => self.widen(&Self::Boolean),
            _ => {}
        }
    }

    fn width(&self) -> usize {
        match self {
            Self::Object(columns) => columns.width(),
            Self::List(element) => element.width(),
            _ => 1,
        }
    }
}

/// Names in the order of their first appearance.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub(super) list: Vec<(String, Shape)>,
    places: HashMap<String, usize>,
}

impl Columns {
    /// Columns of text, as a table with no rows has them.
    pub fn named(names: &[String]) -> Self {
        let mut columns = Self::default();
        names.iter().for_each(|name| _ = columns.place(name));
        columns
    }

    /// `with_types` is false where only the top-level names matter.
    pub fn of_lines(lines: &str, with_types: bool) -> Result<Self, Fault> {
        let mut columns = Self::default();
        super::each_record(lines, |tape, line| {
            columns.add(tape, line, 0, with_types);
            Ok(())
        })?;
        Ok(columns)
    }

    pub fn widen(&mut self, other: &Self) {
        for (name, shape) in &other.list {
            let place = self.place(name);
            self.list[place].1.widen(shape);
        }
    }

    /// The number of columns, with those within objects.
    pub fn width(&self) -> usize {
        self.list.iter().map(|(_, shape)| shape.width()).sum()
    }

    fn place(&mut self, name: &str) -> usize {
        self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.into(), self.list.len());
            self.list.push((name.into(), Shape::Null));
            self.list.len() - 1
        })
    }

    fn add(&mut self, tape: &Tape, text: &str, index: usize, with_types: bool) {
        let mut members = Members::new(tape, text, index);
        while let Some((place, value)) =
            members.next(|name, guess| Some(self.find(name, guess).unwrap_or_else(|| self.place(name))))
        {
            if with_types {
                self.list[place].1.add(tape, text, value);
            }
        }
    }

    #[inline]
    fn find(&self, name: &str, guess: usize) -> Option<usize> {
        if self.list.get(guess).is_some_and(|(own, _)| is_same(own, name)) {
            Some(guess)
        } else {
            self.places.get(name).copied()
        }
    }

    /// Fills `values` with the index of each column's value in the record or object at `index`.
    pub(super) fn locate(&self, tape: &Tape, text: &str, index: usize, values: &mut Vec<Option<usize>>) {
        values.clear();
        values.resize(self.list.len(), None);
        let mut members = Members::new(tape, text, index);
        while let Some((place, value)) = members.next(|name, guess| self.find(name, guess)) {
            values[place] = Some(value);
        }
    }
}

/// Gives each member of an object a column. A repeated key gets one of its own, `key_2`.
struct Members<'a> {
    tape: &'a Tape,
    text: &'a str,
    /// The next token, or nothing after a bare value.
    at: Option<usize>,
    is_object: bool,
    /// Columns are mostly met in order, and then this is all that is needed to tell a repeat.
    highest: Option<usize>,
    /// Each column met so far, once one has come out of order; until then, in a plain list.
    met: Option<foldhash::HashSet<usize>>,
    in_order: Vec<usize>,
    gapless: usize,
    /// For each key that came again, the last number that was tried after it.
    repeats: std::collections::BTreeMap<String, u32>,
}

impl<'a> Members<'a> {
    fn new(tape: &'a Tape, text: &'a str, index: usize) -> Self {
        let is_object = tape.tokens[index].kind == Kind::Object;
        Self {
            tape,
            text,
            at: Some(index + usize::from(is_object)),
            is_object,
            highest: None,
            met: None,
            in_order: Vec::new(),
            gapless: 0,
            repeats: Default::default(),
        }
    }

    /// Says whether the column was still free.
    #[inline]
    fn claim(&mut self, place: usize) -> bool {
        if self.met.is_none() && self.highest < Some(place) {
            if place == self.gapless {
                self.gapless += 1
            } else {
                self.in_order.push(place)
            }
            self.highest = Some(place);
            return true;
        }
        self.met.get_or_insert_with(|| (0..self.gapless).chain(self.in_order.drain(..)).collect()).insert(place)
    }

    #[inline]
    fn next(&mut self, mut place_of: impl FnMut(&str, usize) -> Option<usize>) -> Option<(usize, usize)> {
        let at = self.at.take().filter(|&at| self.tape.tokens[at].kind != Kind::Close)?;
        if !self.is_object {
            return Some((place_of(BARE_VALUE, 0)?, at));
        }
        self.at = Some(self.tape.after(at + 1));
        let mut scratch = String::new();
        let name = self.tape.tokens[at].decoded(self.text, &mut scratch);
        let mut place = place_of(name, self.highest.map_or(0, |highest| highest + 1))?;
        while !self.claim(place) {
            let number = self.repeats.entry(name.to_owned()).or_insert(1);
            *number += 1;
            place = place_of(&format!("{name}_{number}"), 0)?;
        }
        Some((place, at + 1))
    }
}
