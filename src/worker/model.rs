//! From a connector's `model` to the stages that do the work.

use std::path::Path;
use std::sync::Arc;

use super::Stage;
use super::outside::Transformer;
use crate::base::key::Key;
use crate::format::Hints;
use crate::outside::{Outside, Role, WorkerFile};
use crate::policy::file::PolicyFile;
use crate::policy::{Loader, Plan, Policy};
use crate::yaml::{At, Document, Either, List, Position, Problems, Reporter, ShortOr, ToldByKeys};

/// Names, paths and URLs of policies, or policies and workers themselves, applied in order.
pub type ModelFile = List<At<Either<WorkerFile, ShortOr<PolicyFile>>>>;

enum Step {
    Policy(Box<Plan>),
    Worker(Arc<Transformer>),
}

/// A checked model, before it has a key.
#[derive(Default)]
pub struct ModelPlan {
    steps: Vec<Step>,
}

impl ModelPlan {
    pub fn compile(file: &ModelFile, document: &Document, loader: Loader, reporter: &mut Reporter) -> Self {
        let mut model = Self::default();
        for At { value, at } in file.iter() {
            match value {
                Either::Told(worker) => {
                    model.add_worker(&At { value: worker.clone(), at: *at }, document, loader, reporter)
                }
                Either::Other(ShortOr::Long(policy)) => {
                    model.add_policy(loader.inline(policy.clone(), document, reporter))
                }
                Either::Other(ShortOr::Short(names)) => {
                    for name in names.iter() {
                        let found = loader.find(&At { value: name.clone(), at: *at }, &document.folder, reporter);
                        found.into_iter().for_each(|found| model.add_document(found, loader, reporter));
                    }
                }
            }
        }
        model
    }

    /// Loads the policies and workers that a command line names, and gives their warnings.
    pub fn load(references: &[String], loader: Loader) -> Result<(Self, Problems), Problems> {
        let (mut model, mut problems) = (Self::default(), Problems::default());
        for reference in references {
            let mut reporter = problems.about(reference);
            let found =
                loader.find(&At { value: reference.clone(), at: Position::default() }, Path::new(""), &mut reporter);
            found.into_iter().for_each(|found| model.add_document(found, loader, &mut reporter));
        }
        if problems.has_errors() || model.steps.len() < references.len() {
            Err(problems)
        } else {
            Ok((model, problems))
        }
    }

    /// A file holds one policy or one worker.
    pub fn add_document(&mut self, document: Document, loader: Loader, reporter: &mut Reporter) {
        let mut own = reporter.about(&document.name);
        match document.tree(&mut own).is_some_and(|tree| tree.has_any(WorkerFile::KEYS)) {
            true => {
                document.load(&mut own).iter().for_each(|worker| self.add_worker(worker, &document, loader, &mut own))
            }
            false => self.add_policy(loader.document(document, reporter)),
        }
    }

    fn add_policy(&mut self, plan: Option<Plan>) {
        self.steps.extend(plan.map(|plan| Step::Policy(Box::new(plan))));
    }

    fn add_worker(&mut self, file: &At<WorkerFile>, document: &Document, loader: Loader, reporter: &mut Reporter) {
        let worker = Outside::check(file, Role::TRANSFORMER, &document.folder, loader.registry, reporter);
        let fields = file.fields.as_ref().map_or(&[][..], |fields| fields);
        self.steps.extend(worker.map(|worker| Step::Worker(Arc::new(Transformer::new(worker, fields)))));
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.steps.iter().filter_map(|step| if let Step::Policy(plan) = step { Some(&**plan) } else { None })
    }

    /// Its transformers, and the detectors of its policies.
    pub fn workers(&self) -> impl Iterator<Item = &Arc<Outside>> {
        self.steps.iter().flat_map(|step| match step {
            Step::Policy(plan) => &plan.outside_detectors[..],
            Step::Worker(transformer) => std::slice::from_ref(&transformer.worker),
        })
    }

    pub fn is_reversible(&self) -> bool {
        self.plans().any(Plan::is_reversible)
    }

    pub fn uses_key(&self) -> bool {
        self.plans().any(Plan::uses_key)
    }

    /// The model that undoes this one, as far as that can be done.
    pub fn reversed(self) -> Self {
        let undo = |step| match step {
            Step::Policy(plan) if plan.is_reversible() => Some(Step::Policy(Box::new(plan.reversed()))),
            _ => None,
        };
        Self { steps: self.steps.into_iter().rev().filter_map(undo).collect() }
    }

    pub fn with_key(self, key: &Key) -> Model {
        let stage = |step| match step {
            Step::Policy(plan) => Arc::new(Policy::new(*plan, key)) as Arc<dyn Stage>,
            Step::Worker(transformer) => transformer,
        };
        let stages = self.steps.into_iter().map(stage).collect();
        Model { stages, key_id: key.id(), digests: key.derive("scrubline 2027-01 source digests") }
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
