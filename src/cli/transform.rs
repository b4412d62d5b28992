//! `scrubline transform`, and `scrubline reveal`, which is the same under the reversed policy.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::location::Location;
use super::options::{Machine, Reading, any_key, as_in_a_file, conclude, required_key, show_warnings};
use super::{Exit, listen_for_signals, progress};
use crate::codec::Codec;
use crate::engine::Shape;
use crate::format::Format;
use crate::pipeline::file::Compression;
use crate::pipeline::job::{Freshness, Route};
use crate::pipeline::outcome::{REPORT_VERSION, Report};
use crate::pipeline::stats::Stats;
use crate::pipeline::{Backfill, Connector};
use crate::policy::DEFAULT_MODEL;
use crate::sink::{Destination, Mirror, Naming, Sink};
use crate::worker::ModelPlan;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder, an s3:// URL, or - for standard input
    input: String,
    /// Where to write; a file's name picks the format and compression [default: standard output]
    #[arg(short, long)]
    output: Option<String>,
    /// A built-in policy, or the path or s3:// URL of a policy or worker; several are applied in order
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: Vec<String>,
    /// Write what was changed, as JSON that holds no values
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// csv, tsv, json, json_lines, parquet or raw [default: by the output's name, else the input's]
    #[arg(long, value_parser = as_in_a_file::<Format>)]
    format: Option<Format>,
    /// How to compress the output [default: by its name, else none]
    #[arg(long)]
    compression: Option<Compression>,
    /// Write the objects and arrays within a record as strings that hold their JSON
    #[arg(long)]
    complex_to_string: bool,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    reading: Reading,
}

impl Arguments {
    fn mirror(&self, input: &Location, output: Location) -> Result<Mirror, Exit> {
        let (plain, named_codec) = Codec::split_suffix(if output.is_single { &output.filter.prefix } else { "" });
        let codec = match self.compression {
            Some(Compression::Source) if output.is_single => Codec::split_suffix(&input.filter.prefix).1,
            compression => compression.map_or(named_codec, Compression::codec),
        };
        let shape = Shape {
            format: self.format.or(Format::split_suffix(plain).1),
            codec,
            complex_to_string: self.complex_to_string,
            ..Shape::default()
        };
        if shape.format == Some(Format::Parquet) && codec.is_some() {
            return Err(Exit::Usage("Parquet is compressed within, and readers refuse another layer around it".into()));
        }
        if let Some(what) = crate::format::sniff::other_format(plain).filter(|_| shape.format.is_none()) {
            return Err(Exit::Usage(format!("the output's name asks for {what}, which Scrubline does not write")));
        }
        let destination = Destination {
            store: output.store,
            prefix: output.filter.prefix,
            shape,
            writes_manifests: false,
            writes_reports: false,
            storage_settings: String::new(),
        };
        let naming = if output.is_single { Naming::Fixed } else { Naming::Swapped };
        Ok(Mirror {
            destination,
            naming,
            keeps_codec: self.compression == Some(Compression::Source),
            propagates_deletes: false,
        })
    }
}

pub async fn run(arguments: Arguments, reveals: bool) -> Result<(), Exit> {
    let (started, resources, options) = (Instant::now(), arguments.machine.resources(), arguments.reading.options()?);
    let (mut model, warnings) = resources.with_loader(None, |loader| ModelPlan::load(&arguments.model, loader))?;
    show_warnings(&warnings);
    if reveals && !model.is_reversible() {
        return Err(Exit::Usage(
            "the policy has no `encrypt` or `fpe` rule to undo; name the one that was used with --model".into(),
        ));
    }
    let key = if model.is_reversible() { required_key()? } else { any_key(model.uses_key())? };
    if reveals {
        model = model.reversed();
    }
    let input = Location::input(&arguments.input, &resources).await?;
    let output = Location::output(arguments.output.as_deref().unwrap_or("-"), &input, &resources).await?;
    let (is_stream, freshness) =
        (output.is_stream, if input.is_single { Freshness::Unchecked } else { Freshness::Forced });
    let sink = Sink::Mirror(Arc::new(arguments.mirror(&input, output)?));
    let mut route = Route::new(
        input.store.clone(),
        input.folder(),
        options,
        Arc::new(model.with_key(&key)),
        &[sink],
        resources.clone(),
    );
    (route.freshness, route.reports) = (freshness, arguments.report.is_some());
    // Files wait for no network, so more of them than threads would only take turns.
    let at_a_time = (!arguments.input.starts_with("s3://")
        && !arguments.output.as_ref().is_some_and(|output| output.starts_with("s3://")))
    .then(|| resources.threads.count());
    let connector = Arc::new(Connector::new("", "", input.filter.clone(), route, at_a_time));

    let shutdown = listen_for_signals(Duration::ZERO)?;
    let backfill = Arc::new(Backfill {
        reports: arguments.report.as_ref().map(|_| Default::default()),
        ..Backfill::new(Arc::new(Stats::default()), shutdown.stop.clone())
    });
    let work = shutdown.oversee(&resources.cancel, backfill.process(&connector, input.objects()));
    let status = || (Some(backfill.listed_bytes.load(Ordering::Relaxed)).filter(|&total| total > 0), String::new());
    match is_stream && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        true => work.await,
        false => progress::showing(&resources, status, work).await,
    }
    if let Some((path, reports)) = arguments.report.as_ref().zip(backfill.reports.as_ref()) {
        write_report(path, std::mem::take(&mut reports.lock()), input.is_single)
            .map_err(|error| Exit::Error(format!("cannot write {}: {error}", path.display())))?;
    }
    match () {
        () if is_stream && backfill.stats.summary().met_closed_pipe() => Err(Exit::ClosedPipe),
        () if shutdown.stop.is_cancelled() => Err(Exit::Failed),
        () => conclude(&backfill.stats, started),
    }
}

fn write_report(path: &std::path::Path, mut reports: Vec<Report>, is_single: bool) -> std::io::Result<()> {
    reports.sort_by(|a, b| a.source.cmp(&b.source));
    let json = match &reports[..] {
        [only] if is_single => serde_json::to_string_pretty(only),
        all => serde_json::to_string_pretty(&serde_json::json!({"version": REPORT_VERSION, "objects": all})),
    };
    std::fs::write(path, json? + "\n")
}
