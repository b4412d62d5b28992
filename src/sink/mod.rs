//! Where results go: one object for each input, or batches of records. Both write through `Store`.

mod batch;
mod folder;
pub mod manifest;
mod mirror;

use std::sync::Arc;

pub use batch::{Batch, BatchBudget, BatchSettings, Contribution, Receipt, Stamp};
pub use folder::{FolderPattern, Partitioning};
pub use mirror::{Claim, Existing, Mirror, Naming, Provenance, SourceNames};

use crate::engine::Shape;
use crate::format::Format;
use crate::store::Store;

/// What both kinds of sink are told.
#[derive(Clone)]
pub struct Destination {
    pub store: Arc<dyn Store>,
    pub prefix: String,
    pub shape: Shape,
    pub writes_manifests: bool,
    pub writes_reports: bool,
    /// Settings that shape the stored object but not its bytes, such as its tags.
    pub storage_settings: String,
}

impl Destination {
    /// The prefix as a folder: empty, or ending in a slash.
    pub fn folder(&self) -> String {
        if self.prefix.is_empty() || self.prefix.ends_with('/') {
            self.prefix.clone()
        } else {
            format!("{}/", self.prefix)
        }
    }
}

/// No `Content-Encoding` goes with it, since some clients would unpack the object on the way.
fn content_type(shape: &Shape, format: Format) -> &'static str {
    shape.codec.map_or(format.content_type(), |codec| codec.content_type())
}

#[derive(Clone)]
pub enum Sink {
    Mirror(Arc<Mirror>),
    Batch(Arc<Batch>),
}

impl Sink {
    pub fn destination(&self) -> &Destination {
        match self {
            Self::Mirror(mirror) => &mirror.destination,
            Self::Batch(batch) => &batch.destination,
        }
    }
}
