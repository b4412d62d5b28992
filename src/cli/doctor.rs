//! `scrubline doctor`

use super::options::PipelineChoice;
use super::{Exit, logging, print};
use crate::base::key::Key;
use crate::pipeline::doctor::Verdict;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: PipelineChoice,
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    let ((pipeline, resources), mut failures) = (arguments.choice.check(false)?, 0);
    let mut report = |subject: &str, verdict| {
        failures += usize::from(matches!(verdict, Verdict::Failed { .. }));
        let _closed_pipe = print(match verdict {
            Verdict::Passed(detail) => format!("ok           {subject}: {detail}"),
            Verdict::NotChecked(reason) => format!("not checked  {subject}: {reason}"),
            Verdict::Failed { cause, fix } => format!("FAILED       {subject}: {cause}\n             fix: {fix}"),
        });
    };
    let fix = "set SCRUBLINE_KEY or SCRUBLINE_KEY_FILE; `scrubline keygen` makes a key";
    report(
        "key",
        match Key::from_env() {
            Ok(Some(key)) => Verdict::Passed(format!("its id is {}", key.id())),
            Ok(None) => Verdict::failed("there is none", fix),
            Err(error) => Verdict::failed(error, fix),
        },
    );
    pipeline.examine(&resources, &mut report).await;
    logging::tell(format!("failed checks: {failures}"));
    if failures == 0 { Ok(()) } else { Err(Exit::Failed) }
}
