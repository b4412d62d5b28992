//! `scrubline schema`

use schemars::{JsonSchema, schema_for};

use super::{Exit, print};
use crate::pipeline::file::PipelineFile;
use crate::policy::file::PolicyFile;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: either]
    kind: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Pipeline,
    Policy,
}

/// A Scrubline pipeline or policy.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[allow(dead_code, reason = "only its schema is used")]
enum Scrubline {
    Pipeline(PipelineFile),
    Policy(PolicyFile),
}

pub fn run(arguments: &Arguments) -> Result<(), Exit> {
    let schema = match arguments.kind {
        None => schema_for!(Scrubline),
        Some(Kind::Pipeline) => schema_for!(PipelineFile),
        Some(Kind::Policy) => schema_for!(PolicyFile),
    };
    print(format!("{:#}", schema.as_value()))
}
