//! Works through what a source already holds.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::{Stream, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Connector;
use super::outcome::{Done, Failure, Report, Skip};
use super::poller::conclude;
use super::stats::Stats;
use crate::base::safe_name::SafeName;
use crate::source::event::{self, Notice};
use crate::source::{Entry, Filter, MAX_BATCH, Queue};
use crate::store::aws::Retries;
use crate::store::{Info, Store, StoreError};

/// Every object that a filter admits, page by page.
pub fn for_each_object<'a>(
    store: &'a dyn Store,
    filter: &'a Filter,
) -> impl Stream<Item = Result<Info, StoreError>> + Send + 'a {
    let pages = stream::try_unfold(Some(None), move |page| async move {
        let Some(page) = page else { return Ok(None) };
        store.list(&filter.prefix, page).await.map(|page| Some((page.objects, page.next.map(Some))))
    });
    let is_data =
        move |info: &Info| !info.key.ends_with('/') && filter.admits(&info.key) && !store.is_unfinished(&info.key);
    pages.map_ok(move |objects| stream::iter(objects.into_iter().filter(is_data).map(Ok))).try_flatten()
}

pub struct Backfill {
    pub stats: Arc<Stats>,
    pub stop: CancellationToken,
    /// The size of all that has been listed, and of what was passed over unread.
    pub listed_bytes: AtomicU64,
    /// Collected if this is set.
    pub reports: Option<Mutex<Vec<Report>>>,
}

impl Backfill {
    pub fn new(stats: Arc<Stats>, stop: CancellationToken) -> Self {
        Self { stats, stop, listed_bytes: AtomicU64::new(0), reports: None }
    }

    fn counted<'a>(
        &'a self,
        connector: &'a Connector,
        listed: impl Stream<Item = Result<Info, StoreError>> + 'a,
    ) -> impl Stream<Item = Info> + 'a {
        let report = |error| {
            self.stats.failed(
                &connector.name,
                &connector.route.safe_name(&connector.filter.prefix),
                &Failure::reading(error),
            )
        };
        let listed = listed.filter_map(move |listed| std::future::ready(listed.map_err(report).ok()));
        listed
            .inspect(|info| _ = self.listed_bytes.fetch_add(info.size, Ordering::Relaxed))
            .take_until(self.stop.cancelled())
    }

    pub async fn run(self: &Arc<Self>, connector: &Arc<Connector>) {
        self.process(connector, for_each_object(&*connector.route.store, &connector.filter)).await;
    }

    pub async fn process(
        self: &Arc<Self>,
        connector: &Arc<Connector>,
        listed: impl Stream<Item = Result<Info, StoreError>>,
    ) {
        let sync = async |info: Info| {
            let (route, notice) = (connector.route.clone(), Notice { key: info.key.clone(), ..Notice::default() });
            let result = tokio::spawn(async move { route.sync(&notice, false).await }).await;
            (
                info,
                result
                    .unwrap_or_else(|_| Err(crate::base::fault::Fault::from(crate::base::fault::Cause::Panic).into())),
            )
        };
        let (mut results, mut outcomes) = (
            std::pin::pin!(self.counted(connector, listed).map(sync).buffer_unordered(connector.max_slow)),
            JoinSet::new(),
        );
        while let Some((info, result)) = results.next().await {
            if let Ok(Done::Skipped(skip)) = result {
                connector.route.resources.progress.fetch_add(info.size, Ordering::Relaxed);
                if skip == Skip::DryRun {
                    let _ = writeln!(std::io::stdout(), "{}", connector.route.safe_name(&info.key));
                }
            }
            let (backfill, connector) = (self.clone(), connector.clone());
            outcomes.spawn(async move {
                let written =
                    conclude(&backfill.stats, &connector.name, || connector.route.safe_name(&info.key), result).await;
                backfill
                    .reports
                    .iter()
                    .zip(written.ok().flatten())
                    .for_each(|(reports, written)| reports.lock().push(written.report));
            });
            while outcomes.try_join_next().is_some() {}
        }
        for batch in connector.route.batches() {
            batch.flush().await;
        }
        outcomes.join_all().await;
    }

    /// Sends an event for each object to the queue, where any replica may take it. An event reaches every
    /// connector on the queue, so none is sent for what an `earlier` one has announced.
    pub async fn enqueue(&self, connector: &Connector, earlier: &[&Arc<Connector>]) {
        let Some(queue) = &connector.queue else { return };
        let send = async |mut objects: Vec<Info>| {
            let retries = Retries::default();
            let mut cause = StoreError::Outage("SendMessageBatch: the queue refused the message".into());
            for failures in 0..=retries.most {
                let bodies: Vec<_> =
                    objects.iter().map(|info| event::write(&connector.bucket, &info.key, false)).collect();
                let mut entries = queue
                    .send(&bodies)
                    .await
                    .inspect_err(|error| cause = error.clone())
                    .unwrap_or_default()
                    .into_iter();
                for info in objects.extract_if(.., |_| entries.next() == Some(Entry::Done)) {
                    connector.route.resources.progress.fetch_add(info.size, Ordering::Relaxed);
                    self.stats.skipped(&connector.name, &SafeName::trusted(""), Skip::Enqueued);
                }
                if objects.is_empty() {
                    return;
                }
                tokio::time::sleep(retries.wait(failures + 1)).await;
            }
            objects.iter().for_each(|info| {
                self.stats.failed(
                    &connector.name,
                    &connector.route.safe_name(&info.key),
                    &Failure::reading(cause.clone()),
                )
            });
        };
        let shares_events = |other: &&&Arc<Connector>| {
            other.bucket == connector.bucket && other.queue.as_ref().is_some_and(|other| other.name() == queue.name())
        };
        let is_new = |info: &Info| {
            std::future::ready(!earlier.iter().filter(shares_events).any(|other| other.filter.admits(&info.key)))
        };
        self.counted(connector, for_each_object(&*connector.route.store, &connector.filter))
            .filter(is_new)
            .chunks(MAX_BATCH)
            .for_each_concurrent(16, send)
            .await;
    }
}
