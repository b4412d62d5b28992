//! Watches a folder, and announces each file once it is complete.
//!
//! It looks rather than subscribes, since change notifications do not cross network mounts.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::memory::MemoryQueue;
use super::{Entry, Message, Queue, event};
use crate::store::{LocalStore, Store, StoreError, blocking};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A poll may last this much longer while a file is still being written, so that `--once` waits for it.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

struct Seen {
    version: String,
    since: Instant,
    is_announced: bool,
}

struct State {
    files: HashMap<String, Seen>,
    next_look: Instant,
}

pub struct FolderQueue {
    root: PathBuf,
    /// What its events give as their bucket.
    name: String,
    /// How long a file must stay unchanged.
    settle_time: Duration,
    state: Mutex<State>,
    events: MemoryQueue,
}

/// The files that some process has open for writing, as far as `/proc` shows.
fn files_being_written() -> HashSet<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let descriptors = entries(Path::new("/proc")).flat_map(|process| entries(&process.join("fd")));
    descriptors
        .filter(|link| link.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0))
        .filter_map(|link| link.read_link().ok())
        .collect()
}

impl FolderQueue {
    pub fn new(root: PathBuf, name: String, settle_time: Duration) -> Self {
        let state = Mutex::new(State { files: HashMap::new(), next_look: Instant::now() });
        Self { root, name, settle_time, state, events: MemoryQueue::default() }
    }

    /// Says whether any file is not yet complete.
    async fn look(&self) -> Result<bool, StoreError> {
        let state = &mut *self.state.lock().await;
        let started = Instant::now();
        if started >= state.next_look {
            let store = LocalStore::new(self.root.clone(), false);
            let listing = store.list("", None).await?.objects;
            let mut files = HashMap::new();
            for file in listing.into_iter().filter(|file| !store.is_unfinished(&file.key)) {
                let known = state.files.remove(&file.key).filter(|seen| seen.version == file.version);
                files.insert(
                    file.key,
                    known.unwrap_or(Seen { version: file.version, since: started, is_announced: false }),
                );
            }
            std::mem::replace(&mut state.files, files)
                .keys()
                .for_each(|key| self.events.send(event::write(&self.name, key, true)));
            // A large folder is looked at less often, so that looking takes a small share of the time.
            state.next_look = Instant::now() + LOOK_EVERY.max(10 * started.elapsed());
            self.announce(&mut state.files).await?;
        }
        Ok(state.files.values().any(|seen| !seen.is_announced))
    }

    async fn announce(&self, files: &mut HashMap<String, Seen>) -> Result<(), StoreError> {
        let new: Vec<_> = files
            .iter()
            .filter(|(_, seen)| !seen.is_announced)
            .map(|(key, seen)| (key.clone(), seen.since.elapsed()))
            .collect();
        let (root, settle_time) = (self.root.clone(), self.settle_time);
        let complete = blocking(move || {
            let age = |key: &str| fs::metadata(root.join(key)).ok()?.modified().ok()?.elapsed().ok();
            let mut settled: Vec<_> = new
                .into_iter()
                .filter(|(key, watched)| age(key).unwrap_or_default().max(*watched) >= settle_time)
                .map(|(key, _)| key)
                .collect();
            let open = if settled.is_empty() { HashSet::new() } else { files_being_written() };
            settled.retain(|key| !root.join(key).canonicalize().is_ok_and(|path| open.contains(&path)));
            settled.sort();
            Ok(settled)
        });
        for key in complete.await? {
            self.events.send(event::write(&self.name, &key, false));
            files.entry(key).and_modify(|seen| seen.is_announced = true);
        }
        Ok(())
    }
}

#[async_trait]
impl Queue for FolderQueue {
    fn name(&self) -> String {
        self.root.display().to_string()
    }

    async fn receive(&self, most: usize, wait: Duration, lease: Duration) -> Result<Vec<Message>, StoreError> {
        let started = Instant::now();
        loop {
            let is_waiting_for_a_file = self.look().await?;
            let messages = self
                .events
                .receive(
                    most,
                    if wait > Duration::from_secs(1) || is_waiting_for_a_file { LOOK_EVERY } else { Duration::ZERO },
                    lease,
                )
                .await?;
            // A short poll asks whether anything is there now, and one look answers that.
            let patience = if is_waiting_for_a_file {
                LONGEST_WAIT + self.settle_time
            } else {
                wait.saturating_sub(Duration::from_secs(1))
            };
            if !messages.is_empty() || started.elapsed() >= patience {
                return Ok(messages);
            }
        }
    }

    async fn delete(&self, receipts: &[String]) -> Result<Vec<Entry>, StoreError> {
        self.events.delete(receipts).await
    }

    async fn hide(&self, entries: &[(String, Duration)]) -> Result<Vec<Entry>, StoreError> {
        self.events.hide(entries).await
    }

    /// A file that fails stays where it is, and is tried again when it changes.
    fn has_dead_letters(&self) -> bool {
        false
    }

    async fn backlog(&self) -> Result<u64, StoreError> {
        self.events.backlog().await
    }
}
