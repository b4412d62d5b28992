//! The batch sink: collects the records of many inputs, and writes them as right-sized objects.

mod store;

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::Destination;
use super::folder::{Partitioning, Sorter};
use super::manifest::Source;
use crate::base::fault::{Cause, Fault};
use crate::base::limits::{DEEPEST_NESTING, Limits};
use crate::base::safe_name::SafeName;
use crate::engine::{self, Shape, Threads};
use crate::format::convert::Columns;
use crate::format::{Format, json};
use crate::store::StoreError;
use crate::store::aws::Retries;

/// A batch that is larger than this waits on disk.
const IN_MEMORY_BYTES: usize = 8 << 20;
/// Well below the usual limit of 1,024 open files.
const MAX_FILES: usize = 256;
const MAX_OPEN_BATCHES: usize = 10_000;
/// While this many closed batches are not yet stored, no records are taken.
const MAX_CLOSED: usize = 32;
const BLOCK_BYTES: usize = 1 << 20;

/// Where the time of the event goes.
#[derive(Clone, Debug, Default)]
pub struct Stamp {
    pub column: Option<String>,
    pub metadata: bool,
}

#[derive(Clone, Debug)]
pub struct BatchSettings {
    pub max_events: u64,
    /// Of records as JSON Lines, or as raw text, before compression.
    pub max_bytes: u64,
    pub max_age: Duration,
    /// Of an object as it is stored.
    pub max_object_bytes: u64,
    pub partitioning: Partitioning,
    pub stamp: Stamp,
    /// `best_effort`: an input counts as done once its records are in a batch.
    pub is_best_effort: bool,
    pub retries: Retries,
}

/// What all batch sinks of the process share.
pub struct BatchBudget {
    most_bytes: usize,
    bytes: AtomicUsize,
    files: AtomicUsize,
    /// One for each batch that is being encoded and uploaded.
    writers: Semaphore,
    threads: Arc<Threads>,
}

impl BatchBudget {
    pub fn new(most_bytes: usize, threads: Arc<Threads>) -> Arc<Self> {
        Arc::new(Self {
            most_bytes,
            bytes: AtomicUsize::new(0),
            files: AtomicUsize::new(0),
            writers: Semaphore::new(threads.count().max(4)),
            threads,
        })
    }
}

/// The transformed records of one input that was sound to its end, a line each.
pub struct Contribution {
    pub lines: SpooledTempFile,
    pub source: Source,
    pub format: Format,
    pub time: Timestamp,
}

/// Says when every record of a contribution is stored.
#[derive(Default)]
pub struct Receipt {
    batches: Vec<watch::Receiver<Option<Result<(), StoreError>>>>,
    pub unknown_times: u64,
}

impl Receipt {
    pub async fn stored(self) -> Result<(), StoreError> {
        for mut batch in self.batches {
            let result = batch.wait_for(Option::is_some).await.ok().and_then(|result| result.clone());
            result.unwrap_or(Err(StoreError::Outage("the batch was abandoned".into())))?;
        }
        Ok(())
    }
}

/// Lines that count against the budget for as long as they exist.
struct Lines {
    spool: SpooledTempFile,
    bytes: u64,
    in_memory: usize,
    budget: Arc<BatchBudget>,
}

impl Lines {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.in_memory + bytes.len() > IN_MEMORY_BYTES {
            self.move_to_disk()?;
        }
        // A write that fails halfway must not leave half a record.
        self.spool.seek(SeekFrom::Start(self.bytes))?;
        self.spool.write_all(bytes)?;
        self.bytes += bytes.len() as u64;
        if !self.spool.is_rolled() {
            self.in_memory += bytes.len();
            self.budget.bytes.fetch_add(bytes.len(), Ordering::Relaxed);
        }
        Ok(())
    }

    /// Says whether there was a file to spare.
    fn move_to_disk(&mut self) -> io::Result<bool> {
        if !self.spool.is_rolled() && self.budget.files.load(Ordering::Relaxed) < MAX_FILES {
            self.spool.roll()?;
            self.budget.files.fetch_add(1, Ordering::Relaxed);
            self.budget.bytes.fetch_sub(std::mem::take(&mut self.in_memory), Ordering::Relaxed);
        }
        Ok(self.spool.is_rolled())
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        self.budget.bytes.fetch_sub(self.in_memory, Ordering::Relaxed);
        self.budget.files.fetch_sub(usize::from(self.spool.is_rolled()), Ordering::Relaxed);
    }
}

/// A batch that still takes records.
struct Open {
    number: u64,
    folder: String,
    lines: Lines,
    records: u64,
    sources: Vec<Source>,
    /// Formulas are guarded unless all of it came from CSV.
    read_as: Format,
    first_time: Timestamp,
    stored: watch::Sender<Option<Result<(), StoreError>>>,
    _timer: AbortOnDropHandle<()>,
}

pub struct Batch {
    pub destination: Destination,
    pub settings: BatchSettings,
    budget: Arc<BatchBudget>,
    open: Mutex<HashMap<String, Open>>,
    next_number: AtomicU64,
    /// One for each closed batch that may be waiting.
    room: Arc<Semaphore>,
    /// An input that waits for room holds a thread, and some must be left to store the batches.
    adders: Semaphore,
    uploads: TaskTracker,
    /// Batches that could not be stored.
    pub failures: AtomicU64,
    /// Set where outages are waited out, until it is cancelled.
    pub patient_until: OnceLock<CancellationToken>,
    runtime: Handle,
    itself: Weak<Self>,
}

impl Batch {
    pub fn new(destination: Destination, settings: BatchSettings, budget: Arc<BatchBudget>) -> Arc<Self> {
        let (open, next_number, uploads, failures, patient_until) = Default::default();
        let (room, runtime) = (Arc::new(Semaphore::new(MAX_CLOSED)), Handle::current());
        let adders = Semaphore::new(2 * budget.threads.count());
        Arc::new_cyclic(|itself| Self {
            destination,
            settings,
            budget,
            open,
            next_number,
            room,
            adders,
            uploads,
            failures,
            patient_until,
            runtime,
            itself: itself.clone(),
        })
    }

    fn format(&self) -> Format {
        self.destination.shape.format.unwrap_or(Format::JsonLines)
    }

    /// What the engine is to make of an input for this sink.
    pub fn intake(&self, input: Format) -> Shape {
        if self.format() == Format::Raw && input == Format::Raw { Shape::default() } else { Shape::RECORD_LINES }
    }

    /// A record that no object can hold must fail its own input, and not a whole batch.
    fn check_each_fits(&self, lines: &mut SpooledTempFile) -> Result<(), Fault> {
        let (most_bytes, most_columns) = (self.settings.max_object_bytes, Limits::default().max_columns);
        // No member of an object is shorter than `"":0,`.
        let is_table = matches!(self.format(), Format::Csv | Format::Tsv | Format::Parquet);
        let least_suspect = if is_table { most_bytes.min(5 * most_columns as u64) } else { most_bytes };
        if lines.stream_position()? <= least_suspect {
            return Ok(());
        }
        lines.rewind()?;
        let (mut reader, mut line) = (BufReader::with_capacity(BLOCK_BYTES / 4, lines), Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 > most_bytes {
                return Err(Fault::limit("a record's size in bytes", "max_object_bytes", most_bytes as usize));
            }
            let width = || {
                Columns::of_lines(&String::from_utf8_lossy(&line), self.format() == Format::Parquet)
                    .map(|own| own.width())
            };
            if line.len() as u64 > least_suspect && width()? > most_columns {
                return Err(Fault::too_many_columns(most_columns));
            }
            line.clear();
        }
        Ok(())
    }

    /// Adds the records of an input.
    pub async fn add(self: &Arc<Self>, contribution: Contribution) -> Result<Receipt, Fault> {
        let (_turn, batch) = (self.adders.acquire().await, self.clone());
        tokio::task::spawn_blocking(move || batch.add_blocking(contribution)).await.map_err(|_| Cause::Panic)?
    }

    fn add_blocking(&self, Contribution { mut lines, source, format, time }: Contribution) -> Result<Receipt, Fault> {
        self.check_each_fits(&mut lines)?;
        self.settings.stamp.column.iter().try_for_each(|column| check_is_free(column, &mut lines))?;
        let size = lines.seek(SeekFrom::End(0))? as usize;
        lines.rewind()?;
        let (mut reader, mut sorter) = (
            BufReader::with_capacity(size.min(BLOCK_BYTES / 4), lines),
            Sorter::new(&self.settings.partitioning, time),
        );
        let stamp = self.settings.stamp.column.as_ref().map(|column| {
            let mut member = String::new();
            json::push_string(column, &mut member);
            format!("{member}:\"{time:.3}\"}}\n")
        });
        let mut receipt = Receipt::default();
        while let Some(mut lines) = engine::next_lines(&mut reader, usize::MAX, BLOCK_BYTES)? {
            if stamp.is_none() && self.settings.partitioning.time_column.is_none() {
                lines.extend((lines.last() != Some(&b'\n')).then_some(b'\n'));
                self.append(sorter.folder(""), &lines, (&source, format, time), &mut receipt)?;
                continue;
            }
            for (folder, block) in by_folder(&String::from_utf8_lossy(&lines), &mut sorter, stamp.as_deref()) {
                self.append(&folder, block.as_bytes(), (&source, format, time), &mut receipt)?;
            }
        }
        let batches = if self.settings.is_best_effort { Vec::new() } else { receipt.batches };
        Ok(Receipt { unknown_times: sorter.unknown_times, batches })
    }

    fn append(
        &self,
        folder: &str,
        mut block: &[u8],
        (source, format, time): (&Source, Format, Timestamp),
        receipt: &mut Receipt,
    ) -> io::Result<()> {
        while !block.is_empty() {
            // Closed batches wait their turn here, so that a slow destination holds the inputs up.
            drop(futures::executor::block_on(self.room.acquire()));
            let mut all = self.open.lock();
            let open = all.entry(folder.into()).or_insert_with(|| self.start(folder, format, time));
            let room = self.settings.max_bytes.saturating_sub(open.lines.bytes);
            let ends = memchr::memchr_iter(b'\n', block)
                .map(|at| at + 1)
                .take((self.settings.max_events - open.records).try_into().unwrap_or(usize::MAX));
            // A record that is larger than a batch gets one to itself.
            let fitting = ends
                .enumerate()
                .take_while(|&(index, end)| end as u64 <= room || index == 0 && open.records == 0)
                .last();
            if let Some((last, end)) = fitting {
                open.lines.append(&block[..end])?;
                (open.records, open.first_time, block) =
                    (open.records + last as u64 + 1, open.first_time.min(time), &block[end..]);
                open.read_as = if matches!(format, Format::Csv | Format::Tsv) { open.read_as } else { format };
                if !open.sources.iter().rev().take(64).any(|known| known == source) {
                    open.sources.push(source.clone());
                }
                let stored = open.stored.subscribe();
                if !receipt.batches.iter().rev().take(MAX_OPEN_BATCHES).any(|known| known.same_channel(&stored)) {
                    receipt.batches.push(stored);
                }
            }
            if !block.is_empty()
                || open.records >= self.settings.max_events
                || open.lines.bytes >= self.settings.max_bytes
            {
                all.remove(folder).into_iter().for_each(|open| self.close(open, "full"));
            }
            self.keep_within_budget(&mut all)?;
        }
        Ok(())
    }

    fn keep_within_budget(&self, all: &mut HashMap<String, Open>) -> io::Result<()> {
        let is_crowded = all.len() > MAX_OPEN_BATCHES;
        if is_crowded || self.budget.bytes.load(Ordering::Relaxed) > self.budget.most_bytes {
            let largest = all
                .values_mut()
                .max_by_key(|open| open.lines.in_memory)
                .filter(|open| is_crowded || open.lines.in_memory > 0);
            if let Some(open) = largest
                && (is_crowded || !open.lines.move_to_disk()?)
            {
                let folder = open.folder.clone();
                all.remove(&folder).into_iter().for_each(|open| self.close(open, "memory"));
            }
        }
        Ok(())
    }

    fn start(&self, folder: &str, read_as: Format, first_time: Timestamp) -> Open {
        let (number, itself, name, age) = (
            self.next_number.fetch_add(1, Ordering::Relaxed),
            self.itself.clone(),
            folder.to_owned(),
            self.settings.max_age,
        );
        let timer = self.runtime.spawn(async move {
            tokio::time::sleep(age).await;
            let Some(batch) = itself.upgrade() else { return };
            let mut all = batch.open.lock();
            if all.get(&name).is_some_and(|open| open.number == number) {
                all.remove(&name).into_iter().for_each(|open| batch.close(open, "age"));
            }
        });
        let lines =
            Lines { spool: SpooledTempFile::new(usize::MAX), bytes: 0, in_memory: 0, budget: self.budget.clone() };
        let (sources, stored) = (Vec::new(), watch::Sender::new(None));
        Open {
            number,
            folder: folder.into(),
            lines,
            records: 0,
            sources,
            read_as,
            first_time,
            stored,
            _timer: AbortOnDropHandle::new(timer),
        }
    }

    fn close(&self, open: Open, reason: &'static str) {
        let Some(batch) = self.itself.upgrade().filter(|_| open.records > 0) else { return };
        let room = self.room.clone().try_acquire_owned();
        let store = async move {
            let _room = room;
            let (stored, records) = (open.stored.clone(), open.records);
            let result = batch.store(open, reason).await;
            if let Err(error) = &result {
                batch.failures.fetch_add(1, Ordering::Relaxed);
                let fate = if batch.settings.is_best_effort {
                    "are lost, as `best_effort` allows"
                } else {
                    "will be read again"
                };
                tracing::error!(%error, records, "a batch could not be stored; its records {fate}");
            }
            stored.send_replace(Some(result));
        };
        self.uploads.spawn_on(store, &self.runtime);
    }

    /// Closes every batch, and waits until all are stored or have failed.
    pub async fn flush(&self) {
        let all = std::mem::take(&mut *self.open.lock());
        all.into_values().for_each(|open| self.close(open, "end"));
        self.uploads.close();
        self.uploads.wait().await;
    }
}

/// Sorts records into their folders. `stamp` ends each object, in place of its closing brace.
fn by_folder(lines: &str, sorter: &mut Sorter, stamp: Option<&str>) -> Vec<(String, String)> {
    let (mut blocks, mut places, mut place) = (Vec::<(String, String)>::new(), HashMap::new(), 0);
    for record in lines.split_terminator('\n') {
        let folder = sorter.folder(record);
        if blocks.get(place).is_none_or(|(own, _)| own != folder) {
            place = *places.entry(folder.to_owned()).or_insert(blocks.len());
            blocks.extend((place == blocks.len()).then(|| (folder.into(), String::new())));
        }
        match stamp.zip(record.strip_suffix('}').filter(|_| record.starts_with('{'))) {
            Some((stamp, members)) => blocks[place].1.extend([members, if members == "{" { "" } else { "," }, stamp]),
            None => blocks[place].1.extend([record, "\n"]),
        }
    }
    blocks
}

/// Fails if a record already has the column that the time of the event is to go in.
fn check_is_free(column: &str, lines: &mut SpooledTempFile) -> Result<(), Fault> {
    lines.rewind()?;
    let (mut tape, mut scratch) = (json::tape::Tape::default(), String::new());
    for line in BufReader::new(lines).lines() {
        let line = line?;
        let is_object = line.starts_with('{') && line.contains(column) && tape.read(&line, 0, DEEPEST_NESTING).is_ok();
        if is_object && tape.children(0).any(|key| tape.tokens[key].decoded(&line, &mut scratch) == column) {
            let problem = "is in the input already; give the sink's `timestamp` another column";
            return Err(Cause::Field { field: SafeName::trusted(column), problem }.into());
        }
    }
    Ok(())
}
