//! CSV, JSON, Parquet and text, in and out.
//!
//! A format finds the values in its bytes, asks an [`Editor`] what becomes of each, and copies the
//! rest. It knows nothing of policies.

pub mod chunk;
pub mod convert;
pub mod csv;
mod editor;
pub mod json;
pub mod names;
pub mod parquet;
pub mod sample;
pub mod sniff;
pub mod stream;
pub mod text;

use schemars::JsonSchema;
use serde::Deserialize;

pub use editor::{Editor, FieldId, Handling, Hints};

use crate::base::limits::Limits;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Values separated by commas, semicolons, tabs or pipes.
    Csv,
    /// CSV that is known to be separated by tabs.
    Tsv,
    /// One document, an array of records, or values one after another.
    Json,
    /// One JSON value on each line.
    #[serde(alias = "jsonl", alias = "ndjson")]
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// Text, line by line.
    #[serde(alias = "text")]
    Raw,
}

impl Format {
    /// Splits the suffix of a format, in any letter case, off a name.
    pub(crate) fn split_suffix(name: &str) -> (&str, Option<Self>) {
        let Some((stem, suffix)) = name.rsplit_once('.') else { return (name, None) };
        let format = match suffix.to_ascii_lowercase().as_str() {
            "csv" | "psv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" | "geojson" => Self::Json,
            "jsonl" | "ndjson" | "jsonlines" => Self::JsonLines,
            "parquet" | "parq" | "pq" => Self::Parquet,
            "txt" | "log" | "text" | "md" | "pem" | "raw" => Self::Raw,
            _ => return (name, None),
        };
        (stem, Some(format))
    }

    /// The suffix and the content type.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Csv => [".csv", "text/csv; charset=utf-8"],
            Self::Tsv => [".tsv", "text/tab-separated-values; charset=utf-8"],
            Self::Json => [".json", "application/json"],
            Self::JsonLines => [".jsonl", "application/x-ndjson"],
            Self::Parquet => [".parquet", "application/vnd.apache.parquet"],
            Self::Raw => [".txt", "text/plain; charset=utf-8"],
        }
    }

    pub(crate) fn suffix(self) -> &'static str {
        self.names()[0]
    }

    pub(crate) fn content_type(self) -> &'static str {
        self.names()[1]
    }
}

/// What to do with a record that cannot be parsed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnBadRecord {
    /// Fail the object, and write nothing.
    #[default]
    Fail,
    /// Leave the record out, and count it.
    Skip,
}

/// How to read an input. What is not set is worked out from its name and content.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub file_type: Option<Format>,
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub records_path: Option<Vec<String>>,
    pub on_bad_record: OnBadRecord,
    pub limits: Limits,
}

pub fn parse_delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !matches!(byte, b'"' | b'\r' | b'\n') && !byte.is_ascii_alphanumeric() => Ok(byte),
        _ => Err("a delimiter is `tab` or one ASCII character, but no letter, digit, quote or line end".into()),
    }
}

pub fn parse_encoding(label: &str) -> Result<&'static encoding_rs::Encoding, String> {
    let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
    let known = ["utf-8", "utf-16le", "utf-16be", "windows-1252", "iso-8859-1", "iso-8859-2", "shift_jis", "gbk"];
    find(label)
        .or_else(|| find(&label.replace(['-', '_'], "")))
        .ok_or_else(|| format!("unknown encoding `{label}`; common ones are {}", known.join(", ")))
}

pub fn parse_records_path(path: &str) -> Vec<String> {
    let keys = path.trim_start_matches('$').trim_end_matches("[*]").split('.');
    keys.filter(|key| !key.is_empty()).map(String::from).collect()
}
