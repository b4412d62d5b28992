//! A queue in memory, with SQS's rules for leases. A watched folder feeds one.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Entry, Message, Queue};
use crate::store::StoreError;

struct Waiting {
    body: String,
    deliveries: u32,
    visible_at: Instant,
}

#[derive(Default)]
pub struct MemoryQueue {
    /// With the number of messages ever sent.
    messages: Mutex<(BTreeMap<u64, Waiting>, u64)>,
    changed: Notify,
}

impl MemoryQueue {
    pub fn send(&self, body: String) {
        let (messages, sent) = &mut *self.messages.lock();
        *sent += 1;
        messages.insert(*sent, Waiting { body, deliveries: 0, visible_at: Instant::now() });
        self.changed.notify_waiters();
    }

    /// Of all messages, hidden or not.
    #[cfg(test)]
    pub fn bodies(&self) -> Vec<String> {
        self.messages.lock().0.values().map(|message| message.body.clone()).collect()
    }

    /// Changes the message that a receipt is for, or with `None`, deletes it.
    fn change(&self, receipt: &str, hidden_for: Option<Duration>) -> Entry {
        let messages = &mut self.messages.lock().0;
        let (id, delivery): (u64, u32) = receipt
            .split_once('-')
            .and_then(|(id, delivery)| Some((id.parse().ok()?, delivery.parse().ok()?)))
            .unwrap_or_default();
        match (messages.get_mut(&id).filter(|message| message.deliveries == delivery), hidden_for) {
            (None, _) => return Entry::Lost,
            (Some(message), Some(time)) => message.visible_at = Instant::now() + time,
            (Some(_), None) => _ = messages.remove(&id),
        }
        self.changed.notify_waiters();
        Entry::Done
    }
}

#[async_trait]
impl Queue for MemoryQueue {
    fn name(&self) -> String {
        "memory".into()
    }

    async fn receive(&self, most: usize, wait: Duration, lease: Duration) -> Result<Vec<Message>, StoreError> {
        let deadline = Instant::now() + wait;
        loop {
            let (changed, now) = (self.changed.notified(), Instant::now());
            let deliver = |(id, message): (&u64, &mut Waiting)| {
                (message.deliveries, message.visible_at) = (message.deliveries + 1, now + lease);
                Message {
                    id: id.to_string(),
                    body: message.body.clone(),
                    receipt: format!("{id}-{}", message.deliveries),
                    deliveries: message.deliveries,
                }
            };
            let found: Vec<_> = self
                .messages
                .lock()
                .0
                .iter_mut()
                .filter(|(_, message)| message.visible_at <= now)
                .take(most)
                .map(deliver)
                .collect();
            if !found.is_empty() || now >= deadline {
                return Ok(found);
            }
            let next = self.messages.lock().0.values().map(|message| message.visible_at).fold(deadline, Instant::min);
            let _ = tokio::time::timeout_at(next, changed).await;
        }
    }

    async fn delete(&self, receipts: &[String]) -> Result<Vec<Entry>, StoreError> {
        Ok(receipts.iter().map(|receipt| self.change(receipt, None)).collect())
    }

    async fn hide(&self, entries: &[(String, Duration)]) -> Result<Vec<Entry>, StoreError> {
        Ok(entries.iter().map(|(receipt, time)| self.change(receipt, Some(*time))).collect())
    }

    async fn backlog(&self) -> Result<u64, StoreError> {
        Ok(self.messages.lock().0.values().filter(|message| message.visible_at <= Instant::now()).count() as u64)
    }
}
