//! Where objects live: S3, a local folder, or memory.

pub mod aws;
mod local;
#[cfg(test)]
pub mod memory;
mod s3;
mod stdio;
mod upload;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::Arc;

use async_trait::async_trait;

pub use local::LocalStore;
pub use s3::{S3Store, WriteSettings, split_url};
pub use stdio::Stdio;
pub use upload::PartBudget;

use crate::base::ranges::Ranges;

/// A failure of a store or queue, sorted by what can be done about it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The object is not there. A missing bucket or a refusal is never this.
    #[error("the object does not exist")]
    NotFound,
    /// The object is no longer the one that was read, or that a write expected.
    #[error("the object changed meanwhile")]
    Changed,
    /// Access to this one object was refused. It may be granted later.
    #[error("{0}")]
    Denied(String),
    /// The network, the service or the credentials. It concerns every object, and may pass.
    #[error("{0}")]
    Outage(String),
    /// No later try will do better.
    #[error("{0}")]
    Refused(String),
    /// Whoever read our standard output has gone.
    #[error("the output was closed")]
    ClosedPipe,
}

impl From<StoreError> for io::Error {
    fn from(error: StoreError) -> Self {
        io::Error::other(error)
    }
}

impl From<&io::Error> for StoreError {
    fn from(error: &io::Error) -> Self {
        use io::ErrorKind::*;
        match (error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()), error.kind()) {
            (Some(own), _) => own.clone(),
            (_, PermissionDenied) => Self::Denied(error.to_string()),
            (_, IsADirectory | NotADirectory | AlreadyExists | InvalidFilename | InvalidInput) => {
                Self::Refused(error.to_string())
            }
            (_, BrokenPipe) => Self::ClosedPipe,
            _ => Self::Outage(error.to_string()),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::from(&error)
    }
}

pub type Metadata = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info {
    pub key: String,
    pub size: u64,
    /// Differs whenever the content does.
    pub version: String,
    /// What a versioned bucket calls this version. Only `get` gives it.
    pub version_id: Option<String>,
    /// A listing leaves it out.
    pub metadata: Metadata,
}

/// An object that is open for reading. Its reads block, and all see one version.
pub struct Object {
    pub info: Info,
    pub stream: Box<dyn Read + Send>,
    pub ranges: Option<Arc<dyn Ranges>>,
}

/// Keys in order, and what to pass to get the next of them.
pub struct Page {
    pub objects: Vec<Info>,
    pub next: Option<String>,
}

/// What must be true for a write to go ahead. Some stores ignore it, so nothing may rest on it alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    None,
    Absent,
    Version(String),
}

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub content_type: &'static str,
    pub metadata: Metadata,
    pub condition: Condition,
}

/// Proof that an object is stored. Only a store can make one.
#[derive(Debug)]
pub struct Committed(());

/// An object that is being written. Writes block. No reader sees any of it before `commit`, and
/// dropping it throws it away.
#[async_trait]
pub trait Staged: Write + Send {
    async fn commit(self: Box<Self>) -> Result<Committed, StoreError>;

    /// Like dropping it, but waits until the store has cleared up.
    async fn abort(self: Box<Self>) {}
}

#[async_trait]
pub trait Store: Send + Sync {
    /// How messages name an object.
    fn url(&self, key: &str) -> String;

    /// Opens the given version, or the newest.
    async fn get(&self, key: &str, version_id: Option<&str>) -> Result<Object, StoreError>;

    async fn head(&self, key: &str) -> Result<Info, StoreError>;

    async fn list(&self, prefix: &str, page: Option<String>) -> Result<Page, StoreError>;

    /// Whether a listed key is no object of the user's, or not yet.
    fn is_unfinished(&self, _key: &str) -> bool {
        false
    }

    fn create(&self, key: &str, options: WriteOptions) -> Result<Box<dyn Staged>, StoreError>;

    /// Goes as far towards storing an object as it can without leaving one.
    async fn try_writing(&self, key: &str) -> Result<(), StoreError> {
        let mut staged = self.create(key, WriteOptions::default())?;
        blocking(move || Ok(staged.write_all(b"\n")?)).await
    }

    /// It is no error if there is nothing to delete.
    async fn delete(&self, key: &str) -> Result<(), StoreError>;
}

/// Runs blocking work off Tokio's threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(StoreError::Refused("an internal error occurred; please report it".into())))
}

/// Reads a small object, such as a policy or a manifest, whole.
pub async fn read_all(store: &dyn Store, key: &str, most_bytes: u64) -> Result<Vec<u8>, StoreError> {
    let object = store.get(key, None).await?;
    if object.info.size > most_bytes {
        return Err(StoreError::Refused(format!("it is larger than {most_bytes} bytes")));
    }
    blocking(move || {
        let mut bytes = Vec::new();
        object.stream.take(most_bytes).read_to_end(&mut bytes)?;
        Ok(bytes)
    })
    .await
}
