//! What transforms records. The engine knows a model only through these traits.

mod model;
mod policy;

pub use model::{Model, ModelFile, ModelPlan};

use crate::base::counts::Counts;
use crate::base::fault::Fault;
use crate::format::sample::Sample;
use crate::format::{Editor, Hints};
use crate::policy::{Change, Listing};

/// One step of a model. It serves every input of its connector.
pub trait Stage: Send + Sync {
    fn hints(&self) -> &dyn Hints;

    /// Whether it matters where one record ends and the next begins.
    fn has_record_rules(&self) -> bool {
        true
    }

    fn changes_nothing(&self) -> bool {
        false
    }

    /// Starts on an input, given its first part. `reports` asks for what only a report needs.
    fn start<'a>(&'a self, sample: &Sample, reports: bool) -> Result<Box<dyn Job + 'a>, Fault>;

    /// Changes whenever the output could.
    fn fingerprint(&self) -> [u8; 32] {
        [0; 32]
    }

    /// An object's key without the personal data that this stage would remove from content.
    fn scrub_key(&self, key: &str) -> String {
        key.into()
    }
}

/// A stage at work on one input.
pub trait Job: Sync {
    fn lane(&self, listing: Listing) -> Box<dyn Lane + '_>;

    /// The last word, before the output is committed.
    fn finish(&self, _counts: &mut Counts) -> Result<(), Fault> {
        Ok(())
    }
}

/// A job on one thread. It may block, for as long as an outside worker takes.
pub trait Lane: Editor {
    /// What has changed since the last call, if the lane lists changes.
    fn take_changes(&mut self) -> Vec<Change>;

    /// Moves what has been counted so far into `counts`.
    fn drain_counts(&mut self, counts: &mut Counts);

    /// Whether it has met so many fields that it should make way for a fresh one.
    fn is_overgrown(&self) -> bool;
}
