//! The path of Parquet: each column chunk is one piece of work.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tempfile::{SpooledData, SpooledTempFile};

use super::lanes::{self, Items, map_in_order};
use super::output::{Outlet, Output};
use super::table::spool_file;
use super::{Stream, Work, read_more, rehearsal};
use crate::base::counts::Counts;
use crate::base::fault::Fault;
use crate::base::ranges::Ranges;
use crate::base::value::Verdict;
use crate::format::Format;
use crate::format::parquet::{Encoded, File, RowGroup, Target, Writer};
use crate::policy::Change;
use crate::worker::{Answers, Job, Lane, Needs};

/// An object this small is cheaper to read to its end than to ask for again by ranges.
const SMALL_BYTES: u64 = 4 << 20;

/// Parquet is read from its end. What has no ranges is held in memory, since nothing that is not
/// yet transformed may reach the disk.
pub fn open(
    work: &Work,
    mut head: Vec<u8>,
    mut stream: Stream,
    ranges: Option<Arc<dyn Ranges>>,
) -> Result<File, Fault> {
    let limits = work.options.limits;
    if let Some(ranges) = ranges.filter(|ranges| ranges.size().is_ok_and(|size| size > SMALL_BYTES)) {
        return File::open(ranges, limits);
    }
    if !read_more(&mut stream, &mut head, limits.max_row_group_bytes.max(SMALL_BYTES) as usize)? {
        return Err(Fault::limit(
            "the size of a Parquet file that cannot be read by ranges",
            "max_row_group_bytes",
            limits.max_row_group_bytes as usize,
        ));
    }
    File::open(Arc::new(Bytes::from(head)), limits)
}

pub fn run(work: &Work, file: &File, outputs: Vec<Output>) -> Result<Counts, Fault> {
    let job = work.stage.start(&file.sample(work.reports || work.stage.judges_values())?, work.reports)?;
    let mut lane = job.lane(work.listing());
    let target = Target::new(file, &mut *lane, work.stage.changes_nothing())?;
    let mut counts = Counts::default();
    lane.drain_counts(&mut counts);
    let (mut converted, mut native): (Vec<_>, Vec<_>) =
        outputs.into_iter().map(|output| output.split(Format::Parquet).1).partition(|outlet| outlet.encoder.converts());
    let mut spool = (!converted.is_empty()).then(spool_file);

    let chunks =
        Chunks { work, job: &*job, target: &target, counts: Mutex::new(counts), writer: std::marker::PhantomData };
    let source = Source {
        file,
        groups: Box::new(file.groups()),
        columns: target.kept_columns(),
        group: None,
        next_column: 0,
        records: 0,
    };
    let sink = Sink {
        writer: Writer::new(Tee { outlets: &mut native, spool: spool.as_mut() }, &target)?,
        changes: Vec::new(),
    };
    let is_small = file.groups().map(|group| group.compressed_size()).sum::<i64>() < work.chunk_bytes as i64;
    lanes::run(&chunks, source, sink, (!is_small).then_some(work.threads), file.column_count().div_ceil(2).max(2))?
        .writer
        .finish()?;
    let mut counts = chunks.counts.into_inner();
    job.finish(&mut counts)?;

    if let Some(spool) = spool {
        convert(work, spool, &mut converted)?;
    }
    for outlet in native.into_iter().chain(converted) {
        counts.bytes_out += outlet.finish(&work.plumbing())?;
    }
    Ok(counts)
}

/// Writes the records of the transformed file in other formats.
fn convert(work: &Work, spool: SpooledTempFile, outlets: &mut [Outlet]) -> Result<(), Fault> {
    let threads = spool.is_rolled().then_some(work.threads);
    let ranges: Arc<dyn Ranges> = match spool.into_inner() {
        SpooledData::InMemory(bytes) => Arc::new(Bytes::from(bytes.into_inner())),
        SpooledData::OnDisk(file) => Arc::new(file),
    };
    let file = File::open(ranges, work.options.limits)?;
    let encoders: Vec<_> = outlets.iter().map(|outlet| outlet.encoder).collect();
    let encode = |lines: Bytes, names: &[String]| {
        encoders.iter().map(|encoder| encoder.encode(&Bytes::new(), &lines, names)).collect::<Result<Vec<_>, _>>()
    };
    let mut write = |parts: Vec<_>| {
        outlets.iter_mut().zip(parts).try_for_each(|(outlet, part)| outlet.write("", part, &work.options.limits))
    };
    write(encode(Bytes::new(), &file.column_names())?)?;
    let mut batches = file.batches(file.groups());
    map_in_order(
        threads,
        2,
        || work.check_cancelled().and_then(|()| batches.next()),
        |batch| encode(batch.json_lines().into(), &[]),
        write,
    )
}

/// Writes the transformed file to every output that takes Parquet, and aside for those that do not.
struct Tee<'a, 'o> {
    outlets: &'a mut [Outlet<'o>],
    spool: Option<&'a mut SpooledTempFile>,
}

impl Write for Tee<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outlets.iter_mut().try_for_each(|outlet| outlet.out.write_all(bytes))?;
        self.spool.iter_mut().try_for_each(|spool| spool.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Chunks<'a, W> {
    work: &'a Work<'a>,
    job: &'a dyn Job,
    target: &'a Target,
    counts: Mutex<Counts>,
    writer: std::marker::PhantomData<fn(W)>,
}

struct Source<'a> {
    file: &'a File,
    groups: Box<dyn Iterator<Item = &'a parquet::file::metadata::RowGroupMetaData> + Send + 'a>,
    columns: Vec<usize>,
    group: Option<Group<'a>>,
    next_column: usize,
    records: u64,
}

/// With what an outside worker made of its records.
type Group<'a> = (Arc<RowGroup<'a>>, Option<Arc<Answers>>);

struct Sink<W: Write + Send> {
    writer: Writer<W>,
    /// Of the row group in hand, to be put in the order of its records.
    changes: Vec<Change>,
}

struct Done {
    chunk: Encoded,
    changes: Vec<Change>,
    /// With the last column of a row group.
    counts: Option<Counts>,
    answers: Option<Arc<Answers>>,
}

impl<'a, W: Write + Send> Items for Chunks<'a, W> {
    type Source = Source<'a>;
    type Sink = Sink<W>;
    /// The lane, and one whose counts are not wanted.
    type State = [Box<dyn Lane + 'a>; 2];
    /// The column, and whether it is the last.
    type Item = (Group<'a>, usize, bool);
    type Done = Done;

    fn state(&self) -> [Box<dyn Lane + 'a>; 2] {
        [self.work.listing(); 2].map(|listing| self.job.lane(listing))
    }

    fn next(&self, source: &mut Source<'a>, _: &mut Self::State) -> Result<Option<Self::Item>, Fault> {
        self.work.check_cancelled()?;
        if source.next_column == 0 {
            source.group = None;
            source.group = source
                .groups
                .next()
                .filter(|_| self.work.most_records.is_none_or(|most| source.records < most))
                .map(|metadata| {
                    let answers =
                        rehearsal::of_row_group(self.job, source.file.batches([metadata].into_iter()), source.records)?;
                    RowGroup::read(source.file, metadata, source.records).map(|group| (Arc::new(group), answers))
                })
                .transpose()?;
            source.records += source.group.as_ref().map_or(0, |(group, _)| group.records() as u64);
        }
        let column = source.columns[source.next_column];
        source.next_column = (source.next_column + 1) % source.columns.len();
        Ok(source.group.clone().map(|group| (group, column, source.next_column == 0)))
    }

    fn work(
        &self,
        ((group, answers), column, is_last): Self::Item,
        state: &mut [Box<dyn Lane + 'a>; 2],
    ) -> Result<Done, Fault> {
        if state.iter().any(|lane| lane.is_overgrown()) {
            self.retire(std::mem::replace(state, self.state()));
        }
        answers.iter().for_each(|answers| state.iter_mut().for_each(|lane| lane.follow(answers.clone())));
        let [lane, probe] = state;
        if self.job.needs() == Needs::Texts {
            lane.rehearse();
            group.edit(column, self.target, &mut **lane, &mut **probe)?;
            lane.consult()?;
        }
        let (chunk, records_out) = group.edit(column, self.target, &mut **lane, &mut **probe)?;
        let counts = Counts {
            records_in: group.records() as u64,
            records_out: records_out as u64,
            bytes_in: group.bytes() as u64,
            ..Counts::default()
        };
        let dropped = probe.take_changes().into_iter().filter(|change| change.verdict == Verdict::DropRecord);
        Ok(Done {
            chunk,
            changes: dropped.chain(lane.take_changes()).collect(),
            counts: is_last.then_some(counts),
            answers,
        })
    }

    fn write(&self, sink: &mut Sink<W>, done: Result<Done, Fault>) -> Result<(), Fault> {
        let Done { chunk, changes, counts, answers } = done?;
        sink.writer.add(chunk)?;
        sink.changes.extend(changes);
        let Some(counts) = counts else { return Ok(()) };
        answers.map_or(Ok(()), |answers| self.job.check_followed(&answers))?;
        self.work.advance(counts.bytes_in as usize);
        self.counts.lock().add(&counts);
        sink.changes.sort_by_key(|change| change.record);
        self.work.on_changes.map_or(Ok(()), |(_, listener)| listener(std::mem::take(&mut sink.changes)))
    }

    fn retire(&self, [mut lane, _]: [Box<dyn Lane + 'a>; 2]) {
        lane.drain_counts(&mut self.counts.lock());
    }
}
