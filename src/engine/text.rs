//! The path of CSV, JSON and text: decode, judge the first part, then rewrite chunk by chunk.

use std::borrow::Cow;
use std::io::{Cursor, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use parking_lot::Mutex;

use super::chunker::{Buffer, CUTTER_SLACK_BYTES, Chunker, Extent};
use super::lanes::{self, Items};
use super::output::{Encoder, Outlet, Output, Part};
use super::{Stream, Work, read_more, rehearsal};
use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::format::chunk::{Chunk, Joint, Layout, Rewriter, Rewritten, count_lines, room_for};
use crate::format::sample::{SAMPLE_BYTES, SAMPLE_RECORDS, Sample};
use crate::format::{Format, csv, json, sniff, text};
use crate::policy::Change;
use crate::worker::{Job, Lane};

/// Chunks that each thread may be ahead of the writer.
const WINDOW: usize = 2;

pub struct Text<'a> {
    pub format: Format,
    /// What has been read, decoded, and the rest.
    head: Vec<u8>,
    stream: Stream<'a>,
    at_end: bool,
    /// The encoding that the user named, unless it is Unicode.
    legacy_encoding: Option<&'static Encoding>,
}

pub fn open<'a>(
    work: &Work,
    declared: Option<Format>,
    mut head: Vec<u8>,
    mut stream: Stream<'a>,
) -> Result<Text<'a>, Fault> {
    let encoding = Encoding::for_bom(&head)
        .map(|(encoding, _)| encoding)
        .or(work.options.encoding)
        .filter(|&encoding| encoding != UTF_8);
    if encoding.is_some() {
        let encoded = Cursor::new(std::mem::take(&mut head)).chain(stream);
        stream = Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).build(encoded));
    }
    let missing = SAMPLE_BYTES - head.len();
    let at_end = read_more(&mut stream, &mut head, missing)?;
    let format = match declared {
        // An empty object is no table in any format, and stays empty.
        Some(Format::Parquet) => Format::Parquet,
        _ => sniff::of_text(declared, work.options.file_type.is_some(), &patched(&head).0, at_end, work.stage.hints())?,
    };
    Ok(Text {
        format,
        head,
        stream,
        at_end,
        legacy_encoding: encoding.filter(|encoding| encoding.output_encoding() == *encoding),
    })
}

/// The bytes as text of the same length, and where the first of them is that is not UTF-8.
fn patched(bytes: &[u8]) -> (Cow<'_, str>, Option<usize>) {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return (text.into(), None);
    }
    let stand_ins = bytes
        .utf8_chunks()
        .flat_map(|part| std::iter::once(part.valid()).chain(std::iter::repeat_n("?", part.invalid().len())));
    (stand_ins.collect::<String>().into(), bytes.utf8_chunks().next().map(|first| first.valid().len()))
}

impl Text<'_> {
    /// The layout, and the format as exactly as it can be told.
    fn layout(&self, work: &Work, head: &str, converts: bool) -> Result<(Box<dyn Layout>, Format), Fault> {
        Ok(match self.format {
            Format::Csv | Format::Tsv => {
                let table = csv::Table::judge(head, self.at_end, self.format, work.options, work.stage.hints())?;
                let format = if table.delimiter == b'\t' { Format::Tsv } else { Format::Csv };
                (Box::new(table), format)
            }
            Format::Json | Format::JsonLines => {
                let may_split = !converts && !work.stage.has_record_rules();
                (Box::new(json::Values::judge(head, self.at_end, self.format, work.options, may_split)), self.format)
            }
            Format::Raw | Format::Parquet => (Box::new(text::Lines), self.format),
        })
    }

    /// Reads on until the first part holds a record.
    fn judge(&mut self, work: &Work, converts: bool) -> Result<(Box<dyn Layout>, Format, Sample), Fault> {
        let max_record_bytes = work.options.limits.max_record_bytes;
        loop {
            let head = patched(&self.head).0;
            let (layout, format) = self.layout(work, &head, converts)?;
            let (mut sample, mut out) = (Sample::default(), Rewritten::default());
            (sample.records_path, sample.is_complete) = (layout.records_path().to_vec(), layout.is_table());
            // A fault is left for the real pass, which reports it in its place.
            let is_sound = layout.cutter().cut(head.as_bytes(), self.at_end).is_ok_and(|cut| {
                let is_last = self.at_end && cut.length == head.len();
                let chunk = Chunk {
                    text: &head[..cut.length],
                    pieces: &cut.pieces,
                    is_first: true,
                    is_last,
                    invalid: None,
                    max_record_bytes,
                    record_limit: SAMPLE_RECORDS,
                };
                cut.length == 0 && !self.at_end
                    || layout.rewriter(&mut sample).rewrite(&chunk, &mut sample, &mut out).is_ok()
            });
            if out.counts.records_in > 0
                || !is_sound
                || self.at_end
                || head.len() > max_record_bytes.saturating_add(CUTTER_SLACK_BYTES)
            {
                return Ok((layout, format, sample));
            }
            let more = head.len() / 2;
            drop(head);
            self.at_end = read_more(&mut self.stream, &mut self.head, more)?;
        }
    }

    pub fn run(mut self, work: &Work, outputs: Vec<Output>) -> Result<Counts, Fault> {
        let converts = outputs.iter().any(|output| output.shape.converts(self.format));
        let (layout, format, sample) = self.judge(work, converts)?;
        let job = work.stage.start(&sample, work.reports)?;
        drop(sample);
        // Commas under the name `.tsv` stay commas when the name does.
        let own_format = |output: &Output| {
            if output.shape.format == Some(self.format) && self.format == Format::Tsv { self.format } else { format }
        };
        let (encoders, outlets): (Vec<_>, Vec<_>) = outputs
            .into_iter()
            .map(|output| (own_format(&output), output))
            .map(|(format, output)| output.split(format))
            .unzip();
        let is_small = work.most_records.is_some() || self.at_end && self.head.len() <= work.chunk_bytes;
        let stream = Box::new(Spent(Cursor::new(self.head)).chain(if self.at_end {
            Box::new(std::io::empty())
        } else {
            self.stream
        }));
        let chunker = Chunker::new(stream, layout.cutter(), work.chunk_bytes, work.options.limits.max_record_bytes);
        let chunks = Chunks {
            work,
            layout: &*layout,
            job: &*job,
            encoders: &encoders,
            legacy_encoding: self.legacy_encoding,
            lane_counts: Mutex::default(),
            has_enough: AtomicBool::new(false),
        };
        let sink = Ordered { outlets, counts: Counts::default(), lines: 0, has_element: false };
        let Ordered { outlets, mut counts, .. } =
            lanes::run(&chunks, chunker, sink, (!is_small).then_some(work.threads), WINDOW)?;
        counts.add(&chunks.lane_counts.lock());
        job.finish(&mut counts)?;
        for outlet in outlets {
            counts.bytes_out += outlet.finish(&work.plumbing())?;
        }
        Ok(counts)
    }
}

/// Frees the first part once it has been read again.
struct Spent(Cursor<Vec<u8>>);

impl Read for Spent {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.position() == self.0.get_ref().len() as u64 {
            self.0 = Cursor::default();
        }
        Ok(count)
    }
}

struct Chunks<'a> {
    work: &'a Work<'a>,
    layout: &'a dyn Layout,
    job: &'a dyn Job,
    encoders: &'a [Encoder],
    legacy_encoding: Option<&'static Encoding>,
    lane_counts: Mutex<Counts>,
    has_enough: AtomicBool,
}

struct State<'a> {
    buffer: Buffer,
    /// Made when the thread gets its first chunk.
    tools: Option<(Box<dyn Lane + 'a>, Box<dyn Rewriter + 'a>)>,
}

struct Done {
    parts: Vec<Part>,
    joint: Joint,
    counts: Counts,
    lines: u64,
    changes: Vec<Change>,
}

struct Ordered<'a> {
    outlets: Vec<Outlet<'a>>,
    counts: Counts,
    lines: u64,
    /// Whether the JSON array that is open has an element yet.
    has_element: bool,
}

impl<'a> Items for Chunks<'a> {
    type Source = Chunker<'a>;
    type Sink = Ordered<'a>;
    type State = State<'a>;
    type Item = Extent;
    type Done = Done;

    fn state(&self) -> State<'a> {
        State { buffer: Buffer::default(), tools: None }
    }

    fn next(&self, chunker: &mut Chunker, state: &mut State) -> Result<Option<Extent>, Fault> {
        if self.has_enough.load(Ordering::Relaxed) { Ok(None) } else { chunker.next(&mut state.buffer) }
    }

    fn work(&self, Extent { cut, is_first, is_last }: Extent, state: &mut State<'a>) -> Result<Done, Fault> {
        if let Some((mut lane, _)) = state.tools.take_if(|(lane, _)| lane.is_overgrown()) {
            lane.drain_counts(&mut self.lane_counts.lock());
        }
        let (lane, rewriter) = state.tools.get_or_insert_with(|| {
            let mut lane = self.job.lane(self.work.listing());
            let rewriter = self.layout.rewriter(&mut *lane);
            (lane, rewriter)
        });
        let (text, not_utf8) = patched(&state.buffer.0[..cut.length]);
        // The decoder marks what it cannot read, with a character that no legacy encoding has.
        let undecoded =
            self.legacy_encoding.and_then(|encoding| Some((text.find(char::REPLACEMENT_CHARACTER)?, encoding.name())));
        let invalid = not_utf8.map(|at| (at, "UTF-8")).or(undecoded);
        let max_record_bytes = self.work.options.limits.max_record_bytes;
        let chunk = Chunk {
            text: &text,
            pieces: &cut.pieces,
            is_first,
            is_last,
            invalid,
            max_record_bytes,
            record_limit: self.work.most_records.unwrap_or(u64::MAX),
        };
        let json_lines = self.encoders.iter().any(Encoder::converts).then(|| String::with_capacity(room_for(&text)));
        let mut out = Rewritten { json_lines, ..Rewritten::default() };
        let answers = rehearsal::of_chunk(self.job, &mut **lane, self.layout, &chunk)?;
        rewriter.rewrite(&chunk, &mut **lane, &mut out)?;
        answers.map_or(Ok(()), |answers| self.job.check_followed(&answers))?;
        if let Some((_, encoding)) = invalid.filter(|_| out.counts.records_in < chunk.record_limit) {
            return Err(Cause::Encoding(encoding).into());
        }
        let Rewritten { text: native, json_lines, columns, joint, mut counts } = out;
        counts.bytes_in = text.len() as u64;
        let (native, lines) = (native.into(), json_lines.unwrap_or_default().into());
        let parts =
            self.encoders.iter().map(|encoder| encoder.encode(&native, &lines, &columns)).collect::<Result<_, _>>()?;
        Ok(Done { parts, joint, counts, lines: count_lines(&text), changes: lane.take_changes() })
    }

    fn write(&self, ordered: &mut Ordered, done: Result<Done, Fault>) -> Result<(), Fault> {
        let Done { parts, joint, counts, lines, mut changes } =
            done.map_err(|fault| fault.after(ordered.counts.records_in, ordered.lines))?;
        let separator = if ordered.has_element { &joint.separator } else { "" };
        for (outlet, part) in ordered.outlets.iter_mut().zip(parts) {
            outlet.write(separator, part, &self.work.options.limits)?;
        }
        if let Some((_, listener)) = self.work.on_changes {
            changes.iter_mut().for_each(|change| change.record += ordered.counts.records_in);
            listener(changes)?;
        }
        ordered.has_element = joint.has_element.unwrap_or(ordered.has_element);
        ordered.counts.add(&counts);
        ordered.lines += lines;
        self.has_enough
            .store(self.work.most_records.is_some_and(|most| ordered.counts.records_in >= most), Ordering::Relaxed);
        Ok(())
    }

    fn retire(&self, state: State) {
        if let Some((mut lane, _)) = state.tools {
            lane.drain_counts(&mut self.lane_counts.lock());
        }
    }
}
