//! Why an input could not be transformed. A fault says where and why, and never quotes a value.

use std::{fmt, io};

use super::safe_name::SafeName;

/// What went wrong. Every part is a number, our own words or a [`SafeName`].
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("the row has {}, but the table has {expected}", super::counts::counted(*.found as u64, "field"))]
    RaggedRow { found: usize, expected: usize },
    #[error("a quote is opened and never closed")]
    UnclosedQuote,
    #[error("invalid JSON: {0}")]
    Json(&'static str),
    #[error("the text is not valid {0}; name its encoding with the `encoding` setting")]
    Encoding(&'static str),
    #[error("the {0} stream is cut short or corrupt")]
    Compression(&'static str),
    #[error("invalid Parquet: {0}")]
    Parquet(&'static str),
    #[error("unsupported format: {0}; Scrubline reads CSV, JSON, JSON Lines, Parquet and text")]
    Unsupported(&'static str),
    #[error("{what} is over the limit of {limit}; the `{setting}` setting raises it")]
    Limit { what: &'static str, setting: &'static str, limit: u64 },
    #[error("cannot convert: {0}")]
    Conversion(&'static str),
    #[error("field `{field}` {problem}")]
    Field { field: SafeName, problem: &'static str },
    #[error("field `{field}` holds {entity} that no rule covers, and the policy says `otherwise: fail`")]
    Uncovered { field: SafeName, entity: SafeName },
    #[error("the expression for field `{field}` failed: {kind}")]
    Expression { field: SafeName, kind: minijinja::ErrorKind },
    /// `is_passing` if another try may go well.
    #[error("worker `{worker}` {problem}")]
    Worker { worker: SafeName, problem: String, is_passing: bool },
    #[error("stopped before the end")]
    Cancelled,
    #[error("an internal error occurred; please report it")]
    Panic,
    /// Reading or writing failed, which is no fault of the data.
    #[error("{0}")]
    Io(io::Error),
}

/// A [`Cause`] and its place. It is boxed so that results on the hot path stay small.
#[derive(Debug)]
pub struct Fault(Box<Placed>);

#[derive(Debug)]
struct Placed {
    cause: Cause,
    /// Both count from 0 here, and from 1 in messages.
    record: Option<u64>,
    line: Option<u64>,
}

impl Fault {
    pub(crate) fn cause(&self) -> &Cause {
        &self.0.cause
    }

    pub(crate) fn limit(what: &'static str, setting: &'static str, limit: usize) -> Self {
        Cause::Limit { what, setting, limit: limit as u64 }.into()
    }

    pub(crate) fn record_too_large(limit: usize) -> Self {
        Self::limit("the record's size in bytes", "max_record_bytes", limit)
    }

    pub(crate) fn too_many_columns(limit: usize) -> Self {
        Self::limit("the number of columns", "max_columns", limit)
    }

    /// Places the fault within its chunk.
    pub(crate) fn at(mut self, record: u64, line: Option<u64>) -> Self {
        self.0.record = Some(record);
        self.0.line = line;
        self
    }

    /// Turns a place within a chunk into a place within the input.
    pub(crate) fn after(mut self, records: u64, lines: u64) -> Self {
        self.0.record = self.0.record.map(|record| record + records);
        self.0.line = self.0.line.map(|line| line + lines);
        self
    }
}

impl From<Cause> for Fault {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(Placed { cause, record: None, line: None }))
    }
}

/// A fault travels through `Read` and `Write` inside an `io::Error`, and comes out as itself.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Cause::Io(error).into())
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        io::Error::other(fault)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.record, self.0.line) {
            (Some(record), Some(line)) => write!(f, "record {} (line {}): ", record + 1, line + 1)?,
            (Some(record), None) => write!(f, "record {}: ", record + 1)?,
            (None, _) => {}
        }
        self.0.cause.fmt(f)
    }
}

impl std::error::Error for Fault {}
