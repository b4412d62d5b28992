//! What the unit tests and the fuzz targets share.

use std::num::NonZeroUsize;

use crate::base::counts::Counts;
use crate::base::fault::Fault;
use crate::base::key::Key;
use crate::engine::{Input, Output, Shape, Threads, Work};
use crate::format::{Format, ReadOptions};
use crate::policy::cases::TEST_KEY;
use crate::policy::{Loader, Plan, Policy};
use crate::yaml::{Document, Problems};

pub const MATCHES_NOTHING: &str = "{custom_entities: [{name: never, patterns: [zzzzqq]}], rules: [{entities: [never], action: redact}], otherwise: keep}";

pub fn key() -> Key {
    Key::new(TEST_KEY).unwrap()
}

/// From a built-in name or a policy's text, with the lines of its errors and warnings.
pub fn compile(policy: &str) -> (Option<Plan>, String) {
    let text = Loader::built_in(policy).unwrap_or(policy).into();
    let mut problems = Problems::default();
    let plan = Loader::OFFLINE
        .document(Document { name: "p.yaml".into(), text, ..Document::default() }, &mut problems.about("p.yaml"));
    (plan.filter(|_| !problems.has_errors()), problems.to_string())
}

pub fn plan(policy: &str) -> Plan {
    let (plan, problems) = compile(policy);
    plan.unwrap_or_else(|| panic!("{problems}"))
}

/// One way to put inputs through the engine.
pub struct Trial {
    pub policy: Policy,
    pub options: ReadOptions,
    pub shape: Shape,
    pub chunk_bytes: usize,
    pub threads: usize,
}

impl Trial {
    pub fn new(policy: &str) -> Self {
        Self {
            policy: Policy::new(plan(policy), &key()),
            options: ReadOptions::default(),
            shape: Shape::default(),
            chunk_bytes: 1 << 18,
            threads: 1,
        }
    }

    pub fn into_format(self, format: Format) -> Self {
        Self { shape: Shape { format: Some(format), ..self.shape }, ..self }
    }

    pub fn run(&self, name: &str, input: impl AsRef<[u8]>) -> Result<(Vec<u8>, Counts), Fault> {
        let (threads, mut out) = (Threads::new(NonZeroUsize::new(self.threads)), Vec::new());
        let work = Work { chunk_bytes: self.chunk_bytes, ..Work::new(&self.policy, &self.options, &threads) };
        let opened = work.open(Input { name, stream: Box::new(input.as_ref()), ranges: None })?;
        let counts = opened.run(vec![Output { shape: self.shape, writer: &mut out }])?;
        Ok((out, counts))
    }

    #[track_caller]
    pub fn bytes(&self, name: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
        self.run(name, input).unwrap().0
    }

    #[track_caller]
    pub fn text(&self, name: &str, input: impl AsRef<[u8]>) -> String {
        String::from_utf8(self.bytes(name, input)).unwrap()
    }

    #[track_caller]
    pub fn error(&self, name: &str, input: impl AsRef<[u8]>) -> String {
        self.run(name, input).map(|(out, _)| String::from_utf8_lossy(&out).into_owned()).unwrap_err().to_string()
    }
}

pub fn random_text(random: &mut fastrand::Rng, parts: &[&str], most: usize) -> String {
    (0..random.usize(..most)).map(|_| *random.choice(parts).unwrap()).collect()
}
