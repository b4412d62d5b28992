//! `scrubline scan`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::StreamExt;
use serde::Serialize;

use super::location::Location;
use super::options::{Machine, Reading, load_policy};
use super::{Exit, logging, print, progress, terminal};
use crate::audit::html::{self, grouped, percent};
use crate::audit::scan::{BY_RULE, Failed, Scan};
use crate::audit::{Listener, Reader};
use crate::base::counts::{Counts, counted};
use crate::base::key::Key;
use crate::base::safe_name::SafeName;
use crate::detect;
use crate::pipeline::outcome::{CLOSED_PIPE, Failure};
use crate::policy::{Change, DEFAULT_MODEL, Listing, Policy};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("stdout"))]
pub struct Arguments {
    /// A file, a folder, an s3:// URL, or - for standard input
    input: String,
    /// The policy whose findings are reported
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: String,
    /// Print the summary as JSON
    #[arg(long, group = "stdout")]
    json: bool,
    /// Print each finding's place, as a line of JSON
    #[arg(long, group = "stdout")]
    findings: bool,
    /// Print a policy that covers what was found
    #[arg(long, group = "stdout")]
    suggest: bool,
    /// Also write the summary as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Read only about this many records from the start of each object
    #[arg(long, value_name = "RECORDS")]
    sample: Option<u64>,
    /// Exit with 3 if anything is found
    #[arg(long)]
    fail_on_findings: bool,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Serialize)]
struct Place<'a> {
    /// Only where there is more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a str>,
    record: u64,
    field: &'a str,
    entity: Option<&'a str>,
    start: usize,
    end: usize,
    score: f32,
}

fn print_findings(policy: Arc<Policy>, object: Option<String>) -> Listener {
    Box::new(move |changes: Vec<Change>| {
        let mut lines = Vec::new();
        for change in &changes {
            let field = &change.masked_field;
            let (mut bytes, mut points) = (0, 0);
            for (range, _, reason) in change.parts() {
                let [start, end] = [range.start, range.end].map(|at| {
                    points += change.value[std::mem::replace(&mut bytes, at)..at].chars().count();
                    points
                });
                let entity = reason.entity.map(|entity| policy.plan.entity_name(entity));
                serde_json::to_writer(
                    &mut lines,
                    &Place {
                        object: object.as_deref(),
                        record: change.record,
                        field,
                        entity,
                        start,
                        end,
                        score: reason.score,
                    },
                )
                .map_err(std::io::Error::from)?;
                lines.push(b'\n');
            }
        }
        Ok(progress::suspended(|| std::io::stdout().write_all(&lines))?)
    })
}

/// Reads every object of an input, and sums up. `listener` is asked for one for each.
pub async fn read_all(
    input: &Location,
    reader: &Reader,
    at_a_time: usize,
    listener: impl Fn(&SafeName) -> Option<(Listing, Listener)>,
) -> Result<(Counts, u64, Vec<Failed>), Exit> {
    let listed_bytes = AtomicU64::new(0);
    let read = async |listed: Result<crate::store::Info, _>| {
        let name = detect::safe_name(&input.store.url(listed.as_ref().map_or(&input.filter.prefix, |info| &info.key)));
        let result = match listed.inspect(|info| _ = listed_bytes.fetch_add(info.size, Ordering::Relaxed)) {
            Ok(info) => reader.read(&info.key, listener(&name), None).await,
            Err(error) => Err(Failure::reading(error)),
        };
        (name, result)
    };
    let work = async {
        let (mut results, mut counts, mut objects, mut failed) =
            (input.objects().map(read).buffered(at_a_time), Counts::default(), 0, Vec::new());
        while let Some((name, result)) = results.next().await {
            match result {
                Ok(own) => (objects, ()) = (objects + 1, counts.add(&own)),
                Err(failure) if failure.reason() == CLOSED_PIPE => return Err(Exit::ClosedPipe),
                Err(failure) => {
                    tracing::error!(object = %name, cause = %failure, "cannot be read");
                    failed.push(Failed { object: name.to_string(), cause: failure.to_string() });
                }
            }
        }
        Ok((counts, objects, failed))
    };
    progress::showing(
        &reader.resources,
        || (Some(listed_bytes.load(Ordering::Relaxed)).filter(|&total| total > 0), String::new()),
        work,
    )
    .await
}

pub fn write_page(path: Option<&PathBuf>, page: impl FnOnce() -> String) -> Result<(), Exit> {
    path.map_or(Ok(()), |path| {
        std::fs::write(path, page()).map_err(|error| Exit::Error(format!("cannot write {}: {error}", path.display())))
    })
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let (resources, options) = (arguments.machine.resources(), arguments.reading.options()?);
    let policy = Arc::new(Policy::new(load_policy(&arguments.model, &resources)?.for_scanning(), &Key::random()?));
    let input = Location::input(&arguments.input, &resources).await?;
    let at_a_time = if arguments.findings { 1 } else { 4 * resources.threads.count() };
    let reader = Reader {
        store: input.store.clone(),
        stage: policy.clone(),
        options,
        resources,
        most_records: arguments.sample,
    };
    let listener = |name: &SafeName| {
        arguments
            .findings
            .then(|| (Listing::Changes, print_findings(policy.clone(), (!input.is_single).then(|| name.to_string()))))
    };
    let (counts, objects, failed) = read_all(&input, &reader, at_a_time, listener).await?;

    let scan = Scan::new(&counts, objects, arguments.sample.is_some(), failed);
    write_page(arguments.html.as_ref(), || html::scan(&scan, &detect::safe_name(&arguments.input).to_string()))?;
    match () {
        () if arguments.json => print(serde_json::to_string_pretty(&scan).map_err(std::io::Error::from)?)?,
        () if arguments.suggest => print(scan.suggested_policy().trim_end())?,
        () if arguments.findings || scan.findings == 0 => {}
        () => {
            let found = scan.fields.iter().flat_map(|field| field.entities.iter().map(move |found| (field, found)));
            let rows = found.map(|(field, found)| {
                vec![
                    field.field.clone(),
                    found.entity.clone(),
                    grouped(found.findings),
                    percent(found.share),
                    found.why(),
                ]
            });
            terminal::print_table(&["FIELD", "ENTITY", "FINDINGS#", "OF VALUES#", "WHY"], rows.collect())?;
        }
    }
    let personal =
        scan.fields.iter().filter(|field| field.entities.iter().any(|found| found.entity != BY_RULE)).count();
    logging::tell(format!(
        "{objects} scanned, {} failed; {}, {}; personal data in {personal} of {}",
        scan.failed.len(),
        counted(scan.records, "record"),
        counted(scan.findings, "finding"),
        counted(scan.fields.len() as u64, "field")
    ));
    match () {
        () if !scan.failed.is_empty() => Err(Exit::Failed),
        () if arguments.fail_on_findings && scan.findings > 0 => Err(Exit::ConditionMet),
        () => Ok(()),
    }
}
