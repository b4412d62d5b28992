//! From a checked pipeline to connectors with their clients.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::check::{Origin, Pipeline, Place, SinkMode, SinkPlan, SourcePlan};
use super::job::{Freshness, Route};
use super::poller::{Bodies, Poller};
use super::stats::Stats;
use super::{Resources, real_path};
use crate::base::key::Key;
use crate::sink::{Batch, Destination, Mirror, Naming, Sink, SourceNames};
use crate::source::{Filter, FolderQueue, Queue, SqsQueue};
use crate::store::{Stdio, WriteSettings};

/// A folder's leases are kept in this process, so their length matters little.
const FOLDER_LEASE: Duration = Duration::from_secs(3600);
/// A small object spends nearly all its time waiting for five requests, so it takes this many more of them to fill a core.
const QUICK_FACTOR: usize = 4;

pub struct Connector {
    pub name: String,
    /// What its events call the source.
    pub bucket: String,
    pub filter: Filter,
    pub route: Arc<Route>,
    pub max_active: usize,
    /// How many messages it takes on while its inputs are slow, so that other replicas get their share.
    pub max_slow: usize,
    pub slots: Semaphore,
    pub sinks: Vec<(String, Sink)>,
    pub source_name: String,
    /// The queue that its bucket notifies, or that holds its records.
    pub queue: Option<Arc<SqsQueue>>,
    pub is_enabled: bool,
}

impl Connector {
    pub fn new(name: &str, bucket: &str, filter: Filter, route: Route, max_active: Option<usize>) -> Self {
        let max_slow = max_active.unwrap_or(route.resources.default_max_active());
        let max_active = max_active.unwrap_or(QUICK_FACTOR * max_slow);
        let (name, bucket, route, slots) = (name.into(), bucket.into(), Arc::new(route), Semaphore::new(max_active));
        Self {
            name,
            bucket,
            filter,
            route,
            max_active,
            max_slow,
            slots,
            sinks: Vec::new(),
            source_name: String::new(),
            queue: None,
            is_enabled: true,
        }
    }
}

/// A pipeline that is ready to run.
pub struct Running {
    pub connectors: Vec<Arc<Connector>>,
    pub pollers: Vec<Arc<Poller>>,
    /// The connectors that read standard input.
    pub(super) on_stdin: Vec<Arc<Connector>>,
    /// Those whose bucket has no `trigger`, so that only `backfill` can feed them.
    pub(super) without_trigger: Vec<String>,
    pub stats: Arc<Stats>,
    pub resources: Arc<Resources>,
}

impl SinkPlan {
    async fn connect(&self, likely_region: Option<String>, resources: &Resources) -> Sink {
        let mut place = self.place.clone();
        if let Place::Bucket { client, .. } = &mut place {
            client.likely_region = likely_region;
        }
        let destination = Destination {
            store: resources.store(&place, self.writing.clone(), true).await,
            prefix: self.prefix.clone(),
            shape: self.shape,
            writes_manifests: self.writes_manifests,
            writes_reports: self.writes_reports,
            storage_settings: format!(
                "{:?}",
                (&self.writing.kms_key_id, &self.writing.storage_class, &self.writing.tags)
            ),
        };
        match &self.mode {
            &SinkMode::Mirror { keeps_codec, propagates_deletes } => {
                Sink::Mirror(Arc::new(Mirror { destination, naming: Naming::Swapped, keeps_codec, propagates_deletes }))
            }
            SinkMode::Batch(settings) => {
                Sink::Batch(Batch::new(destination, (**settings).clone(), resources.batches.clone()))
            }
        }
    }
}

impl SourcePlan {
    /// What events call it.
    fn bucket(&self) -> String {
        match self.place() {
            Some(Place::Bucket { name, .. }) => name.clone(),
            Some(Place::Folder(path)) => real_path(path).display().to_string(),
            None => String::new(),
        }
    }
}

impl Pipeline {
    /// Makes no request yet.
    pub(crate) async fn connect(
        self,
        key: &Key,
        freshness: Freshness,
        resources: Arc<Resources>,
        stats: Stats,
    ) -> Running {
        let mut running = Running {
            connectors: Vec::new(),
            pollers: Vec::new(),
            on_stdin: Vec::new(),
            without_trigger: Vec::new(),
            stats: Arc::new(stats),
            resources: resources.clone(),
        };
        let (mut sinks, mut pollers) = (HashMap::new(), Vec::<Poller>::new());
        for plan in self.connectors {
            let source = &self.sources[plan.source];
            let mut own_sinks = Vec::new();
            for &index in &plan.sinks {
                if let std::collections::hash_map::Entry::Vacant(slot) = sinks.entry(index) {
                    slot.insert(
                        self.sinks[index]
                            .connect(source.queue().and_then(|queue| queue.url.region.clone()), &resources)
                            .await,
                    );
                }
                own_sinks.extend(sinks.get(&index).map(|sink| (self.sinks[index].name.clone(), sink.clone())));
            }
            let store = match source.place() {
                Some(place) => resources.store(place, WriteSettings::default(), false).await,
                None => Arc::new(Stdio::default()),
            };
            let targets: Vec<_> = own_sinks.iter().map(|(_, sink)| sink.clone()).collect();
            let mut route = Route::new(
                store,
                &source.filter.prefix,
                source.options.clone(),
                Arc::new(plan.model.with_key(key)),
                &targets,
                resources.clone(),
            );
            (route.label, route.freshness) = (plan.label, freshness);
            route.source_names =
                Arc::new(SourceNames::new(&source.name, self.sources.iter().map(|source| source.name.as_str())));
            route.leaves_marks = matches!(source.place(), Some(Place::Folder(_)));
            let mut connector =
                Connector::new(&plan.name, &source.bucket(), source.filter.clone(), route, plan.max_active);
            (connector.sinks, connector.source_name) = (own_sinks, source.name.clone());
            connector.is_enabled = plan.sinks.iter().all(|&sink| self.sinks[sink].is_enabled);
            if let Some(queue) = source.queue() {
                connector.queue = Some(Arc::new(SqsQueue::new(&resources.aws, &queue.url, &queue.client).await));
            }
            let connector = Arc::new(connector);
            running.stats.update(&connector.name, |_| ());
            running.connectors.push(connector.clone());

            let (queue, lease): (Arc<dyn Queue>, _) =
                match (&source.origin, connector.queue.clone().zip(source.queue())) {
                    (_, Some((queue, plan))) => (queue, plan.lease),
                    (Origin::Objects { place: Place::Folder(path), settle_time, .. }, _) => {
                        (Arc::new(FolderQueue::new(real_path(path), source.bucket(), *settle_time)), FOLDER_LEASE)
                    }
                    (Origin::Stdin, _) => {
                        running.on_stdin.push(connector);
                        continue;
                    }
                    _ => {
                        running.without_trigger.push(connector.name.clone());
                        continue;
                    }
                };
            match pollers.iter_mut().find(|poller| poller.queue.name() == queue.name()) {
                Some(poller) => poller.connectors.push(connector),
                None => {
                    let bodies =
                        if matches!(source.origin, Origin::Messages(_)) { Bodies::Records } else { Bodies::Events };
                    pollers.push(Poller::new(queue, lease, bodies, vec![connector], running.stats.clone()));
                }
            }
        }
        running.pollers = pollers.into_iter().map(Arc::new).collect();
        running
    }
}
