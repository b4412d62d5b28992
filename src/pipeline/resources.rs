//! What every connector of the process shares: threads, memory and AWS credentials.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::check::Place;
use crate::engine::{STACK_BYTES, Threads};
use crate::outside::Registry;
use crate::policy::Loader;
use crate::sink::BatchBudget;
use crate::store::aws::Aws;
use crate::store::{self, LocalStore, PartBudget, S3Store, Store, WriteSettings};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const MAX_DOCUMENT_BYTES: u64 = 64 * MIB;
const LEAST_BUDGET: u64 = 32 * MIB;
const BUDGET_PER_THREAD: u64 = 128 * MIB;

pub struct Resources {
    pub threads: Arc<Threads>,
    pub aws: Aws,
    pub parts: PartBudget,
    pub batches: Arc<BatchBudget>,
    /// Work in progress is abandoned once this is cancelled.
    pub cancel: CancellationToken,
    /// Bytes read so far, as they are stored.
    pub progress: AtomicU64,
    /// For inputs in progress, in KiB.
    inputs: Semaphore,
    inputs_kib: u64,
}

/// Tokio's own threads only wait for sockets and timers. Each input in progress has a blocking one.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(cores.min(16)).thread_stack_size(STACK_BYTES).max_blocking_threads(4096).enable_all().build()
}

/// The memory limit of the container, under either version of cgroups. `read` gives a file's text.
fn container_limit(read: impl Fn(String) -> std::io::Result<String>) -> Option<u64> {
    let memberships = read("/proc/self/cgroup".into()).ok()?;
    let own = memberships.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or_default();
    let groups =
        std::path::Path::new(own).ancestors().map(|group| format!("/sys/fs/cgroup{}/memory.max", group.display()));
    groups
        .chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".into()])
        .filter_map(|path| read(path).ok()?.trim().parse().ok())
        .min()
}

impl Resources {
    /// The budget covers buffers, not the whole process, so by default it is at most half a container's limit.
    pub fn new(threads: Option<NonZeroUsize>, memory_mib: Option<u64>) -> Arc<Self> {
        let threads = Arc::new(Threads::new(threads));
        let by_default = || {
            (BUDGET_PER_THREAD * (threads.count() as u64 + 1))
                .min(container_limit(std::fs::read_to_string).map_or(u64::MAX, |limit| limit / 2))
        };
        let budget = memory_mib.map_or_else(by_default, |mib| mib.saturating_mul(MIB)).clamp(LEAST_BUDGET, 1 << 40);
        let (inputs_kib, aws) = (budget / 2 / KIB, Aws::default());
        Arc::new(Self {
            parts: PartBudget::new((budget / 4) as usize),
            batches: BatchBudget::new((budget / 4) as usize, threads.clone()),
            threads,
            cancel: aws.cancel.clone(),
            aws,
            progress: AtomicU64::new(0),
            inputs: Semaphore::new(inputs_kib as usize),
            inputs_kib,
        })
    }

    /// Most of an object's time goes on waiting for the network, so many are in progress for each thread.
    pub fn default_max_active(&self) -> usize {
        (16 * self.threads.count()).clamp(32, 256)
    }

    /// Waits until there is room for an input. Any one input fits when it is alone.
    pub async fn admit(&self, key: &str, size: u64, outputs: usize) -> Option<SemaphorePermit<'_>> {
        let (plain, codec) = crate::codec::Codec::split_suffix(key);
        let is_parquet = crate::format::Format::split_suffix(plain).1 == Some(crate::format::Format::Parquet);
        // Text streams, through its first part, a few chunks and one part for each output. Parquet holds row groups.
        let most = if is_parquet { 192 * MIB } else { 8 * MIB } + 8 * MIB * outputs as u64;
        let growth = if is_parquet || codec.is_some() { 32 } else { 4 };
        let needed = size.saturating_mul(growth).saturating_add(128 * KIB).min(most) / KIB;
        self.inputs.acquire_many(needed.min(self.inputs_kib) as u32).await.ok()
    }

    /// Runs `load` with a loader that can read from S3. It must be called within a runtime of several threads.
    pub fn with_loader<T>(&self, registry: Option<&Registry>, load: impl FnOnce(Loader) -> T) -> T {
        let fetch = async |url: &str| {
            let (bucket, key) = store::split_url(url).unwrap_or_default();
            let place = Place::Bucket { name: bucket.into(), client: Box::default() };
            let bytes =
                store::read_all(&*self.store(&place, WriteSettings::default(), false).await, key, MAX_DOCUMENT_BYTES)
                    .await;
            String::from_utf8(bytes.map_err(|error| error.to_string())?).map_err(|_| "it is not UTF-8".to_owned())
        };
        let fetch = |url: &str| tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(fetch(url)));
        load(Loader { fetch: Some(&fetch), registry })
    }

    /// `is_durable` makes a folder wait for the disk.
    pub async fn store(&self, place: &Place, writing: WriteSettings, is_durable: bool) -> Arc<dyn Store> {
        match place {
            Place::Bucket { name, client } => {
                Arc::new(S3Store::new(&self.aws, name, client, writing, self.parts.clone()).await)
            }
            Place::Folder(path) => Arc::new(LocalStore::new(path.clone(), is_durable)),
        }
    }
}

#[test]
fn the_tightest_limit_above_the_process_counts_under_either_version_of_cgroups() {
    let limit = |files: &[(&str, &str)]| {
        let text =
            |path: String| files.iter().find(|(name, _)| path.ends_with(name)).map(|(_, text)| format!("{text}\n"));
        container_limit(|path| text(path).ok_or(std::io::ErrorKind::NotFound.into()))
    };
    let member = ("self/cgroup", "0::/pods/one");
    assert_eq!(
        limit(&[member, ("one/memory.max", "max"), ("pods/memory.max", "500"), ("/memory.max", "900")]),
        Some(500)
    );
    assert_eq!(limit(&[member, ("one/memory.max", "max")]), None);
    assert_eq!(limit(&[("self/cgroup", "4:memory:/one"), ("memory/memory.limit_in_bytes", "700")]), Some(700));
}
