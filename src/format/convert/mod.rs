//! Conversion between formats. Every input can give its records as JSON Lines, and every output is
//! made from those.

mod arrow;
mod rows;
mod shape;

pub use arrow::{ParquetCodec, ParquetOptions, ParquetTable};
pub use rows::CsvTable;
pub use shape::Columns;

use super::json::push_string;
use super::json::tape::{Kind, Tape};
use crate::base::fault::Fault;
use crate::base::limits::DEEPEST_NESTING;

/// Calls `visit` with the tape of each line, and the line.
pub fn each_record(lines: &str, mut visit: impl FnMut(&Tape, &str) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut tape = Tape::default();
    let mut rest = lines;
    while !rest.is_empty() {
        let (line, after) = rest.split_at(memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len()));
        tape.read(line, 0, DEEPEST_NESTING)?;
        visit(&tape, line)?;
        rest = after.get(1..).unwrap_or_default();
    }
    Ok(())
}

/// Turns the objects and arrays within each record into strings that hold their JSON.
pub fn complex_to_string(lines: &str) -> Result<String, Fault> {
    let mut out = String::with_capacity(lines.len());
    each_record(lines, |tape, line| {
        let mut copied = 0;
        let keys = (tape.tokens[0].kind == Kind::Object).then(|| tape.children(0));
        for value in keys
            .into_iter()
            .flatten()
            .map(|key| key + 1)
            .filter(|&value| matches!(tape.tokens[value].kind, Kind::Object | Kind::Array))
        {
            let (start, raw) = (tape.tokens[value].range().start, tape.raw(line, value));
            out.push_str(&line[copied..start]);
            push_string(raw, &mut out);
            copied = start + raw.len();
        }
        out.extend([&line[copied..], "\n"]);
        Ok(())
    })?;
    Ok(out)
}

/// The records as elements of an array, a line each, without the brackets.
pub fn array_elements(lines: &str) -> String {
    lines.trim_end_matches('\n').replace('\n', ",\n")
}
