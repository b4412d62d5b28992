//! Replicas on a queue and stores in memory, on paused time, under seeded errors, delays,
//! duplicates, reordering and crashes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::job::Route;
use super::poller::{Bodies, Poller, Shift};
use super::stats::Stats;
use super::{Connector, Resources};
use crate::format::ReadOptions;
use crate::sink::{Batch, BatchSettings, Destination, FolderPattern, Mirror, Naming, Partitioning, Sink, Stamp};
use crate::source::event::{self, Event};
use crate::source::{Entry, Filter, MemoryQueue, Message, Queue};
use crate::store::aws::Retries;
use crate::store::memory::{Bucket, MemoryStore, Weather};
use crate::store::{StoreError, WriteOptions};
use crate::worker::{Model, ModelPlan};

const PLANTED: &str = "planted@example.com";
const LEASE: Duration = Duration::from_secs(30);
const BATCH_AGE: Duration = Duration::from_secs(100);

fn content(key: &str, version: usize, email: &str) -> String {
    format!("{{\"of\":\"{key}\",\"version\":{version},\"email\":\"{email}\"}}\n").repeat(1 + 4 * (version % 3))
}

fn model() -> Arc<Model> {
    let (mut model, mut problems) = (ModelPlan::default(), crate::yaml::Problems::default());
    let text = "{rules: [{fields: [email], action: replace, with: x}], otherwise: keep}".into();
    model.add_document(
        crate::yaml::Document { text, ..Default::default() },
        crate::policy::Loader::OFFLINE,
        &mut problems.about(""),
    );
    Arc::new(model.with_key(&crate::testing::key()))
}

#[derive(Default)]
struct World {
    weather: Arc<Weather>,
    queue: MemoryQueue,
    source: MemoryStore,
    destination: MemoryStore,
    /// By receipt.
    bodies: Mutex<HashMap<String, String>>,
    violations: Mutex<Vec<String>>,
    /// Breaks the order of acknowledgement, to show that the simulation notices.
    deletes_on_receipt: bool,
    batches: Option<BatchSettings>,
    /// Set for a mirror beside the batches.
    second_destination: Option<MemoryStore>,
    max_active: Option<usize>,
}

impl World {
    fn new(seed: u64) -> Self {
        let weather = Arc::new(Weather { random: fastrand::Rng::with_seed(seed).into(), ..Weather::default() });
        let store = |ignores_conditions| {
            MemoryStore(Arc::new(Bucket { weather: weather.clone(), ignores_conditions, ..Bucket::default() }))
        };
        Self {
            source: store(false),
            destination: store(seed.is_multiple_of(4)),
            weather: weather.clone(),
            ..Self::default()
        }
    }

    fn upload(&self, key: &str, version: usize, body: String) {
        self.source.0.insert(key, body.into(), &WriteOptions::default()).unwrap();
        self.announce(key, version);
    }

    /// The version travels in a member that the reader of events passes over.
    fn announce(&self, key: &str, version: usize) {
        let id = blake3::hash(content(key, version, PLANTED).as_bytes());
        let named = if key.starts_with("bad") { String::new() } else { format!("\"versionId\":\"{id}\",") };
        let body = event::write("in", key, false).replacen("\"key\":", &format!("{named}\"key\":"), 1);
        self.queue.send(body.replacen('{', &format!("{{\"version\":{version},"), 1));
    }

    fn outputs(&self) -> Vec<(String, String)> {
        self.destination
            .0
            .history
            .lock()
            .iter()
            .map(|(key, body)| (key.clone(), String::from_utf8(body.to_vec()).unwrap()))
            .collect()
    }

    fn check_deletion(&self, body: &str) {
        let Ok([Event::Created(notice)]) = <[_; 1]>::try_from(event::read(body).unwrap()) else { panic!("{body}") };
        let announced = serde_json::from_str::<serde_json::Value>(body).unwrap()["version"].as_u64().unwrap() as usize;
        let stored: String = self.outputs().into_iter().map(|(_, body)| body).collect();
        let is_whole = |version| {
            let expected = content(&notice.key, version, "x");
            stored.matches(expected.lines().next().unwrap()).count() >= expected.lines().count()
        };
        // A later version will do for a mirror, but a batch must hold the very one.
        if !(announced..announced + if self.batches.is_some() { 1 } else { 20 }).any(is_whole) {
            self.violations
                .lock()
                .push(format!("the message for version {announced} of {} was deleted without its output", notice.key));
        }
    }

    fn replica(self: &Arc<Self>, model: &Arc<Model>, stats: &Arc<Stats>, shift: Shift) -> AbortOnDropHandle<()> {
        let resources = Resources::new(std::num::NonZeroUsize::new(1), Some(64));
        let destination = |store: &MemoryStore| Destination {
            store: Arc::new(store.clone()),
            prefix: String::new(),
            shape: Default::default(),
            writes_manifests: false,
            writes_reports: false,
            storage_settings: String::new(),
        };
        let mirror = |store| {
            let destination = destination(store);
            Sink::Mirror(Arc::new(Mirror {
                destination,
                naming: Naming::Swapped,
                keeps_codec: false,
                propagates_deletes: false,
            }))
        };
        let first = match self.batches.clone() {
            Some(settings) => {
                Sink::Batch(Batch::new(destination(&self.destination), settings, resources.batches.clone()))
            }
            None => mirror(&self.destination),
        };
        let sinks: Vec<_> = std::iter::once(first).chain(self.second_destination.as_ref().map(mirror)).collect();
        let route =
            Route::new(Arc::new(self.source.clone()), "", ReadOptions::default(), model.clone(), &sinks, resources);
        let max_active = self.max_active.unwrap_or_else(|| self.weather.random.lock().usize(1..4));
        let connector = Connector::new("c", "in", Filter::under(""), route, Some(max_active));
        let poller = Poller::new(self.clone(), LEASE, Bodies::Events, vec![Arc::new(connector)], stats.clone());
        AbortOnDropHandle::new(tokio::spawn(Arc::new(poller).run(shift)))
    }

    async fn drain(&self, left: usize) -> bool {
        for _ in 0..2000 {
            if self.queue.bodies().len() <= left {
                return true;
            }
            sleep(Duration::from_secs(5)).await;
        }
        false
    }
}

#[async_trait]
impl Queue for World {
    fn name(&self) -> String {
        "world".into()
    }

    async fn receive(&self, most: usize, wait: Duration, lease: Duration) -> Result<Vec<Message>, StoreError> {
        let mut messages = self.weather.request(self.queue.receive(most, wait, lease)).await?;
        self.weather.random.lock().shuffle(&mut messages);
        self.bodies.lock().extend(messages.iter().map(|message| (message.receipt.clone(), message.body.clone())));
        if self.deletes_on_receipt {
            self.delete(&messages.iter().map(|message| message.receipt.clone()).collect::<Vec<_>>()).await?;
        }
        Ok(messages)
    }

    async fn delete(&self, receipts: &[String]) -> Result<Vec<Entry>, StoreError> {
        receipts.iter().for_each(|receipt| self.check_deletion(&self.bodies.lock()[receipt]));
        self.weather.request(self.queue.delete(receipts)).await
    }

    async fn hide(&self, entries: &[(String, Duration)]) -> Result<Vec<Entry>, StoreError> {
        self.weather.request(self.queue.hide(entries)).await
    }

    async fn backlog(&self) -> Result<u64, StoreError> {
        self.queue.backlog().await
    }
}

fn batch_settings(max_events: u64, max_bytes: u64) -> BatchSettings {
    BatchSettings {
        max_events,
        max_bytes,
        max_age: BATCH_AGE,
        max_object_bytes: 1 << 30,
        partitioning: Partitioning {
            pattern: FolderPattern::default(),
            zone: jiff::tz::TimeZone::UTC,
            time_column: None,
        },
        stamp: Stamp::default(),
        is_best_effort: false,
        retries: Retries::default(),
    }
}

fn shift() -> Shift {
    Shift { is_once: false, stop: CancellationToken::new() }
}

/// Runs one schedule, and gives the promises that it broke.
async fn schedule(world: World, model: &Arc<Model>) -> Vec<String> {
    let (world, stats) = (Arc::new(world), Arc::new(Stats { is_verbose: true, ..Stats::default() }));
    let mut random = world.weather.random.lock().fork();
    *world.weather.severity.lock() = (0.2 * random.f32(), Duration::from_secs(random.u64(..60)));
    let mut replicas: Vec<_> = (0..3).map(|_| world.replica(model, &stats, shift())).collect();
    let mut newest = HashMap::new();
    world.upload("bad.jsonl", 0, format!("{{\"email\":\"{PLANTED}\"}}\n{{\"email\":\"{PLANTED}"));
    for version in 0..10 {
        let key = format!("{}.jsonl", random.usize(..2));
        match (random.u8(..5), newest.get(&key)) {
            (0, _) => replicas[random.usize(..3)] = world.replica(model, &stats, shift()),
            (1, Some(&old)) => world.announce(&key, old),
            _ => {
                world.upload(&key, version, content(&key, version, PLANTED));
                newest.insert(key, version);
            }
        }
        sleep(Duration::from_secs(20).mul_f32(random.f32().powi(3))).await;
    }
    *world.weather.severity.lock() = Default::default();
    let is_drained = world.drain(1).await;
    // A slow replica may still be at work on a message that another has settled.
    sleep(Duration::from_secs(300)).await;

    let mut violations = world.violations.lock().clone();
    violations.extend((!is_drained).then(|| "messages are stuck".into()));
    violations
        .extend((!world.queue.bodies().concat().contains("bad")).then(|| "the bad object's message is gone".into()));
    for (key, body) in world.outputs() {
        let is_whole = world.batches.is_some() && body.ends_with("}\n")
            || (0..10).any(|version| body == content(&key, version, "x"));
        violations.extend(
            (!is_whole || body.contains(PLANTED) || body.starts_with("{\"email"))
                .then(|| format!("{key} is partial or wrong")),
        );
    }
    let mirror = if world.batches.is_none() { Some(&world.destination) } else { world.second_destination.as_ref() };
    for ((key, &version), mirror) in newest.iter().zip(mirror.into_iter().cycle()) {
        let is_newest = mirror.0.objects.lock().get(key).is_some_and(|(_, body)| *body == content(key, version, "x"));
        violations.extend((!is_newest).then(|| format!("{key} is stale")));
    }
    violations.extend(
        stats
            .recent_failures
            .lock()
            .iter()
            .map(|failure| failure.cause.clone())
            .filter(|cause| cause.contains(PLANTED)),
    );
    violations
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

async fn keeps_every_promise(batches: Option<BatchSettings>) {
    let (model, log) = (model(), Log::default());
    let writer = log.clone();
    let _logging = tracing::subscriber::set_default(
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(move || writer.clone()).finish(),
    );
    for seed in 0..std::env::var("SCRUBLINE_TEST_SCHEDULES").map_or(1000, |count| count.parse().unwrap()) {
        let second_destination = (batches.is_some() && seed % 2 == 1).then(MemoryStore::default);
        let violations =
            schedule(World { batches: batches.clone(), second_destination, ..World::new(seed) }, &model).await;
        assert!(violations.is_empty(), "seed {seed}: {violations:?}");
        assert!(!String::from_utf8(std::mem::take(&mut *log.0.lock())).unwrap().contains(PLANTED), "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn mirrors_lose_nothing_leak_nothing_and_converge() {
    keeps_every_promise(None).await;
}

#[tokio::test(start_paused = true)]
async fn batches_lose_nothing_and_leak_nothing() {
    keeps_every_promise(Some(batch_settings(7, 1 << 20))).await;
}

#[tokio::test(start_paused = true)]
async fn deleting_before_storing_is_noticed() {
    let violations = schedule(World { deletes_on_receipt: true, ..World::new(1) }, &model()).await;
    assert!(violations.iter().any(|violation| violation.contains("deleted without its output")), "{violations:?}");
}

/// One replica with a batch sink, a second after an input of nine records came.
async fn batching(settings: BatchSettings, shift: Shift) -> (Arc<World>, AbortOnDropHandle<()>) {
    let world = Arc::new(World { batches: Some(settings), ..World::new(1) });
    let replica = world.replica(&model(), &Arc::default(), shift);
    world.upload("a.jsonl", 2, content("a.jsonl", 2, PLANTED));
    sleep(Duration::from_secs(1)).await;
    (world, replica)
}

fn records_in_each(world: &World) -> Vec<usize> {
    world.outputs().iter().map(|(_, body)| body.lines().count()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_batch_closes_at_its_count_or_size_and_the_rest_at_its_age() {
    let record_bytes = content("a.jsonl", 0, "x").len() as u64;
    for settings in [batch_settings(4, 1 << 20), batch_settings(u64::MAX, 4 * record_bytes + 1)] {
        let (world, _replica) = batching(settings, shift()).await;
        sleep(BATCH_AGE - Duration::from_secs(3)).await;
        assert_eq!(
            (records_in_each(&world), world.queue.bodies().len(), world.bodies.lock().len()),
            (vec![4, 4], 1, 1),
            "the lease lives on"
        );
        sleep(Duration::from_secs(5)).await;
        assert_eq!((records_in_each(&world), world.queue.bodies().len()), (vec![4, 4, 1], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_closes_at_shutdown() {
    let (stop, started) = (shift(), tokio::time::Instant::now());
    let (world, replica) = batching(batch_settings(100, 1 << 20), stop.clone()).await;
    stop.stop.cancel();
    replica.await.unwrap();
    assert!(
        records_in_each(&world) == [9] && world.queue.bodies().is_empty() && started.elapsed() < Duration::from_secs(5)
    );
}

#[tokio::test(start_paused = true)]
async fn no_object_is_larger_than_its_limit() {
    let (world, _replica) =
        batching(BatchSettings { max_object_bytes: 150, ..batch_settings(9, 1 << 20) }, shift()).await;
    assert!(world.outputs().iter().all(|(_, body)| body.len() <= 150));
    assert_eq!(records_in_each(&world).iter().sum::<usize>(), 9);
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_the_destination_does_not_use_up_deliveries() {
    for batches in [None, Some(batch_settings(100, 1 << 20))] {
        outlasts_an_outage(Arc::new(World { destination: MemoryStore::default(), batches, ..World::new(1) })).await;
    }
}

async fn outlasts_an_outage(world: Arc<World>) {
    world.destination.0.weather.severity.lock().0 = 1.0;
    (0..30).for_each(|version| {
        world.upload(&format!("{version}.jsonl"), version, content(&format!("{version}.jsonl"), version, PLANTED))
    });
    let _replica = world.replica(&model(), &Arc::default(), shift());
    sleep(Duration::from_secs(1800)).await;
    let most_deliveries =
        world.bodies.lock().keys().map(|receipt| receipt.split_once('-').unwrap().1.parse::<u32>().unwrap()).max();
    assert!(most_deliveries < Some(5), "{most_deliveries:?}");
    world.destination.0.weather.severity.lock().0 = 0.0;
    assert!(world.drain(0).await && world.violations.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn one_forbidden_object_holds_up_no_other() {
    let destination = MemoryStore(Arc::new(Bucket { forbidden_key: Some("a.jsonl"), ..Bucket::default() }));
    let world = Arc::new(World { destination, max_active: Some(1), ..World::new(1) });
    let _replica = world.replica(&model(), &Arc::default(), shift());
    for key in ["a.jsonl", "b.jsonl", "c.jsonl"] {
        world.upload(key, 0, content(key, 0, PLANTED));
        sleep(Duration::from_secs(5)).await;
    }
    assert_eq!((records_in_each(&world), world.queue.bodies().len()), (vec![1, 1], 1));
}

#[tokio::test(start_paused = true)]
async fn a_conflict_is_not_taken_for_a_stored_batch() {
    let (world, _replica) = batching(batch_settings(100, 1 << 20), shift()).await;
    *world.destination.0.conflicts.lock() = 2;
    assert!(world.drain(0).await && world.violations.lock().is_empty());
    assert_eq!(records_in_each(&world), [9]);
}

#[tokio::test(start_paused = true)]
async fn a_stalled_read_does_not_keep_a_batch_from_closing_at_shutdown() {
    let (stop, world) = (shift(), World { source: MemoryStore::default(), max_active: Some(2), ..World::new(1) });
    let world = Arc::new(World { batches: Some(batch_settings(100, 1 << 20)), ..world });
    let _replica = world.replica(&model(), &Arc::default(), stop.clone());
    for key in ["a.jsonl", "b.jsonl"] {
        world.upload(key, 2, content(key, 2, PLANTED));
        sleep(Duration::from_secs(1)).await;
        world.source.0.weather.severity.lock().1 = Duration::from_secs(1 << 50);
    }
    stop.stop.cancel();
    sleep(Duration::from_secs(5)).await;
    assert_eq!((records_in_each(&world), world.queue.bodies().len()), (vec![9], 1));
}
