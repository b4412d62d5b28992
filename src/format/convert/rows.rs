//! Records as CSV rows.

use super::Columns;
use crate::base::fault::Fault;
use crate::format::json::tape::Kind;

pub struct CsvTable<'c> {
    pub columns: &'c Columns,
    pub delimiter: u8,
    /// Whether to keep text from running as a formula. What was CSV already is left as it was.
    pub guards_formulas: bool,
}

impl CsvTable<'_> {
    fn writer(&self) -> csv::Writer<Vec<u8>> {
        csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new())
    }

    fn write_text(&self, text: &str, writer: &mut csv::Writer<Vec<u8>>) -> csv::Result<()> {
        let could_run =
            text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.len() > 1 && text.parse::<f64>().is_err();
        if self.guards_formulas && could_run {
            writer.write_field(format!("'{text}"))
        } else {
            writer.write_field(text)
        }
    }

    pub fn header(&self) -> Result<Vec<u8>, Fault> {
        let mut writer = self.writer();
        if !self.columns.list.is_empty() {
            self.columns
                .list
                .iter()
                .try_for_each(|(name, _)| self.write_text(name, &mut writer))
                .map_err(std::io::Error::from)?;
            end_row(&mut writer)?;
        }
        finish(writer)
    }

    /// Objects and arrays are written as their JSON.
    pub fn rows(&self, lines: &str) -> Result<Vec<u8>, Fault> {
        let (mut writer, mut values, mut scratch) = (self.writer(), Vec::new(), String::new());
        super::each_record(lines, |tape, line| {
            self.columns.locate(tape, line, 0, &mut values);
            for value in &values {
                match value.map(|value| (value, tape.tokens[value].kind)) {
                    None | Some((_, Kind::Null)) => writer.write_field(""),
                    Some((value, Kind::String)) => {
                        self.write_text(tape.tokens[value].decoded(line, &mut scratch), &mut writer)
                    }
                    Some((value, _)) => writer.write_field(tape.raw(line, value)),
                }
                .map_err(std::io::Error::from)?;
            }
            end_row(&mut writer)
        })?;
        finish(writer)
    }
}

fn end_row(writer: &mut csv::Writer<Vec<u8>>) -> Result<(), Fault> {
    Ok(writer.write_record(None::<&[u8]>).map_err(std::io::Error::from)?)
}

fn finish(writer: csv::Writer<Vec<u8>>) -> Result<Vec<u8>, Fault> {
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
