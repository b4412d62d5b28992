//! What Rust programs call.

mod plugins;

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use plugins::{Detector, Finding, Record, Worker, WorkerError};

use crate::base::counts::Counts;
use crate::base::fault::Fault;
use crate::base::key::Key;
use crate::engine::{Input, Output, STACK_BYTES, Shape, Threads, Work};
use crate::format::ReadOptions;
use crate::outside::Registry;
use crate::pipeline::job::Freshness;
use crate::pipeline::stats::{Stats, Summary};
use crate::pipeline::{self, Pipeline, Resources, Shutdown};
use crate::policy::Loader;
use crate::worker::{Model, ModelPlan};
use crate::yaml::{Document, Problems};

const GRACE: Duration = Duration::from_secs(25);

/// What went wrong. Its text never holds a value from the data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Mistakes in a policy or pipeline, a line each.
    #[error("{0}")]
    Configuration(String),
    /// The input could not be read, transformed or written.
    #[error("{0}")]
    Input(String),
    /// The system would not start a thread.
    #[error("{0}")]
    System(#[from] std::io::Error),
}

impl Error {
    fn of_problems(problems: Problems) -> Self {
        Self::Configuration(problems.to_string())
    }
}

/// A key, and the workers and detectors that a program has registered.
pub struct Scrubline {
    key: Key,
    registry: Registry,
}

/// Asks a running pipeline to finish its work and return. Clones ask the same one.
#[derive(Clone, Debug, Default)]
pub struct Stop(CancellationToken);

impl Stop {
    /// Work in progress then has 25 seconds to finish.
    pub fn request(&self) {
        self.0.cancel();
    }
}

impl Scrubline {
    /// Every pseudonym follows from `key`.
    pub fn new(key: Key) -> Self {
        Self { key, registry: Registry::new() }
    }

    /// Lets a model use the worker as `{registered: NAME}`.
    pub fn with_worker(mut self, name: &str, worker: impl Worker) -> Self {
        self.registry.insert(name.into(), plugins::of_worker(worker));
        self
    }

    /// Lets a policy list the detector under `detectors:`, as `{registered: NAME}`.
    pub fn with_detector(mut self, name: &str, detector: impl Detector) -> Self {
        self.registry.insert(name.into(), plugins::of_detector(detector));
        self
    }

    fn loader(&self) -> Loader<'_> {
        Loader { fetch: None, registry: Some(&self.registry) }
    }

    fn with_model(&self, model: ModelPlan, warnings: &Problems) -> Transformer {
        warnings.lines().iter().for_each(|line| tracing::warn!("{line}"));
        Transformer { model: model.with_key(&self.key), threads: Threads::new(None) }
    }

    /// For a built-in policy's name, or the path of a policy or worker.
    pub fn transformer(&self, model: &str) -> Result<Transformer, Error> {
        let (model, warnings) = ModelPlan::load(&[model.into()], self.loader()).map_err(Error::of_problems)?;
        Ok(self.with_model(model, &warnings))
    }

    /// For YAML as it would stand after `model:` in a pipeline: a policy, a worker, a name, or a list of these.
    pub fn transformer_from_yaml(&self, model: &str) -> Result<Transformer, Error> {
        let (document, mut problems) =
            (Document { name: "model".into(), text: model.into(), ..Document::default() }, Problems::default());
        let mut reporter = problems.about(&document.name);
        let file: crate::worker::ModelFile = document.load(&mut reporter).unwrap_or_default();
        let model = ModelPlan::compile(&file, &document, self.loader(), &mut reporter);
        match problems.has_errors() || model.len() < file.len().max(1) {
            true if problems.lines().is_empty() => Err(Error::Configuration("the model is empty".into())),
            true => Err(Error::of_problems(problems)),
            false => Ok(self.with_model(model, &problems)),
        }
    }

    /// Runs the pipeline at a path or `s3://` URL until `stop` is requested. It blocks, and brings its
    /// own Tokio runtime, so async code calls it through `spawn_blocking`. It logs through `tracing`.
    pub fn run(&self, pipeline: &str, stop: &Stop) -> Result<Summary, Error> {
        self.run_pipeline(pipeline, false, stop)
    }

    /// The same, until the sources give nothing new.
    pub fn run_once(&self, pipeline: &str) -> Result<Summary, Error> {
        self.run_pipeline(pipeline, true, &Stop::default())
    }

    fn run_pipeline(&self, reference: &str, is_once: bool, stop: &Stop) -> Result<Summary, Error> {
        let (runtime, resources) = (pipeline::runtime()?, Resources::new(None, None));
        let summary = runtime.block_on(async {
            let pipeline = resources
                .with_loader(Some(&self.registry), |loader| Pipeline::load(reference, loader))
                .map_err(Error::of_problems)?;
            pipeline.warnings.lines().iter().for_each(|line| tracing::warn!("{line}"));
            let stats = Stats { is_verbose: true, ..Stats::default() };
            let running = pipeline.connect(&self.key, Freshness::Checked, Arc::clone(&resources), stats).await;
            running.check_triggers().map_err(Error::Configuration)?;
            running.run(is_once, &Shutdown { stop: stop.0.clone(), grace: GRACE }).await;
            Ok(running.stats.summary())
        });
        runtime.shutdown_background();
        summary
    }
}

/// A checked model. Make one and keep it: it serves any number of inputs, on any number of threads.
pub struct Transformer {
    model: Model,
    threads: Threads,
}

impl Transformer {
    /// Transforms all of `input`, on every core, and writes it in the same format, not compressed.
    /// The suffix of `name`, such as `.csv`, tells the format; without one, the content does.
    ///
    /// After an error, `output` may hold a transformed part of the input, which is to be thrown away.
    pub fn transform(
        &self,
        name: &str,
        input: impl Read + Send,
        mut output: impl Write + Send,
    ) -> Result<Counts, Error> {
        let run = || -> Result<Counts, Fault> {
            let (options, stages) = (ReadOptions::default(), &self.model.stages);
            let work = Work::new(&*stages[0], &options, &self.threads);
            let opened = work.open(Input { name, stream: Box::new(input), ranges: None })?;
            let counts =
                opened.run_through(&stages[1..], vec![Output { shape: Shape::default(), writer: &mut output }])?;
            Ok(output.flush().map(|()| counts)?)
        };
        // The caller's own stack may be too small for deep JSON.
        let result = std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run).map(|thread| thread.join())
        })?;
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(|fault| Error::Input(fault.to_string()))
    }
}
