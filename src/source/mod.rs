//! Where work comes from: queues, their leases and events, and watched folders.

pub mod event;
mod filter;
mod folder;
mod lease;
mod memory;
mod sqs;
pub mod stdin;

use std::time::Duration;

use async_trait::async_trait;

pub use filter::Filter;
pub use folder::FolderQueue;
pub use lease::{Lease, Leases};
#[cfg(test)]
pub use memory::MemoryQueue;
pub use sqs::{QueueUrl, SqsQueue};

use crate::store::StoreError;

/// The most messages or entries in one call.
pub const MAX_BATCH: usize = 10;

#[derive(Clone, Debug)]
pub struct Message {
    pub id: String,
    pub body: String,
    /// New with each delivery.
    pub receipt: String,
    /// Counting this one.
    pub deliveries: u32,
}

/// The result for one entry of a batch call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Done,
    /// The receipt is no longer good: the message has gone, or gone to someone else.
    Lost,
    TryAgain,
}

#[async_trait]
pub trait Queue: Send + Sync {
    /// How messages name it.
    fn name(&self) -> String;

    /// Waits up to `wait` for a first message. What it gives is hidden from others for `lease`.
    async fn receive(&self, most: usize, wait: Duration, lease: Duration) -> Result<Vec<Message>, StoreError>;

    async fn delete(&self, receipts: &[String]) -> Result<Vec<Entry>, StoreError>;

    /// Hides each message for a time that counts from now; zero gives it back.
    async fn hide(&self, entries: &[(String, Duration)]) -> Result<Vec<Entry>, StoreError>;

    /// Whether something else takes away the messages that keep failing.
    fn has_dead_letters(&self) -> bool {
        true
    }

    /// How many messages are waiting, roughly.
    async fn backlog(&self) -> Result<u64, StoreError>;
}
