//! One input, from store to store. `run`, `backfill` and `transform` all come through here.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use tempfile::SpooledTempFile;
use tokio::time::Instant;

use super::Resources;
use super::outcome::{Done, Failure, REPORT_VERSION, Report, Skip, Written};
use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::base::key::push_hex;
use crate::base::safe_name::SafeName;
use crate::detect;
use crate::engine::{self, Input, Output, Work};
use crate::format::{Format, ReadOptions};
use crate::sink::manifest::{Measured, Source, TAKEN};
use crate::sink::{Batch, Claim, Contribution, Existing, Mirror, Naming, Provenance, Sink, SourceNames};
use crate::source::event::Notice;
use crate::store::{Info, Object, Store, StoreError};
use crate::worker::Model;

/// How often an input may change under us before it is left for later.
const MAX_ROUNDS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// What is up to date is left alone.
    Checked,
    /// It is written again.
    Forced,
    /// The same, with no look at either end before or after: for a user who names one output.
    Unchecked,
    /// As the first two, but nothing is written.
    DryRun,
    ForcedDryRun,
}

impl Freshness {
    fn writes(self) -> bool {
        !matches!(self, Self::DryRun | Self::ForcedDryRun)
    }
}

/// The way from one source, through a model, to some sinks.
pub struct Route {
    pub store: Arc<dyn Store>,
    pub prefix: String,
    pub options: ReadOptions,
    pub model: Arc<Model>,
    pub label: Option<String>,
    pub freshness: Freshness,
    /// Whether anyone will read the reports.
    pub reports: bool,
    /// A folder announces all its files at every start, so batch sinks keep a mark for each that they hold.
    pub leaves_marks: bool,
    pub source_names: Arc<SourceNames>,
    pub resources: Arc<Resources>,
    mirrors: Vec<Arc<Mirror>>,
    batches: Vec<Arc<Batch>>,
    fingerprint: [u8; 32],
    /// One for each destination that is being written, so that two events for it take turns.
    turns: parking_lot::Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

/// One mirror's part in the work on one input.
struct Copy {
    mirror: Arc<Mirror>,
    provenance: Provenance,
    existing: Existing,
}

/// The outputs of one input, whole but not yet committed.
struct Staged {
    copies: Vec<(Copy, Measured)>,
    records: Vec<SpooledTempFile>,
    format: Format,
    counts: Counts,
}

impl Route {
    pub fn new(
        store: Arc<dyn Store>,
        prefix: &str,
        options: ReadOptions,
        model: Arc<Model>,
        sinks: &[Sink],
        resources: Arc<Resources>,
    ) -> Self {
        let mirrors = sinks
            .iter()
            .filter_map(|sink| if let Sink::Mirror(mirror) = sink { Some(mirror.clone()) } else { None })
            .collect();
        let batches = sinks
            .iter()
            .filter_map(|sink| if let Sink::Batch(batch) = sink { Some(batch.clone()) } else { None })
            .collect();
        let reports = sinks.iter().any(|sink| sink.destination().writes_reports);
        // Limits decide whether there is output, not what it is.
        let fingerprint =
            model.fingerprint(&format!("{:?}", ReadOptions { limits: Default::default(), ..options.clone() }));
        Self {
            store,
            prefix: prefix.into(),
            options,
            model,
            label: None,
            freshness: Freshness::Checked,
            reports,
            leaves_marks: false,
            source_names: Arc::default(),
            resources,
            mirrors,
            batches,
            fingerprint,
            turns: Default::default(),
        }
    }

    pub fn batches(&self) -> &[Arc<Batch>] {
        &self.batches
    }

    pub fn propagates_deletes(&self) -> bool {
        self.mirrors.iter().any(|mirror| mirror.propagates_deletes)
    }

    /// The prefix is the user's own, and must survive for the sink to swap it.
    fn scrubbed(&self, key: &str) -> String {
        let kept = if key.starts_with(&self.prefix) { self.prefix.rfind('/').map_or(0, |slash| slash + 1) } else { 0 };
        format!("{}{}", &key[..kept], self.model.scrub_key(&key[kept..]))
    }

    pub fn safe_name(&self, key: &str) -> SafeName {
        detect::safe_name(&self.store.url(&self.scrubbed(key)))
    }

    /// Where each mirror keeps the copy of an input.
    pub fn provenances(&self, key: &str) -> impl Iterator<Item = (&Arc<Mirror>, Provenance)> {
        let scrubbed = self.scrubbed(key);
        // What comes before the first folder with a token is left out, so that the source's prefix may move.
        let same = key.split('/').zip(scrubbed.split('/')).take_while(|(old, new)| old == new);
        let changed = key.get(same.map(|(part, _)| part.len() + 1).sum()..);
        let spelling = changed.map(|changed| (self.model.digest(changed), self.model.key_id.clone()));
        self.mirrors.iter().map(move |mirror| {
            let mut provenance = mirror.provenance(&self.prefix, &scrubbed, &self.fingerprint);
            if matches!(mirror.naming, Naming::Swapped) {
                provenance.claim = Claim { spelling: spelling.clone(), sources: self.source_names.clone() };
            }
            (mirror, provenance)
        })
    }

    async fn take_turn(&self, key: &str) -> Option<tokio::sync::OwnedMutexGuard<()>> {
        let destination = self.provenances(key).next()?.1.key;
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&destination).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(destination, Arc::downgrade(&turn));
            turn
        };
        Some(turn.lock_owned().await)
    }

    fn source(&self, info: &Info) -> Source {
        let mut policy_fingerprint = String::new();
        push_hex(&self.fingerprint[..16], &mut policy_fingerprint);
        Source {
            name: self.safe_name(&info.key).to_string(),
            version: self.model.digest(&info.version),
            policy_fingerprint,
            key_id: self.model.key_id.clone(),
        }
    }

    /// Brings the sinks in line with what the source now holds under this key.
    ///
    /// Replicas share no lock, so a slow one can write an old version over a new one. Whoever writes
    /// therefore looks at the source again afterwards, and starts over if it has changed.
    pub async fn sync(self: &Arc<Self>, notice: &Notice, is_removal: bool) -> Result<Done, Failure> {
        let _turn = self.take_turn(&notice.key).await;
        let mut last = Failure::reading(StoreError::Changed);
        for _ in 0..MAX_ROUNDS {
            match self.round(notice, is_removal).await {
                Err(failure @ Failure::Retry { reason: "changed", .. }) => last = failure,
                done => return done,
            }
        }
        Err(last)
    }

    async fn round(self: &Arc<Self>, notice: &Notice, is_removal: bool) -> Result<Done, Failure> {
        let started = Instant::now();
        // A mirror shows the newest content, and a batch holds each version once. Mostly one read serves both.
        let for_batches = !self.batches.is_empty() && !is_removal;
        let announced = notice.version_id.as_deref().filter(|_| for_batches);
        let first_read = announced.filter(|_| self.mirrors.is_empty());
        let (object, copies) = tokio::join!(self.store.get(&notice.key, first_read), self.copies(&notice.key));
        let is_superseded = announced != first_read
            && !object.as_ref().is_ok_and(|newest| newest.info.version_id.as_deref() == announced);
        let done = match object {
            Err(StoreError::NotFound) => self.remove(&notice.key).await?,
            other => {
                let object = other.map_err(Failure::reading)?;
                self.deliver(notice, object, copies?, for_batches && !is_superseded, started).await?
            }
        };
        if !is_superseded {
            return Ok(done);
        }
        match self.store.get(&notice.key, announced).await {
            Err(StoreError::NotFound) => Ok(done),
            other => self.deliver(notice, other.map_err(Failure::reading)?, Vec::new(), true, started).await,
        }
    }

    /// Gives one version to those of the sinks that lack it.
    async fn deliver(
        self: &Arc<Self>,
        notice: &Notice,
        object: Object,
        copies: Vec<Copy>,
        for_batches: bool,
        started: Instant,
    ) -> Result<Done, Failure> {
        let (info, source, mut stale) = (object.info.clone(), self.source(&object.info), Vec::new());
        for copy in copies {
            let may_skip = matches!(self.freshness, Freshness::Checked | Freshness::DryRun);
            if !may_skip
                || !copy
                    .mirror
                    .is_up_to_date(&copy.provenance, &copy.existing, &source)
                    .await
                    .map_err(Failure::writing)?
            {
                stale.push(copy);
            }
        }
        let mark =
            self.leaves_marks.then(|| self.model.digest(&format!("{} {}", self.store.url(&info.key), info.version)));
        let feeds_batches = for_batches && !self.is_taken(mark.as_deref()).await?;
        if stale.is_empty() && !feeds_batches {
            return Ok(Done::Skipped(Skip::UpToDate));
        }
        if !self.freshness.writes() {
            return Ok(Done::Skipped(Skip::DryRun));
        }
        let has_copies = !stale.is_empty();
        let (report, records, format) = self.write(object, self.options.clone(), stale, feeds_batches, &source).await?;
        if has_copies && self.freshness != Freshness::Unchecked {
            match self.store.head(&notice.key).await {
                Ok(now) if now.version != info.version => return Err(Failure::reading(StoreError::Changed)),
                Err(StoreError::NotFound) => _ = self.remove(&notice.key).await?,
                other => _ = other.map_err(Failure::reading)?,
            }
        }
        let mut written = self.contribute(report, records, format, source, notice.time, started).await?;
        written.marks = mark.filter(|_| feeds_batches).map(|mark| (self.batches.clone(), mark));
        Ok(Done::Written(written))
    }

    async fn is_taken(&self, mark: Option<&str>) -> Result<bool, Failure> {
        let Some(mark) = mark.filter(|_| matches!(self.freshness, Freshness::Checked | Freshness::DryRun)) else {
            return Ok(false);
        };
        for destination in self.batches.iter().map(|batch| &batch.destination) {
            match destination.store.head(&destination.companion_key(TAKEN, mark)).await {
                Err(StoreError::NotFound | StoreError::Denied(_)) => return Ok(false),
                other => _ = other.map_err(Failure::writing)?,
            }
        }
        Ok(true)
    }

    /// For an input that is in no store, and so cannot change or be read again.
    pub async fn take(self: &Arc<Self>, object: Object, options: ReadOptions) -> Result<Done, Failure> {
        let (started, source, copies) =
            (Instant::now(), self.source(&object.info), self.copies(&object.info.key).await?);
        let (report, records, format) = self.write(object, options, copies, true, &source).await?;
        self.contribute(report, records, format, source, None, started).await.map(Done::Written)
    }

    async fn copies(&self, key: &str) -> Result<Vec<Copy>, Failure> {
        let mut copies = Vec::new();
        for (mirror, provenance) in self.provenances(key) {
            let existing = if self.freshness == Freshness::Unchecked {
                Existing::Unknown
            } else {
                mirror.existing(&provenance).await.map_err(Failure::writing)?
            };
            copies.push(Copy { mirror: mirror.clone(), provenance, existing });
        }
        Ok(copies)
    }

    async fn remove(&self, key: &str) -> Result<Done, Failure> {
        let mut skip = Skip::Gone;
        for (mirror, provenance) in
            self.provenances(key).filter(|(mirror, _)| mirror.propagates_deletes && self.freshness.writes())
        {
            if mirror.remove(&provenance).await.map_err(Failure::writing)? {
                skip = Skip::Deleted;
            }
        }
        if skip == Skip::Gone {
            return Ok(Done::Skipped(skip));
        }
        // Another replica may have copied a new object of this name just before the deletion.
        match self.store.head(key).await {
            Err(StoreError::NotFound) => Ok(Done::Skipped(skip)),
            other => Err(Failure::reading(other.err().unwrap_or(StoreError::Changed))),
        }
    }

    /// Transforms an input, commits its copies, and gives the records that are meant for batches.
    async fn write(
        self: &Arc<Self>,
        object: Object,
        options: ReadOptions,
        copies: Vec<Copy>,
        feeds_batches: bool,
        source: &Source,
    ) -> Result<(Report, Vec<SpooledTempFile>, Format), Failure> {
        let resources = &self.resources;
        let _room = resources
            .cancel
            .run_until_cancelled(resources.admit(&object.info.key, object.info.size, copies.len()))
            .await
            .ok_or(Failure::Cancelled)?;
        let (route, own_source) = (self.clone(), source.clone());
        let (staged, result) =
            tokio::task::spawn_blocking(move || route.stage(object, &options, copies, feeds_batches, &own_source))
                .await
                .map_err(|_| Fault::from(Cause::Panic))?;
        let destinations = staged
            .copies
            .iter()
            .map(|(copy, _)| detect::safe_name(&copy.mirror.destination.store.url(&copy.provenance.key)).to_string())
            .collect();
        let Source { name, policy_fingerprint, key_id, .. } = source.clone();
        let report = Report {
            version: REPORT_VERSION,
            source: name,
            destinations,
            connector_version: self.label.clone(),
            policy_fingerprint,
            key_id,
            counts: staged.counts,
        };
        let mut result = result;
        for (copy, output) in staged.copies {
            match result {
                Ok(()) => {
                    result = copy
                        .mirror
                        .commit(&copy.provenance, output, source, report.counts.records_out, &report)
                        .await
                        .map(drop)
                        .map_err(Failure::writing)
                }
                Err(_) => output.staged.abort().await,
            }
        }
        result.map(|()| (report, staged.records, staged.format))
    }

    /// Runs the engine. What is staged comes back even after a failure, to be aborted.
    fn stage(
        &self,
        object: Object,
        options: &ReadOptions,
        copies: Vec<Copy>,
        feeds_batches: bool,
        source: &Source,
    ) -> (Staged, Result<(), Failure>) {
        let mut staged =
            Staged { copies: Vec::new(), records: Vec::new(), format: Format::Raw, counts: Counts::default() };
        let run = || -> Result<(), Failure> {
            let (first, later) = self.model.stages.split_first().ok_or(Fault::from(Cause::Panic))?;
            let resources = &self.resources;
            let work = Work {
                cancel: resources.cancel.clone(),
                progress: Some(&resources.progress),
                reports: self.reports,
                ..Work::new(&**first, options, &resources.threads)
            };
            let opened = work.open(Input { name: &object.info.key, stream: object.stream, ranges: object.ranges })?;
            staged.format = opened.format();
            for copy in copies {
                let output = copy
                    .mirror
                    .stage(&copy.provenance, &copy.existing, source, staged.format)
                    .map_err(Failure::writing)?;
                staged.copies.push((copy, output));
            }
            staged.records = self.batches.iter().filter(|_| feeds_batches).map(|_| engine::spool_file()).collect();
            let to_mirrors = staged
                .copies
                .iter_mut()
                .map(|(copy, output)| (copy.provenance.shape, output as &mut (dyn Write + Send)));
            let to_batches = self
                .batches
                .iter()
                .zip(&mut staged.records)
                .map(|(batch, spool)| (batch.intake(staged.format), spool as _));
            staged.counts = opened.run_through(
                later,
                to_mirrors.chain(to_batches).map(|(shape, writer)| Output { shape, writer }).collect(),
            )?;
            Ok(())
        };
        let result = run();
        (staged, result)
    }

    async fn contribute(
        &self,
        report: Report,
        records: Vec<SpooledTempFile>,
        format: Format,
        source: Source,
        event_time: Option<Timestamp>,
        started: Instant,
    ) -> Result<Box<Written>, Failure> {
        let mut receipts = Vec::new();
        for (batch, lines) in self.batches.iter().zip(records) {
            let contribution =
                Contribution { lines, source: source.clone(), format, time: event_time.unwrap_or_else(Timestamp::now) };
            receipts.push(batch.add(contribution).await?);
        }
        let unknown_times = receipts.iter().map(|receipt| receipt.unknown_times).sum();
        Ok(Box::new(Written { report, duration: started.elapsed(), event_time, unknown_times, receipts, marks: None }))
    }
}
