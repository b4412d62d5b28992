//! Logs and messages, on stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::progress;

static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Options {
    #[arg(long, global = true, env = "SCRUBLINE_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// error, warn, info, debug or trace
    #[arg(long, global = true, env = "SCRUBLINE_LOG", default_value = "info")]
    log_level: LevelFilter,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// Writes around the progress bar.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::suspended(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(options: &Options) {
    // The AWS SDK's own logs can hold keys, credentials and bodies, so no level shows them.
    let only_ours = tracing_subscriber::registry().with(Targets::new().with_target("scrubline", options.log_level));
    let layer = tracing_subscriber::fmt::layer().with_writer(|| Stderr).with_target(false);
    IS_JSON.store(options.log_format == LogFormat::Json, Ordering::Relaxed);
    match options.log_format {
        LogFormat::Json => only_ours.with(layer.json().flatten_event(true)).init(),
        LogFormat::Text => {
            only_ours.with(layer.with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())).init()
        }
    }
    // A panic's own message may quote the value that caused it.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(place = panic.location().map(ToString::to_string), "internal error")
    }));
}

/// A line for the user, such as a summary.
pub fn tell(message: impl std::fmt::Display) {
    match IS_JSON.load(Ordering::Relaxed) {
        true => tracing::info!("{message}"),
        false if LevelFilter::current() >= LevelFilter::INFO => _ = Stderr.write(format!("{message}\n").as_bytes()),
        false => {}
    }
}

pub fn tell_error(message: &str) {
    match IS_JSON.load(Ordering::Relaxed) {
        true => message.lines().for_each(|line| tracing::error!("{line}")),
        false => _ = Stderr.write(format!("{message}\n").as_bytes()),
    }
}
