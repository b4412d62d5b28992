//! Manifests and reports: small JSON objects that are written after the object that they describe.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Destination;
use crate::base::key::push_hex;
use crate::store::{Committed, Metadata, Staged, StoreError, WriteOptions, blocking};

/// Athena, Spark and Hive pass over folders whose names start with an underscore.
pub const MANIFESTS: &str = "_manifests/";
pub const REPORTS: &str = "_reports/";
/// A mark for each file of a folder whose records a batch sink holds.
pub const TAKEN: &str = "_taken/";
pub const VERSION: u32 = 1;

/// Users keep these, so fields may be added, but none may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The key of the object.
    pub object: String,
    pub sha256: String,
    pub size: u64,
    pub records: u64,
    pub sources: Vec<Source>,
}

/// An input that an object holds records of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// With keyed tokens in place of personal data.
    pub name: String,
    /// A keyed digest of its version.
    pub version: String,
    pub policy_fingerprint: String,
    pub key_id: String,
}

impl Destination {
    /// The key of what describes an object, in [`MANIFESTS`] or [`REPORTS`].
    pub fn companion_key(&self, kind: &str, key: &str) -> String {
        let folder = self.folder();
        format!("{folder}{kind}{}.json", key.strip_prefix(&folder).unwrap_or(key))
    }

    pub fn is_companion(&self, key: &str) -> bool {
        key.strip_prefix(&self.folder())
            .is_some_and(|rest| [MANIFESTS, REPORTS, TAKEN].iter().any(|kind| rest.starts_with(kind)))
    }

    pub async fn write_companion(
        &self,
        kind: &str,
        key: &str,
        content: &(impl Serialize + Sync),
        metadata: Metadata,
    ) -> Result<Committed, StoreError> {
        let json = serde_json::to_vec_pretty(content).map_err(io::Error::from)?;
        let mut staged = self.store.create(
            &self.companion_key(kind, key),
            WriteOptions { content_type: "application/json", metadata, ..WriteOptions::default() },
        )?;
        blocking(move || Ok(staged.write_all(&json).and_then(|()| staged.write_all(b"\n")).map(|()| staged)?))
            .await?
            .commit()
            .await
    }
}

/// A staged object that keeps its own size, and its digest if a manifest will need that.
pub struct Measured {
    pub staged: Box<dyn Staged>,
    digest: Option<Sha256>,
    pub size: u64,
}

impl Measured {
    pub fn new(staged: Box<dyn Staged>, destination: &Destination) -> Self {
        Self { staged, digest: destination.writes_manifests.then(Sha256::new), size: 0 }
    }

    pub fn manifest(&self, key: &str, records: u64, sources: &[Source]) -> Option<Manifest> {
        Some(Manifest {
            version: VERSION,
            object: key.into(),
            sha256: hex_digest(self.digest.clone()?),
            size: self.size,
            records,
            sources: sources.to_vec(),
        })
    }
}

pub fn hex_digest(digest: Sha256) -> String {
    let mut hex = String::new();
    push_hex(&digest.finalize(), &mut hex);
    hex
}

impl Write for Measured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.staged.write(bytes)?;
        self.digest.iter_mut().for_each(|digest| digest.update(&bytes[..count]));
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_manifest_still_opens() {
        let stored = r#"{"version":1,"object":"out/a.csv","sha256":"00","size":3,"records":2,
            "sources":[{"name":"s3://in/a.csv","version":"11","policy_fingerprint":"22","key_id":"33"}]}"#;
        let manifest: Manifest = serde_json::from_str(stored).unwrap();
        assert_eq!(
            serde_json::to_value(&manifest).unwrap(),
            serde_json::from_str::<serde_json::Value>(stored).unwrap()
        );
    }
}
