//! `scrubline init`

use std::fs;
use std::path::PathBuf;

use super::{Exit, logging};

const FILES: [(&str, &str); 2] =
    [("pipeline.yaml", include_str!("starter/pipeline.yaml")), ("policy.yaml", include_str!("starter/policy.yaml"))];

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to put them
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments) -> Result<(), Exit> {
    let (pipeline, policy) = (folder.join(FILES[0].0), folder.join(FILES[1].0));
    if pipeline.exists() {
        return Err(Exit::Usage(format!("{} is already there, and is left as it is", pipeline.display())));
    }
    fs::create_dir_all(folder.join("in"))?;
    fs::write(&pipeline, FILES[0].1)?;
    // A policy that is already there, such as one that `scan --suggest` wrote, is the one to use.
    if !policy.exists() {
        fs::write(&policy, FILES[1].1)?;
    }
    logging::tell(format!(
        "wrote {}, which uses {}. Put files in {}, then:\n  export SCRUBLINE_KEY=$(scrubline keygen)\n  scrubline run {0} --once",
        pipeline.display(),
        policy.display(),
        folder.join("in").display()
    ));
    Ok(())
}
