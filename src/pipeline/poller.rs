//! Takes messages from one queue, as many as there is room for, and settles each by its outcome.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures::future::join_all;
use futures::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Connector;
use super::outcome::{Done, Failure, Skip, Written};
use super::room::{Room, Slots};
use super::stats::Stats;
use crate::base::safe_name::SafeName;
use crate::detect;
use crate::format::{Format, json};
use crate::sink::Batch;
use crate::source::event::{self, Event, Notice};
use crate::source::{Lease, Leases, MAX_BATCH, Message, Queue};
use crate::store::aws::Retries;
use crate::store::{Info, Object, StoreError};

const LONG_POLL: Duration = Duration::from_secs(20);
/// Under `--once`. Any wait at all makes SQS ask every one of its servers.
const SHORT_POLL: Duration = Duration::from_secs(1);
const MAX_CONCURRENT_POLLS: usize = 8;
/// Messages that wait for their batches. SQS allows about 120,000 in flight.
const MAX_HELD: usize = 50_000;
const FIRST_DELAY: Duration = Duration::from_secs(5);
const LONGEST_DELAY: Duration = Duration::from_secs(900);
/// During an outage a message is kept and tried again for this long at first, so that it does not use up its deliveries.
const FIRST_HOLD: Duration = Duration::from_secs(60);
/// This many inputs in a row that could not be read or written look like an outage, whatever each error said.
const STREAK_OF_AN_OUTAGE: u32 = 5;
/// At a stop, open batches wait no longer than this for inputs that are still in progress.
const FLUSH_EVERY: Duration = Duration::from_secs(3);
/// Under `--once`, a queue that fails this often in a row is given up.
const MAX_POLL_FAILURES: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bodies {
    Events,
    Records,
}

pub struct Poller {
    pub queue: Arc<dyn Queue>,
    pub connectors: Vec<Arc<Connector>>,
    /// Whether the last poll went well.
    is_in_touch: AtomicBool,
    lease: Duration,
    bodies: Bodies,
    stats: Arc<Stats>,
    /// Inputs in a row that could not be done, and how many have been done in all.
    streak: AtomicU32,
    successes: AtomicUsize,
    last_failed: Mutex<String>,
    paused_until: Mutex<Instant>,
    /// Held by the one message that waits for an outage without a slot.
    making_way: Semaphore,
    /// Under `--once`, the messages that have had their turn.
    settled: Mutex<HashSet<String>>,
}

/// How one run of a poller goes.
#[derive(Clone)]
pub struct Shift {
    pub is_once: bool,
    pub stop: CancellationToken,
}

/// What one connector is to do about one message.
enum Task<'a> {
    Sync(&'a Notice, bool),
    Records(&'a Message),
}

impl Poller {
    pub fn new(
        queue: Arc<dyn Queue>,
        lease: Duration,
        bodies: Bodies,
        connectors: Vec<Arc<Connector>>,
        stats: Arc<Stats>,
    ) -> Self {
        let (is_in_touch, streak, successes, last_failed, settled) = Default::default();
        Self {
            queue,
            connectors,
            is_in_touch,
            lease,
            bodies,
            stats,
            streak,
            successes,
            last_failed,
            paused_until: Instant::now().into(),
            making_way: Semaphore::new(1),
            settled,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.connectors.iter().all(|connector| connector.is_enabled)
    }

    pub fn is_ready(&self) -> bool {
        self.is_in_touch.load(Ordering::Relaxed) && !self.is_paused()
    }

    fn is_paused(&self) -> bool {
        *self.paused_until.lock() > Instant::now()
    }

    /// Returns when it is told to stop, or under `--once` when the queue gives nothing new, and all its work is settled.
    pub async fn run(self: Arc<Self>, shift: Shift) {
        let leases = Leases::new(self.queue.clone(), self.lease, self.stats.lost_leases.clone());
        let sum = |size: fn(&Arc<Connector>) -> usize| self.connectors.iter().map(size).sum();
        let room = Arc::new(Room::new(sum(|connector| connector.max_slow)..=sum(|connector| connector.max_active)));
        let (mut tasks, mut polls) = (JoinSet::new(), FuturesUnordered::new());
        let (mut wanted_polls, mut failures) = (1, 0);
        for batch in self.batches().filter(|_| !shift.is_once) {
            batch.patient_until.get_or_init(|| shift.stop.clone());
        }
        loop {
            while tasks.try_join_next().is_some() {}
            if tasks.len() >= MAX_HELD {
                self.flush_batches().await;
            }
            while polls.len() < wanted_polls {
                polls.push(self.poll(&room, shift.is_once));
            }
            let Some(Some((mut slots, was_idle, received))) = shift.stop.run_until_cancelled(polls.next()).await else {
                break;
            };
            self.is_in_touch.store(received.is_ok(), Ordering::Relaxed);
            let messages = match received {
                Ok(messages) => messages,
                Err(error) => {
                    tracing::error!(queue = self.queue.name(), %error, "cannot receive messages");
                    (wanted_polls, failures) = (1, failures + 1);
                    if shift.is_once && failures >= MAX_POLL_FAILURES {
                        self.stats.breakdowns.fetch_add(1, Ordering::Relaxed);
                        break;
                    }
                    self.pause(Retries::default().wait(failures + 1));
                    continue;
                }
            };

            (wanted_polls, failures) =
                (if messages.len() == MAX_BATCH { MAX_CONCURRENT_POLLS.min(wanted_polls + 1) } else { 1 }, 0);
            let mut has_news = false;
            for message in messages {
                let (lease, slot) = (leases.hold(&message), slots.as_mut().and_then(|slots| slots.split(1)));
                if self.settled.lock().contains(&message.id) {
                    tasks.spawn(lease.release(self.delay(&message)));
                } else {
                    has_news = true;
                    tasks.spawn(self.clone().handle(message, lease, slot, room.clone(), shift.clone()));
                }
            }
            drop(slots);
            if shift.is_once && !has_news && polls.is_empty() && room.taken() == 0 {
                // Work that was still going on when the poll began may have brought new messages since.
                let had_work = !was_idle || self.queue.name().ends_with(".fifo") && !tasks.is_empty();
                self.flush_batches().await;
                while tasks.join_next().await.is_some() {}
                if !had_work {
                    break;
                }
            } else if shift.is_once && !has_news && polls.is_empty() {
                room.emptied(SHORT_POLL / 4).await;
            }
        }
        drop(polls);
        loop {
            room.emptied(FLUSH_EVERY).await;
            self.flush_batches().await;
            if tasks.is_empty() {
                break;
            }
            let _ = tokio::time::timeout(FLUSH_EVERY, async { while tasks.join_next().await.is_some() {} }).await;
        }
    }

    /// Gives the slots that the messages are to take, and whether nothing was in progress.
    async fn poll(&self, room: &Room, is_once: bool) -> (Option<Slots>, bool, Result<Vec<Message>, StoreError>) {
        let mut slots = room.take(MAX_BATCH).await;
        while self.is_paused() {
            let until = *self.paused_until.lock();
            sleep_until(until).await;
        }
        // After an outage, one message tries the way.
        let most = if self.streak.load(Ordering::Relaxed) >= STREAK_OF_AN_OUTAGE { 1 } else { MAX_BATCH };
        slots.iter_mut().for_each(|slots| room.adjust(slots, most));
        let count = slots.as_ref().map_or(1, Slots::num_permits);
        let was_idle = room.taken() == count;
        // Readiness waits for a poll to end, so the first is short.
        let wait = if is_once || !self.is_in_touch.load(Ordering::Relaxed) { SHORT_POLL } else { LONG_POLL };
        (slots, was_idle, self.queue.receive(count, wait, self.lease).await)
    }

    fn pause(&self, time: Duration) {
        let mut until = self.paused_until.lock();
        *until = (*until).max(Instant::now() + time);
    }

    fn batches(&self) -> impl Iterator<Item = &Arc<Batch>> {
        self.connectors.iter().flat_map(|connector| connector.route.batches())
    }

    async fn flush_batches(&self) {
        join_all(self.batches().map(|batch| batch.flush())).await;
    }

    fn delay(&self, message: &Message) -> Duration {
        FIRST_DELAY.min(self.lease).saturating_mul(1 << message.deliveries.saturating_sub(1).min(10)).min(LONGEST_DELAY)
    }

    async fn handle(
        self: Arc<Self>,
        message: Message,
        lease: Lease,
        slot: Option<Slots>,
        room: Arc<Room>,
        shift: Shift,
    ) {
        let events = if self.bodies == Bodies::Events { event::read(&message.body) } else { Ok(Vec::new()) };
        let mut failures = Vec::new();
        let own_name = || SafeName::trusted(&format!("message {}", message.id));
        let events = events.unwrap_or_else(|error| {
            failures.push(self.fail(&own_name(), "unrecognised", error.to_string()));
            Vec::new()
        });
        let mut tasks: Vec<_> = self
            .connectors
            .iter()
            .filter(|_| self.bodies == Bodies::Records)
            .map(|connector| (connector, Task::Records(&message)))
            .collect();
        for event in &events {
            match event {
                Event::Test => self.stats.skipped("", &own_name(), Skip::TestEvent),
                Event::Other => self.stats.skipped("", &own_name(), Skip::NotACreation),
                Event::Created(notice) => failures.extend(self.assign(notice, false, &mut tasks).err()),
                Event::Removed(notice) => failures.extend(self.assign(notice, true, &mut tasks).err()),
            }
        }
        let (slot, started) = (Mutex::new(slot), Instant::now());
        let results =
            join_all(tasks.iter().map(|(connector, task)| self.attempt(connector, task, &slot, &shift))).await;
        // A message that fails at once is no reason to take more.
        let time = if results.iter().all(Result::is_ok) { started.elapsed() } else { Duration::MAX };
        slot.into_inner().into_iter().for_each(|slot| room.give_back(slot, time));
        for ((connector, task), result) in tasks.iter().zip(results) {
            let name =
                || if let Task::Sync(notice, _) = task { connector.route.safe_name(&notice.key) } else { own_name() };
            match conclude(&self.stats, &connector.name, name, result).await {
                Ok(written) => written.iter().for_each(|_| self.note_success()),
                Err(failure) => {
                    self.note_failure(&failure, &message, &shift);
                    failures.push(failure);
                }
            }
        }

        if shift.is_once && !failures.is_empty() {
            self.settled.lock().insert(message.id.clone());
        }
        let is_final = |failure: &Failure| matches!(failure, Failure::Failed { .. }) && !self.queue.has_dead_letters();
        match failures.iter().find(|failure| !matches!(failure, Failure::Cancelled)) {
            _ if failures.iter().all(is_final) => lease.delete().await,
            None => lease.release(Duration::ZERO).await,
            Some(_) => lease.release(self.delay(&message)).await,
        }
    }

    fn fail(&self, name: &SafeName, reason: &'static str, message: String) -> Failure {
        let failure = Failure::Failed { reason, message };
        self.stats.failed("", name, &failure);
        failure
    }

    /// Gives an event to each connector that takes it.
    fn assign<'a>(
        &'a self,
        notice: &'a Notice,
        is_removal: bool,
        tasks: &mut Vec<(&'a Arc<Connector>, Task<'a>)>,
    ) -> Result<(), Failure> {
        let name = || detect::safe_name(&format!("{}/{}", notice.bucket, notice.key));
        let mut on_bucket = self.connectors.iter().filter(|connector| connector.bucket == notice.bucket).peekable();
        let Some(first) = on_bucket.peek().copied().filter(|_| !notice.key.ends_with('/')) else {
            return match on_bucket.next() {
                None if !is_removal => Err(self.fail(
                    &name(),
                    "other_bucket",
                    "the event is from a bucket that no connector on this queue reads".into(),
                )),
                other => {
                    let skip = if is_removal { Skip::NotACreation } else { Skip::FolderMarker };
                    self.stats.skipped(other.map_or("", |connector| &connector.name), &name(), skip);
                    Ok(())
                }
            };
        };
        let before = tasks.len();
        let takers = on_bucket.filter(|connector| {
            connector.filter.admits(&notice.key) && (!is_removal || connector.route.propagates_deletes())
        });
        tasks.extend(takers.map(|connector| (connector, Task::Sync(notice, is_removal))));
        if tasks.len() == before {
            self.stats.skipped(&first.name, &name(), if is_removal { Skip::NotACreation } else { Skip::FilteredOut });
        }
        Ok(())
    }

    /// Does a task. Through an outage it keeps the message and tries again, while intake is paused.
    async fn attempt(
        &self,
        connector: &Connector,
        task: &Task<'_>,
        slot: &Mutex<Option<Slots>>,
        shift: &Shift,
    ) -> Result<Done, Failure> {
        let (mut way_made, mut started) = (None, None);
        let mut successes_before = 0;
        let hold = FIRST_HOLD.saturating_mul(4u32.pow(self.streak.load(Ordering::Relaxed).min(3)));
        for failures in 1.. {
            let turn = shift.stop.run_until_cancelled(connector.slots.acquire()).await.ok_or(Failure::Cancelled)?;
            let started = *started.get_or_insert_with(|| {
                successes_before = self.successes.load(Ordering::Relaxed);
                Instant::now()
            });
            self.stats.update(&connector.name, |totals| totals.in_progress += 1);
            let result = match task {
                Task::Sync(notice, is_removal) => connector.route.sync(notice, *is_removal).await,
                Task::Records(message) => {
                    connector
                        .route
                        .take(
                            body_as_object(message, connector.route.options.file_type),
                            connector.route.options.clone(),
                        )
                        .await
                }
            };
            self.stats.update(&connector.name, |totals| totals.in_progress -= 1);
            drop(turn);
            // If others get through meanwhile, the trouble is this input's own.
            let is_alone =
                failures > Retries::default().most && self.successes.load(Ordering::Relaxed) > successes_before;
            match &result {
                Err(Failure::Retry { is_outage: true, message, .. })
                    if !shift.is_once && !is_alone && started.elapsed() < hold =>
                {
                    if failures == 1 {
                        tracing::warn!(connector = connector.name, cause = message, "waiting for an outage to pass");
                    }
                    self.stats.update(&connector.name, |totals| totals.retries += 1);
                }
                _ => return result,
            }
            // Even with no slot to spare, one more message must get the chance to show that.
            if failures > Retries::default().most && way_made.is_none() {
                way_made = self.making_way.try_acquire().ok().inspect(|_| drop(slot.lock().take()));
            }
            shift
                .stop
                .run_until_cancelled(sleep(Retries::default().wait(failures).min(FIRST_DELAY)))
                .await
                .ok_or(Failure::Cancelled)?;
        }
        Err(Failure::Cancelled)
    }

    fn note_success(&self) {
        self.successes.fetch_add(1, Ordering::Relaxed);
        self.streak.store(0, Ordering::Relaxed);
    }

    fn note_failure(&self, failure: &Failure, message: &Message, shift: &Shift) {
        if matches!(failure, Failure::Retry { .. }) && !shift.is_once {
            let streak = self.streak.fetch_add(1, Ordering::Relaxed) + 1;
            // One message that fails again and again says nothing of the others.
            let is_another = std::mem::replace(&mut *self.last_failed.lock(), message.id.clone()) != message.id;
            if let Some(beyond) = streak.checked_sub(STREAK_OF_AN_OUTAGE).filter(|_| is_another) {
                self.pause(Duration::from_secs(1 << beyond.min(6)));
            }
        }
    }
}

/// Waits for an input's batches, if it has any, and counts its outcome.
pub async fn conclude(
    stats: &Stats,
    connector: &str,
    name: impl Fn() -> SafeName,
    result: Result<Done, Failure>,
) -> Result<Option<Written>, Failure> {
    let stored = match result {
        Ok(Done::Written(written)) => written.stored().await.map(Some),
        Ok(Done::Skipped(skip)) => {
            stats.skipped(connector, &name(), skip);
            Ok(None)
        }
        Err(failure) => Err(failure),
    };
    stored
        .inspect(|written| written.iter().for_each(|written| stats.written(connector, written)))
        .inspect_err(|failure| stats.failed(connector, &name(), failure))
}

/// A message is named by its id, with the suffix of what it seems to hold.
fn body_as_object(message: &Message, file_type: Option<Format>) -> Object {
    let format = file_type.unwrap_or(if json::looks_like_json(&message.body) { Format::Json } else { Format::Raw });
    let suffix = if format == Format::Raw { ".log" } else { format.suffix() };
    let info = Info {
        key: format!("{}{suffix}", message.id),
        size: message.body.len() as u64,
        version: message.id.clone(),
        ..Info::default()
    };
    Object { info, stream: Box::new(Bytes::from(message.body.clone()).reader()), ranges: None }
}
