//! How the work on one input can end.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::sink::manifest::TAKEN;
use crate::sink::{Batch, Receipt};
use crate::store::{Metadata, StoreError};

pub const CLOSED_PIPE: &str = "closed_pipe";
pub const REPORT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    TestEvent,
    NotACreation,
    FolderMarker,
    FilteredOut,
    UpToDate,
    Gone,
    /// Its source was deleted, and so was its copy.
    Deleted,
    /// `backfill` only announced it.
    Enqueued,
    DryRun,
}

impl Skip {
    pub fn name(self) -> &'static str {
        match self {
            Self::TestEvent => "test_event",
            Self::NotACreation => "not_a_creation",
            Self::FolderMarker => "folder_marker",
            Self::FilteredOut => "filtered_out",
            Self::UpToDate => "up_to_date",
            Self::Gone => "object_gone",
            Self::Deleted => "copy_deleted",
            Self::Enqueued => "enqueued",
            Self::DryRun => "dry_run",
        }
    }
}

/// Sorted by what is to be done next.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// `is_outage` if every other input would fare the same.
    #[error("{message}")]
    Retry { reason: &'static str, message: String, is_outage: bool },
    #[error("{message}")]
    Failed { reason: &'static str, message: String },
    #[error("stopped before the end")]
    Cancelled,
}

impl Failure {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Retry { reason, .. } | Self::Failed { reason, .. } => reason,
            Self::Cancelled => "cancelled",
        }
    }

    pub fn reading(error: StoreError) -> Self {
        let message = error.to_string();
        match error {
            StoreError::Refused(_) => Self::Failed { reason: "refused", message },
            StoreError::ClosedPipe => Self::Failed { reason: CLOSED_PIPE, message },
            StoreError::NotFound | StoreError::Changed => Self::Retry { reason: "changed", message, is_outage: false },
            StoreError::Denied(_) => Self::Retry { reason: "denied", message, is_outage: false },
            StoreError::Outage(_) => Self::Retry { reason: "outage", message, is_outage: true },
        }
    }

    /// A destination that refuses one write will refuse the next.
    pub fn writing(error: StoreError) -> Self {
        match Self::reading(error) {
            Self::Retry { reason: "denied", message, .. } => Self::Retry { reason: "denied", message, is_outage: true },
            other => other,
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let reason = match fault.cause() {
            Cause::Io(error) => return Self::reading(error.into()),
            Cause::Cancelled => return Self::Cancelled,
            Cause::Worker { is_passing: true, .. } => {
                return Self::Retry { reason: "worker", message: fault.to_string(), is_outage: false };
            }
            Cause::Worker { .. } => "worker",
            Cause::Limit { .. } => "limit",
            Cause::Unsupported(_) => "unsupported",
            Cause::Field { .. } | Cause::Uncovered { .. } | Cause::Expression { .. } => "policy",
            Cause::Panic => "internal",
            Cause::RaggedRow { .. }
            | Cause::UnclosedQuote
            | Cause::Json(_)
            | Cause::Encoding(_)
            | Cause::Compression(_)
            | Cause::Parquet(_)
            | Cause::Conversion(_) => "malformed",
        };
        Self::Failed { reason, message: fault.to_string() }
    }
}

/// What happened to one input. It holds counts and safe names, never values.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub version: u32,
    pub source: String,
    pub destinations: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connector_version: Option<String>,
    pub policy_fingerprint: String,
    pub key_id: String,
    #[serde(flatten)]
    pub counts: Counts,
}

pub struct Written {
    pub report: Report,
    pub duration: Duration,
    pub event_time: Option<Timestamp>,
    pub unknown_times: u64,
    /// The input is not done until each of these says so.
    pub receipts: Vec<Receipt>,
    /// To be left in these sinks after that, under this name.
    pub(super) marks: Option<(Vec<Arc<Batch>>, String)>,
}

impl Written {
    pub async fn stored(mut self) -> Result<Self, Failure> {
        for receipt in std::mem::take(&mut self.receipts) {
            receipt.stored().await.map_err(Failure::writing)?;
        }
        let (batches, name) = self.marks.take().unwrap_or_default();
        for batch in batches {
            batch
                .destination
                .write_companion(TAKEN, &name, &self.report.source, Metadata::new())
                .await
                .map_err(Failure::writing)?;
        }
        Ok(self)
    }
}

pub enum Done {
    Written(Box<Written>),
    Skipped(Skip),
}
