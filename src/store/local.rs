//! A folder as a store. A file appears whole, by a rename.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tempfile::NamedTempFile;
use xattr::FileExt;

use super::{Committed, Condition, Info, Object, Page, Staged, Store, StoreError, WriteOptions, blocking};
use crate::base::ranges::Ranges;

/// The extended attribute that holds an object's metadata, on file systems that have them.
const METADATA: &str = "user.scrubline";

/// What browsers, editors and transfer tools call a file until they rename it.
const UNFINISHED: [&str; 8] = [".tmp", ".part", ".partial", ".crdownload", ".filepart", ".download", ".swp", "~"];

pub struct LocalStore {
    root: PathBuf,
    /// Whether a commit waits for the disk. It must, where a message is deleted afterwards.
    is_durable: bool,
}

fn version(metadata: &fs::Metadata) -> String {
    format!("{}-{}-{}.{}", metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

fn reading(error: io::Error) -> StoreError {
    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
        StoreError::NotFound
    } else {
        error.into()
    }
}

impl LocalStore {
    pub fn new(root: PathBuf, is_durable: bool) -> Self {
        Self { root, is_durable }
    }

    /// Keys come from buckets that others write to, so none may lead out of the folder.
    fn path(&self, key: &str) -> Result<PathBuf, StoreError> {
        let is_plain =
            key.split('/').all(|part| matches!(Path::new(part).components().next(), Some(Component::Normal(_))));
        if !is_plain || key.contains(char::is_control) {
            return Err(StoreError::Refused(
                "the key has an empty part, `.`, `..` or a control character, which a folder cannot hold safely".into(),
            ));
        }
        Ok(self.root.join(key))
    }
}

fn info(key: &str, path: &Path, metadata: &fs::Metadata) -> Result<Info, StoreError> {
    if metadata.is_dir() {
        return Err(StoreError::Refused("it is a folder".into()));
    }
    let stored = xattr::get_deref(path, METADATA).ok().flatten().and_then(|json| serde_json::from_slice(&json).ok());
    Ok(Info {
        key: key.into(),
        size: metadata.len(),
        version: if metadata.is_file() { version(metadata) } else { String::new() },
        version_id: None,
        metadata: stored.unwrap_or_default(),
    })
}

/// Links to files are followed, and links to folders are not, so the walk always ends.
fn walk(folder: &Path, above: &str, prefix: &str, found: &mut Vec<Info>) -> Result<(), StoreError> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let key = format!("{above}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            let inside = format!("{key}/");
            if inside.starts_with(prefix) || prefix.starts_with(&inside) {
                match walk(&entry.path(), &inside, prefix, found) {
                    // It is listed as an object, which then fails by name and holds up no other.
                    Err(StoreError::Denied(_)) if key.starts_with(prefix) => {
                        found.push(Info { key, ..Info::default() })
                    }
                    Err(error) if entry.path().exists() => return Err(error),
                    _ => {}
                }
            }
        } else if let Some(metadata) =
            fs::metadata(entry.path()).ok().filter(|metadata| metadata.is_file() && key.starts_with(prefix))
        {
            found.push(Info { key, size: metadata.len(), version: version(&metadata), ..Info::default() });
        }
    }
    Ok(())
}

#[async_trait]
impl Store for LocalStore {
    fn url(&self, key: &str) -> String {
        self.root.join(key).display().to_string()
    }

    async fn get(&self, key: &str, _: Option<&str>) -> Result<Object, StoreError> {
        let (path, key) = (self.path(key)?, key.to_owned());
        blocking(move || {
            if key.contains(char::REPLACEMENT_CHARACTER) && !path.exists() {
                return Err(StoreError::Refused("its name is not valid UTF-8".into()));
            }
            let file = Arc::new(File::open(&path).map_err(reading)?);
            let metadata = file.metadata()?;
            let info = info(&key, &path, &metadata)?;
            let reader = Unchanged { file, version: info.version.clone() };
            Ok(Object {
                info,
                ranges: metadata.is_file().then(|| Arc::new(reader.clone()) as _),
                stream: Box::new(reader),
            })
        })
        .await
    }

    async fn head(&self, key: &str) -> Result<Info, StoreError> {
        let (path, key) = (self.path(key)?, key.to_owned());
        blocking(move || info(&key, &path, &fs::metadata(&path).map_err(reading)?)).await
    }

    async fn list(&self, prefix: &str, _: Option<String>) -> Result<Page, StoreError> {
        let (root, prefix) = (self.root.join("."), prefix.to_owned());
        blocking(move || {
            let mut objects = Vec::new();
            walk(&root, "", &prefix, &mut objects)?;
            objects.sort_by(|a, b| a.key.cmp(&b.key));
            Ok(Page { objects, next: None })
        })
        .await
    }

    /// Our own unfinished files are hidden, as are those of `rsync`.
    fn is_unfinished(&self, key: &str) -> bool {
        key.split('/').any(|part| part.starts_with('.')) || UNFINISHED.iter().any(|suffix| key.ends_with(suffix))
    }

    fn create(&self, key: &str, options: WriteOptions) -> Result<Box<dyn Staged>, StoreError> {
        Ok(Box::new(StagedFile { path: self.path(key)?, options, is_durable: self.is_durable, file: None }))
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        let path = self.path(key)?;
        blocking(move || {
            fs::remove_file(path)
                .map_err(reading)
                .or_else(|error| if matches!(error, StoreError::NotFound) { Ok(()) } else { Err(error) })
        })
        .await
    }
}

/// A file that must not be written to while it is read.
#[derive(Clone)]
struct Unchanged {
    file: Arc<File>,
    /// Empty for a pipe.
    version: String,
}

impl Unchanged {
    fn check(&self) -> io::Result<()> {
        if self.version.is_empty() || version(&self.file.metadata()?) == self.version {
            Ok(())
        } else {
            Err(StoreError::Changed.into())
        }
    }
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match Read::read(&mut &*self.file, buffer)? {
            0 => self.check().map(|()| 0),
            count => Ok(count),
        }
    }
}

impl Ranges for Unchanged {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read(&self, range: std::ops::Range<u64>) -> io::Result<bytes::Bytes> {
        let bytes = Ranges::read(&*self.file, range);
        self.check().and(bytes)
    }
}

struct StagedFile {
    path: PathBuf,
    options: WriteOptions,
    is_durable: bool,
    /// Made at the first write, so that an input which fails early leaves no folder behind.
    file: Option<NamedTempFile>,
}

impl StagedFile {
    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn take_file(&mut self) -> io::Result<NamedTempFile> {
        self.file.take().map(Ok).unwrap_or_else(|| {
            fs::create_dir_all(self.folder())?;
            // The library's own errors name the path, which may be personal data.
            let mut builder = tempfile::Builder::new();
            let made =
                builder.prefix(".scrubline-").permissions(Permissions::from_mode(0o666)).tempfile_in(self.folder());
            made.map_err(|error| error.kind().into())
        })
    }

    fn put_in_place(mut self) -> Result<Committed, StoreError> {
        let file = self.take_file()?;
        if !self.options.metadata.is_empty() {
            let _unsupported = file
                .as_file()
                .set_xattr(METADATA, &serde_json::to_vec(&self.options.metadata).map_err(io::Error::from)?);
        }
        if self.is_durable {
            file.as_file().sync_all()?;
        }
        let current = fs::metadata(&self.path).ok().map(|metadata| version(&metadata));
        match &self.options.condition {
            Condition::Absent if current.is_some() => return Err(StoreError::Changed),
            Condition::Version(expected) if current.as_ref() != Some(expected) => return Err(StoreError::Changed),
            _ => file.persist(&self.path).map_err(|error| error.error)?,
        };
        if self.is_durable {
            File::open(self.folder())?.sync_all()?;
        }
        Ok(Committed(()))
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.take_file()?;
        self.file.insert(file).as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Staged for StagedFile {
    async fn commit(self: Box<Self>) -> Result<Committed, StoreError> {
        blocking(move || self.put_in_place()).await
    }
}
