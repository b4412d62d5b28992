//! Checks what a sink holds against its manifests.

use std::collections::BTreeSet;
use std::io::Read;

use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use crate::pipeline::for_each_object;
use crate::sink::Destination;
use crate::sink::manifest::{self, MANIFESTS, Manifest};
use crate::source::Filter;
use crate::store::{self, Store, StoreError, blocking};

const CONCURRENT_READS: usize = 16;
const MAX_MANIFEST_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Verdict {
    #[error("sound")]
    Sound,
    #[error("changed: it does not match its manifest")]
    Changed,
    #[error("missing: a manifest lists it")]
    Missing,
    #[error("unlisted: it has no manifest")]
    Unlisted,
    #[error("not checked: {0}")]
    Unreadable(String),
}

async fn matches(store: &dyn Store, manifest: &Manifest) -> Result<bool, StoreError> {
    let mut object = store.get(&manifest.object, None).await?;
    if object.info.size != manifest.size {
        return Ok(false);
    }
    let digest = blocking(move || {
        let (mut digest, mut buffer) = (Sha256::new(), vec![0; 256 << 10]);
        loop {
            match object.stream.read(&mut buffer)? {
                0 => return Ok(manifest::hex_digest(digest)),
                count => digest.update(&buffer[..count]),
            }
        }
    });
    Ok(digest.await? == manifest.sha256)
}

/// The key of the object that a manifest is about, and how it fares.
async fn check(store: &dyn Store, key: String) -> (String, Verdict) {
    let manifest = match store::read_all(store, &key, MAX_MANIFEST_BYTES)
        .await
        .map(|json| serde_json::from_slice::<Manifest>(&json))
    {
        Ok(Ok(manifest)) if manifest.version <= manifest::VERSION => manifest,
        Ok(Ok(_)) => return (key, Verdict::Unreadable("the manifest is from a newer release".into())),
        Ok(Err(_)) => return (key, Verdict::Unreadable("it is no valid manifest".into())),
        Err(error) => return (key, Verdict::Unreadable(error.to_string())),
    };
    let verdict = match matches(store, &manifest).await {
        Ok(true) => Verdict::Sound,
        Ok(false) => Verdict::Changed,
        Err(StoreError::NotFound) => Verdict::Missing,
        Err(error) => Verdict::Unreadable(error.to_string()),
    };
    (manifest.object, verdict)
}

/// Tells `report` of every object. `is_foreign` picks out what other sinks keep under the same prefix.
pub async fn verify(
    destination: &Destination,
    is_foreign: impl Fn(&str) -> bool,
    mut report: impl FnMut(&str, Verdict),
) -> Result<(), StoreError> {
    let (store, folder) = (&*destination.store, Filter::under(&destination.folder()));
    let keys: BTreeSet<_> = for_each_object(store, &folder).map_ok(|info| info.key).try_collect().await?;
    let (companions, mut unlisted): (BTreeSet<_>, BTreeSet<_>) =
        keys.into_iter().filter(|key| !is_foreign(key)).partition(|key| destination.is_companion(key));
    let manifests = companions.into_iter().filter(|key| key[folder.prefix.len()..].starts_with(MANIFESTS));
    let mut checks = stream::iter(manifests).map(|key| check(store, key)).buffered(CONCURRENT_READS);
    while let Some((key, verdict)) = checks.next().await {
        unlisted.remove(&key);
        report(&key, verdict);
    }
    unlisted.iter().for_each(|key| report(key, Verdict::Unlisted));
    Ok(())
}
