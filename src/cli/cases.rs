//! `scrubline test`

use serde_json::Value;

use super::options::load_policy;
use super::{Exit, logging, print};
use crate::base::fault::Fault;
use crate::base::key::Key;
use crate::engine::{Input, Output, Shape, Work};
use crate::format::{Format, ReadOptions};
use crate::pipeline::Resources;
use crate::policy::Policy;
use crate::policy::cases::TEST_KEY;
use crate::policy::file::Case;

#[derive(clap::Args)]
pub struct Arguments {
    /// Policies with `tests:`. They run under a fixed, public key, never yours
    #[arg(required = true)]
    policies: Vec<String>,
}

/// Null if the record is dropped.
fn transform(policy: &Policy, record: &Value, resources: &Resources) -> Result<Value, Fault> {
    let (options, mut out) = (ReadOptions { file_type: Some(Format::JsonLines), ..ReadOptions::default() }, Vec::new());
    let (work, line) = (Work::new(policy, &options, &resources.threads), record.to_string());
    work.open(Input { name: "", stream: Box::new(line.as_bytes()), ranges: None })?
        .run(vec![Output { shape: Shape::default(), writer: &mut out }])?;
    Ok(serde_json::from_slice(&out).unwrap_or_default())
}

/// What is wrong with the result, if anything.
fn complaint(case: &Case, result: Result<Value, Fault>) -> Option<String> {
    match (result, &case.fails) {
        (Ok(got), None) if got == case.output => None,
        (Err(fault), Some(text)) if fault.to_string().contains(text) => None,
        (result, fails) => {
            let expected =
                fails.as_ref().map_or(case.output.to_string(), |text| format!("a failure that says \"{text}\""));
            Some(format!(
                "  expected: {expected}\n  got:      {}",
                result.map_or_else(|fault| format!("a failure: {fault}"), |got| got.to_string())
            ))
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Exit> {
    let (resources, key, mut passed, mut failed) = (Resources::new(None, None), Key::new(TEST_KEY)?, 0, 0);
    for name in &arguments.policies {
        let policy = Policy::new(load_policy(name, &resources)?, &key);
        let cases = &policy.plan.cases;
        if cases.list.is_empty() {
            return Err(Exit::Usage(format!("{name} has no `tests:`")));
        }
        for (index, case) in cases.list.iter().enumerate() {
            match complaint(case, transform(&policy, &case.input, &resources)) {
                None => passed += 1,
                Some(complaint) => {
                    failed += 1;
                    let title = case.name.clone().unwrap_or(format!("case {}", index + 1));
                    print(format!("{}:{}:{}: {title} failed\n{complaint}", cases.file, case.at.line, case.at.column))?;
                }
            }
        }
    }
    logging::tell(format!("cases: {passed} right, {failed} wrong"));
    if failed == 0 { Ok(()) } else { Err(Exit::Failed) }
}
