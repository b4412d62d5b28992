//! Finds where JSON records end. It trusts the grammar, which is checked later, chunk by chunk.

use std::ops::Range;
use std::sync::Arc;

use super::string::unescape;
use super::tape::PIN;
use super::{Split, Values};
use crate::base::fault::{Cause, Fault};
use crate::base::simd::ByteSet;
use crate::format::OnBadRecord;
use crate::format::chunk::{BYTE_ORDER_MARK, Cut, Cutter};

#[inline(always)]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

#[inline]
pub fn skip_string(bytes: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let at = ByteSet::of([b'"', b'\\']).find(bytes, from)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        from = at + 2;
    }
}

/// Where the value at `start` ends, if it does within `bytes`.
pub fn skip_value(bytes: &[u8], start: usize, at_end: bool) -> Option<usize> {
    const MARKS: ByteSet<6> = ByteSet::of([b'"', b'\\', b'{', b'}', b'[', b']']);
    if !matches!(bytes.get(start)?, b'"' | b'{' | b'[') {
        let is_end = |byte: &u8| byte.is_ascii_whitespace() || b",]}".contains(byte);
        let length = bytes[start + 1..].iter().position(is_end);
        return length.map(|length| start + 1 + length).or(at_end.then_some(bytes.len()));
    }
    let (mut depth, mut in_string, mut escaped_at) = (0usize, false, usize::MAX);
    for block in (start..bytes.len()).step_by(64) {
        let mut mask = MARKS.mask(&bytes[block..]);
        while mask != 0 {
            let at = block + mask.trailing_zeros() as usize;
            mask &= mask - 1;
            match bytes[at] {
                _ if at == escaped_at => {}
                b'"' => in_string = !in_string,
                b'\\' => escaped_at = at + 1,
                _ if in_string => {}
                b'{' | b'[' => depth += 1,
                _ => depth -= 1,
            }
            if depth == 0 && !in_string {
                return Some(at + 1);
            }
        }
    }
    None
}

/// Where each value from `start` on ends, with the white space after it.
fn value_ends(bytes: &[u8], start: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(skip_space(bytes, start)), |&at| {
        skip_value(bytes, at, false).map(|end| skip_space(bytes, end))
    })
    .skip(1)
}

/// Where the last value that is known to be whole ends.
pub fn whole_values_end(bytes: &[u8]) -> usize {
    value_ends(bytes, 0).last().unwrap_or(0).max(last_line_between_values(bytes).unwrap_or(0))
}

/// The start of the last value that follows a line break. It takes no parsing: within one value,
/// a line break always has a comma, colon or bracket on one side.
fn last_line_between_values(bytes: &[u8]) -> Option<usize> {
    let mut end = bytes.len();
    loop {
        let line_break = memchr::memrchr(b'\n', &bytes[..end])?;
        let (before, after) =
            (bytes[..line_break].iter().rposition(|byte| !byte.is_ascii_whitespace())?, skip_space(bytes, line_break));
        if !b",:[{".contains(&bytes[before]) && bytes.get(after).is_some_and(|byte| !b",:]}".contains(byte)) {
            return Some(after);
        }
        end = before;
    }
}

/// Whether anything but white space stands on the last line.
pub fn ends_mid_line(bytes: &[u8], starts_mid_line: bool) -> bool {
    bytes
        .iter()
        .rfind(|&&byte| byte == b'\n' || !byte.is_ascii_whitespace())
        .map_or(starts_mid_line, |&byte| byte != b'\n')
}

/// A stretch of a chunk.
pub enum Piece {
    /// Top-level values.
    Values { range: Range<usize>, starts_mid_line: bool },
    /// Elements of the array that `path` leads to. All but the array's first follow a comma.
    Elements { range: Range<usize>, path: Arc<[String]>, starts_array: bool },
    /// What lies around and between such arrays.
    Wrapper(Box<Wrapper>),
}

/// With `opener` before it and `closer` after it, the range is a whole JSON value, in which a
/// [`PIN`] stands for the records.
pub struct Wrapper {
    pub range: Range<usize>,
    pub opener: String,
    pub closer: String,
    /// Counts the wrapper pieces of one document.
    pub number: usize,
    pub has_other_members: bool,
}

#[derive(Clone)]
struct OpenArray {
    /// The keys that lead to it, as written.
    keys: Vec<String>,
    path: Arc<[String]>,
    has_elements: bool,
    wrappers: usize,
}

pub struct ValueCutter<'a> {
    values: &'a Values,
    array: Option<OpenArray>,
    is_first: bool,
    is_mid_line: bool,
}

/// Why a piece could not be completed.
enum Stop {
    NeedsMore,
    Invalid(&'static str),
}

impl<'a> ValueCutter<'a> {
    pub fn new(values: &'a Values) -> Self {
        Self { values, array: None, is_first: true, is_mid_line: false }
    }

    fn cut_values(&self, bytes: &[u8], start: usize) -> usize {
        if let Some(end) = last_line_between_values(bytes) {
            return end;
        }
        if self.values.is_lines && self.values.options.on_bad_record == OnBadRecord::Skip {
            return 0;
        }
        value_ends(bytes, start).take_while(|&end| end < bytes.len()).last().unwrap_or(0)
    }

    /// Adds the next value or wrapper to `pieces`, and returns where it ends.
    fn step(&mut self, bytes: &[u8], start: usize, at_end: bool, pieces: &mut Vec<Piece>) -> Result<usize, Stop> {
        let at = skip_space(bytes, start);
        let Some(array) = &mut self.array else { return self.top_level(bytes, start, at_end, pieces) };
        let value = match bytes.get(at).ok_or(Stop::NeedsMore)? {
            b']' => {
                let keys = array.keys.clone();
                return self.wrapper(bytes, start..at + 1, keys, pieces);
            }
            b',' if array.has_elements => skip_space(bytes, at + 1),
            _ if array.has_elements => return Err(Stop::Invalid("expected a comma or a closing bracket")),
            _ => at,
        };
        let end = skip_value(bytes, value, false).ok_or(Stop::NeedsMore)?;
        match pieces.last_mut() {
            Some(Piece::Elements { range, .. }) => range.end = end,
            _ => pieces.push(Piece::Elements {
                range: start..end,
                path: array.path.clone(),
                starts_array: !array.has_elements,
            }),
        }
        array.has_elements = true;
        Ok(end)
    }

    fn top_level(&mut self, bytes: &[u8], start: usize, at_end: bool, pieces: &mut Vec<Piece>) -> Result<usize, Stop> {
        let at = skip_space(bytes, start);
        let end = match bytes.get(at) {
            None => at,
            Some(b'[') => return self.open_array(bytes, Wrapper::at(start..at + 1), Vec::new(), pieces),
            Some(b'{') if self.values.split != Split::TopLevel => {
                let before = pieces.len();
                let end = self.wrapper(bytes, start..at + 1, vec![String::new()], pieces)?;
                if self.array.is_some() {
                    return Ok(end);
                }
                // It held no array of records, so it is a record itself.
                pieces.truncate(before);
                end
            }
            Some(_) => skip_value(bytes, at, at_end).ok_or(Stop::NeedsMore)?,
        };
        let end = skip_space(bytes, end);
        if end == bytes.len() && !at_end {
            return Err(Stop::NeedsMore);
        }
        pieces.push(Piece::Values { range: start..end, starts_mid_line: false });
        Ok(end)
    }

    /// Walks the members of the open objects, which have a key each in `keys`, as far as the next
    /// array of records or the end of the document.
    fn wrapper(
        &mut self,
        bytes: &[u8],
        range: Range<usize>,
        mut keys: Vec<String>,
        pieces: &mut Vec<Piece>,
    ) -> Result<usize, Stop> {
        let mut wrapper = Wrapper::at(range);
        if let Some(array) = &self.array {
            wrapper.opener =
                array.keys.iter().map(|key| format!("{{\"{key}\":")).collect::<String>() + &format!("[{PIN}");
            wrapper.number = array.wrappers;
        }
        while let Some(current) = keys.last_mut() {
            let at = skip_space(bytes, wrapper.range.end);
            wrapper.range.end = at + 1;
            match bytes.get(at).ok_or(Stop::NeedsMore)? {
                b',' => continue,
                b'}' => _ = keys.pop(),
                b'"' => {
                    let key_end = skip_string(bytes, at).ok_or(Stop::NeedsMore)?;
                    *current = String::from_utf8_lossy(&bytes[at + 1..key_end - 1]).into();
                    let value = skip_space(bytes, skip_space(bytes, key_end) + 1);
                    wrapper.range.end = value + 1;
                    match bytes.get(value).ok_or(Stop::NeedsMore)? {
                        b'[' if self.leads_to_records(&keys, true) => {
                            return self.open_array(bytes, wrapper, keys, pieces);
                        }
                        b'{' if self.leads_to_records(&keys, false) => keys.push(String::new()),
                        _ => {
                            wrapper.range.end = skip_value(bytes, value, false).ok_or(Stop::NeedsMore)?;
                            wrapper.has_other_members = true;
                        }
                    }
                }
                _ => return Err(Stop::Invalid("expected a key in double quotes")),
            }
        }
        self.array = None;
        Ok(wrapper.add_to(pieces))
    }

    fn leads_to_records(&self, keys: &[String], directly: bool) -> bool {
        match &self.values.split {
            Split::At(path) => {
                let is_on_the_way =
                    keys.iter().zip(path).all(|(key, wanted)| unescape(key, &mut String::new()) == wanted);
                is_on_the_way && if directly { keys.len() == path.len() } else { keys.len() < path.len() }
            }
            _ => keys.len() < self.values.options.limits.max_depth,
        }
    }

    fn open_array(
        &mut self,
        bytes: &[u8],
        mut wrapper: Wrapper,
        keys: Vec<String>,
        pieces: &mut Vec<Piece>,
    ) -> Result<usize, Stop> {
        wrapper.range.end = skip_space(bytes, wrapper.range.end);
        bytes.get(wrapper.range.end).ok_or(Stop::NeedsMore)?;
        wrapper.closer = format!("{PIN}]{}", "}".repeat(keys.len()));
        let path = keys.iter().map(|key| unescape(key, &mut String::new()).to_owned()).collect();
        self.array = Some(OpenArray { keys, path, has_elements: false, wrappers: wrapper.number + 1 });
        Ok(wrapper.add_to(pieces))
    }
}

impl Wrapper {
    fn at(range: Range<usize>) -> Self {
        Self { range, opener: String::new(), closer: String::new(), number: 0, has_other_members: false }
    }

    fn add_to(self, pieces: &mut Vec<Piece>) -> usize {
        let end = self.range.end;
        pieces.push(Piece::Wrapper(Box::new(self)));
        end
    }
}

impl Cutter for ValueCutter<'_> {
    fn is_within_record(&self) -> bool {
        self.array.is_some()
    }

    fn cut(&mut self, bytes: &[u8], at_end: bool) -> Result<Cut, Fault> {
        let has_mark = self.is_first && bytes.starts_with(BYTE_ORDER_MARK.as_bytes());
        let start = if has_mark { BYTE_ORDER_MARK.len() } else { 0 };
        let mut cut = Cut::default();
        if self.values.split == Split::Never {
            cut.length = if at_end { bytes.len() } else { self.cut_values(bytes, start) };
            cut.pieces.push(Piece::Values { range: start..cut.length, starts_mid_line: self.is_mid_line });
            self.is_mid_line = ends_mid_line(&bytes[start.min(cut.length)..cut.length], self.is_mid_line);
        }
        while self.values.split != Split::Never && (cut.length < bytes.len() || self.array.is_some()) {
            match self.step(bytes, cut.length.max(start), at_end, &mut cut.pieces) {
                Ok(end) => cut.length = end,
                // What is whole goes first, so that the fault gets the number of its record.
                Err(_) if cut.length > 0 => break,
                Err(Stop::NeedsMore) if !at_end => break,
                Err(Stop::NeedsMore) => return Err(Cause::Json("it is cut short").into()),
                Err(Stop::Invalid(expected)) => return Err(Cause::Json(expected).into()),
            }
        }
        self.is_first &= cut.length == 0;
        Ok(cut)
    }
}
