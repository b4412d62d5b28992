//! `scrubline run`

use std::time::{Duration, Instant};

use super::options::{PipelineChoice, conclude, required_key};
use super::{Exit, listen_for_signals, progress};
use crate::pipeline::job::Freshness;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: PipelineChoice,
    /// End when the queues give nothing new and all work is settled
    #[arg(long)]
    once: bool,
    /// How long work in progress may go on after SIGTERM or Ctrl-C
    #[arg(long, env = "SCRUBLINE_GRACE_SECS", value_name = "SECONDS", default_value_t = 25)]
    grace_secs: u64,
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let (started, shutdown) = (Instant::now(), listen_for_signals(Duration::from_secs(arguments.grace_secs))?);
    let running = arguments.choice.connect(required_key, Freshness::Checked, true).await?;
    if let Some(name) = running.without_trigger.first() {
        return Err(Exit::Usage(format!(
            "the source of connector `{name}` has no `trigger`, so only `scrubline backfill` can read it"
        )));
    }
    let status = || (None, running.stats.summary().to_string());
    progress::showing(&running.resources, status, running.run(arguments.once, &shutdown)).await;
    // A service that is told to stop has done as it was asked, whatever it met on the way.
    conclude(&running.stats, started)
        .or_else(|exit| if shutdown.stop.is_cancelled() && !arguments.once { Ok(()) } else { Err(exit) })
}
