//! Runs every connector, and stops them in good order.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use tokio_util::sync::CancellationToken;

use super::Running;
use super::poller::Shift;
use super::stream;

/// After work is abandoned, uploads have this long to be aborted and messages to be given back.
const CLEAN_UP_TIME: Duration = Duration::from_secs(4);

/// A request to stop, and how long work in progress may go on after it.
#[derive(Clone)]
pub struct Shutdown {
    pub stop: CancellationToken,
    pub grace: Duration,
}

impl Shutdown {
    /// Lets `work` run. It is to take on nothing new after `stop`, and to end soon after `cancel`.
    pub async fn oversee(&self, cancel: &CancellationToken, work: impl Future<Output = ()>) {
        let deadline = async {
            self.stop.cancelled().await;
            tokio::time::sleep(self.grace).await;
            cancel.cancel();
            tokio::time::sleep(CLEAN_UP_TIME).await;
            tracing::warn!("stopping with work unfinished; its messages will come back");
        };
        tokio::select! {
            () = work => {}
            () = deadline => {}
        }
    }
}

impl Running {
    pub fn check_triggers(&self) -> Result<(), String> {
        let explain = |name| {
            format!("the source of connector `{name}` has no `trigger`, so only `scrubline backfill` can read it")
        };
        self.without_trigger.first().map(explain).map_or(Ok(()), Err)
    }

    pub async fn run(&self, is_once: bool, shutdown: &Shutdown) {
        let shift = Shift { is_once, stop: shutdown.stop.clone() };
        let (enabled, disabled): (Vec<_>, Vec<_>) = self.pollers.iter().partition(|poller| poller.is_enabled());
        disabled.iter().for_each(|poller| {
            tracing::warn!(queue = poller.queue.name(), "not polled, since it feeds a disabled sink")
        });
        enabled.iter().for_each(|poller| {
            tracing::info!(queue = poller.queue.name(), connectors = poller.connectors.len(), "polling")
        });
        let poll = async {
            loop {
                let before = self.stats.summary().written();
                join_all(enabled.iter().map(|&poller| poller.clone().run(shift.clone()))).await;
                // One connector's output may be another's input.
                if enabled.len() < 2 || shift.stop.is_cancelled() || self.stats.summary().written() == before {
                    break;
                }
            }
            if enabled.is_empty() && self.on_stdin.is_empty() && !is_once {
                shift.stop.cancelled().await;
            }
        };
        let work = async {
            tokio::join!(poll, stream::read(std::io::stdin(), &self.on_stdin, &self.stats, &shift.stop));
            self.flush().await;
        };
        shutdown.oversee(&self.resources.cancel, work).await;
    }

    /// Stores every open batch.
    pub async fn flush(&self) {
        for batch in self.connectors.iter().flat_map(|connector| connector.route.batches()) {
            batch.flush().await;
            // Otherwise the inputs that it held have been counted as not done.
            if batch.settings.is_best_effort {
                self.stats.breakdowns.fetch_add(batch.failures.swap(0, Ordering::Relaxed), Ordering::Relaxed);
            }
        }
    }
}
