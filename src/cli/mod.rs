//! The command line: arguments, terminal output and exit codes. Data goes to stdout, all else to stderr.

mod backfill;
mod cases;
mod convert;
mod doctor;
mod entities;
mod init;
mod location;
mod logging;
mod options;
mod preview;
mod progress;
mod risk;
mod run;
mod scan;
mod schema;
mod terminal;
mod transform;
mod validate;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::base::key::{Key, KeyError};

use crate::pipeline::Shutdown;
use crate::yaml::Problems;

/// Removes personal data from files, and from every new object in a bucket.
#[derive(Parser)]
#[command(
    name = "scrubline",
    version,
    after_help = "Exit codes: 0 done; 1 some input failed; 2 wrong usage or configuration; 3 a --fail-on condition was met."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pipeline's connectors until stopped
    Run(run::Arguments),
    /// Process what a pipeline's sources already hold
    Backfill(backfill::Arguments),
    /// Remove personal data from a file, folder, s3:// URL or standard input
    Transform(transform::Arguments),
    /// Say what personal data is where, and change nothing
    Scan(scan::Arguments),
    /// Show the first records before and after
    Preview(preview::Arguments),
    /// Measure how easily records could be re-identified: k-anonymity and l-diversity
    Risk(risk::Arguments),
    /// Undo a policy's `encrypt` and `fpe` rules
    Reveal(transform::Arguments),
    /// Check pipelines and policies, with no network and no key
    Validate(validate::Arguments),
    /// Print a Gretel v1 policy in Scrubline's own language
    Convert(convert::Arguments),
    /// Try a pipeline's credentials, queues, buckets and workers, and name the fix for what fails
    Doctor(doctor::Arguments),
    /// Run the cases that policies carry
    Test(cases::Arguments),
    /// Check stored objects against their manifests
    Verify(verify::Arguments),
    /// Write a starter pipeline and policy
    Init(init::Arguments),
    /// Print a new key, for SCRUBLINE_KEY
    Keygen,
    /// List the kinds of personal data that are found
    Entities(entities::Arguments),
    /// Print the JSON Schema of pipelines and policies, for editors
    Schema(schema::Arguments),
    /// Print a script for shell completion
    Completions { shell: clap_complete::Shell },
}

/// How a command ends.
#[derive(Debug)]
enum Exit {
    /// Some input failed, and the log says which.
    Failed,
    Error(String),
    Usage(String),
    ConditionMet,
    /// Whoever read the output has seen enough.
    ClosedPipe,
}

impl From<Problems> for Exit {
    fn from(problems: Problems) -> Self {
        Self::Usage(problems.to_string())
    }
}

impl From<KeyError> for Exit {
    fn from(error: KeyError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<io::Error> for Exit {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::Error(error.to_string()) }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    logging::start(&arguments.logging);
    let result = crate::pipeline::runtime().map_err(Exit::from).and_then(|runtime| {
        let result = runtime.block_on(dispatch(arguments.command));
        // A thread may still be waiting on standard input.
        runtime.shutdown_timeout(Duration::from_millis(100));
        result
    });
    crate::outside::end_all_processes();
    if let Err(Exit::Error(message) | Exit::Usage(message)) = &result {
        logging::tell_error(message);
    }
    ExitCode::from(match result {
        Ok(()) | Err(Exit::ClosedPipe) => 0,
        Err(Exit::Failed | Exit::Error(_)) => 1,
        Err(Exit::Usage(_)) => 2,
        Err(Exit::ConditionMet) => 3,
    })
}

async fn dispatch(command: Command) -> Result<(), Exit> {
    match command {
        Command::Run(arguments) => run::run(arguments).await,
        Command::Backfill(arguments) => backfill::run(arguments).await,
        Command::Transform(arguments) => transform::run(arguments, false).await,
        Command::Reveal(arguments) => transform::run(arguments, true).await,
        Command::Scan(arguments) => scan::run(arguments).await,
        Command::Preview(arguments) => preview::run(arguments).await,
        Command::Risk(arguments) => risk::run(arguments).await,
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Doctor(arguments) => doctor::run(arguments).await,
        Command::Test(arguments) => cases::run(&arguments),
        Command::Verify(arguments) => verify::run(arguments).await,
        Command::Init(arguments) => init::run(&arguments),
        Command::Keygen => print(Key::random()?.expose()),
        Command::Entities(arguments) => entities::run(&arguments),
        Command::Schema(arguments) => schema::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "scrubline", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn print(line: impl std::fmt::Display) -> Result<(), Exit> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// The first SIGTERM or Ctrl-C asks for a clean stop, and the second ends the process at once.
fn listen_for_signals(grace: Duration) -> Result<Shutdown, Exit> {
    let shutdown = Shutdown { stop: CancellationToken::new(), grace };
    let (mut terminate, mut interrupt, stop) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, shutdown.stop.clone());
    tokio::spawn(async move {
        loop {
            let number = tokio::select! {
                _ = terminate.recv() => SignalKind::terminate(),
                _ = interrupt.recv() => SignalKind::interrupt(),
            };
            if stop.is_cancelled() {
                crate::outside::end_all_processes();
                std::process::exit(128 + number.as_raw_value());
            }
            tracing::info!(grace_seconds = grace.as_secs(), "stopping; a second signal ends the process at once");
            stop.cancel();
        }
    });
    Ok(shutdown)
}
