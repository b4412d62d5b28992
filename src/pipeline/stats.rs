//! What has happened so far. Each event is one function, so its log line and its count change together.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::outcome::{CLOSED_PIPE, Failure, Skip, Written};
use crate::base::counts::{Counts, counted};
use crate::base::safe_name::SafeName;

const RECENT_FAILURES: usize = 20;
/// The upper edges of the histogram of durations, in seconds.
pub const DURATION_EDGES: [f64; 10] = [0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 300.0, 3600.0];

/// The counts of one connector, or of messages that reached none.
#[derive(Clone, Default)]
pub struct Totals {
    /// By outcome, then by reason.
    pub objects: BTreeMap<(&'static str, &'static str), u64>,
    pub counts: Counts,
    pub unknown_times: u64,
    /// Further tries within this process.
    pub retries: u64,
    pub in_progress: u64,
    /// From the last written object's event to its output.
    pub lag: Option<Duration>,
    pub durations: [u64; DURATION_EDGES.len() + 1],
    pub total_duration: Duration,
}

impl Totals {
    pub fn with_outcome(&self, outcome: &str) -> u64 {
        self.objects.iter().filter(|((own, _), _)| *own == outcome).map(|(_, count)| count).sum()
    }
}

#[derive(Clone)]
pub struct RecentFailure {
    pub time: Timestamp,
    pub connector: String,
    pub object: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Stats {
    pub connectors: Mutex<BTreeMap<String, Totals>>,
    pub recent_failures: Mutex<VecDeque<RecentFailure>>,
    pub lost_leases: Arc<AtomicU64>,
    /// Queues and batches that failed as a whole.
    pub breakdowns: AtomicU64,
    /// Whether each object that goes well gets a log line.
    pub is_verbose: bool,
}

/// A command without a pipeline has no connector to name.
fn named(connector: &str) -> Option<&str> {
    Some(connector).filter(|name| !name.is_empty())
}

impl Stats {
    pub fn update(&self, connector: &str, change: impl FnOnce(&mut Totals)) {
        let mut connectors = self.connectors.lock();
        match connectors.get_mut(connector) {
            Some(totals) => change(totals),
            None => change(connectors.entry(connector.into()).or_default()),
        }
    }

    pub fn written(&self, connector: &str, written: &Written) {
        let (object, counts, seconds) =
            (&written.report.source, &written.report.counts, written.duration.as_secs_f64());
        if self.is_verbose {
            let (version, milliseconds) =
                (written.report.connector_version.as_deref(), written.duration.as_millis() as u64);
            tracing::info!(connector = named(connector), version, %object, records = counts.records_out, changes = counts.changes, milliseconds, "written");
        }
        if counts.bad_records > 0 {
            tracing::warn!(connector = named(connector), %object, records = counts.bad_records, "malformed records were left out");
        }
        self.update(connector, |totals| {
            *totals.objects.entry(("written", "")).or_default() += 1;
            totals.counts.add_totals(counts);
            totals.unknown_times += written.unknown_times;
            totals.lag = written
                .event_time
                .and_then(|time| Timestamp::now().duration_since(time).try_into().ok())
                .or(totals.lag);
            totals.durations[DURATION_EDGES.partition_point(|&edge| edge < seconds)] += 1;
            totals.total_duration += written.duration;
        });
    }

    pub fn skipped(&self, connector: &str, object: &SafeName, skip: Skip) {
        match skip {
            Skip::Gone | Skip::Deleted if self.is_verbose => {
                tracing::info!(connector = named(connector), %object, reason = skip.name(), "skipped")
            }
            _ => tracing::debug!(connector = named(connector), %object, reason = skip.name(), "skipped"),
        }
        self.update(connector, |totals| *totals.objects.entry(("skipped", skip.name())).or_default() += 1);
    }

    pub fn failed(&self, connector: &str, object: &SafeName, failure: &Failure) {
        let outcome = match failure {
            Failure::Cancelled => return tracing::info!(connector = named(connector), %object, "abandoned at shutdown"),
            // As `head` does, when it has seen enough.
            Failure::Failed { reason: CLOSED_PIPE, .. } => "failed",
            Failure::Failed { .. } => {
                tracing::error!(connector = named(connector), %object, cause = %failure, "failed");
                "failed"
            }
            Failure::Retry { .. } => {
                tracing::warn!(connector = named(connector), %object, cause = %failure, "not done; another try may succeed");
                "retry"
            }
        };
        self.update(connector, |totals| *totals.objects.entry((outcome, failure.reason())).or_default() += 1);
        let mut recent = self.recent_failures.lock();
        recent.retain(|earlier| earlier.connector != connector || earlier.object != object.to_string());
        recent.truncate(RECENT_FAILURES - 1);
        recent.push_front(RecentFailure {
            time: Timestamp::now(),
            connector: connector.into(),
            object: object.to_string(),
            cause: failure.to_string(),
        });
    }

    pub fn summary(&self) -> Summary {
        let mut all = Totals::default();
        for totals in self.connectors.lock().values() {
            totals.objects.iter().for_each(|(kind, count)| *all.objects.entry(*kind).or_default() += count);
            all.counts.add(&totals.counts);
            all.unknown_times += totals.unknown_times;
        }
        Summary {
            totals: all,
            lost_leases: self.lost_leases.load(Ordering::Relaxed),
            breakdowns: self.breakdowns.load(Ordering::Relaxed),
        }
    }
}

/// What a run came to. It prints as one line.
pub struct Summary {
    totals: Totals,
    lost_leases: u64,
    breakdowns: u64,
}

impl Summary {
    /// Inputs whose output was stored.
    pub fn written(&self) -> u64 {
        self.totals.with_outcome("written")
    }

    pub(crate) fn met_closed_pipe(&self) -> bool {
        self.totals.objects.contains_key(&("failed", CLOSED_PIPE))
    }

    /// Whether any input failed or is left for another try, or any queue or batch broke down.
    pub fn has_failures(&self) -> bool {
        self.totals.with_outcome("failed") + self.totals.with_outcome("retry") + self.breakdowns > 0
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (totals, counts) = (&self.totals, &self.totals.counts);
        let enqueued = totals.objects.get(&("skipped", Skip::Enqueued.name())).copied().unwrap_or(0);
        if enqueued > 0 {
            write!(f, "{enqueued} enqueued, ")?;
        }
        write!(f, "{} written, {} skipped", self.written(), totals.with_outcome("skipped") - enqueued)?;
        let skips = totals
            .objects
            .iter()
            .filter(|((outcome, reason), _)| *outcome == "skipped" && *reason != Skip::Enqueued.name());
        let reasons: Vec<_> = skips.map(|((_, reason), count)| format!("{reason} {count}")).collect();
        if !reasons.is_empty() {
            write!(f, " ({})", reasons.join(", "))?;
        }
        let [records, changes] = [counted(counts.records_in, "record"), counted(counts.changes, "change")];
        write!(f, ", {} failed; {records}, {changes}", totals.with_outcome("failed"))?;
        let rare = [
            (totals.with_outcome("retry"), "input", " left for another try"),
            (counts.bad_records, "malformed record", " left out"),
            (counts.records_in - counts.records_out - counts.bad_records, "record", " dropped"),
            (counts.note_rows, "title or footer row", ""),
            (counts.unreadable_values, "unreadable value", " redacted"),
            (totals.unknown_times, "row", " with an unknown time"),
            (self.lost_leases, "lease", " lost"),
            (self.breakdowns, "breakdown", " of a queue or batch"),
        ];
        rare.into_iter()
            .filter(|(count, ..)| *count > 0)
            .try_for_each(|(count, noun, rest)| write!(f, ", {}{rest}", counted(count, noun)))
    }
}
