//! `scrubline verify`

use std::sync::Arc;

use futures::StreamExt;

use super::options::{PipelineChoice, load_policy, required_key};
use super::{Exit, logging, print};
use crate::audit::verify::{Verdict, verify};
use crate::audit::{Reader, rescan};
use crate::base::key::Key;
use crate::detect::safe_name;
use crate::format::{Format, ReadOptions};
use crate::pipeline::job::Freshness;
use crate::pipeline::outcome::Failure;
use crate::pipeline::{Connector, Running, for_each_object};
use crate::policy::Policy;
use crate::sink::Destination;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: PipelineChoice,
    /// Also read each mirrored object beside its source, and look for values that should have changed
    #[arg(long)]
    rescan: bool,
}

#[derive(Default)]
struct Tally {
    sound: u64,
    problems: u64,
}

impl Tally {
    fn add(&mut self, problems: Vec<String>) {
        self.sound += u64::from(problems.is_empty());
        self.problems += u64::from(!problems.is_empty());
        problems.iter().for_each(|problem| _ = print(problem));
    }
}

async fn check_manifests(running: &Running, tally: &mut Tally) -> bool {
    let mut sinks: Vec<_> = running.connectors.iter().flat_map(|connector| &connector.sinks).collect();
    sinks.sort_by_key(|(name, _)| name);
    sinks.dedup_by_key(|(name, _)| name);
    let address = |destination: &Destination| destination.store.url(&destination.folder());
    let with_manifests: Vec<_> =
        sinks.iter().map(|(_, sink)| sink.destination()).filter(|destination| destination.writes_manifests).collect();
    for destination in &with_manifests {
        let nested: Vec<_> = sinks
            .iter()
            .map(|(_, sink)| address(sink.destination()))
            .filter(|other| other.len() > address(destination).len())
            .collect();
        let name = |key: &str| safe_name(&destination.store.url(key));
        let is_foreign = |key: &str| nested.iter().any(|other| destination.store.url(key).starts_with(other));
        let listed = verify(destination, is_foreign, |key, verdict| {
            tally.add(Vec::from_iter((verdict != Verdict::Sound).then(|| format!("{}: {verdict}", name(key)))))
        })
        .await;
        listed.unwrap_or_else(|error| {
            tally.add(vec![format!("{}: cannot be listed: {error}", name(&destination.prefix))])
        });
    }
    !with_manifests.is_empty()
}

async fn check_for_leaks(connector: &Connector, passthrough: &Arc<Policy>, tally: &mut Tally) {
    let route = &connector.route;
    let source = Reader {
        store: route.store.clone(),
        stage: route.model.stages[0].clone(),
        options: route.options.clone(),
        resources: route.resources.clone(),
        most_records: None,
    };
    let check = async |listed: Result<crate::store::Info, _>| {
        let key = match listed {
            Ok(info) => info.key,
            Err(error) => return vec![vec![format!("{}: cannot be listed: {error}", route.safe_name(&route.prefix))]],
        };
        let mut results = Vec::new();
        for (mirror, provenance) in route.provenances(&key) {
            let options = match provenance.shape.format.filter(|&format| format != Format::Raw) {
                None => ReadOptions { encoding: None, ..route.options.clone() },
                file_type => ReadOptions { file_type, limits: route.options.limits, ..ReadOptions::default() },
            };
            let output = Reader {
                store: mirror.destination.store.clone(),
                stage: passthrough.clone(),
                options,
                ..source.clone()
            };
            let name = safe_name(&output.store.url(&provenance.key));
            results.push(match rescan::rescan((&source, &key), (&output, &provenance.key)).await {
                Ok(leaks) => rescan::describe(&name, &leaks),
                Err(Failure::Retry { reason: "changed", .. }) => {
                    vec![format!("{name}: missing: its source has no output")]
                }
                Err(failure) => vec![format!("{name}: not checked: {failure}")],
            });
        }
        results
    };
    let results =
        for_each_object(&*route.store, &connector.filter).map(check).buffered(route.resources.threads.count());
    let mut results = std::pin::pin!(results);
    while let Some(results) = results.next().await {
        results.into_iter().for_each(|problems| tally.add(problems));
    }
}

pub async fn run(arguments: Arguments) -> Result<(), Exit> {
    // The key decides where an object with personal data in its name is kept, which only a rescan needs to know.
    let running = arguments
        .choice
        .connect(|| if arguments.rescan { required_key() } else { Ok(Key::random()?) }, Freshness::DryRun, false)
        .await?;
    let mut tally = Tally::default();
    let mut has_checked = check_manifests(&running, &mut tally).await;
    if arguments.rescan {
        let passthrough = Arc::new(Policy::new(load_policy("passthrough", &running.resources)?, &Key::random()?));
        for connector in running
            .connectors
            .iter()
            .filter(|connector| !connector.bucket.is_empty() && connector.route.provenances("").next().is_some())
        {
            check_for_leaks(connector, &passthrough, &mut tally).await;
            has_checked = true;
        }
    }
    if !has_checked {
        return Err(Exit::Usage("there is nothing to check against: set `emit_verification_manifest: true` on a sink, or use --rescan on a mirror".into()));
    }
    logging::tell(format!("{} sound, {} with problems", tally.sound, tally.problems));
    if tally.problems == 0 { Ok(()) } else { Err(Exit::Failed) }
}
