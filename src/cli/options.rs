//! Arguments that several commands share.

use std::num::NonZeroUsize;

use std::sync::Arc;

use serde::de::{DeserializeOwned, IntoDeserializer};

use super::{Exit, logging};
use crate::base::key::Key;
use crate::base::limits::Limits;
use crate::format::{self, Format, OnBadRecord, ReadOptions};
use crate::pipeline::job::Freshness;
use crate::pipeline::stats::Stats;
use crate::pipeline::{Pipeline, Resources, Running};
use crate::policy::Plan;

use crate::yaml::{Document, Problems};

/// Reads an argument as a pipeline file would read the setting.
pub fn as_in_a_file<T: DeserializeOwned>(text: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(text.to_lowercase().replace('-', "_").into_deserializer())
}

#[derive(clap::Args)]
pub struct Machine {
    /// Threads for transforming [default: one for each core]
    #[arg(long, env = "SCRUBLINE_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The budget for buffers, shared by all work [default: 128 for each thread and 128 more, up to half a container's limit]
    #[arg(long, env = "SCRUBLINE_MEMORY_MIB", value_name = "MIB")]
    memory_mib: Option<u64>,
}

impl Machine {
    pub fn resources(&self) -> Arc<Resources> {
        Resources::new(self.threads, self.memory_mib)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// csv, tsv, json, json_lines, parquet or raw [default: by name, else by content]
    #[arg(long, value_name = "FORMAT", value_parser = as_in_a_file::<Format>)]
    file_type: Option<Format>,
    /// What separates the cells of CSV: one character, or `tab`
    #[arg(long, value_parser = format::parse_delimiter)]
    delimiter: Option<u8>,
    /// Whether the first row of CSV holds the names of the columns
    #[arg(long)]
    header: Option<bool>,
    /// The encoding of text that is not UTF-8, such as windows-1252
    #[arg(long, value_parser = format::parse_encoding)]
    encoding: Option<&'static encoding_rs::Encoding>,
    /// The keys that lead to the records in a JSON document, joined by dots
    #[arg(long, value_name = "PATH")]
    records_path: Option<String>,
    /// fail or skip
    #[arg(long, value_name = "WHAT", default_value = "fail", value_parser = as_in_a_file::<OnBadRecord>)]
    on_bad_record: OnBadRecord,
    /// The largest record, in bytes
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_record_bytes)]
    max_record_bytes: usize,
    /// The deepest nesting
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_depth)]
    max_depth: usize,
    /// The most columns
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_columns)]
    max_columns: usize,
    /// How many times its size an input may unpack to
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_decompression_ratio)]
    max_decompression_ratio: u64,
    /// The largest Parquet row group, in bytes
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_row_group_bytes)]
    max_row_group_bytes: u64,
}

impl Reading {
    pub fn options(&self) -> Result<ReadOptions, Exit> {
        let Self {
            file_type,
            delimiter,
            header,
            encoding,
            on_bad_record,
            max_record_bytes,
            max_depth,
            max_columns,
            max_decompression_ratio,
            max_row_group_bytes,
            ..
        } = *self;
        let limits = Limits { max_record_bytes, max_depth, max_columns, max_decompression_ratio, max_row_group_bytes };
        limits.check().map_err(Exit::Usage)?;
        Ok(ReadOptions {
            file_type,
            delimiter,
            header,
            encoding,
            records_path: self.records_path.as_deref().map(format::parse_records_path),
            on_bad_record,
            limits,
        })
    }
}

pub fn show_warnings(warnings: &Problems) {
    warnings.lines().iter().for_each(logging::tell);
}

pub fn load_policy(reference: &str, resources: &Resources) -> Result<Plan, Exit> {
    let (plan, warnings) = resources.with_loader(None, |loader| loader.load(reference))?;
    show_warnings(&warnings);
    Ok(plan)
}

pub fn read_document(path: &std::path::Path) -> Result<Document, Problems> {
    Document::read(path)
        .map_err(|error| Problems::whole(&path.display().to_string(), format!("cannot read it: {error}")))
}

pub fn required_key() -> Result<Key, Exit> {
    Key::from_env()?.ok_or(Exit::Usage("there is no key: set SCRUBLINE_KEY or SCRUBLINE_KEY_FILE. `scrubline keygen` makes one; keep it, since pseudonyms depend on it".into()))
}

/// The user's key, or one for this run alone.
pub fn any_key(uses_key: bool) -> Result<Key, Exit> {
    let key = Key::from_env()?;
    if key.is_none() && uses_key {
        logging::tell(
            "no key is set, so a one-off random key is used: these pseudonyms will match no others (see `scrubline keygen`)",
        );
    }
    Ok(key.map_or_else(Key::random, Ok)?)
}

#[derive(clap::Args)]
pub struct PipelineChoice {
    /// The pipeline file: a path, an s3:// URL, or - for standard input
    pipeline: String,
    /// Use only this connector; may be repeated
    #[arg(long, value_name = "NAME")]
    connector: Vec<String>,
    #[command(flatten)]
    machine: Machine,
}

impl PipelineChoice {
    /// `polls` if messages will be taken from the queues.
    pub fn check(&self, polls: bool) -> Result<(Pipeline, Arc<Resources>), Exit> {
        let resources = self.machine.resources();
        let mut pipeline = resources.with_loader(None, |loader| Pipeline::load(&self.pipeline, loader))?;
        show_warnings(&pipeline.warnings);
        pipeline.select(&self.connector, polls).map_err(Exit::Usage)?;
        Ok((pipeline, resources))
    }

    pub async fn connect(
        &self,
        key: impl FnOnce() -> Result<Key, Exit>,
        freshness: Freshness,
        polls: bool,
    ) -> Result<Running, Exit> {
        let (pipeline, resources) = self.check(polls)?;
        Ok(pipeline.connect(&key()?, freshness, resources, Stats { is_verbose: polls, ..Stats::default() }).await)
    }
}

/// Ends a command with its summary.
pub fn conclude(stats: &Stats, started: std::time::Instant) -> Result<(), Exit> {
    let summary = stats.summary();
    logging::tell(format!("{summary}; {:.2} s", started.elapsed().as_secs_f64()));
    if summary.has_failures() { Err(Exit::Failed) } else { Ok(()) }
}
