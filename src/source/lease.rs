//! Keeps received messages hidden for as long as they are being worked on, and settles them in batches.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Entry, MAX_BATCH, Message, Queue};
use crate::store::aws::Retries;

/// SQS refuses to hide a message beyond 12 hours from its receipt. A minute is left for slow calls.
const LONGEST_LEASE: Duration = Duration::from_secs(12 * 3600 - 60);
const CONCURRENT_CALLS: usize = 16;
/// How long a deletion waits for others to share its call.
const LINGER: Duration = Duration::from_millis(20);

struct Held {
    receipt: String,
    received_at: Instant,
    extended_at: Instant,
}

struct Book {
    queue: Arc<dyn Queue>,
    term: Duration,
    held: Mutex<HashMap<u64, Held>>,
    next_number: AtomicU64,
    lost: Arc<AtomicU64>,
}

/// A receipt, the time to hide its message for or else to delete it, and who waits for that.
type Settlement = (String, Option<Duration>, oneshot::Sender<()>);

/// The leases on one queue. Dropping it stops all extension.
pub struct Leases {
    book: Arc<Book>,
    settlements: mpsc::UnboundedSender<Settlement>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

/// Dropping a lease stops its extension, and never deletes the message.
pub struct Lease {
    book: Arc<Book>,
    settlements: mpsc::UnboundedSender<Settlement>,
    number: u64,
    receipt: String,
    received_at: Instant,
}

impl Leases {
    /// `lost` counts the leases that end before their work does.
    pub fn new(queue: Arc<dyn Queue>, term: Duration, lost: Arc<AtomicU64>) -> Self {
        let book = Arc::new(Book { queue, term, held: Mutex::default(), next_number: AtomicU64::new(0), lost });
        let (settlements, requests) = mpsc::unbounded_channel();
        let tasks = [tokio::spawn(book.clone().keep_extending()), tokio::spawn(book.clone().keep_settling(requests))];
        Self { book, settlements, _tasks: tasks.map(AbortOnDropHandle::new) }
    }

    pub fn hold(&self, message: &Message) -> Lease {
        let (number, now) = (self.book.next_number.fetch_add(1, Ordering::Relaxed), Instant::now());
        self.book
            .held
            .lock()
            .insert(number, Held { receipt: message.receipt.clone(), received_at: now, extended_at: now });
        Lease {
            book: self.book.clone(),
            settlements: self.settlements.clone(),
            number,
            receipt: message.receipt.clone(),
            received_at: now,
        }
    }
}

impl Book {
    fn lose(&self, number: u64) {
        if self.held.lock().remove(&number).is_some() {
            self.lost.fetch_add(1, Ordering::Relaxed);
            tracing::warn!(queue = self.queue.name(), "a lease was lost, so its message may be worked on twice");
        }
    }

    /// A third of the term passes between extensions, so one or two may fail without harm.
    async fn keep_extending(self: Arc<Self>) {
        loop {
            sleep(self.term / 6).await;
            let due = |(number, held): (&u64, &Held)| {
                let time = self.term.min(LONGEST_LEASE.saturating_sub(held.received_at.elapsed()));
                (held.extended_at.elapsed() >= self.term / 3).then(|| (*number, (held.receipt.clone(), time)))
            };
            let (due, expired): (Vec<_>, Vec<_>) =
                self.held.lock().iter().filter_map(due).partition(|(_, (_, time))| time.as_secs() > 0);
            expired.into_iter().for_each(|(number, _)| self.lose(number));
            stream::iter(due.chunks(MAX_BATCH)).for_each_concurrent(CONCURRENT_CALLS, |batch| self.extend(batch)).await;
        }
    }

    async fn extend(&self, batch: &[(u64, (String, Duration))]) {
        let (asked_at, entries) = (Instant::now(), batch.iter().map(|(_, entry)| entry.clone()).collect::<Vec<_>>());
        // A call that hangs must not outlast the lease that it is meant to save.
        let Ok(Ok(results)) = timeout((self.term / 4).max(Duration::from_secs(1)), self.queue.hide(&entries)).await
        else {
            return;
        };
        for ((number, _), result) in batch.iter().zip(results) {
            match result {
                Entry::Done => _ = self.held.lock().entry(*number).and_modify(|held| held.extended_at = asked_at),
                Entry::Lost => self.lose(*number),
                Entry::TryAgain => {}
            }
        }
    }

    async fn keep_settling(self: Arc<Self>, requests: mpsc::UnboundedReceiver<Settlement>) {
        let book = &*self;
        let batches = stream::unfold(requests, async |mut requests| {
            let mut batch = vec![requests.recv().await?];
            let deadline = Instant::now() + LINGER;
            while batch.len() < MAX_BATCH && (!requests.is_empty() || !book.held.lock().is_empty()) {
                let Ok(Some(request)) = tokio::time::timeout_at(deadline, requests.recv()).await else { break };
                batch.push(request);
            }
            Some((batch, requests))
        });
        let settle = async |batch: Vec<Settlement>| {
            let (deletions, releases) = batch.into_iter().partition(|(_, time, _)| time.is_none());
            tokio::join!(book.settle(deletions), book.settle(releases));
        };
        batches.for_each_concurrent(CONCURRENT_CALLS, settle).await;
    }

    /// `batch` is all deletions, or none. Each waiter is freed when its settlement is dropped.
    async fn settle(&self, mut batch: Vec<Settlement>) {
        let retries = Retries::default();
        for failures in 1..=retries.most {
            let hidden: Vec<_> =
                batch.iter().filter_map(|(receipt, time, _)| Some((receipt.clone(), (*time)?))).collect();
            let results = match (batch.is_empty(), hidden.is_empty()) {
                (true, _) => return,
                (_, true) => {
                    self.queue.delete(&batch.iter().map(|(receipt, ..)| receipt.clone()).collect::<Vec<_>>()).await
                }
                (_, false) => self.queue.hide(&hidden).await,
            };
            let mut results = results
                .inspect_err(|error| tracing::debug!(%error, "a batch call failed"))
                .unwrap_or_default()
                .into_iter();
            batch.retain(|_| results.next().is_none_or(|result| result == Entry::TryAgain));
            if !batch.is_empty() {
                sleep(retries.wait(failures)).await;
            }
        }
        if !batch.is_empty() {
            tracing::warn!(
                queue = self.queue.name(),
                messages = batch.len(),
                "messages could not be settled, and will come back"
            );
        }
    }
}

impl Lease {
    /// Only for a message whose every output is stored, or that needs none.
    pub async fn delete(self) {
        self.settle(None).await;
    }

    /// Gives the message back, to be delivered again after `delay`.
    pub async fn release(self, delay: Duration) {
        let left = LONGEST_LEASE.saturating_sub(self.received_at.elapsed());
        self.settle(Some(delay.min(left))).await;
    }

    async fn settle(mut self, hidden_for: Option<Duration>) {
        let (done, wait) = oneshot::channel();
        self.book.held.lock().remove(&self.number);
        let _ = self.settlements.send((std::mem::take(&mut self.receipt), hidden_for, done));
        let _ = wait.await;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.book.held.lock().remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::MemoryQueue;

    const TERM: Duration = Duration::from_secs(30);

    async fn hold_all(count: usize) -> (Arc<MemoryQueue>, Leases, Vec<Lease>, Arc<AtomicU64>) {
        let (queue, lost) = (Arc::new(MemoryQueue::default()), Arc::new(AtomicU64::new(0)));
        (0..count).for_each(|number| queue.send(number.to_string()));
        let leases = Leases::new(queue.clone(), TERM, lost.clone());
        let held = queue
            .receive(count, Duration::ZERO, TERM)
            .await
            .unwrap()
            .iter()
            .map(|message| leases.hold(message))
            .collect();
        (queue, leases, held, lost)
    }

    async fn comes_back(queue: &MemoryQueue, within: Duration) -> bool {
        !queue.receive(1, within, TERM).await.unwrap().is_empty()
    }

    #[tokio::test(start_paused = true)]
    async fn every_held_message_stays_hidden_until_its_lease_is_dropped() {
        let (queue, _leases, mut held, _) = hold_all(25).await;
        assert!(!comes_back(&queue, 20 * TERM).await);
        held.pop();
        assert!(comes_back(&queue, TERM).await);
        assert_eq!(queue.bodies().len(), 25);
    }

    #[tokio::test(start_paused = true)]
    async fn a_lease_ends_at_twelve_hours_and_is_counted() {
        let (queue, _leases, _held, lost) = hold_all(1).await;
        assert!(!comes_back(&queue, LONGEST_LEASE - TERM).await);
        assert!(comes_back(&queue, 2 * TERM).await);
        sleep(TERM).await;
        assert_eq!(lost.load(Ordering::Relaxed), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_dead_receipt_is_counted_once_and_not_extended_again() {
        let (queue, _leases, held, lost) = hold_all(2).await;
        queue.delete(std::slice::from_ref(&held[0].receipt)).await.unwrap();
        assert!(!comes_back(&queue, 10 * TERM).await);
        assert_eq!(lost.load(Ordering::Relaxed), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_released_message_comes_back_after_its_delay() {
        let (queue, _leases, mut held, _) = hold_all(2).await;
        held.pop().unwrap().delete().await;
        held.pop().unwrap().release(Duration::from_secs(100)).await;
        assert!(!comes_back(&queue, Duration::from_secs(99)).await);
        assert!(comes_back(&queue, Duration::from_secs(2)).await);
        assert_eq!(queue.bodies(), ["0"]);
    }
}
