//! The checks on one source.

use std::path::Path;
use std::time::Duration;

use super::{Place, check_client, refuse};
use crate::format::{self, ReadOptions};
use crate::pipeline::file::{ClientFile, SourceConfig, SourceFile, SourceKind, given};
use crate::source::{Filter, QueueUrl};
use crate::store::aws::ClientSettings;
use crate::yaml::{At, Position, Reporter};

const DEFAULT_LEASE_SECS: u64 = 30;
const DEFAULT_SETTLE_MS: u64 = 2000;

pub struct SourcePlan {
    pub name: String,
    pub origin: Origin,
    pub filter: Filter,
    pub options: ReadOptions,
}

pub enum Origin {
    /// A bucket with its queue, if it has one, or a folder with its time to settle.
    Objects {
        place: Place,
        queue: Option<QueuePlan>,
        settle_time: Duration,
    },
    Messages(Option<QueuePlan>),
    Stdin,
}

#[derive(Clone)]
pub struct QueuePlan {
    pub url: QueueUrl,
    pub client: ClientSettings,
    pub lease: Duration,
}

impl QueuePlan {
    fn check(client: &ClientFile, lease: &Option<At<u64>>, at: Position, reporter: &mut Reporter) -> Option<Self> {
        check_client(client, reporter);
        if let Some(lease) = lease.as_ref().filter(|lease| !(1..=43_200).contains(&lease.value)) {
            reporter.error(lease.at, "expected from 1 to 43200 seconds, as SQS allows");
        }
        let at = client.given.iter().find(|(name, _)| *name == "endpoint").map_or(at, |(_, at)| *at);
        let url = client
            .settings
            .endpoint
            .as_deref()
            .ok_or("`endpoint`, the queue's URL, is missing")
            .and_then(QueueUrl::parse);
        let url = url.inspect_err(|message| reporter.error(at, *message)).ok()?;
        let lease = Duration::from_secs(lease.as_deref().copied().unwrap_or(DEFAULT_LEASE_SECS));
        Some(Self { url, client: ClientSettings { endpoint: None, ..client.settings.clone() }, lease })
    }
}

impl SourcePlan {
    pub(super) fn check(file: &At<SourceFile>, base: &Path, reporter: &mut Reporter) -> Self {
        let (config, client) = (&file.config, file.config.client());
        let settle_time = Duration::from_millis(config.settle_ms.as_deref().copied().unwrap_or(DEFAULT_SETTLE_MS));
        let (origin, stray, here) = match file.kind.value {
            SourceKind::S3 => {
                let mut place = Place::bucket(&config.bucket, &client, file.at, reporter);
                let mut queue = config.trigger.as_ref().and_then(|trigger| {
                    QueuePlan::check(&trigger.client(), &trigger.visibility_timeout_secs, trigger.at, reporter)
                });
                if let (Place::Bucket { client, .. }, Some(queue)) = (&mut place, &mut queue) {
                    // S3 notifies only queues in the bucket's own region.
                    client.region = client.region.take().or(queue.url.region.clone());
                    // The keys of an S3-compatible store mean nothing to SQS.
                    if queue.client.identity == Default::default()
                        && client.endpoint.as_ref().is_none_or(|endpoint| queue.url.url.starts_with(endpoint))
                    {
                        queue.client.identity = client.identity.clone();
                    }
                }
                (
                    Origin::Objects { place, queue, settle_time },
                    given!(config: path settle_ms visibility_timeout_secs),
                    "an `s3` source",
                )
            }
            SourceKind::Local => {
                let place = Place::folder(&config.path, base, file.at, reporter);
                (
                    Origin::Objects { place, queue: None, settle_time },
                    [client.given, given!(config: bucket trigger visibility_timeout_secs)].concat(),
                    "a `local` source",
                )
            }
            SourceKind::Sqs => {
                let queue = QueuePlan::check(&client, &config.visibility_timeout_secs, file.at, reporter);
                (
                    Origin::Messages(queue),
                    given!(config: bucket path path_prefix glob_filter trigger settle_ms),
                    "an `sqs` source",
                )
            }
            SourceKind::Stdin => {
                let own = given!(config: bucket path path_prefix glob_filter trigger settle_ms visibility_timeout_secs);
                (Origin::Stdin, [client.given, own].concat(), "a `stdin` source")
            }
        };
        if !file.kind.at.patched {
            refuse(stray, here, reporter);
        }
        let mut filter = Filter::under(config.path_prefix.as_deref().map_or("", String::as_str));
        for glob in config.glob_filter.iter().flat_map(|globs| globs.iter()) {
            filter.add_glob(glob).unwrap_or_else(|message| reporter.error(glob.at, message));
        }
        if let Some(prefix) =
            config.path_prefix.as_ref().filter(|prefix| prefix.starts_with('/') || prefix.contains('*'))
        {
            reporter.warning(
                prefix.at,
                "keys are compared with this prefix letter for letter; few start with `/` or hold `*`",
            );
        }
        Self { name: file.name.value.clone(), origin, filter, options: read_options(config, file.at, reporter) }
    }

    pub fn queue(&self) -> Option<&QueuePlan> {
        match &self.origin {
            Origin::Objects { queue, .. } | Origin::Messages(queue) => queue.as_ref(),
            Origin::Stdin => None,
        }
    }

    pub fn place(&self) -> Option<&Place> {
        if let Origin::Objects { place, .. } = &self.origin { Some(place) } else { None }
    }
}

fn read_options(config: &SourceConfig, at: Position, reporter: &mut Reporter) -> ReadOptions {
    fn parsed<T>(
        setting: &Option<At<String>>,
        parse: fn(&str) -> Result<T, String>,
        reporter: &mut Reporter,
    ) -> Option<T> {
        setting.as_ref().and_then(|text| parse(text).inspect_err(|message| reporter.error(text.at, message)).ok())
    }
    config.limits.check().unwrap_or_else(|message| reporter.error(at, message));
    ReadOptions {
        file_type: config.file_type,
        delimiter: parsed(&config.delimiter, format::parse_delimiter, reporter),
        header: config.header,
        encoding: parsed(&config.encoding, format::parse_encoding, reporter),
        records_path: config.records_path.as_deref().map(format::parse_records_path),
        on_bad_record: config.on_bad_record.unwrap_or_default(),
        limits: config.limits,
    }
}
