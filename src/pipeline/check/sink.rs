//! The checks on one sink.

use std::path::Path;
use std::time::Duration;

use aws_sdk_s3::types::StorageClass;
use jiff::tz::TimeZone;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Place, refuse};
use crate::engine::Shape;
use crate::format::Format;
use crate::format::convert::ParquetOptions;
use crate::pipeline::file::{Compression, DeliveryMode, Mode, OnDelete, SinkConfig, SinkFile, SinkKind, given};
use crate::sink::{BatchSettings, FolderPattern, Partitioning, Stamp};
use crate::store::WriteSettings;
use crate::yaml::{At, Reporter, ShortOr, did_you_mean};

const DEFAULT_BATCH_BYTES: u64 = 64 << 20;
const DEFAULT_OBJECT_BYTES: u64 = 5 << 30;
const DEFAULT_AGE_MS: u64 = 30_000;
/// SQS lets a lease live 12 hours, and the batch must still be stored within that.
const LONGEST_AGE_MS: u64 = 11 * 3600 * 1000;

pub struct SinkPlan {
    pub name: String,
    pub is_enabled: bool,
    pub place: Place,
    pub prefix: String,
    pub shape: Shape,
    pub writing: WriteSettings,
    pub writes_manifests: bool,
    pub writes_reports: bool,
    pub mode: SinkMode,
}

pub enum SinkMode {
    Mirror { keeps_codec: bool, propagates_deletes: bool },
    Batch(Box<BatchSettings>),
}

fn is_on(setting: &Option<At<bool>>) -> bool {
    setting.as_deref() == Some(&true)
}

impl SinkPlan {
    pub(super) fn check(file: &At<SinkFile>, base: &Path, reporter: &mut Reporter) -> Self {
        let (config, mut client) = (&file.config, file.config.client());
        client.settings.retries = config.retries();
        let (place, stray, here) = match file.kind.value {
            SinkKind::S3 => {
                (Place::bucket(&config.bucket, &client, file.at, reporter), given!(config: path), "an `s3` sink")
            }
            SinkKind::Local => (
                Place::folder(&config.path, base, file.at, reporter),
                [client.given, given!(config: bucket kms_key_id storage_class tags)].concat(),
                "a `local` sink",
            ),
        };
        if !file.kind.at.patched {
            refuse(stray, here, reporter);
        }
        if let Some(manifests) = config
            .emit_verification_manifest
            .as_ref()
            .filter(|manifests| manifests.value && config.integrity_enabled == Some(false))
        {
            reporter.error(manifests.at, "a manifest needs `integrity_enabled`: without checksums, it could vouch for bytes that were damaged on the way");
        }
        Self {
            name: file.name.value.clone(),
            is_enabled: file.enabled != Some(false),
            place,
            prefix: config.path_prefix.as_deref().cloned().unwrap_or_default(),
            shape: shape(config, reporter),
            writing: write_settings(config, reporter),
            writes_manifests: is_on(&config.emit_verification_manifest),
            writes_reports: is_on(&config.emit_report),
            mode: if config.mode.as_deref() == Some(&Mode::Batch) {
                SinkMode::Batch(Box::new(batch(config, reporter)))
            } else {
                mirror(config, reporter)
            },
        }
    }
}

fn shape(config: &SinkConfig, reporter: &mut Reporter) -> Shape {
    let format = config.format.as_deref().copied();
    if let Some(compression) = config
        .compression
        .as_ref()
        .filter(|compression| compression.codec().is_some() && format == Some(Format::Parquet))
    {
        reporter.error(
            compression.at,
            "Parquet is compressed within, and readers refuse another layer around it; use `parquet_compression`",
        );
    }
    if format != Some(Format::Parquet) {
        refuse(
            given!(config: parquet_compression parquet_row_group_rows),
            "a sink without `format: parquet`",
            reporter,
        );
    }
    let row_group_rows = positive(config.parquet_row_group_rows.as_ref(), reporter);
    Shape {
        format,
        codec: config.compression.as_deref().and_then(|compression| compression.codec()),
        complex_to_string: config.complex_to_string.unwrap_or(false),
        parquet: ParquetOptions { codec: config.parquet_compression.as_deref().copied(), row_group_rows },
        ..Shape::default()
    }
}

fn positive<T: Copy + Default + PartialEq>(setting: Option<&At<T>>, reporter: &mut Reporter) -> Option<T> {
    setting
        .filter(|setting| setting.value == T::default())
        .inspect(|setting| reporter.error(setting.at, "expected a number above zero"));
    setting.map(|setting| setting.value)
}

fn write_settings(config: &SinkConfig, reporter: &mut Reporter) -> WriteSettings {
    if let Some(class) = config
        .storage_class
        .as_ref()
        .filter(|class| config.endpoint.is_none() && !StorageClass::values().contains(&class.as_str()))
    {
        reporter.error(
            class.at,
            format!(
                "unknown storage class `{}`{}",
                class.value,
                did_you_mean(class, StorageClass::values().iter().copied())
            ),
        );
    }
    if let Some(tags) = config.tags.as_ref().filter(|tags| tags.len() > 10) {
        reporter.error(tags.at, "an object can have at most 10 tags");
    }
    let encoded = |text: &String| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let tags = config.tags.as_ref().map(|tags| {
        tags.iter().map(|(name, value)| format!("{}={}", encoded(name), encoded(value))).collect::<Vec<_>>().join("&")
    });
    let text = |setting: &Option<At<String>>| setting.as_deref().filter(|text| !text.is_empty()).cloned();
    WriteSettings {
        checksums: config.integrity_enabled != Some(false),
        kms_key_id: text(&config.kms_key_id),
        storage_class: text(&config.storage_class),
        tags,
    }
}

fn mirror(config: &SinkConfig, reporter: &mut Reporter) -> SinkMode {
    let for_batches = given!(config: max_batch_events max_batch_bytes max_batch_age_ms max_object_bytes upload folder time_zone row_time_column timestamp);
    let dotted = [
        ("upload.batch.max_bytes", &config.dotted_batch_bytes),
        ("upload.object.max_bytes", &config.dotted_object_bytes),
    ];
    let dotted = dotted.into_iter().filter_map(|(name, setting)| Some((name, setting.as_ref()?.at)));
    let delivery = config
        .delivery
        .as_ref()
        .filter(|delivery| delivery.mode == DeliveryMode::BestEffort)
        .map(|delivery| ("delivery", delivery.at));
    if !config.mode.as_ref().is_some_and(|mode| mode.at.patched) {
        refuse(
            for_batches.into_iter().chain(dotted).chain(delivery).collect(),
            "a mirror; add `mode: batch`",
            reporter,
        );
    }
    SinkMode::Mirror {
        keeps_codec: config.compression.as_deref() == Some(&Compression::Source),
        propagates_deletes: config.on_delete.as_deref() == Some(&OnDelete::Propagate),
    }
}

fn batch(config: &SinkConfig, reporter: &mut Reporter) -> BatchSettings {
    if let Some(on_delete) = config.on_delete.as_ref().filter(|on_delete| on_delete.value == OnDelete::Propagate) {
        reporter.error(on_delete.at, "batches are append-only: a deleted source's records cannot be taken out of them");
    }
    if let Some(compression) =
        config.compression.as_ref().filter(|compression| compression.value == Compression::Source)
    {
        reporter.error(compression.at, "a batch has many sources, so choose `none`, `gzip` or `zstd`");
    }
    refuse(
        given!(config: emit_report).into_iter().filter(|_| is_on(&config.emit_report)).collect(),
        "a batch sink, whose objects have many sources",
        reporter,
    );
    let upload = config.upload.as_deref();
    let mut one_of = |spellings: [Option<&At<u64>>; 3]| {
        let mut given = spellings.into_iter().flatten();
        let first = given.next()?.clone();
        given.filter(|other| other.value != first.value).for_each(|other| {
            reporter.error(other.at, "this limit is also given under its other spelling, with another value")
        });
        positive(Some(&first), reporter).map(|_| first)
    };
    let batch_bytes = one_of([
        config.max_batch_bytes.as_ref(),
        config.dotted_batch_bytes.as_ref(),
        upload.and_then(|upload| Some(&upload.batch.as_ref()?.max_bytes)),
    ]);
    let object_bytes = one_of([
        config.max_object_bytes.as_ref(),
        config.dotted_object_bytes.as_ref(),
        upload.and_then(|upload| Some(&upload.object.as_ref()?.max_bytes)),
    ]);
    let max_object_bytes = object_bytes.map_or(DEFAULT_OBJECT_BYTES, |bytes| bytes.value);
    if let Some(bytes) = batch_bytes.as_ref().filter(|bytes| bytes.value > max_object_bytes) {
        reporter.error(bytes.at, format!("`max_batch_bytes` is above `max_object_bytes` ({max_object_bytes}), so a full batch would not fit in an object"));
    }
    if let Some(age) = config.max_batch_age_ms.as_ref().filter(|age| age.value > LONGEST_AGE_MS) {
        reporter.error(age.at, format!("the batch would outlast the lease on its messages, which SQS ends after 12 hours; use at most {LONGEST_AGE_MS}"));
    }
    BatchSettings {
        max_events: positive(config.max_batch_events.as_ref(), reporter).unwrap_or(u64::MAX),
        max_bytes: batch_bytes.map_or(DEFAULT_BATCH_BYTES.min(max_object_bytes), |bytes| bytes.value),
        max_age: Duration::from_millis(positive(config.max_batch_age_ms.as_ref(), reporter).unwrap_or(DEFAULT_AGE_MS)),
        max_object_bytes,
        partitioning: partitioning(config, reporter),
        stamp: match config.timestamp.as_deref() {
            None => Stamp::default(),
            Some(ShortOr::Short(words)) if words.iter().any(|word| word == "metadata") => {
                Stamp { column: None, metadata: true }
            }
            Some(ShortOr::Short(words)) => Stamp { column: words.first().cloned(), metadata: false },
            Some(ShortOr::Long(stamp)) => Stamp { column: stamp.column.clone(), metadata: stamp.metadata },
        },
        is_best_effort: config.delivery.as_ref().is_some_and(|delivery| delivery.mode == DeliveryMode::BestEffort),
        retries: config.retries(),
    }
}

fn partitioning(config: &SinkConfig, reporter: &mut Reporter) -> Partitioning {
    let pattern = config
        .folder
        .as_ref()
        .and_then(|folder| FolderPattern::parse(folder).inspect_err(|message| reporter.error(folder.at, message)).ok());
    let zone = config.time_zone.as_ref().and_then(|name| {
        let known = || jiff::tz::db().available().map(|name| name.to_string()).collect::<Vec<_>>();
        let report = |_: &_| {
            reporter.error(
                name.at,
                format!("unknown time zone `{}`{}", name.value, did_you_mean(name, known().iter().map(String::as_str))),
            )
        };
        TimeZone::get(name).inspect_err(report).ok()
    });
    if let Some(column) = config.row_time_column.as_ref().filter(|_| config.folder.is_none()) {
        reporter.warning(column.at, "`row_time_column` has no effect without a `folder`");
    }
    let time_column = config.row_time_column.as_deref().filter(|_| config.folder.is_some()).cloned();
    Partitioning { pattern: pattern.unwrap_or_default(), zone: zone.unwrap_or(TimeZone::UTC), time_column }
}
