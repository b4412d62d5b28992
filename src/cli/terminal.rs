//! Tables and colour on standard output.

use std::io::{IsTerminal, stdout};

use console::{Alignment, measure_text_width, pad_str};

use super::{Exit, print};

pub fn has_colour() -> bool {
    stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn width() -> usize {
    let set = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    set.or(console::Term::stdout().size_checked().map(|(_, columns)| columns.into())).unwrap_or(120).max(40)
}

/// A heading that ends in `#` stands over numbers.
pub fn print_table(headings: &[&str], rows: Vec<Vec<String>>) -> Result<(), Exit> {
    let first = headings.iter().map(|heading| heading.trim_end_matches('#').to_owned()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(first).chain(rows).collect();
    let widths: Vec<_> = (0..headings.len())
        .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0).min(60))
        .collect();
    rows.iter().try_for_each(|row| {
        let cell = |column: usize| {
            pad_str(
                &row[column],
                widths[column],
                if headings[column].ends_with('#') { Alignment::Right } else { Alignment::Left },
                Some("…"),
            )
        };
        print((0..row.len()).map(cell).collect::<Vec<_>>().join("  ").trim_end())
    })
}
