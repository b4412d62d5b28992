//! From a connector's `model` to the stages that do the work.

use std::sync::Arc;

use super::Stage;
use crate::base::key::Key;
use crate::format::Hints;
use crate::policy::file::PolicyFile;
use crate::policy::{Loader, Plan, Policy};
use crate::yaml::{At, Document, List, Reporter, ShortOr};

/// Names, paths and URLs of policies, or policies themselves, applied in order.
pub type ModelFile = List<At<ShortOr<PolicyFile>>>;

/// A checked model, before it has a key.
pub struct ModelPlan {
    plans: Vec<Plan>,
}

impl ModelPlan {
    pub fn compile(file: &ModelFile, document: &Document, loader: Loader, reporter: &mut Reporter) -> Self {
        let mut plans = Vec::new();
        for step in file.iter() {
            match &step.value {
                ShortOr::Short(names) => plans.extend(names.iter().filter_map(|name| {
                    loader.named(&At { value: name.clone(), at: step.at }, &document.folder, reporter)
                })),
                ShortOr::Long(policy) => plans.extend(loader.inline(policy.clone(), document, reporter)),
            }
        }
        Self { plans }
    }

    pub fn is_reversible(&self) -> bool {
        self.plans.iter().any(Plan::is_reversible)
    }

    pub fn uses_key(&self) -> bool {
        self.plans.iter().any(Plan::uses_key)
    }

    /// The model that undoes this one, as far as that can be done.
    pub fn reversed(self) -> Self {
        self.plans.into_iter().rev().filter(Plan::is_reversible).map(Plan::reversed).collect()
    }

    pub fn with_key(self, key: &Key) -> Model {
        let stages = self.plans.into_iter().map(|plan| Arc::new(Policy::new(plan, key)) as _).collect();
        Model { stages, key_id: key.id(), digests: key.derive("scrubline 2027-01 source digests") }
    }
}

impl FromIterator<Plan> for ModelPlan {
    fn from_iter<I: IntoIterator<Item = Plan>>(plans: I) -> Self {
        Self { plans: plans.into_iter().collect() }
    }
}

/// At least one stage, and the key that they use.
pub struct Model {
    pub stages: Vec<Arc<dyn Stage>>,
    pub key_id: String,
    digests: zeroize::Zeroizing<[u8; 32]>,
}

impl Model {
    /// Changes whenever the output could. `settings` are those that lie outside the model.
    pub fn fingerprint(&self, settings: &str) -> [u8; 32] {
        let mut all = blake3::Hasher::new_keyed(&self.digests);
        self.stages.iter().for_each(|stage| _ = all.update(&stage.fingerprint()));
        all.update(settings.as_bytes()).finalize().into()
    }

    /// Stands for a text that must not be stored as it is. An ETag is a plain hash of the content.
    pub fn digest(&self, text: &str) -> String {
        blake3::keyed_hash(&self.digests, text.as_bytes()).to_hex()[..32].into()
    }

    pub fn scrub_key(&self, key: &str) -> String {
        self.stages.iter().fold(key.into(), |key: String, stage| stage.scrub_key(&key))
    }
}

impl Hints for Model {
    fn is_column_name(&self, text: &str) -> bool {
        self.stages.iter().any(|stage| stage.hints().is_column_name(text))
    }

    fn is_personal_value(&self, text: &str) -> bool {
        self.stages.iter().any(|stage| stage.hints().is_personal_value(text))
    }
}
