//! Checks the grammar of one JSON value, and lists where its parts are.

use std::ops::Range;

use super::cut::skip_space;
use super::string::{SPECIAL, read_escape, unescape};
use crate::base::fault::{Cause, Fault};
use crate::base::value::json_number_end;
use crate::format::FieldId;

/// Stands for the records that were cut out of a wrapper. It can occur in no valid JSON.
pub const PIN: char = '\0';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Object,
    Array,
    Close,
    Key,
    String,
    Number,
    Boolean,
    Null,
    Pin,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    is_escaped: bool,
    start: u32,
    end: u32,
    /// Filled in by whoever needs it.
    pub field: FieldId,
}

impl Token {
    /// With the quotes of a string or key.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Without them.
    #[inline]
    pub fn inside(&self) -> Range<usize> {
        let quote = usize::from(matches!(self.kind, Kind::Key | Kind::String));
        self.start as usize + quote..self.end as usize - quote
    }

    #[inline]
    pub fn decoded<'a>(&self, text: &'a str, scratch: &'a mut String) -> &'a str {
        let raw = &text[self.inside()];
        if self.is_escaped { unescape(raw, scratch) } else { raw }
    }
}

/// The tokens of one value, in order. Commas and colons have none.
#[derive(Default)]
pub struct Tape {
    pub tokens: Vec<Token>,
    pub allows_pins: bool,
    /// For each open container, the byte that closes it.
    closers: Vec<u8>,
}

#[cold]
fn invalid(bytes: &[u8], at: usize, expected: &'static str) -> Fault {
    Cause::Json(if at < bytes.len() { expected } else { "it is cut short" }).into()
}

impl Tape {
    /// Reads the value at `start`, and returns where it ends.
    pub fn read(&mut self, text: &str, start: usize, max_depth: usize) -> Result<usize, Fault> {
        let bytes = text.as_bytes();
        self.tokens.clear();
        self.closers.clear();
        let mut at = start;
        loop {
            if self.closers.last() == Some(&b'}') {
                at = self.key(bytes, at)?;
            }
            match bytes.get(at) {
                Some(b'"') => at = self.string(bytes, at, Kind::String)?,
                Some(&opener @ (b'{' | b'[')) => {
                    if self.closers.len() == max_depth {
                        return Err(Fault::limit("the depth of nesting", "max_depth", max_depth));
                    }
                    let (kind, closer) = if opener == b'{' { (Kind::Object, b'}') } else { (Kind::Array, b']') };
                    self.closers.push(closer);
                    at = skip_space(bytes, self.push(kind, at..at + 1, false));
                    if bytes.get(at) != Some(&closer) {
                        continue;
                    }
                }
                _ => at = self.literal(bytes, at)?,
            }
            loop {
                let Some(&closer) = self.closers.last() else { return Ok(at) };
                at = skip_space(bytes, at);
                match bytes.get(at) {
                    Some(b',') => break at = skip_space(bytes, at + 1),
                    Some(&byte) if byte == closer => at = self.push(Kind::Close, at..at + 1, false),
                    _ => return Err(invalid(bytes, at, "expected a comma or a closing bracket")),
                }
                self.closers.pop();
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, range: Range<usize>, is_escaped: bool) -> usize {
        self.tokens.push(Token {
            kind,
            is_escaped,
            start: range.start as u32,
            end: range.end as u32,
            field: FieldId::ROOT,
        });
        range.end
    }

    /// Returns where the member's value starts.
    #[inline(always)]
    fn key(&mut self, bytes: &[u8], start: usize) -> Result<usize, Fault> {
        if bytes.get(start) != Some(&b'"') {
            return Err(invalid(bytes, start, "expected a key in double quotes"));
        }
        let at = skip_space(bytes, self.string(bytes, start, Kind::Key)?);
        if bytes.get(at) != Some(&b':') {
            return Err(invalid(bytes, at, "expected a colon"));
        }
        Ok(skip_space(bytes, at + 1))
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8], start: usize, kind: Kind) -> Result<usize, Fault> {
        let (mut from, mut is_escaped) = (start + 1, false);
        loop {
            let at = SPECIAL.find(bytes, from).unwrap_or(bytes.len());
            match bytes.get(at) {
                Some(b'"') => return Ok(self.push(kind, start..at + 1, is_escaped)),
                Some(b'\\') => {
                    let (_, length) = read_escape(&bytes[at..])
                        .ok_or_else(|| invalid(bytes, at + 1, "a string has an invalid escape"))?;
                    (from, is_escaped) = (at + length, true);
                }
                _ => return Err(invalid(bytes, at, "a string holds a line break or control character")),
            }
        }
    }

    #[inline(always)]
    fn literal(&mut self, bytes: &[u8], start: usize) -> Result<usize, Fault> {
        // Python writes the last three, although the standard has no such numbers.
        const WORDS: [(&str, Kind); 6] = [
            ("null", Kind::Null),
            ("true", Kind::Boolean),
            ("false", Kind::Boolean),
            ("NaN", Kind::Number),
            ("Infinity", Kind::Number),
            ("-Infinity", Kind::Number),
        ];
        let rest = &bytes[start.min(bytes.len())..];
        let (end, kind) = match json_number_end(bytes, start.min(bytes.len())) {
            Some(end) => (end, Kind::Number),
            None => match WORDS.iter().find(|(word, _)| rest.starts_with(word.as_bytes())) {
                Some((word, kind)) => (start + word.len(), *kind),
                None if self.allows_pins && rest.first() == Some(&(PIN as u8)) => (start + 1, Kind::Pin),
                None => return Err(invalid(bytes, start, "expected a value")),
            },
        };
        // Otherwise a phone number such as 555-0132 would pass as two values.
        if self.closers.is_empty()
            && bytes.get(end).is_some_and(|byte| !byte.is_ascii_whitespace() && !b",]".contains(byte))
        {
            return Err(invalid(bytes, end, "expected a value"));
        }
        Ok(self.push(kind, start..end, false))
    }

    /// Whether there is surely no white space between the tokens.
    pub fn is_compact(&self) -> bool {
        let is_tight = |pair: &[Token]| {
            let has_no_separator = matches!(pair[0].kind, Kind::Object | Kind::Array) || pair[1].kind == Kind::Close;
            pair[1].start - pair[0].end == u32::from(!has_no_separator)
        };
        self.tokens.windows(2).all(is_tight)
    }

    /// The index of the token after the value at `index`.
    pub fn after(&self, mut index: usize) -> usize {
        let mut depth = 0usize;
        loop {
            match self.tokens[index].kind {
                Kind::Object | Kind::Array => depth += 1,
                Kind::Close => depth -= 1,
                _ => {}
            }
            index += 1;
            if depth == 0 {
                return index;
            }
        }
    }

    /// The indexes of the keys of the object at `index`, or of the elements of the array.
    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        let key = usize::from(self.tokens[index].kind == Kind::Object);
        let unless_closed = |index: usize| (self.tokens[index].kind != Kind::Close).then_some(index);
        std::iter::successors(unless_closed(index + 1), move |&child| unless_closed(self.after(child + key)))
    }

    /// The text of the value at `index`.
    #[inline]
    pub fn raw<'a>(&self, text: &'a str, index: usize) -> &'a str {
        &text[self.extent(index)]
    }

    #[inline]
    pub fn extent(&self, index: usize) -> Range<usize> {
        self.tokens[index].range().start..self.tokens[self.after(index) - 1].range().end
    }
}

/// Appends valid JSON without the white space between its tokens.
pub fn push_compact(json: &str, out: &mut String) {
    let bytes = json.as_bytes();
    let (mut copied, mut at) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'"' {
            at = super::cut::skip_string(bytes, at).unwrap_or(bytes.len());
        } else if byte.is_ascii_whitespace() {
            out.push_str(&json[copied..at]);
            at = skip_space(bytes, at + 1);
            copied = at;
        } else {
            at += 1;
        }
    }
    out.push_str(&json[copied..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grammar_agrees_with_serde_json() {
        let parts = [
            "{", "}", "[", "]", ",", ":", "\"a\"", "\"\\n\"", "\"", "\\", "1", "0", "-", ".", "e", " ", "\n", "null",
            "true", "\"k\":",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        let mut valid = 0;
        for _ in 0..60_000 {
            let text: String = (0..random.usize(1..8)).map(|_| *random.choice(&parts).unwrap()).collect();
            let text = text.trim();
            let ours = Tape::default().read(text, 0, 100).is_ok_and(|end| end == text.len());
            assert_eq!(ours, serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(), "{text:?}");
            valid += usize::from(ours);
        }
        assert!(valid > 1000);
    }
}
