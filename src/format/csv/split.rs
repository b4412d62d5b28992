//! Finds rows and cells. A quote opens a cell only at its start, so `5'11"` is plain text.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr2};

use crate::base::fault::{Cause, Fault};
use crate::base::simd::ByteSet;
use crate::base::value::Edits;
use crate::format::chunk::{Splice, after_line_break};

/// Whether the quote at `at`, which is outside any quoted cell, opens one.
#[inline]
fn opens_cell(bytes: &[u8], rows_start: usize, at: usize, delimiter: u8) -> bool {
    let before = bytes[rows_start..at].iter().rfind(|&&byte| byte != b' ' || byte == delimiter);
    before.is_none_or(|&byte| byte == delimiter || byte == b'\n' || byte == b'\r')
}

/// The library's search is the quicker one only over some distance.
#[inline(always)]
fn next_quote(bytes: &[u8], from: usize) -> Option<usize> {
    match ByteSet::of([b'"']).mask(bytes.get(from..)?) {
        0 => memchr(b'"', bytes.get(from + 64..)?).map(|offset| from + 64 + offset),
        mask => Some(from + mask.trailing_zeros() as usize),
    }
}

/// The quote that closes the one at `open`.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let at = next_quote(bytes, from)?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        from = at + 2;
    }
}

/// The end of the last row whose line break starts `within`, which begins at the start of a row.
pub fn last_row_end(bytes: &[u8], within: Range<usize>, delimiter: u8) -> Option<usize> {
    // Line breaks are looked for afterwards, from the end, so that only the quotes need a visit.
    let (mut quoted, mut at) = (Vec::new(), within.start);
    while let Some(quote) = next_quote(&bytes[..within.end], at) {
        at = quote + 1;
        if opens_cell(bytes, within.start, quote, delimiter) {
            at = closing_quote(bytes, quote).map_or(within.end, |close| close + 1);
            quoted.push(quote..at);
        }
    }
    let mut end = within.end;
    for cell in quoted.into_iter().rev().chain(std::iter::once(within.start..within.start)) {
        if let Some(offset) = memrchr2(b'\n', b'\r', bytes.get(cell.end..end).unwrap_or_default()) {
            return Some(after_line_break(bytes, cell.end + offset));
        }
        end = cell.start;
    }
    None
}

/// One row: where each of its cells ends.
#[derive(Default)]
pub struct Row {
    pub start: usize,
    ends: Vec<usize>,
    /// Where the next row starts.
    pub next: usize,
    /// Some cell goes on after its closing quote.
    has_careless_quote: bool,
}

impl Row {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// A cell with its quotes and padding.
    #[inline]
    pub fn extent(&self, index: usize) -> Range<usize> {
        (if index == 0 { self.start } else { self.ends[index - 1] + 1 })..self.ends[index]
    }

    #[inline(always)]
    pub fn cell<'a>(&self, text: &'a str, index: usize) -> Cell<'a> {
        let range = self.extent(index);
        let raw = &text[range.clone()];
        let is_plain = |byte: &u8| (b'#'..=b'~').contains(byte);
        if raw.as_bytes().first().is_none_or(is_plain) && raw.as_bytes().last().is_none_or(is_plain) {
            return Cell { content: raw, range, is_quoted: false };
        }
        self.dressed_cell(raw, range.start)
    }

    fn dressed_cell<'a>(&self, raw: &'a str, mut start: usize) -> Cell<'a> {
        let mut content = raw;
        if !matches!(raw.as_bytes(), [b'"', .., b'"']) {
            content = raw.trim_matches([' ', '\t', '\u{a0}']);
            start += raw.len() - raw.trim_start_matches([' ', '\t', '\u{a0}']).len();
        }
        let is_quoted = raw.bytes().find(|&byte| byte != b' ') == Some(b'"')
            && (!self.has_careless_quote || closing_quote(content.as_bytes(), 0) == Some(content.len() - 1));
        if is_quoted {
            (content, start) = (&content[1..content.len() - 1], start + 1);
        }
        Cell { content, range: start..start + content.len(), is_quoted }
    }

    /// Notes a cell's end for each bit of the block. It does eight at a time whether or not there
    /// are as many, since a wrong guess at the end of a loop costs more than that.
    #[inline(always)]
    fn push_ends(&mut self, block: usize, mut mask: u64) {
        let width = self.ends.len() + mask.count_ones() as usize;
        loop {
            self.ends.extend([(); 8].map(|()| {
                let end = block + mask.trailing_zeros() as usize;
                mask &= mask.wrapping_sub(1);
                end
            }));
            if mask == 0 {
                return self.ends.truncate(width);
            }
        }
    }

    pub fn cells<'a>(&self, text: &'a str) -> impl Iterator<Item = Cell<'a>> {
        (0..self.width()).map(move |index| self.cell(text, index))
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
    /// The 64 bytes at `block` have a bit in one of the masks for each mark that is still to be visited.
    block: usize,
    delimiters: u64,
    quotes_and_breaks: u64,
    at: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a str, start: usize, delimiter: u8) -> Self {
        let mut splitter =
            Self { bytes: text.as_bytes(), delimiter, block: start, delimiters: 0, quotes_and_breaks: 0, at: start };
        splitter.load(start);
        splitter
    }

    #[inline(always)]
    fn load(&mut self, block: usize) {
        let bytes = &self.bytes[block..];
        self.block = block;
        self.delimiters = ByteSet::of([self.delimiter]).mask(bytes);
        self.quotes_and_breaks = ByteSet::of([b'"', b'\n', b'\r']).mask(bytes);
    }

    /// Ends a cell at each delimiter on the way.
    #[inline(always)]
    fn next_quote_or_break(&mut self, row: &mut Row) -> Option<usize> {
        while self.quotes_and_breaks == 0 {
            row.push_ends(self.block, std::mem::take(&mut self.delimiters));
            self.load(Some(self.block + 64).filter(|&block| block < self.bytes.len())?);
        }
        let (at, before) = (self.block + self.quotes_and_breaks.trailing_zeros() as usize, self.quotes_and_breaks - 1);
        row.push_ends(self.block, self.delimiters & (self.quotes_and_breaks ^ before));
        self.delimiters &= !(self.quotes_and_breaks ^ before);
        self.quotes_and_breaks &= before;
        Some(at)
    }

    #[inline(always)]
    fn skip_to(&mut self, at: usize) {
        if at - self.block < 64 {
            self.delimiters &= u64::MAX << (at - self.block);
            self.quotes_and_breaks &= u64::MAX << (at - self.block);
        } else {
            self.load(at);
        }
    }

    /// Reads the next row into `row`, and says whether there was one.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Fault> {
        (row.start, row.has_careless_quote) = (self.at, false);
        row.ends.clear();
        if self.at == self.bytes.len() {
            return Ok(false);
        }
        let end = loop {
            let Some(at) = self.next_quote_or_break(row) else { break self.bytes.len() };
            match self.bytes[at] {
                b'"' if opens_cell(self.bytes, row.start, at, self.delimiter) => self.skip_quoted(at, row)?,
                b'"' => {}
                _ => break at,
            }
        };
        row.ends.push(end);
        self.at = after_line_break(self.bytes, end);
        if self.at > end + 1 {
            self.skip_to(self.at);
        }
        row.next = self.at;
        Ok(true)
    }

    fn skip_quoted(&mut self, open: usize, row: &mut Row) -> Result<(), Fault> {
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
        row.has_careless_quote |= !ends_cell;
        self.skip_to(close + 1);
        Ok(())
    }
}

/// Whether what follows `from` can stand in a cell as it is.
#[inline(always)]
pub fn is_plain(bytes: &[u8], from: usize, delimiter: u8) -> bool {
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

    /// Replaces the changed parts of `value` where they stand, if that needs no thought about quotes.
    #[inline]
    pub fn splice_spans(&self, value: &str, edits: &Edits, delimiter: u8, splice: &mut Splice) -> bool {
        // A cell such as `"Big" Jim` could lose the second of its quotes.
        let opens_a_quote = !self.is_quoted && value.starts_with('"');
        if opens_a_quote
            || !is_plain(edits.text.as_bytes(), 0, delimiter)
            || edits.spans().any(|(_, new)| new.trim_ascii().is_empty())
        {
            return false;
        }
        let (mut counted, mut shift) = (0, self.range.start);
        let mut place = |at: usize| {
            if shift < self.range.end - value.len() {
                shift += memchr::memchr_iter(b'"', &value.as_bytes()[std::mem::replace(&mut counted, at)..at]).count();
            }
            at + shift
        };
        edits
            .spans()
            .for_each(|(span, new)| splice.replace(place(span.range.start)..place(span.range.end)).push_str(new));
        true
    }

    /// The same as [`Cell::push_new`] for what has been appended since `start`.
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
