//! Finds rows and cells. A quote opens a cell only at its start, so `5'11"` is plain text.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr2};

use crate::base::fault::{Cause, Fault};
use crate::base::simd::ByteSet;
use crate::format::chunk::after_line_break;

/// Whether the quote at `at`, which is outside any quoted cell, opens one.
#[inline]
fn opens_cell(bytes: &[u8], rows_start: usize, at: usize, delimiter: u8) -> bool {
    let before = bytes[rows_start..at].iter().rfind(|&&byte| byte != b' ' || byte == delimiter);
    before.is_none_or(|&byte| byte == delimiter || byte == b'\n' || byte == b'\r')
}

/// The quote that closes the one at `open`.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let at = ByteSet::of([b'"']).find(bytes, from)?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        from = at + 2;
    }
}

/// The end of the last row whose line break starts `within`, which begins at the start of a row.
pub fn last_row_end(bytes: &[u8], within: Range<usize>, delimiter: u8) -> Option<usize> {
    let mut last_break = None;
    let mut at = within.start;
    while at < within.end {
        let quote = memchr(b'"', &bytes[at..within.end]).map_or(within.end, |offset| at + offset);
        last_break = memrchr2(b'\n', b'\r', &bytes[at..quote]).map(|offset| at + offset).or(last_break);
        at = if quote < within.end && opens_cell(bytes, within.start, quote, delimiter) {
            closing_quote(bytes, quote).map_or(within.end, |close| close + 1)
        } else {
            quote + 1
        };
    }
    last_break.map(|at| after_line_break(bytes, at))
}

/// One row: where each of its cells ends.
#[derive(Default)]
pub struct Row {
    pub start: usize,
    ends: Vec<usize>,
    /// Where the next row starts.
    pub next: usize,
}

impl Row {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// A cell with its quotes and padding.
    #[inline]
    pub fn cell(&self, index: usize) -> Range<usize> {
        (if index == 0 { self.start } else { self.ends[index - 1] + 1 })..self.ends[index]
    }

    pub fn cells<'a>(&self, text: &'a str) -> impl Iterator<Item = Cell<'a>> {
        (0..self.width()).map(move |index| Cell::at(text, self.cell(index)))
    }

    /// Whether no cell holds anything, as in the empty rows of a spreadsheet.
    #[inline]
    pub fn is_blank(&self, text: &str) -> bool {
        !text.as_bytes()[self.start].is_ascii_alphanumeric() && self.cells(text).all(|cell| cell.content.is_empty())
    }
}

/// Reads rows one after another.
pub struct Splitter<'a> {
    bytes: &'a [u8],
    delimiter: u8,
    marks: ByteSet<4>,
    /// The 64 bytes at `block` have a bit in `mask` for each mark that is still to be visited.
    block: usize,
    mask: u64,
    at: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a str, start: usize, delimiter: u8) -> Self {
        let marks = ByteSet::of([delimiter, b'"', b'\n', b'\r']);
        let bytes = text.as_bytes();
        Self { bytes, delimiter, marks, block: start, mask: marks.mask(&bytes[start..]), at: start }
    }

    #[inline(always)]
    fn next_mark(&mut self) -> Option<usize> {
        while self.mask == 0 {
            self.block += 64;
            self.mask = self.marks.mask(self.bytes.get(self.block..)?);
        }
        let at = self.block + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(at)
    }

    #[inline(always)]
    fn skip_to(&mut self, at: usize) {
        if at - self.block < 64 {
            self.mask &= u64::MAX << (at - self.block);
        } else {
            (self.block, self.mask) = (at, self.marks.mask(&self.bytes[at..]));
        }
    }

    /// Reads the next row into `row`, and says whether there was one.
    #[inline]
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Fault> {
        row.start = self.at;
        row.ends.clear();
        if self.at == self.bytes.len() {
            return Ok(false);
        }
        let end = loop {
            let Some(at) = self.next_mark() else { break self.bytes.len() };
            match self.bytes[at] {
                byte if byte == self.delimiter => row.ends.push(at),
                b'"' if opens_cell(self.bytes, row.start, at, self.delimiter) => self.skip_quoted(at)?,
                b'"' => {}
                _ => break at,
            }
        };
        row.ends.push(end);
        self.at = after_line_break(self.bytes, end);
        if self.at > end + 1 {
            self.next_mark();
        }
        row.next = self.at;
        Ok(true)
    }

    fn skip_quoted(&mut self, open: usize) -> Result<(), Fault> {
        let close = closing_quote(self.bytes, open).ok_or(Cause::UnclosedQuote)?;
        let after = self.bytes[close + 1..].iter().find(|&&byte| byte != b' ' || byte == self.delimiter);
        let ends_cell = after.is_none_or(|&byte| byte == self.delimiter || byte == b'\n' || byte == b'\r');
        // `"Big" Jim` is careless but clear. Across lines, it is a stray quote that has swallowed rows.
        // Many tools write tabs between cells and never quote, so there even a quote that closes well is doubted.
        let inside = &self.bytes[open..close];
        let may_be_stray = !ends_cell || self.delimiter == b'\t' && inside.contains(&b'\t');
        if may_be_stray && memchr2(b'\n', b'\r', inside).is_some() {
            return Err(Cause::UnclosedQuote.into());
        }
        self.skip_to(close + 1);
        Ok(())
    }
}

/// Whether what follows `from` can stand in a cell as it is.
#[inline(always)]
fn is_plain(bytes: &[u8], from: usize, delimiter: u8) -> bool {
    ByteSet::of([delimiter, b'"', b'\n', b'\r']).find(bytes, from).is_none()
}

/// A cell without its padding and quotes.
pub struct Cell<'a> {
    /// With any quotes still doubled.
    pub content: &'a str,
    pub range: Range<usize>,
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub fn at(text: &'a str, range: Range<usize>) -> Self {
        let raw = &text[range.clone()];
        let is_plain = |byte: &u8| (b'#'..=b'~').contains(byte);
        if raw.as_bytes().first().is_none_or(is_plain) && raw.as_bytes().last().is_none_or(is_plain) {
            return Self { content: raw, range, is_quoted: false };
        }
        Self::dressed(raw, range.start)
    }

    fn dressed(raw: &'a str, mut start: usize) -> Self {
        let mut content = raw.trim_matches([' ', '\t', '\u{a0}']);
        start += raw.len() - raw.trim_start_matches([' ', '\t', '\u{a0}']).len();
        let is_quoted = raw.trim_start_matches(' ').starts_with('"')
            && closing_quote(content.as_bytes(), 0) == Some(content.len() - 1);
        if is_quoted {
            (content, start) = (&content[1..content.len() - 1], start + 1);
        }
        Self { content, range: start..start + content.len(), is_quoted }
    }

    #[inline(always)]
    pub fn value<'b>(&self, scratch: &'b mut String) -> &'b str
    where
        'a: 'b,
    {
        if !self.is_quoted || memchr(b'"', self.content.as_bytes()).is_none() {
            return self.content;
        }
        self.unescaped(scratch)
    }

    fn unescaped<'b>(&self, scratch: &'b mut String) -> &'b str {
        scratch.clear();
        let mut rest = self.content;
        while let Some(at) = memchr(b'"', rest.as_bytes()) {
            scratch.push_str(&rest[..=at]);
            rest = &rest[at + 2..];
        }
        scratch.push_str(rest);
        scratch
    }

    pub fn to_value(&self) -> String {
        self.value(&mut String::new()).to_owned()
    }

    /// Whether it is the null that MySQL and PostgreSQL write.
    #[inline]
    pub fn is_null(&self) -> bool {
        self.content == "\\N"
    }

    #[inline]
    pub fn has_no_value(&self) -> bool {
        self.content.is_empty() || self.is_null()
    }

    /// Appends what replaces the cell's content, in quotes if it needs them and has none.
    #[inline]
    pub fn push_new(&self, new: &str, delimiter: u8, out: &mut String) {
        if is_plain(new.as_bytes(), 0, delimiter) { out.push_str(new) } else { self.push_quoted(new, delimiter, out) }
    }

    /// The same for what has been appended since `start`.
    #[inline(always)]
    pub fn quote_new(&self, start: usize, delimiter: u8, out: &mut String) {
        if !is_plain(out.as_bytes(), start, delimiter) {
            self.push_quoted(&out.split_off(start), delimiter, out);
        }
    }

    fn push_quoted(&self, new: &str, delimiter: u8, out: &mut String) {
        let bytes = new.as_bytes();
        let breaks_row = ByteSet::of([delimiter, b'\n', b'\r']).find(bytes, 0).is_some();
        if !self.is_quoted && !breaks_row && !new.trim_start_matches(' ').starts_with('"') {
            return out.push_str(new);
        }
        let quote = if self.is_quoted { "" } else { "\"" };
        out.push_str(quote);
        let mut copied = 0;
        for at in memchr::memchr_iter(b'"', bytes) {
            out.push_str(&new[copied..=at]);
            copied = at;
        }
        out.push_str(&new[copied..]);
        out.push_str(quote);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::random_text;

    fn rows(text: &str) -> Result<Vec<(Vec<String>, usize)>, Fault> {
        let (mut splitter, mut row, mut rows) = (Splitter::new(text, 0, b','), Row::default(), Vec::new());
        while splitter.read(&mut row)? {
            rows.push((row.cells(text).map(|cell| cell.to_value()).collect(), row.next));
        }
        Ok(rows)
    }

    #[test]
    fn what_the_csv_crate_writes_is_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut cell =
                || random_text(&mut random, &["a", "é", ",", "\"", "\n", "\r", "x y", "0123456789abcdef"], 9);
            let table: Vec<Vec<String>> = (0..5).map(|_| (0..3).map(|_| cell()).collect()).collect();
            let mut writer = csv::Writer::from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            assert_eq!(rows(&text).unwrap().into_iter().map(|(cells, _)| cells).collect::<Vec<_>>(), table);
        }
    }

    #[test]
    fn the_cutter_ends_chunks_only_where_the_splitter_ends_rows() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let text = random_text(&mut random, &["a", ",", "\"", "\"", "\n", "\r", " "], 40);
            let Ok(rows) = rows(&text) else { continue };
            for limit in 0..text.len() {
                if let Some(end) = last_row_end(text.as_bytes(), 0..limit, b',') {
                    assert!(rows.iter().any(|(_, next)| *next == end), "{text:?} cut at {end}");
                }
            }
        }
    }

    #[test]
    fn stray_quotes_do_not_merge_rows() {
        let cells: Vec<_> =
            rows("5'11\",a\n6'1\", \"b,c\" \n\"Big\" Jim,d").unwrap().into_iter().map(|(cells, _)| cells).collect();
        assert_eq!(cells, [["5'11\"", "a"], ["6'1\"", "b,c"], ["\"Big\" Jim", "d"]]);
        assert!(rows("\"Bob,a\n\"Al\",b\n").is_err());
    }
}
