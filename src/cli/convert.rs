//! `scrubline convert`

use super::options::{read_document, show_warnings};
use super::{Exit, print};
use crate::policy::{Loader, gretel};
use crate::yaml::Problems;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Gretel Transform v1 or Classify file, or the short name of a blueprint
    policy: String,
}

pub fn run(Arguments { policy }: &Arguments) -> Result<(), Exit> {
    show_warnings(&Loader::OFFLINE.load(policy)?.1);
    if let Some(text) = Loader::built_in(policy) {
        return print(text.trim_end());
    }
    // Loading has reported all that there is to say.
    let (document, mut repeated) = (read_document(policy.as_ref())?, Problems::default());
    let mut reporter = repeated.about(policy);
    let is_gretel = document.tree(&mut reporter).is_some_and(|tree| gretel::is_gretel(&tree));
    let converted = is_gretel.then(|| gretel::convert(&document, &mut reporter)).flatten();
    print(converted.ok_or_else(|| Exit::Usage(format!("{policy} is a Scrubline policy already")))?.text)
}
