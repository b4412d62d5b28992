//! Works out the separator, the titles and the header from the first rows.

use std::cell::OnceCell;

use super::Table;
use super::split::{Row, Splitter};
use crate::base::date::WrittenDate;
use crate::base::fault::Fault;
use crate::base::value::is_placeholder;
use crate::format::chunk::{BYTE_ORDER_MARK, after_line_break};
use crate::format::{Format, Hints, ReadOptions};

/// In order of preference.
const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
const JUDGED_ROWS: usize = 100;
const JUDGED_COLUMNS: usize = 200;
const JUDGED_CELL_BYTES: usize = 200;
const MAX_TITLE_ROWS: usize = 30;

/// A row that is not blank.
struct Line {
    start: usize,
    next: usize,
    width: usize,
    filled: usize,
    /// The first [`JUDGED_COLUMNS`] of them.
    cells: Vec<String>,
    follows_blank: bool,
    known_names: OnceCell<usize>,
}

impl Line {
    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#')
    }

    fn known_names(&self, hints: &dyn Hints) -> usize {
        *self.known_names.get_or_init(|| self.cells.iter().filter(|cell| hints.is_column_name(cell)).count())
    }
}

/// The rows as one delimiter would have them.
struct Reading {
    delimiter: u8,
    /// From the first row of the table on.
    lines: Vec<Line>,
    titles: usize,
}

impl Reading {
    fn new(text: &str, start: usize, at_end: bool, delimiter: u8, hints: &dyn Hints) -> Self {
        let (mut splitter, mut row) = (Splitter::new(text, start, delimiter), Row::default());
        let (mut lines, mut follows_blank, mut scratch) = (Vec::new(), false, String::new());
        while lines.len() < JUDGED_ROWS && splitter.read(&mut row).unwrap_or(false) && (at_end || row.next < text.len())
        {
            let filled = row.cells(text).filter(|cell| !cell.content.is_empty()).count();
            if filled > 0 {
                let shortened = |value: &str| value[..value.floor_char_boundary(JUDGED_CELL_BYTES)].to_owned();
                let cells = row
                    .cells(text)
                    .take(JUDGED_COLUMNS)
                    .map(|cell| shortened(cell.value(&mut scratch).trim()))
                    .collect();
                lines.push(Line {
                    start: row.start,
                    next: row.next,
                    width: row.width(),
                    filled,
                    cells,
                    follows_blank,
                    known_names: OnceCell::new(),
                });
            }
            follows_blank = filled == 0;
        }
        let titles = count_titles(&lines, hints);
        Self { delimiter, lines: lines.split_off(titles), titles }
    }

    fn width(&self) -> usize {
        self.lines.first().map_or(0, |line| line.width)
    }

    /// In tenths, the share of rows that are as wide as the first.
    fn evenness(&self) -> usize {
        10 * self.lines.iter().filter(|line| line.width == self.width()).count() / self.lines.len().max(1)
    }
}

/// The number of rows above the table. When in doubt it is none: a table whose header is taken
/// for a title escapes its column rules, while the opposite mistake fails on a ragged row.
fn count_titles(lines: &[Line], hints: &dyn Hints) -> usize {
    let comments = lines.iter().take_while(|line| line.is_comment()).count();
    let comments = match lines.get(comments) {
        Some(first) if lines[..comments].iter().all(|line| line.width != first.width) => comments,
        _ => 0,
    };
    let mut titles = comments;
    for index in comments + 1..lines.len().min(MAX_TITLE_ROWS + 1) {
        let (above, line, below) = (&lines[..index], &lines[index], &lines[index + 1..]);
        let most_known = || above[comments..].iter().map(|title| title.known_names(hints)).max().unwrap_or(0);
        let is_set_apart = |at: usize| lines[at + 1..=index].iter().any(|line| line.follows_blank);
        let is_labelled = |title: &Line| title.is_comment() || title.cells.iter().any(|cell| cell.contains(':'));
        let alone_has_names = || {
            index <= 2
                && most_known() == 0
                && 3 * line.known_names(hints) >= 2 * line.cells.len().max(2)
                && below.iter().take(5).all(|other| other.known_names(hints) == 0)
        };
        let may_be_title = |(at, title): (usize, &Line)| {
            title.filled < line.filled || is_labelled(title) || is_set_apart(at) || alone_has_names()
        };
        let is_plainly_title = |(at, title): (usize, &Line)| {
            let is_sparse = 2 * title.filled <= line.filled && !title.cells[0].is_empty();
            let holds_data = || title.cells.iter().any(|cell| !matches!(class(cell, hints), Class::Text | Class::None));
            title.is_comment()
                || title.filled < line.filled && (is_sparse || is_labelled(title) || is_set_apart(at) || holds_data())
        };
        let sets_the_width = 2 * below.iter().filter(|other| other.width == line.width).count() >= below.len();
        if line.is_comment() && below.first().is_some_and(Line::is_comment)
            || !sets_the_width
            || !above.iter().enumerate().all(may_be_title)
        {
            continue;
        }
        let (known, most_known) = (line.known_names(hints), most_known());
        let wins = known > most_known || known == most_known && above.iter().enumerate().all(is_plainly_title);
        if wins && !starts_with_data(&lines[index..], hints) {
            titles = index;
        }
    }
    titles
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    None,
    Text,
    Number,
    Date,
    Personal,
}

fn class(cell: &str, hints: &dyn Hints) -> Class {
    let is_number = || {
        cell.contains(|c: char| c.is_ascii_digit())
            && cell.chars().all(|c| c.is_ascii_digit() || "+-.,%$€£ ".contains(c))
    };
    match () {
        () if is_placeholder(cell) || cell == "\\N" => Class::None,
        () if hints.is_personal_value(cell) => Class::Personal,
        () if is_number() && !cell.contains(['-', '.']) || cell.parse::<f64>().is_ok() => Class::Number,
        () if WrittenDate::read(cell).is_some() => Class::Date,
        () if is_number() => Class::Number,
        () => Class::Text,
    }
}

/// Whether the first row is more like the rows below it than like their names.
fn starts_with_data(lines: &[Line], hints: &dyn Hints) -> bool {
    let Some((first, below)) = lines.split_first() else { return false };
    // Files that were joined together repeat their header.
    let below: Vec<_> =
        below.iter().filter(|line| line.width == first.width && line.cells != first.cells).take(20).collect();
    let own_classes: Vec<_> = first.cells.iter().map(|cell| class(cell, hints)).collect();
    let is_name = |index: usize| {
        let cell = &first.cells[index];
        own_classes[index] == Class::Text
            && below.iter().all(|line| line.cells[index] != *cell)
            && hints.is_column_name(cell)
    };
    // Most headers are plain enough that the rows below need no look.
    if !own_classes.contains(&Class::Personal) && (0..first.cells.len()).any(is_name) {
        return false;
    }
    let (mut for_header, mut for_data, mut has_figures) = (0, 0, false);
    let (mut has_known_name, mut has_personal_value) = (false, false);
    for (index, cell) in first.cells.iter().enumerate() {
        let column = below.iter().map(|line| &line.cells[index]);
        let classes: Vec<_> =
            column.clone().map(|cell| class(cell, hints)).filter(|class| *class != Class::None).collect();
        let own = own_classes[index];
        let alike = classes.iter().filter(|&&class| class == own).count();
        let mostly_typed = 2 * classes.iter().filter(|&&class| class != Class::Text).count() > classes.len();
        match own {
            Class::None => {}
            Class::Text if column.clone().any(|other| other == cell) => for_data += 1,
            Class::Text if hints.is_column_name(cell) => (for_header, has_known_name) = (for_header + 1, true),
            Class::Text if alike == 0 && mostly_typed => for_header += 1,
            Class::Text => {}
            Class::Personal if alike > 0 || classes.is_empty() || !mostly_typed => {
                (for_data, has_personal_value) = (for_data + 1, true)
            }
            _ if alike > 0 || classes.is_empty() => has_figures = true,
            _ => for_header += 1,
        }
    }
    // Cells do repeat their column's name, as in the checkboxes of a survey.
    if has_known_name && !has_personal_value {
        return false;
    }
    // Years and dates are common as names, so figures count only where nothing speaks for a header.
    for_data >= for_header.max(1) || for_header == 0 && has_figures
}

/// The reading that gives the most regular table, and whether Excel's `sep=` line named it.
fn best_reading(text: &str, at_end: bool, given: Option<u8>, hints: &dyn Hints) -> Reading {
    let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let first_line = text[start..].split(['\n', '\r']).next().unwrap_or_default();
    let declared = match first_line.trim_matches('"').as_bytes() {
        [s, e, p, b'=', delimiter] if [*s, *e, *p].eq_ignore_ascii_case(b"sep") => Some(*delimiter),
        _ => None,
    };
    if declared.is_some() {
        start = after_line_break(text.as_bytes(), start + first_line.len());
    }
    let read = |delimiter| Reading::new(text, start, at_end, delimiter, hints);
    if let Some(delimiter) = given.or(declared) {
        return read(delimiter);
    }
    let present =
        DELIMITERS.into_iter().rev().filter(|&delimiter| memchr::memchr(delimiter, text.as_bytes()).is_some());
    let merit = |reading: &Reading| {
        (reading.evenness(), usize::MAX - reading.titles, reading.lines[0].known_names(hints), reading.width())
    };
    let present: Vec<_> = present.collect();
    if present == [b','] {
        return read(b',');
    }
    present.into_iter().map(read).filter(|reading| reading.width() > 1).max_by_key(merit).unwrap_or_else(|| read(b','))
}

impl Table {
    /// `text` is the first part of the input; `at_end` if it is all.
    pub fn judge(
        text: &str,
        at_end: bool,
        format: Format,
        options: &ReadOptions,
        hints: &dyn Hints,
    ) -> Result<Self, Fault> {
        // A `.tsv` without a tab is one column, whatever commas its values hold.
        let is_tabbed = format == Format::Tsv && text.contains('\t');
        let reading = best_reading(text, at_end, options.delimiter.or(is_tabbed.then_some(b'\t')), hints);
        let reading = match reading.evenness() {
            ..10 if format == Format::Tsv && options.delimiter.is_none() => {
                best_reading(text, at_end, Some(b'\t'), hints)
            }
            _ => reading,
        };
        if reading.width() > options.limits.max_columns {
            return Err(Fault::too_many_columns(options.limits.max_columns));
        }
        let mut table = Self {
            delimiter: reading.delimiter,
            table_start: 0,
            records_start: 0,
            names: Vec::new(),
            is_double_spaced: reading.lines.len() > 2 && reading.lines[1..].iter().all(|line| line.follows_blank),
            starts_with_number: reading.lines.get(1).is_some_and(|line| class(&line.cells[0], hints) == Class::Number),
            options: options.clone(),
        };
        let Some(first) = reading.lines.first() else { return Ok(table) };
        (table.table_start, table.records_start) = (first.start, first.start);
        table.names = vec![String::new(); first.width];
        if options.header.unwrap_or_else(|| !starts_with_data(&reading.lines, hints)) {
            let mut row = Row::default();
            Splitter::new(text, first.start, table.delimiter).read(&mut row)?;
            table.names = row.cells(text).map(|cell| cell.to_value().trim().to_owned()).collect();
            table.records_start = first.next;
        }
        Ok(table)
    }
}

/// Whether a text with no telling name is a table. Prose and logs hold commas too, so the rows
/// must be even, and the first must be names or plainly a record.
pub fn looks_like_table(text: &str, at_end: bool, hints: &dyn Hints) -> bool {
    let reading = best_reading(text, at_end, None, hints);
    let Some(first) = reading.lines.first().filter(|first| first.width > 1) else { return false };
    let is_terse =
        |cell: &String| cell.len() <= 40 && cell.split_whitespace().count() <= 4 && !cell.ends_with(['.', '!', '?']);
    let is_even = reading.evenness() >= 8 && reading.lines.len() > 1;
    let has_names = 2 * first.known_names(hints) >= first.cells.len();
    let terse = first.cells.iter().filter(|cell| is_terse(cell)).count();
    // A survey has whole questions among its names.
    terse == first.cells.len() && (has_names || is_even)
        || is_even && 2 * terse > first.cells.len() && first.known_names(hints) >= 2
}
