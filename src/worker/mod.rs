//! What transforms records. The engine knows a model only through these traits.

mod compare;
mod model;
mod outside;
mod policy;

use std::sync::Arc;

pub use model::{Model, ModelFile, ModelPlan};
pub use outside::Answers;

use crate::base::counts::Counts;
use crate::base::fault::Fault;
use crate::format::sample::Sample;
use crate::format::{Editor, Hints};
use crate::policy::{Change, Listing};

/// Keys that are data, such as ids, bring new fields without end.
const MAX_LATE_FIELDS: usize = 10_000;

/// What must be asked of an outside worker before a chunk can be edited.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    /// Through [`Lane::rehearse`] and [`Lane::consult`].
    Texts,
    /// Through [`Job::answer`] and [`Lane::follow`]. This many keep the worker busy.
    Records(usize),
}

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

    /// Whether [`Stage::start`] looks at the values of the first part, and not only at its fields.
    fn judges_values(&self) -> bool {
        true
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

    fn needs(&self) -> Needs {
        Needs::Nothing
    }

    /// Adds the answers for some records, each given by its number and as JSON.
    fn answer(&self, _records: &[(u64, &str)], _answers: &mut Answers) -> Result<(), Fault> {
        Ok(())
    }

    /// Fails if editing has left any of the answers out.
    fn check_followed(&self, _answers: &Answers) -> Result<(), Fault> {
        Ok(())
    }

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

    /// From now until [`Lane::consult`], it only collects texts, and counts nothing.
    fn rehearse(&mut self) {}

    fn consult(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn follow(&mut self, _answers: Arc<Answers>) {}
}
