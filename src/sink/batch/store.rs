//! Encodes a closed batch and stores it, through outages and within the size limit.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{BLOCK_BYTES, Batch, Open};
use crate::base::fault::Cause;
use crate::base::limits::Limits;
use crate::engine::{self, Output, Plumbing, Shape};
use crate::sink::content_type;
use crate::sink::manifest::{MANIFESTS, Measured};
use crate::store::{Condition, Metadata, StoreError, WriteOptions, blocking};

/// How long a batch waits for its destination to come back, before its messages are given back.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(900);
const TIME_METADATA: &str = "scrubline-event-time";

enum Encoded {
    Records(u64),
    TooLarge([Range<u64>; 2]),
}

impl Batch {
    /// Stores a batch as one object, or as several if it would be too large.
    pub(super) async fn store(self: &Arc<Self>, open: Open, reason: &str) -> Result<(), StoreError> {
        let (mut ranges, open) = (Vec::from_iter(std::iter::once(0..open.lines.bytes)), Arc::new(Mutex::new(open)));
        while let Some(range) = ranges.pop() {
            let (mut key, mut failures, started) = (self.name(&open.lock().folder), 0, Instant::now());
            let halves = loop {
                let patience = self.patient_until.get().filter(|stop| !stop.is_cancelled());
                let may_retry =
                    failures < self.settings.retries.most || patience.is_some() && started.elapsed() < OUTAGE_PATIENCE;
                match self.store_range(&open, range.clone(), &key, reason).await {
                    Err(StoreError::Changed) if may_retry => key = self.name(&open.lock().folder),
                    Err(error @ (StoreError::Outage(_) | StoreError::Denied(_))) if may_retry => {
                        if failures == self.settings.retries.most {
                            tracing::warn!(cause = %error, "waiting for an outage to pass");
                        }
                    }
                    result => break result?,
                }
                failures += 1;
                let wait = tokio::time::sleep(self.settings.retries.wait(failures).max(Duration::from_millis(10)));
                patience.cloned().unwrap_or_default().run_until_cancelled(wait).await;
            };
            ranges.extend(halves.into_iter().flatten().rev());
        }
        Ok(())
    }

    /// The time makes names sort, and chance keeps those of different replicas apart.
    fn name(&self, folder: &str) -> String {
        let (now, number) = (
            Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ"),
            self.next_number.fetch_add(1, Ordering::Relaxed) % 1_000_000,
        );
        let unique = getrandom::u64().unwrap_or_else(|_| fastrand::u64(..));
        let suffix = [self.format().suffix(), self.destination.shape.codec.map_or("", |codec| codec.suffix())].concat();
        format!(
            "{}{folder}{}part-{now}-{number:06}-{unique:016x}{suffix}",
            self.destination.folder(),
            if folder.is_empty() { "" } else { "/" }
        )
    }

    /// Gives two halves to try instead, if the object would be too large.
    async fn store_range(
        self: &Arc<Self>,
        open: &Arc<Mutex<Open>>,
        range: Range<u64>,
        key: &str,
        reason: &str,
    ) -> Result<Option<[Range<u64>; 2]>, StoreError> {
        let _turn = self.budget.writers.acquire().await;
        let (batch, shared, own_key) = (self.clone(), open.clone(), key.to_owned());
        let (output, encoded) = blocking(move || batch.encode(&mut shared.lock(), range, &own_key)).await?;
        let records = match encoded {
            Encoded::Records(records) => records,
            Encoded::TooLarge(halves) => {
                output.staged.abort().await;
                return Ok(Some(halves));
            }
        };
        let (manifest, bytes) = (output.manifest(key, records, &open.lock().sources), output.size);
        match output.staged.commit().await {
            // Nobody else has this name, so it is an earlier try of ours that got through, or is still trying.
            Err(StoreError::Changed) if self.destination.store.head(key).await.is_ok() => {}
            Ok(_) => {}
            Err(error) => return Err(error),
        }
        if let Some(manifest) = manifest {
            self.destination.write_companion(MANIFESTS, key, &manifest, Metadata::new()).await?;
        }
        tracing::info!(object = self.destination.store.url(key), records, bytes, reason, "batch written");
        Ok(None)
    }

    fn encode(&self, open: &mut Open, range: Range<u64>, key: &str) -> Result<(Measured, Encoded), StoreError> {
        let shape = Shape { format: Some(self.format()), ..self.destination.shape };
        let metadata = self
            .settings
            .stamp
            .metadata
            .then(|| (TIME_METADATA.into(), format!("{:.3}", open.first_time)))
            .into_iter()
            .collect();
        let options =
            WriteOptions { content_type: content_type(&shape, self.format()), metadata, condition: Condition::Absent };
        let mut output = Measured::new(self.destination.store.create(key, options)?, &self.destination);
        let plumbing = Plumbing {
            threads: (range.end - range.start > BLOCK_BYTES as u64).then_some(&self.budget.threads),
            limits: Limits::default(),
            cancel: CancellationToken::new(),
        };
        let is_whole = range == (0..open.lines.bytes);
        open.lines.spool.seek(SeekFrom::Start(range.start))?;
        let mut lines = (&mut open.lines.spool).take(range.end - range.start);
        let is_too_wide =
            match engine::write_lines(&mut lines, open.read_as, Output { shape, writer: &mut output }, &plumbing) {
                Ok(_) => false,
                Err(fault) if matches!(fault.cause(), Cause::Limit { .. }) => true,
                Err(fault) => {
                    return Err(if let Cause::Io(error) = fault.cause() {
                        error.into()
                    } else {
                        StoreError::Refused(fault.to_string())
                    });
                }
            };
        let fits = !is_too_wide && output.size <= self.settings.max_object_bytes;
        if fits && is_whole {
            return Ok((output, Encoded::Records(open.records)));
        }
        lines.rewind()?;
        let ends = BufReader::new(lines)
            .split(b'\n')
            .scan(range.start, |end, line| Some(line.map(|line| *end += line.len() as u64 + 1).map(|()| *end)));
        let ends = ends.collect::<io::Result<Vec<_>>>()?;
        match (fits, ends.len()) {
            (true, records) => Ok((output, Encoded::Records(records as u64))),
            (false, 2..) => Ok((
                output,
                Encoded::TooLarge([range.start..ends[ends.len() / 2 - 1], ends[ends.len() / 2 - 1]..range.end]),
            )),
            (false, _) => Err(StoreError::Refused("one record alone is over `max_object_bytes` in this format".into())),
        }
    }
}
