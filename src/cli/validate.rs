//! `scrubline validate`

use std::path::Path;

use super::options::{read_document, show_warnings};
use super::{Exit, logging};
use crate::pipeline::Pipeline;
use crate::policy::Loader;
use crate::worker::ModelPlan;
use crate::yaml::Problems;

#[derive(clap::Args)]
pub struct Arguments {
    /// Pipelines, policies or names of built-in policies
    #[arg(required = true)]
    files: Vec<String>,
}

/// Says what the file is, and gives its warnings.
fn check(file: &str) -> Result<(&'static str, Problems), Problems> {
    let is_pipeline = |document: &crate::yaml::Document| {
        document
            .tree(&mut Problems::default().about(file))
            .is_some_and(|tree| tree.has_any(&["sources", "sinks", "connectors"]))
    };
    match read_document(Path::new(file)).ok().filter(is_pipeline) {
        Some(document) => Pipeline::check(&document, Loader::OFFLINE).map(|pipeline| ("pipeline", pipeline.warnings)),
        None => ModelPlan::load(&[file.into()], Loader::OFFLINE)
            .map(|(model, warnings)| (if model.plans().next().is_some() { "policy" } else { "worker" }, warnings))
            .or_else(|problems| if problems.has_errors() { Err(problems) } else { Ok(("policy", problems)) }),
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Exit> {
    let mut errors = Vec::new();
    for file in &arguments.files {
        match check(file) {
            Ok((kind, warnings)) => {
                show_warnings(&warnings);
                logging::tell(format!("{file}: valid {kind}"));
            }
            Err(problems) => errors.extend(problems.lines()),
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(Exit::Usage(errors.join("\n"))) }
}
