//! `scrubline backfill`

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::options::{PipelineChoice, conclude, required_key};
use super::{Exit, listen_for_signals, logging, progress};
use crate::pipeline::job::Freshness;
use crate::pipeline::{Backfill, Connector};

const GRACE: Duration = Duration::from_secs(25);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: PipelineChoice,
    /// Send the work to the queue, for all replicas to share
    #[arg(long)]
    enqueue: bool,
    /// Write objects that are up to date again; needed for a batch sink, where rows would repeat
    #[arg(long)]
    force: bool,
    /// List what would be processed, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Arguments {
    fn check(&self, connector: &Connector) -> Result<(), Exit> {
        let has_batches = !connector.route.batches().is_empty();
        let problem = match () {
            () if has_batches && !self.force && !self.dry_run => {
                "feeds a batch sink, which cannot tell what it already holds, so rows would repeat; add --force to go ahead"
            }
            () if self.enqueue && connector.queue.is_none() => "has no queue to send to",
            () if self.enqueue && self.force && !has_batches => {
                "cannot be forced through its queue: replicas skip what is up to date"
            }
            () => return Ok(()),
        };
        Err(Exit::Usage(format!("connector `{}` {problem}", connector.name)))
    }
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let (started, shutdown) = (Instant::now(), listen_for_signals(GRACE)?);
    let freshness = [Freshness::Checked, Freshness::Forced, Freshness::DryRun, Freshness::ForcedDryRun]
        [usize::from(arguments.force) + 2 * usize::from(arguments.dry_run)];
    // What is sent to a queue reaches every connector on it.
    let running = arguments.choice.connect(required_key, freshness, arguments.enqueue).await?;
    let (connectors, idle): (Vec<_>, Vec<_>) =
        running.connectors.iter().partition(|connector| connector.is_enabled && !connector.bucket.is_empty());
    idle.iter().for_each(|connector| {
        logging::tell(format!(
            "connector `{}` is passed over: its sink is disabled, or its source cannot be listed",
            connector.name
        ))
    });
    connectors.iter().try_for_each(|connector| arguments.check(connector))?;

    let backfill = Arc::new(Backfill::new(running.stats.clone(), shutdown.stop.clone()));
    let work = async {
        for (index, connector) in connectors.iter().enumerate() {
            match arguments.enqueue && !arguments.dry_run {
                true => backfill.enqueue(connector, &connectors[..index]).await,
                false => backfill.run(connector).await,
            }
        }
        running.flush().await;
    };
    let status = || (Some(backfill.listed_bytes.load(Ordering::Relaxed)), running.stats.summary().to_string());
    progress::showing(&running.resources, status, shutdown.oversee(&running.resources.cancel, work)).await;
    conclude(&running.stats, started).and(if shutdown.stop.is_cancelled() { Err(Exit::Failed) } else { Ok(()) })
}
