//! A policy as a stage.

use std::collections::BTreeMap;

use super::{Job, Lane, MAX_LATE_FIELDS, Needs, Stage};
use crate::base::counts::Counts;
use crate::base::fault::Fault;
use crate::format::Hints;
use crate::format::sample::Sample;
use crate::policy::{Change, Listing, Policy, Scrubber, Session};

struct PolicyJob<'p> {
    session: Session<'p>,
    /// Set if a report is wanted.
    kept_columns: Option<BTreeMap<String, String>>,
}

impl Stage for Policy {
    fn hints(&self) -> &dyn Hints {
        &self.plan
    }

    fn has_record_rules(&self) -> bool {
        self.plan.has_record_rules()
    }

    fn changes_nothing(&self) -> bool {
        self.plan.changes_nothing()
    }

    fn judges_values(&self) -> bool {
        self.plan.judges_values()
    }

    fn start<'a>(&'a self, sample: &Sample, reports: bool) -> Result<Box<dyn Job + 'a>, Fault> {
        let session = Session::new(self, sample, reports)?;
        Ok(Box::new(PolicyJob { kept_columns: reports.then(|| session.kept_columns(sample)), session }))
    }

    fn fingerprint(&self) -> [u8; 32] {
        Policy::fingerprint(self)
    }

    fn scrub_key(&self, key: &str) -> String {
        Policy::scrub_key(self, key)
    }
}

impl Job for PolicyJob<'_> {
    fn lane(&self, listing: Listing) -> Box<dyn Lane + '_> {
        Box::new(self.session.scrubber(listing))
    }

    fn needs(&self) -> Needs {
        if self.session.policy.plan.outside_detectors.is_empty() { Needs::Nothing } else { Needs::Texts }
    }

    fn finish(&self, counts: &mut Counts) -> Result<(), Fault> {
        if let Some(kept) = &self.kept_columns {
            (counts.kept_personal_fields, counts.unmatched_rules) = (kept.clone(), self.session.unmatched_rules());
        }
        self.session.check_required()
    }
}

impl Lane for Scrubber<'_> {
    fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    fn drain_counts(&mut self, counts: &mut Counts) {
        self.move_counts(counts);
    }

    fn rehearse(&mut self) {
        self.start_rehearsal();
    }

    fn consult(&mut self) -> Result<(), Fault> {
        self.end_rehearsal()
    }

    fn is_overgrown(&self) -> bool {
        self.late_field_count() > MAX_LATE_FIELDS
    }
}
