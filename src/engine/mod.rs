//! Turns one input into ordered, transformed chunks on every core. It knows nothing of AWS.
//!
//! Everything here blocks, so it runs on threads of its own and never on Tokio's.

mod chunker;
mod lanes;
mod output;
mod parquet;
mod rehearsal;
mod table;
mod text;

#[cfg(test)]
mod tests;

use std::io::{Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

pub use lanes::{STACK_BYTES, Threads};
pub use output::{Output, Shape};
pub use table::{next_lines, spool_file, write_lines};

use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::base::limits::Limits;
use crate::base::ranges::Ranges;
use crate::codec::{self, Codec};
use crate::format::sample::SAMPLE_BYTES;
use crate::format::{Format, ReadOptions, sniff};
use crate::policy::{Change, Listing};
use crate::worker::Stage;

/// A chunk and its result fit a core's own cache together.
const CHUNK_BYTES: usize = 256 << 10;

type Stream<'a> = Box<dyn Read + Send + 'a>;

pub struct Input<'a> {
    /// Its suffixes hint at the format.
    pub name: &'a str,
    pub stream: Stream<'a>,
    pub ranges: Option<Arc<dyn Ranges>>,
}

/// Is told of each change, in the order of the input.
pub type ChangeListener<'a> = &'a (dyn Fn(Vec<Change>) -> Result<(), Fault> + Sync);

/// How to work on an input.
#[derive(Clone)]
pub struct Work<'a> {
    pub stage: &'a dyn Stage,
    pub options: &'a ReadOptions,
    pub threads: &'a Threads,
    pub cancel: CancellationToken,
    /// Grows by the bytes that are read, as they are stored.
    pub progress: Option<&'a AtomicU64>,
    pub on_changes: Option<(Listing, ChangeListener<'a>)>,
    /// Whether the counts are to hold what only a report needs.
    pub reports: bool,
    /// For a look at the start: reading may stop after this many records. No output is then whole.
    pub most_records: Option<u64>,
    /// The result never depends on it.
    pub chunk_bytes: usize,
}

/// What writing an output needs, whether or not anything was transformed.
#[derive(Clone)]
pub struct Plumbing<'a> {
    /// Nothing for work that is too small to share.
    pub threads: Option<&'a Threads>,
    pub limits: Limits,
    pub cancel: CancellationToken,
}

impl<'a> Work<'a> {
    pub fn new(stage: &'a dyn Stage, options: &'a ReadOptions, threads: &'a Threads) -> Self {
        Self {
            stage,
            options,
            threads,
            cancel: CancellationToken::new(),
            progress: None,
            on_changes: None,
            reports: false,
            most_records: None,
            chunk_bytes: CHUNK_BYTES,
        }
    }

    fn listing(&self) -> Listing {
        self.on_changes.map_or(Listing::Nothing, |(listing, _)| listing)
    }

    fn plumbing(&self) -> Plumbing<'a> {
        Plumbing { threads: Some(self.threads), limits: self.options.limits, cancel: self.cancel.clone() }
    }

    fn check_cancelled(&self) -> Result<(), Fault> {
        if self.cancel.is_cancelled() { Err(Cause::Cancelled.into()) } else { Ok(()) }
    }

    fn advance(&self, bytes: usize) {
        self.progress.inspect(|progress| _ = progress.fetch_add(bytes as u64, Ordering::Relaxed));
    }

    /// Reads enough of an input to know its format and its columns.
    pub fn open(&'a self, input: Input<'a>) -> Result<Opened<'a>, Fault> {
        let mut stream: Stream = Box::new(Watched { input: input.stream, work: self });
        let mut head = Vec::new();
        read_more(&mut stream, &mut head, codec::MAGIC_BYTES)?;
        let codec = Codec::of_content(&head);
        if let Some(codec) = codec {
            let packed = Cursor::new(std::mem::take(&mut head)).chain(stream);
            stream = Box::new(codec.decoder(packed, self.options.limits.max_decompression_ratio));
        }
        read_more(&mut stream, &mut head, sniff::SIGNATURE_BYTES)?;
        let declared = sniff::declared(self.options.file_type, input.name, &head)?;
        let body = match declared {
            Some(Format::Parquet) if !head.is_empty() => {
                Body::Parquet(Box::new(parquet::open(self, head, stream, input.ranges.filter(|_| codec.is_none()))?))
            }
            _ => Body::Text(Box::new(text::open(self, declared, head, stream)?)),
        };
        Ok(Opened { work: self, body })
    }
}

/// Reads up to `count` more bytes, and says whether the input ended before that.
fn read_more(stream: &mut Stream, bytes: &mut Vec<u8>, count: usize) -> Result<bool, Fault> {
    bytes.reserve(count.min(SAMPLE_BYTES));
    Ok(stream.take(count as u64).read_to_end(bytes)? < count)
}

/// Reports progress, and stops when asked to.
struct Watched<'a> {
    input: Stream<'a>,
    work: &'a Work<'a>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.work.check_cancelled()?;
        self.input.read(buffer).inspect(|&count| self.work.advance(count))
    }
}

enum Body<'a> {
    Text(Box<text::Text<'a>>),
    Parquet(Box<crate::format::parquet::File>),
}

/// An input whose format is known.
pub struct Opened<'a> {
    work: &'a Work<'a>,
    body: Body<'a>,
}

impl Opened<'_> {
    pub fn format(&self) -> Format {
        match &self.body {
            Body::Text(text) => text.format,
            Body::Parquet(_) => Format::Parquet,
        }
    }

    /// Transforms the input once, and writes it to every output. After a fault, what the outputs
    /// hold is to be thrown away.
    pub fn run(self, outputs: Vec<Output>) -> Result<Counts, Fault> {
        match self.body {
            Body::Text(text) => text.run(self.work, outputs),
            // The library panics on some kinds of damage.
            Body::Parquet(file) => {
                lanes::guarded(|| parquet::run(self.work, &file, outputs)).map_err(|fault| match fault.cause() {
                    Cause::Panic => Cause::Parquet("it is damaged").into(),
                    _ => fault,
                })
            }
        }
    }

    /// The same, with further stages that each read what the one before writes.
    pub fn run_through(self, later: &[Arc<dyn Stage>], outputs: Vec<Output>) -> Result<Counts, Fault> {
        let Some((next, later)) = later.split_first() else { return self.run(outputs) };
        let options = ReadOptions { file_type: Some(self.format()), encoding: None, ..self.work.options.clone() };
        let work = Work { stage: &**next, options: &options, progress: None, ..self.work.clone() };
        let (reader, mut writer) = std::io::pipe()?;
        std::thread::scope(|scope| {
            let first = move || self.run(vec![Output { shape: Shape::default(), writer: &mut writer }]);
            let first = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, first)?;
            let rest = work
                .open(Input { name: "", stream: Box::new(reader), ranges: None })
                .and_then(|opened| opened.run_through(later, outputs));
            // When one stage fails, the other sees only a pipe that ends or breaks.
            match (first.join().unwrap_or_else(|_| Err(Cause::Panic.into())), rest) {
                (Err(fault), Err(later)) if matches!(fault.cause(), Cause::Io(error) if error.kind() == std::io::ErrorKind::BrokenPipe) => {
                    Err(later)
                }
                (Err(fault), _) | (_, Err(fault)) => Err(fault),
                (Ok(first), Ok(mut counts)) => {
                    (counts.records_in, counts.bytes_in, counts.note_rows) = (0, 0, 0);
                    counts.add(&Counts { records_out: 0, bytes_out: 0, ..first });
                    Ok(counts)
                }
            }
        })
    }
}
