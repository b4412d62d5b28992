//! A store in memory, whose requests can be made to fail and to take time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::{Buf, Bytes};
use parking_lot::Mutex;

use super::upload::{PartBudget, Parts, StoredPart, Upload};
use super::{Condition, Info, Object, Page, Staged, Store, StoreError, WriteOptions};

const PART_BYTES: usize = 256;
const PAGE_KEYS: usize = 2;

/// Seeded misfortune, for stores and queues. The default has none.
#[derive(Default)]
pub struct Weather {
    pub random: Mutex<fastrand::Rng>,
    /// The share of requests that fail, and the longest that one takes.
    pub severity: Mutex<(f32, Duration)>,
}

impl Weather {
    pub fn fail_sometimes(&self) -> Result<(), StoreError> {
        let (share, _) = *self.severity.lock();
        if self.random.lock().f32() < share { Err(StoreError::Outage("injected".into())) } else { Ok(()) }
    }

    async fn cross(&self) -> Result<(), StoreError> {
        let (_, longest) = *self.severity.lock();
        let delay = longest.mul_f32(self.random.lock().f32().powi(6));
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        self.fail_sometimes()
    }

    /// The request may be lost or late, and so may its answer, after it has taken effect.
    pub async fn request<T>(&self, effect: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        self.cross().await?;
        let answer = effect.await;
        self.cross().await.and(answer)
    }
}

#[derive(Default)]
pub struct Bucket {
    pub weather: Arc<Weather>,
    /// Some stores accept conditions and ignore them.
    pub ignores_conditions: bool,
    /// So many writes are refused as conflicts, although nothing is in their way.
    pub conflicts: Mutex<u32>,
    pub forbidden_key: Option<&'static str>,
    pub objects: Mutex<BTreeMap<String, (Info, Bytes)>>,
    /// Every object that was ever stored.
    pub history: Mutex<Vec<(String, Bytes)>>,
    pub open_uploads: Mutex<HashMap<String, BTreeMap<i32, Bytes>>>,
}

#[derive(Clone, Default)]
pub struct MemoryStore(pub Arc<Bucket>);

/// A version's id is its tag.
fn describe(key: &str, body: &[u8]) -> Info {
    let version = blake3::hash(body).to_hex().to_string();
    Info { key: key.into(), size: body.len() as u64, version_id: Some(version.clone()), version, ..Info::default() }
}

impl Bucket {
    pub fn insert(&self, key: &str, body: Bytes, options: &WriteOptions) -> Result<(), StoreError> {
        if let left @ 1.. = &mut *self.conflicts.lock() {
            *left -= 1;
            return Err(StoreError::Changed);
        }
        if self.forbidden_key == Some(key) {
            return Err(StoreError::Denied("forbidden".into()));
        }
        let mut objects = self.objects.lock();
        let current = objects.get(key).map(|(info, _)| &info.version);
        match &options.condition {
            _ if self.ignores_conditions => {}
            Condition::Absent if current.is_some() => return Err(StoreError::Changed),
            Condition::Version(expected) if current != Some(expected) => return Err(StoreError::Changed),
            _ => {}
        }
        objects.insert(key.into(), (Info { metadata: options.metadata.clone(), ..describe(key, &body) }, body.clone()));
        self.history.lock().push((key.into(), body));
        Ok(())
    }

    async fn find(&self, key: &str) -> Result<(Info, Bytes), StoreError> {
        self.weather.request(async { self.objects.lock().get(key).cloned().ok_or(StoreError::NotFound) }).await
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn url(&self, key: &str) -> String {
        format!("memory/{key}")
    }

    async fn get(&self, key: &str, version_id: Option<&str>) -> Result<Object, StoreError> {
        let (info, body) = match version_id {
            None => self.0.find(key).await?,
            Some(id) => {
                let find = async {
                    let history = self.0.history.lock();
                    let mut versions = history.iter().map(|(own, body)| (describe(own, body), body.clone()));
                    versions.find(|(info, _)| info.key == key && info.version == id).ok_or(StoreError::NotFound)
                };
                self.0.weather.request(find).await?
            }
        };
        Ok(Object { info, stream: Box::new(body.clone().reader()), ranges: Some(Arc::new(body)) })
    }

    async fn head(&self, key: &str) -> Result<Info, StoreError> {
        Ok(self.0.find(key).await?.0)
    }

    async fn list(&self, prefix: &str, page: Option<String>) -> Result<Page, StoreError> {
        let is_listed = |info: &Info| info.key.starts_with(prefix) && Some(&info.key) > page.as_ref();
        let objects: Vec<_> =
            self.0.objects.lock().values().map(|(info, _)| info.clone()).filter(is_listed).take(PAGE_KEYS).collect();
        Ok(Page { next: objects.last().map(|last| last.key.clone()), objects })
    }

    fn create(&self, key: &str, options: WriteOptions) -> Result<Box<dyn Staged>, StoreError> {
        Ok(Box::new(Upload::new(self.0.clone(), key, options, PartBudget::new(1 << 20), PART_BYTES)))
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.0.weather.request(async { Ok(self.0.objects.lock().remove(key)) }).await.map(drop)
    }
}

/// Parts are sent while a thread blocks, which holds paused time still. So they fail, but take no time.
#[async_trait]
impl Parts for Bucket {
    async fn put(&self, key: &str, body: Bytes, options: &WriteOptions) -> Result<(), StoreError> {
        self.weather.request(async { self.insert(key, body, options) }).await
    }

    async fn begin(&self, _: &str, _: &WriteOptions) -> Result<String, StoreError> {
        self.weather.fail_sometimes()?;
        let id = fastrand::u64(..).to_string();
        self.open_uploads.lock().insert(id.clone(), BTreeMap::new());
        Ok(id)
    }

    async fn put_part(&self, _: &str, upload: &str, number: i32, body: Bytes) -> Result<StoredPart, StoreError> {
        self.weather.fail_sometimes()?;
        self.open_uploads.lock().get_mut(upload).ok_or(StoreError::NotFound)?.insert(number, body);
        Ok(StoredPart { number, tag: String::new(), checksum: None })
    }

    async fn complete(
        &self,
        key: &str,
        upload: &str,
        parts: Vec<StoredPart>,
        options: &WriteOptions,
    ) -> Result<(), StoreError> {
        let complete = async {
            let stored = self.open_uploads.lock().remove(upload).ok_or(StoreError::NotFound)?;
            self.insert(key, parts.iter().flat_map(|part| stored[&part.number].to_vec()).collect(), options)
        };
        self.weather.request(complete).await
    }

    async fn abort(&self, _: &str, upload: &str) -> Result<(), StoreError> {
        self.open_uploads.lock().remove(upload);
        Ok(())
    }
}
