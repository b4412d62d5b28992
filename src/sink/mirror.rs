//! The mirror sink: each input becomes one object, under a key that follows from its own.

use std::sync::Arc;

use serde::Serialize;

use super::manifest::{MANIFESTS, Measured, REPORTS, Source};
use super::{Destination, content_type};
use crate::base::key::push_hex;
use crate::codec::Codec;
use crate::engine::Shape;
use crate::format::Format;
use crate::store::{Committed, Condition, Info, Metadata, StoreError, WriteOptions};

/// The metadata of a mirrored object. Users keep it, so these names and their meanings are fixed.
const SOURCE_VERSION: &str = "scrubline-source-version";
/// What the key lost on its way: it tells `a.csv` from `a.csv.gz`, and holds no personal data.
const SOURCE_SUFFIX: &str = "scrubline-source-suffix";
/// A keyed digest of the part of the key that became a token. It tells `Ann@…` from `ann@…`.
const SOURCE_SPELLING: &str = "scrubline-source-spelling";
/// A digest of the source's name in the pipeline.
const SOURCE_NAME: &str = "scrubline-source-name";
const FINGERPRINT: &str = "scrubline-fingerprint";
const KEY_ID: &str = "scrubline-key-id";

pub enum Naming {
    /// The source's prefix is swapped for the sink's.
    Swapped,
    /// The prefix is the whole key.
    Fixed,
}

pub struct Mirror {
    pub destination: Destination,
    pub naming: Naming,
    /// `compression: source`.
    pub keeps_codec: bool,
    pub propagates_deletes: bool,
}

/// Where an input goes, and what its output is to say about where it came from.
#[derive(Clone)]
pub struct Provenance {
    pub key: String,
    pub shape: Shape,
    suffix: String,
    fingerprint: String,
    pub claim: Claim,
}

/// What tells an input from others whose copies would get the same key, besides its suffix.
#[derive(Clone, Default)]
pub struct Claim {
    /// With the id of the key that it was made under.
    pub spelling: Option<(String, String)>,
    pub sources: Arc<SourceNames>,
}

/// The name of one source in a pipeline, and those of the others.
#[derive(Default)]
pub struct SourceNames {
    own: Option<String>,
    others: Vec<(String, String)>,
}

impl SourceNames {
    pub fn new<'a>(own: &str, all: impl Iterator<Item = &'a str>) -> Self {
        let digest = |name: &str| blake3::hash(name.as_bytes()).to_hex()[..16].to_owned();
        let others = all.filter(|name| *name != own).map(|name| (digest(name), name.to_owned())).collect();
        Self { own: Some(digest(own)), others }
    }
}

/// What is at the destination before a write.
pub enum Existing {
    Nothing,
    /// The role may not look.
    Unknown,
    Object(Info),
}

fn swap_prefix(key: &str, from: &str, to: &str) -> String {
    let rest = key.strip_prefix(from).unwrap_or(key);
    let starts_a_name = from.is_empty() || from.ends_with('/') || rest.starts_with('/');
    match () {
        // The prefix was the whole key, or ended within its suffix.
        () if !starts_a_name && (to.is_empty() || to.ends_with('/')) => {
            format!("{to}{}", &key[from.rfind('/').map_or(0, |slash| slash + 1)..])
        }
        () if !starts_a_name => format!("{to}{rest}"),
        () if to.is_empty() => rest.strip_prefix('/').unwrap_or(rest).into(),
        () => format!(
            "{}/{}",
            to.trim_end_matches('/'),
            if from.is_empty() || from.ends_with('/') { rest } else { &rest[1..] }
        ),
    }
}

impl Mirror {
    /// It follows from the key alone, so it is known before the input is read, and after it is deleted.
    /// `fingerprint` stands for the model, the key and how the source is read.
    pub fn provenance(&self, source_prefix: &str, key: &str, fingerprint: &[u8; 32]) -> Provenance {
        let Destination { prefix, shape, storage_settings, .. } = &self.destination;
        let (plain, source_codec) = Codec::split_suffix(key);
        let (stem, source_format) = Format::split_suffix(plain);
        let format = shape.format.filter(|&format| format != Format::Raw || source_format == Some(Format::Parquet));
        let format = format.map(|format| if format == Format::Raw { Format::JsonLines } else { format });
        // Parquet is compressed within, and no reader takes it with another layer around it.
        let is_parquet = format.or(source_format) == Some(Format::Parquet);
        let codec = if self.keeps_codec { source_codec } else { shape.codec }.filter(|_| !is_parquet);
        let mut name = match format.filter(|&format| Some(format) != source_format) {
            Some(format) => format!("{stem}{}", format.suffix()),
            None => plain.into(),
        };
        name.push_str(if codec == source_codec { &key[plain.len()..] } else { codec.map_or("", Codec::suffix) });
        let mut settings = blake3::Hasher::new();
        settings.update(fingerprint).update(format!("{shape:?} {} {storage_settings}", self.keeps_codec).as_bytes());
        let mut fingerprint = String::new();
        push_hex(&settings.finalize().as_bytes()[..16], &mut fingerprint);
        let (key, shape, suffix) = match self.naming {
            Naming::Fixed => (prefix.clone(), *shape, ""),
            Naming::Swapped => {
                (swap_prefix(&name, source_prefix, prefix), Shape { codec, ..*shape }, &key[stem.len()..])
            }
        };
        Provenance { key, shape, suffix: suffix.into(), fingerprint, claim: Claim::default() }
    }

    pub async fn existing(&self, provenance: &Provenance) -> Result<Existing, StoreError> {
        if self.destination.is_companion(&provenance.key)
            && (self.destination.writes_manifests || self.destination.writes_reports)
        {
            return Err(StoreError::Refused(
                "its destination lies where the sink keeps its manifests and reports".into(),
            ));
        }
        match self.destination.store.head(&provenance.key).await {
            Ok(info) => match provenance.rival(&info) {
                Some(rival) => Err(StoreError::Refused(format!(
                    "its destination is taken by {rival}; rename one, or delete the destination"
                ))),
                None => Ok(Existing::Object(info)),
            },
            Err(StoreError::NotFound) => Ok(Existing::Nothing),
            Err(StoreError::Denied(_)) => Ok(Existing::Unknown),
            Err(error) => Err(error),
        }
    }

    /// Whether the object, and all that goes with it, was made from this version in this way.
    pub async fn is_up_to_date(
        &self,
        provenance: &Provenance,
        existing: &Existing,
        source: &Source,
    ) -> Result<bool, StoreError> {
        let expected = provenance.metadata(source);
        let is_current = |info: &Info| expected.iter().all(|(name, value)| info.metadata.get(name) == Some(value));
        let mut all_current = matches!(existing, Existing::Object(info) if is_current(info));
        for key in self.companions(provenance) {
            all_current = all_current && self.destination.store.head(&key).await.as_ref().is_ok_and(is_current);
        }
        Ok(all_current)
    }

    fn companions(&self, provenance: &Provenance) -> Vec<String> {
        let kinds = [(self.destination.writes_manifests, MANIFESTS), (self.destination.writes_reports, REPORTS)];
        kinds
            .into_iter()
            .filter(|(is_written, _)| *is_written)
            .map(|(_, kind)| self.destination.companion_key(kind, &provenance.key))
            .collect()
    }

    pub fn stage(
        &self,
        provenance: &Provenance,
        existing: &Existing,
        source: &Source,
        input: Format,
    ) -> Result<Measured, StoreError> {
        let condition = match existing {
            Existing::Nothing => Condition::Absent,
            Existing::Unknown => Condition::None,
            Existing::Object(info) => Condition::Version(info.version.clone()),
        };
        let content_type = content_type(&provenance.shape, provenance.shape.format_for(input));
        let staged = self
            .destination
            .store
            .create(&provenance.key, WriteOptions { content_type, metadata: provenance.metadata(source), condition })?;
        Ok(Measured::new(staged, &self.destination))
    }

    pub async fn commit(
        &self,
        provenance: &Provenance,
        output: Measured,
        source: &Source,
        records: u64,
        report: &(impl Serialize + Sync),
    ) -> Result<Committed, StoreError> {
        let source = Source { policy_fingerprint: provenance.fingerprint.clone(), ..source.clone() };
        let manifest = output.manifest(&provenance.key, records, std::slice::from_ref(&source));
        let committed = output.staged.commit().await?;
        if let Some(manifest) = manifest {
            self.destination
                .write_companion(MANIFESTS, &provenance.key, &manifest, provenance.metadata(&source))
                .await?;
        }
        if self.destination.writes_reports {
            self.destination.write_companion(REPORTS, &provenance.key, report, provenance.metadata(&source)).await?;
        }
        Ok(committed)
    }

    /// Deletes the copy of an input, but never what another input or someone else wrote.
    pub async fn remove(&self, provenance: &Provenance) -> Result<bool, StoreError> {
        let store = &self.destination.store;
        let is_there = match store.head(&provenance.key).await {
            Ok(info) if provenance.rival(&info).is_some() => return Ok(false),
            Err(StoreError::NotFound) => false,
            other => other.map(|_| true)?,
        };
        for key in std::iter::once(provenance.key.clone()).filter(|_| is_there).chain(self.companions(provenance)) {
            store.delete(&key).await?;
        }
        Ok(is_there)
    }
}

impl Provenance {
    /// Some stores drop metadata that is empty, so the suffix stands in quotes.
    fn quoted_suffix(&self) -> String {
        format!("'{}'", self.suffix)
    }

    /// Describes the other input that an object was made from, if it was.
    fn rival(&self, existing: &Info) -> Option<String> {
        let stored = |name| existing.metadata.get(name);
        let by_source = || {
            let (_, name) = self.claim.sources.others.iter().find(|(digest, _)| Some(digest) == stored(SOURCE_NAME))?;
            Some(format!("an object of the source `{name}`"))
        };
        let by_suffix = || {
            let suffix = stored(SOURCE_SUFFIX).filter(|suffix| **suffix != self.quoted_suffix())?;
            Some(format!("the source of the same name that ends in `{}`", suffix.trim_matches('\'')))
        };
        let by_spelling = || {
            let (spelling, key_id) = self.claim.spelling.as_ref()?;
            (stored(KEY_ID)? == key_id && stored(SOURCE_SPELLING)? != spelling)
                .then(|| "a source whose key spells the same personal data in another way".into())
        };
        by_source().or_else(by_suffix).or_else(by_spelling)
    }

    fn metadata(&self, source: &Source) -> Metadata {
        let pairs = [
            (SOURCE_VERSION, source.version.clone()),
            (SOURCE_SUFFIX, self.quoted_suffix()),
            (FINGERPRINT, self.fingerprint.clone()),
            (KEY_ID, source.key_id.clone()),
        ];
        let spelling = self.claim.spelling.clone().map(|(spelling, _)| (SOURCE_SPELLING, spelling));
        let source_name = self.claim.sources.own.clone().map(|digest| (SOURCE_NAME, digest));
        pairs.into_iter().chain(spelling).chain(source_name).map(|(name, value)| (name.into(), value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Stdio;

    fn destination_key(from: &str, to: &str, key: &str, shape: Shape, keeps_codec: bool) -> String {
        let store = Arc::new(Stdio::default());
        let destination = Destination {
            store,
            prefix: to.into(),
            shape,
            writes_manifests: false,
            writes_reports: false,
            storage_settings: String::new(),
        };
        Mirror { destination, naming: Naming::Swapped, keeps_codec, propagates_deletes: false }
            .provenance(from, key, &[0; 32])
            .key
    }

    #[test]
    fn prefixes_are_swapped() {
        for (from, to, key, expected) in [
            ("sandbox", "output/sandbox", "sandbox/a/b.csv", "output/sandbox/a/b.csv"),
            ("sandbox/", "out", "sandbox/b.csv.gz", "out/b.csv"),
            ("sandbox", "output/sandbox", "sandbox2/b.csv", "output/sandbox2/b.csv"),
            ("sandbox", "out/", "sandbox/b.csv", "out/b.csv"),
            ("sandbox", "out/", "sandbox2/b.csv", "out/sandbox2/b.csv"),
            ("sandbox", "", "sandbox/b.csv", "b.csv"),
            ("", "out", "a//b.CSV", "out/a//b.CSV"),
        ] {
            assert_eq!(destination_key(from, to, key, Shape::default(), false), expected);
        }
    }

    #[test]
    fn the_name_gets_the_suffixes_of_what_is_written() {
        let shape = |format, codec| Shape { format, codec, ..Shape::default() };
        for (key, shape, keeps_codec, expected) in [
            ("a/b.jsonl", shape(Some(Format::Parquet), None), false, "out/a/b.parquet"),
            ("b.CSV.GZ", shape(Some(Format::JsonLines), Some(Codec::Zstd)), false, "out/b.jsonl.zst"),
            ("b.ndjson", shape(Some(Format::JsonLines), None), false, "out/b.ndjson"),
            ("b.2024", shape(Some(Format::Csv), None), false, "out/b.2024.csv"),
            ("b.csv.bz2", shape(None, None), true, "out/b.csv.bz2"),
            ("b.parquet", shape(None, Some(Codec::Gzip)), false, "out/b.parquet"),
        ] {
            assert_eq!(destination_key("", "out/", key, shape, keeps_codec), expected);
        }
    }
}
