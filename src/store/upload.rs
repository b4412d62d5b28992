//! The upload core: one PUT for a small object, concurrent parts for a large one, and an abort on
//! every path that does not end in a commit.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::{Committed, Staged, StoreError, WriteOptions};

pub const FIRST_PART_BYTES: usize = 8 << 20;
/// The size of parts doubles this often, which lets S3's 10,000 parts hold 8 TB.
const PARTS_PER_SIZE: usize = 1000;
const MAX_PARTS: usize = 10_000;
const MAX_PARTS_IN_FLIGHT: usize = 4;

/// A part as the store has it.
#[derive(Clone, Debug)]
pub struct StoredPart {
    pub number: i32,
    pub tag: String,
    pub checksum: Option<String>,
}

/// The requests that an upload is made of.
#[async_trait]
pub trait Parts: Send + Sync + 'static {
    async fn put(&self, key: &str, body: Bytes, options: &WriteOptions) -> Result<(), StoreError>;
    async fn begin(&self, key: &str, options: &WriteOptions) -> Result<String, StoreError>;
    async fn put_part(&self, key: &str, upload: &str, number: i32, body: Bytes) -> Result<StoredPart, StoreError>;
    async fn complete(
        &self,
        key: &str,
        upload: &str,
        parts: Vec<StoredPart>,
        options: &WriteOptions,
    ) -> Result<(), StoreError>;
    async fn abort(&self, key: &str, upload: &str) -> Result<(), StoreError>;
}

/// Bounds the bytes that all uploads of the process have on their way together.
#[derive(Clone)]
pub struct PartBudget {
    mebibytes: Arc<Semaphore>,
    total: usize,
}

impl PartBudget {
    pub fn new(bytes: usize) -> Self {
        let total = (bytes >> 20).max(1);
        Self { mebibytes: Arc::new(Semaphore::new(total)), total }
    }
}

pub struct Upload<P: Parts> {
    store: Arc<P>,
    key: Arc<str>,
    options: WriteOptions,
    budget: PartBudget,
    runtime: Handle,
    first_part_bytes: usize,
    buffer: Vec<u8>,
    /// Set from the first part until the upload is completed or aborted.
    id: Option<Arc<str>>,
    in_flight: VecDeque<JoinHandle<Result<StoredPart, StoreError>>>,
    stored: Vec<StoredPart>,
}

impl<P: Parts> Upload<P> {
    pub fn new(store: Arc<P>, key: &str, options: WriteOptions, budget: PartBudget, first_part_bytes: usize) -> Self {
        let (buffer, in_flight, stored) = Default::default();
        Self {
            store,
            key: key.into(),
            options,
            budget,
            runtime: Handle::current(),
            first_part_bytes,
            buffer,
            id: None,
            in_flight,
            stored,
        }
    }

    fn part_count(&self) -> usize {
        self.stored.len() + self.in_flight.len()
    }

    fn part_bytes(&self) -> usize {
        self.first_part_bytes << (self.part_count() / PARTS_PER_SIZE)
    }

    async fn wait_until_in_flight(&mut self, most: usize) -> Result<(), StoreError> {
        while self.in_flight.len() > most || self.in_flight.front().is_some_and(JoinHandle::is_finished) {
            let Some(oldest) = self.in_flight.pop_front() else { break };
            self.stored.push(oldest.await.map_err(|_| StoreError::Outage("a part was cancelled".into()))??);
        }
        Ok(())
    }

    async fn send_part(&mut self) -> Result<(), StoreError> {
        if self.part_count() == MAX_PARTS {
            return Err(StoreError::Refused("the output is larger than 8 TB".into()));
        }
        self.wait_until_in_flight(MAX_PARTS_IN_FLIGHT - 1).await?;
        let id = match &self.id {
            Some(id) => id.clone(),
            None => self.id.insert(self.store.begin(&self.key, &self.options).await?.into()).clone(),
        };
        let room = self
            .budget
            .mebibytes
            .clone()
            .acquire_many_owned((self.buffer.len() >> 20).min(self.budget.total) as u32)
            .await;
        let (store, key, number, body) =
            (self.store.clone(), self.key.clone(), self.part_count() as i32 + 1, std::mem::take(&mut self.buffer));
        self.in_flight.push_back(self.runtime.spawn(async move {
            let _room = room;
            store.put_part(&key, &id, number, body.into()).await
        }));
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), StoreError> {
        let Some(id) = self.id.clone() else {
            return self.store.put(&self.key, std::mem::take(&mut self.buffer).into(), &self.options).await;
        };
        self.send_part().await?;
        self.wait_until_in_flight(0).await?;
        self.store.complete(&self.key, &id, std::mem::take(&mut self.stored), &self.options).await?;
        self.id = None;
        Ok(())
    }

    /// What is needed to throw the upload away, if it has begun.
    fn clear_up(&mut self) -> Option<impl Future<Output = ()> + Send + use<P>> {
        let (id, store, key, in_flight) =
            (self.id.take()?, self.store.clone(), self.key.clone(), std::mem::take(&mut self.in_flight));
        Some(async move {
            // A part that is still on its way would outlive the abort.
            for part in in_flight {
                part.abort();
                let _ = part.await;
            }
            if let Err(error) = store.abort(&key, &id).await {
                tracing::warn!(%error, "an unfinished upload could not be aborted; a lifecycle rule on the bucket removes such parts");
            }
        })
    }
}

impl<P: Parts> Write for Upload<P> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A full part waits for one more byte, so that the last part is never empty.
        if self.buffer.len() == self.part_bytes() && !bytes.is_empty() {
            self.runtime.clone().block_on(self.send_part())?;
        }
        let room = self.part_bytes() - self.buffer.len();
        if self.id.is_some() || self.buffer.len() + bytes.len() > 1 << 20 {
            self.buffer.reserve_exact(room);
        }
        self.buffer.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[async_trait]
impl<P: Parts> Staged for Upload<P> {
    async fn commit(mut self: Box<Self>) -> Result<Committed, StoreError> {
        let finished = self.finish().await;
        self.abort().await;
        finished.map(Committed)
    }

    async fn abort(mut self: Box<Self>) {
        if let Some(clearing) = self.clear_up() {
            clearing.await;
        }
    }
}

impl<P: Parts> Drop for Upload<P> {
    fn drop(&mut self) {
        if let Some(clearing) = self.clear_up() {
            self.runtime.spawn(clearing);
        }
    }
}
