//! JSON: lines, concatenated values, one document, or the elements of an array of any size.

mod cut;
mod edit;
mod rewrite;
mod string;
pub mod tape;

pub use cut::{Piece, whole_values_end};
pub use edit::ValueEditor;
pub use string::push_string;

use super::chunk::{BYTE_ORDER_MARK, Cutter, Layout, Rewriter};
use super::{Editor, Format, ReadOptions};
use cut::{skip_space, skip_value};

/// Which arrays hold the records, besides those at the top level.
#[derive(Clone, PartialEq)]
enum Split {
    /// None, not even at the top level: each top-level value is a record.
    Never,
    TopLevel,
    At(Vec<String>),
    /// Every array that object keys lead to. It lets a large document stream.
    Anywhere,
}

/// The build of one JSON input.
pub struct Values {
    split: Split,
    /// Whether each record stands on a line of its own.
    is_lines: bool,
    options: ReadOptions,
}

impl Values {
    /// `text` is the first part of the input; `at_end` if it is all. `may_split` says that nothing
    /// depends on where one record ends and the next begins.
    pub fn judge(text: &str, at_end: bool, format: Format, options: &ReadOptions, may_split: bool) -> Self {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let bytes = text.as_bytes();
        let start = skip_space(bytes, 0);
        let end = skip_value(bytes, start, at_end);
        let is_one_line = end.is_some_and(|end| !bytes[start..end].contains(&b'\n'));
        let goes_on = end.is_some_and(|end| skip_space(bytes, end) < bytes.len());
        let is_named_lines = format == Format::JsonLines;
        let split = match (&options.records_path, bytes.get(start)) {
            (Some(path), _) if path.is_empty() => Split::TopLevel,
            (Some(path), _) => Split::At(path.clone()),
            (None, Some(b'[')) if is_one_line && goes_on && is_named_lines => Split::Never,
            (None, Some(b'[')) => Split::TopLevel,
            (None, Some(b'{')) if !is_named_lines && opens_records(&text[start + 1..]) => {
                Split::At(vec!["Records".into()])
            }
            (None, Some(b'{')) if !is_named_lines && end.is_none() && !at_end && may_split => Split::Anywhere,
            _ => Split::Never,
        };
        let first_is_bad = || is_named_lines && text.lines().skip(1).take(3).all(|line| !line.starts_with([' ', '\t']));
        let is_lines = split == Split::Never && (is_one_line && (goes_on || is_named_lines) || first_is_bad());
        Self { split, is_lines, options: options.clone() }
    }

    /// Whether each top-level value is a record.
    pub fn is_sequence(&self) -> bool {
        self.split == Split::Never
    }
}

/// The wrapper that CloudTrail, Kinesis and S3 events have.
fn opens_records(members: &str) -> bool {
    let after = |text, token| str::trim_start(text).strip_prefix(token);
    after(members, "\"Records\"").and_then(|rest| after(rest, ":")).and_then(|rest| after(rest, "[")).is_some()
}

/// Whether a text with no telling name starts as JSON does, unlike `[INFO] started`.
pub fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim_start();
    let first_line_fits = |end: usize| {
        matches!(text[end..].trim_start_matches([' ', '\t']).bytes().next(), None | Some(b'\n' | b'\r' | b'{' | b'['))
    };
    text.starts_with(['{', '['])
        && match tape::Tape::default().read(text, 0, crate::base::limits::DEEPEST_NESTING) {
            Ok(end) => first_line_fits(end),
            // It may be cut short, or broken further in. Either way it must not pass as text.
            Err(_) => text
                .trim_start_matches(['[', ' ', '\t', '\n', '\r'])
                .strip_prefix('{')
                .is_some_and(|rest| rest.trim_start().starts_with('"')),
        }
}

impl Layout for Values {
    fn cutter(&self) -> Box<dyn Cutter + '_> {
        Box::new(cut::ValueCutter::new(self))
    }

    fn rewriter(&self, _: &mut dyn Editor) -> Box<dyn Rewriter + '_> {
        Box::new(rewrite::ValueRewriter::new(self))
    }

    fn records_path(&self) -> &[String] {
        match &self.split {
            Split::At(path) => path,
            _ => &[],
        }
    }
}
