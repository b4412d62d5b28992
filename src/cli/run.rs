//! `scrubline run`

use std::sync::Arc;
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
    /// Serve /metrics, /healthz, /readyz and a status page at this address, such as 127.0.0.1:9090
    #[arg(long, env = "SCRUBLINE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// How long work in progress may go on after SIGTERM or Ctrl-C
    #[arg(long, env = "SCRUBLINE_GRACE_SECS", value_name = "SECONDS", default_value_t = 25)]
    grace_secs: u64,
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let (started, shutdown) = (Instant::now(), listen_for_signals(Duration::from_secs(arguments.grace_secs))?);
    let running = Arc::new(arguments.choice.connect(required_key, Freshness::Checked, true).await?);
    running.check_triggers().map_err(Exit::Usage)?;
    if let Some(address) = &arguments.listen {
        let listening = crate::server::start(address, running.clone(), shutdown.stop.clone()).await;
        listening.map_err(|error| Exit::Usage(format!("cannot listen on {address}: {error}")))?;
    }
    let status = || (None, running.stats.summary().to_string());
    progress::showing(&running.resources, status, running.run(arguments.once, &shutdown)).await;
    // A service that is told to stop has done as it was asked, whatever it met on the way.
    conclude(&running.stats, started)
        .or_else(|exit| if shutdown.stop.is_cancelled() && !arguments.once { Ok(()) } else { Err(exit) })
}
