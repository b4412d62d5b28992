//! A value as every format presents it, and the changes made to it.

use std::ops::Range;

use super::entity::Entity;

/// What a value is in its own format. CSV has only text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Text,
    Number,
    Boolean,
    /// A typed date or time, written as in ISO 8601.
    Time,
}

/// A decoded value that is not null.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    pub text: &'a str,
    pub of_type: Type,
}

impl<'a> Value<'a> {
    pub fn text(text: &'a str) -> Self {
        Self { text, of_type: Type::Text }
    }
}

/// What becomes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Keep,
    /// Parts of it are replaced: see [`Edits::spans`].
    Spans,
    /// It becomes [`Edits::text`], a string.
    Text,
    /// It becomes [`Edits::text`], a number, boolean or time, where the format has such types.
    Typed,
    Null,
    Drop,
    DropRecord,
}

/// What a change rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// A rule names the field.
    Rule,
    /// The column's name, with its first values.
    Header,
    /// The column's first values alone.
    Values,
    /// The form of the text, or the words around it.
    Pattern,
    Checksum,
    /// The model for names and addresses, or an outside detector.
    Model,
    /// Another field of the same record holds it.
    Record,
}

/// The reason for a change, for counts and findings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reason {
    pub entity: Option<Entity>,
    pub score: f32,
    pub basis: Basis,
    /// The rule's place in the plan.
    pub rule: u16,
    /// The action could not read the value, so it was redacted or nulled.
    pub unreadable: bool,
}

/// A replaced part of a value.
#[derive(Clone, Debug)]
pub struct Span {
    pub range: Range<usize>,
    /// Where its replacement ends in [`Edits::text`].
    text_end: usize,
    /// None for a change that only keeps the syntax whole.
    pub reason: Option<Reason>,
}

/// The new text for a value. One is reused for all values, so the hot path does not allocate.
#[derive(Clone, Default)]
pub struct Edits {
    /// The whole new value, or the replacements of all spans, one after another.
    pub text: String,
    /// Why the whole value changed.
    pub reason: Option<Reason>,
    spans: Vec<Span>,
}

impl Edits {
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
        self.reason = None;
    }

    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.spans.extend_from_slice(&other.spans);
        self.reason = other.reason;
    }

    /// Says that what was added to `text` since the last span replaces `range`.
    #[inline]
    pub fn close_span(&mut self, range: Range<usize>, reason: Option<Reason>) {
        self.spans.push(Span { range, text_end: self.text.len(), reason });
    }

    pub fn span_count(&self) -> usize {
        self.spans.len()
    }

    /// Takes back all spans but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.spans.truncate(count);
        self.text.truncate(self.spans.last().map_or(0, |span| span.text_end));
    }

    /// [`Verdict::Spans`] if there are any.
    #[inline]
    pub fn span_verdict(&self) -> Verdict {
        if self.spans.is_empty() { Verdict::Keep } else { Verdict::Spans }
    }

    /// The replaced parts in order, each with its replacement.
    #[inline]
    pub fn spans(&self) -> impl Iterator<Item = (&Span, &str)> {
        let mut start = 0;
        self.spans
            .iter()
            .map(move |span| (span, &self.text[std::mem::replace(&mut start, span.text_end)..span.text_end]))
    }

    #[inline]
    pub fn reasons_of_spans(&self) -> impl Iterator<Item = Reason> {
        self.spans.iter().filter_map(|span| span.reason)
    }

    /// The whole new value, built in `scratch` if it was changed in parts.
    #[inline]
    pub fn applied<'a>(&'a self, original: &str, scratch: &'a mut String) -> &'a str {
        if self.spans.is_empty() {
            return &self.text;
        }
        scratch.clear();
        let mut copied = 0;
        for (span, replacement) in self.spans() {
            scratch.push_str(&original[copied..span.range.start]);
            scratch.push_str(replacement);
            copied = span.range.end;
        }
        scratch.push_str(&original[copied..]);
        scratch
    }
}

/// Whether `text` is a number as JSON writes one.
pub fn is_json_number(text: &str) -> bool {
    json_number_end(text.as_bytes(), 0) == Some(text.len())
}

/// Where the JSON number that starts at `start` ends.
#[inline]
pub fn json_number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let digits = |from: usize| {
        let count = bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let first = start + usize::from(bytes.get(start) == Some(&b'-'));
    let mut end = digits(first)?;
    if bytes[first] == b'0' && end > first + 1 {
        return None;
    }
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// How the letters of a text are cased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Lower,
    Upper,
    Mixed,
}

impl Case {
    pub fn of(text: &str) -> Self {
        let add = |(lower, upper): (bool, bool), byte: u8| {
            (lower | byte.is_ascii_lowercase(), upper | byte.is_ascii_uppercase())
        };
        let cases = match text.is_ascii() {
            true => text.bytes().fold((false, false), add),
            false => (text.chars().any(char::is_lowercase), text.chars().any(char::is_uppercase)),
        };
        match cases {
            (true, false) => Self::Lower,
            (false, true) => Self::Upper,
            _ => Self::Mixed,
        }
    }

    /// Appends `text` in this case; `Mixed` leaves it as it is.
    pub fn push(self, text: &str, out: &mut String) {
        match self {
            Self::Lower | Self::Upper if text.is_ascii() => {
                let start = out.len();
                out.push_str(text);
                if self == Self::Lower {
                    out[start..].make_ascii_lowercase()
                } else {
                    out[start..].make_ascii_uppercase()
                }
            }
            Self::Lower => out.extend(text.chars().flat_map(char::to_lowercase)),
            Self::Upper => out.extend(text.chars().flat_map(char::to_uppercase)),
            Self::Mixed => out.push_str(text),
        }
    }
}

pub const LONGEST_PLACEHOLDER: usize = 9;

/// Whether a text stands for "no value", as `N/A` does. Such a text says nothing of its column.
pub fn is_placeholder(text: &str) -> bool {
    const WORDS: [&str; 11] =
        ["n/a", "na", "nan", "null", "none", "nil", "unknown", "undefined", "missing", "tbd", "#n/a"];
    text.bytes().all(|byte| matches!(byte, b'-' | b'?' | b'.' | b' '))
        || WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}
