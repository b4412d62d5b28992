//! `scrubline risk`

use std::path::PathBuf;
use std::sync::Arc;

use super::location::Location;
use super::options::{Machine, Reading};
use super::scan::{read_all, write_page};
use super::{Exit, logging, print, terminal};
use crate::audit::Reader;
use crate::audit::html::{self, grouped, percent};
use crate::audit::risk::{Census, Risk};
use crate::detect;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder, an s3:// URL, or - for standard input
    input: String,
    /// The columns that an outsider could know, such as zip,birth_date,gender
    #[arg(long, required = true, value_delimiter = ',', value_name = "COLUMNS")]
    quasi: Vec<String>,
    /// The column that must not be inferred, for l-diversity
    #[arg(long, value_name = "COLUMN")]
    sensitive: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Also write the result as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 3 if any group is smaller
    #[arg(long, value_name = "K")]
    min_k: Option<u64>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    reading: Reading,
}

fn print_risk(risk: &Risk) -> Result<(), Exit> {
    print(format!("k = {}: the fewest records that share one {}", risk.k, risk.quasi_identifiers.join(", ")))?;
    if let Some((l, sensitive)) = risk.l.zip(risk.sensitive.as_ref()) {
        print(format!("l = {l}: the fewest different values of {sensitive} in any group"))?;
    }
    print(format!(
        "{} of {} records are unique ({}), in {} groups\n",
        grouped(risk.unique_records),
        grouped(risk.records),
        percent(risk.unique_share),
        grouped(risk.groups)
    ))?;
    terminal::print_table(
        &["GROUP SIZE", "GROUPS#", "RECORDS#"],
        risk.group_sizes.iter().map(|band| vec![band.label(), grouped(band.groups), grouped(band.records)]).collect(),
    )?;
    print("")?;
    terminal::print_table(
        &["WITHOUT", "K#", "UNIQUE RECORDS#"],
        risk.without
            .iter()
            .map(|left| vec![left.column.clone(), grouped(left.k), grouped(left.unique_records)])
            .collect(),
    )
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let (resources, options) = (arguments.machine.resources(), arguments.reading.options()?);
    let (census, input) = (
        Arc::new(Census::new(&arguments.quasi, arguments.sensitive.as_ref())),
        Location::input(&arguments.input, &resources).await?,
    );
    let at_a_time = resources.threads.count();
    let (counts, _, failed) = read_all(
        &input,
        &Reader { store: input.store.clone(), stage: census.clone(), options, resources, most_records: None },
        at_a_time,
        |_| None,
    )
    .await?;
    if !failed.is_empty() {
        return Err(Exit::Error(format!("{} inputs could not be read, so there is no figure to give", failed.len())));
    }
    if let Some(column) = census.missing_column().filter(|_| counts.records_in > 0) {
        return Err(Exit::Usage(format!(
            "the input has no column `{column}`; `scrubline scan --json` lists its fields"
        )));
    }
    let risk = census.risk();
    write_page(arguments.html.as_ref(), || html::risk(&risk, &detect::safe_name(&arguments.input).to_string()))?;
    if arguments.json {
        print(serde_json::to_string_pretty(&risk).map_err(std::io::Error::from)?)
    } else {
        print_risk(&risk)
    }?;
    match arguments.min_k.filter(|&least| risk.k < least && risk.records > 0) {
        Some(least) => {
            logging::tell(format!("k is {}, which is below {least}", risk.k));
            Err(Exit::ConditionMet)
        }
        None => Ok(()),
    }
}
