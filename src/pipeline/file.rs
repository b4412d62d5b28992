//! The pipeline file, as it is written. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::limits::Limits;
use crate::format::convert::ParquetCodec;
use crate::format::{Format, OnBadRecord};
use crate::store::aws::{ClientSettings, Identity, Retries, Secret};
use crate::worker::ModelFile;
use crate::yaml::{At, List, Position, ShortOr};

/// Where objects come from, what is done to them, and where they go.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipelineFile {
    /// The version of this file's format: 1.
    pub version: At<u32>,
    pub sources: List<At<SourceFile>>,
    pub sinks: List<At<SinkFile>>,
    pub connectors: At<List<At<ConnectorFile>>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceFile {
    pub name: At<String>,
    #[serde(rename = "type")]
    pub kind: At<SourceKind>,
    #[serde(default)]
    pub config: SourceConfig,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// A bucket, watched through its notifications.
    S3,
    /// A folder.
    Local,
    /// A queue whose message bodies are the records.
    Sqs,
    /// Standard input.
    Stdin,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SinkFile {
    pub name: At<String>,
    #[serde(rename = "type")]
    pub kind: At<SinkKind>,
    /// A disabled sink writes nothing, and the queues that feed it are not polled.
    pub enabled: Option<bool>,
    pub config: SinkConfig,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SinkKind {
    S3,
    Local,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectorFile {
    pub name: At<String>,
    /// A label, shown in logs and reports.
    pub version: Option<String>,
    /// Objects in progress. The default is enough to keep every core busy.
    pub max_active: Option<At<usize>>,
    pub source: At<String>,
    pub sink: At<List<At<String>>>,
    /// A built-in policy, a path or `s3://` URL, a policy, a worker, or a list of these. The default is `transform/default`.
    pub model: Option<At<ModelFile>>,
}

/// Declares a struct with the settings of an AWS client before its own. Serde's `flatten` would
/// lose positions and let unknown keys through.
macro_rules! with_client_settings {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The default comes from the queue's URL or the environment.
            pub region: Option<At<String>>,
            /// For a bucket, the URL of an S3-compatible store. For a queue, the queue's URL.
            #[serde(alias = "object_storage_endpoint")]
            pub endpoint: Option<At<String>>,
            /// Put the bucket in the path, not the host name. It is on for a custom endpoint.
            pub force_path_style: Option<At<bool>>,
            /// A profile of the shared AWS configuration.
            pub profile: Option<At<String>>,
            /// With `secret_access_key`, in place of the usual credential chain.
            pub access_key_id: Option<At<String>>,
            pub secret_access_key: Option<At<Secret>>,
            /// A role to assume. Its credentials are refreshed before they expire.
            pub role_arn: Option<At<String>>,
            pub role_session_name: Option<At<String>>,
            pub external_id: Option<At<Secret>>,
            $($own)*
        }

        impl $name {
            pub(super) fn client(&self) -> ClientFile<'_> {
                let text = |setting: &Option<At<String>>| setting.as_deref().filter(|text| !text.is_empty()).cloned();
                let identity = Identity {
                    profile: text(&self.profile),
                    keys: text(&self.access_key_id).zip(self.secret_access_key.as_deref().cloned()),
                    role_arn: text(&self.role_arn),
                    role_session_name: text(&self.role_session_name),
                    external_id: self.external_id.as_deref().cloned(),
                };
                let force_path_style = self.force_path_style.as_deref().copied();
                ClientFile {
                    settings: ClientSettings { identity, region: text(&self.region), likely_region: None, endpoint: text(&self.endpoint), force_path_style, retries: Retries::default() },
                    given: given!(self: region endpoint force_path_style profile access_key_id secret_access_key role_arn role_session_name external_id),
                }
            }
        }
    };
}

/// The names and places of those settings that are given.
macro_rules! given {
    ($config:tt: $($setting:ident)*) => {
        [$($config.$setting.as_ref().map(|setting| (stringify!($setting), setting.at))),*].into_iter().flatten().collect::<Vec<_>>()
    };
}
pub(super) use given;

pub(super) struct ClientFile<'a> {
    pub settings: ClientSettings,
    pub given: Vec<(&'a str, Position)>,
}

with_client_settings! {
    pub struct SourceConfig {
        /// s3: the bucket to read.
        pub bucket: Option<At<String>>,
        /// local: the folder to watch.
        pub path: Option<At<String>>,
        /// Only keys that start with this are taken.
        pub path_prefix: Option<At<String>>,
        /// Only keys that match one of these are taken. A glob without a `/` tests the base name.
        pub glob_filter: Option<At<List<At<String>>>>,
        /// s3: the queue that the bucket notifies. Only `backfill` can do without it.
        pub trigger: Option<At<TriggerFile>>,
        /// sqs: how long a message is leased at a time. The default is 30.
        pub visibility_timeout_secs: Option<At<u64>>,
        /// local: how long a file must stay unchanged to count as complete. The default is 2000.
        pub settle_ms: Option<At<u64>>,
        /// The format of every input, whatever its name and content suggest.
        pub file_type: Option<Format>,
        /// What separates the cells of CSV: one character, or `tab`.
        pub delimiter: Option<At<String>>,
        /// Whether the first row of CSV holds the names of the columns.
        pub header: Option<bool>,
        /// The encoding of text that is not UTF-8 and has no byte-order mark, such as `windows-1252`.
        pub encoding: Option<At<String>>,
        /// The keys that lead to the array of records in a JSON document, joined by dots.
        pub records_path: Option<String>,
        pub on_bad_record: Option<OnBadRecord>,
        #[serde(default)]
        pub limits: Limits,
    }
}

with_client_settings! {
    pub struct TriggerFile {
        #[serde(rename = "type")]
        #[allow(dead_code, reason = "there is one kind, but a misspelt one must be refused")]
        pub kind: Option<TriggerKind>,
        /// How long a message is leased at a time. The default is 30.
        pub visibility_timeout_secs: Option<At<u64>>,
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TriggerKind {
    Sqs,
}

with_client_settings! {
    pub struct SinkConfig {
        /// s3: the bucket to write to.
        pub bucket: Option<At<String>>,
        /// local: the folder to write to.
        pub path: Option<At<String>>,
        /// What every key starts with. In a mirror it takes the place of the source's prefix.
        #[serde(alias = "prefix")]
        pub path_prefix: Option<At<String>>,
        pub mode: Option<At<Mode>>,
        /// A mirror keeps the input's format by default, and a batch is JSON Lines.
        #[serde(alias = "object_storage_format")]
        pub format: Option<At<Format>>,
        pub compression: Option<At<Compression>>,
        /// For Parquet that is made from records. The default is `snappy`.
        pub parquet_compression: Option<At<ParquetCodec>>,
        /// For Parquet that is made from records. By default a row group holds 16 MiB of them.
        pub parquet_row_group_rows: Option<At<usize>>,
        /// Write the objects and arrays within a record as strings that hold their JSON.
        pub complex_to_string: Option<bool>,
        /// Further tries of each request. The default is 3.
        pub max_retries: Option<u32>,
        /// The first wait between tries. It doubles each time. The default is 200.
        pub retry_initial_backoff_ms: Option<u64>,
        /// Send a checksum with every upload. It is on by default.
        pub integrity_enabled: Option<bool>,
        /// Write a manifest for each object, which `scrubline verify` checks.
        pub emit_verification_manifest: Option<At<bool>>,
        /// mirror: write a report for each object.
        pub emit_report: Option<At<bool>>,
        /// s3: encrypt with this KMS key.
        pub kms_key_id: Option<At<String>>,
        /// s3: such as `STANDARD_IA`.
        pub storage_class: Option<At<String>>,
        /// s3: tags for every object.
        pub tags: Option<At<BTreeMap<String, String>>>,
        /// mirror: what happens to a copy when its source is deleted.
        pub on_delete: Option<At<OnDelete>>,

        /// batch: close at this many records. There is no limit by default.
        pub max_batch_events: Option<At<u64>>,
        /// batch: close at this many bytes of records as JSON Lines, before compression. The default is 64 MiB.
        pub max_batch_bytes: Option<At<u64>>,
        /// batch: close this long after the first record. The default is 30000.
        pub max_batch_age_ms: Option<At<u64>>,
        /// batch: no object is larger, as it is stored. The default is 5 GiB.
        pub max_object_bytes: Option<At<u64>>,
        /// batch: another spelling of `max_batch_bytes`.
        #[serde(rename = "upload.batch.max_bytes")]
        pub dotted_batch_bytes: Option<At<u64>>,
        /// batch: another spelling of `max_object_bytes`.
        #[serde(rename = "upload.object.max_bytes")]
        pub dotted_object_bytes: Option<At<u64>>,
        /// batch: the same two limits, nested.
        pub upload: Option<At<UploadFile>>,
        /// batch: a strftime pattern such as `dt=%Y-%m-%d`, or a Go layout such as `2006/01/02`.
        pub folder: Option<At<String>>,
        /// batch: the zone of the folders' times, such as `Europe/Berlin`. The default is UTC.
        pub time_zone: Option<At<String>>,
        /// batch: the field whose time picks the folder. The default is the time of arrival.
        pub row_time_column: Option<At<String>>,
        /// batch: where the time of the event goes: a column's name, or `{column, metadata}`.
        pub timestamp: Option<At<ShortOr<StampFile>>>,
        /// batch: when an input counts as done.
        pub delivery: Option<At<DeliveryFile>>,
    }
}

impl SinkConfig {
    pub(super) fn retries(&self) -> Retries {
        let default = Retries::default();
        Retries {
            most: self.max_retries.unwrap_or(default.most),
            first_wait: self.retry_initial_backoff_ms.map_or(default.first_wait, Duration::from_millis),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// One object for each input. This is the default.
    Mirror,
    /// The records of many inputs, in right-sized objects.
    Batch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Compression {
    /// The default.
    #[serde(alias = "uncompressed")]
    None,
    Gzip,
    Zstd,
    /// As the input's name says.
    Source,
}

impl Compression {
    pub fn codec(self) -> Option<crate::codec::Codec> {
        match self {
            Self::Gzip => Some(crate::codec::Codec::Gzip),
            Self::Zstd => Some(crate::codec::Codec::Zstd),
            Self::None | Self::Source => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnDelete {
    /// The copy stays. This is the default.
    Ignore,
    /// The copy is deleted too.
    Propagate,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UploadFile {
    pub batch: Option<SizeFile>,
    pub object: Option<SizeFile>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SizeFile {
    pub max_bytes: At<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StampFile {
    /// A column to add to every record.
    pub column: Option<String>,
    /// Put the time of a batch's first event in the object's metadata.
    #[serde(default)]
    pub metadata: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeliveryFile {
    pub mode: DeliveryMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryMode {
    /// When every object that holds its records is stored. This is the default.
    AtLeastOnce,
    /// When its records are in a batch. A crash loses them.
    BestEffort,
}
