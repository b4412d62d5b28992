//! What an INPUT or OUTPUT argument points at.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};

use super::Exit;
use crate::pipeline::{Place, Resources, for_each_object, real_path};
use crate::source::Filter;
use crate::store::{self, Info, Stdio, Store, StoreError, WriteSettings};

/// One object, or all under a prefix.
pub struct Location {
    pub store: Arc<dyn Store>,
    /// Its prefix is the whole key of a single object.
    pub filter: Filter,
    pub is_single: bool,
    /// Standard input or output, or a device.
    pub is_stream: bool,
    /// The same for two arguments that mean the same place.
    address: String,
}

fn split_path(path: &Path) -> Result<(PathBuf, &str), Exit> {
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .ok_or(Exit::Usage(format!("{} names no file", path.display())))?;
    Ok((path.parent().unwrap_or(Path::new("")).into(), name))
}

impl Location {
    fn stream(device: Option<PathBuf>) -> Self {
        Self {
            store: Arc::new(Stdio { device }),
            filter: Filter::under("-"),
            is_single: true,
            is_stream: true,
            address: String::new(),
        }
    }

    async fn new(argument: &str, is_single: bool, resources: &Resources) -> Result<Self, Exit> {
        let slash = if is_single || argument.ends_with('/') { "" } else { "/" };
        let (place, key, address) = match store::split_url(argument) {
            Some(("", _)) => return Err(Exit::Usage(format!("{argument} names no bucket"))),
            Some((bucket, key)) => {
                let key = if key.is_empty() { String::new() } else { format!("{key}{slash}") };
                (
                    Place::Bucket { name: bucket.into(), client: Box::default() },
                    key.clone(),
                    format!("s3://{bucket}/{key}"),
                )
            }
            None => {
                let (folder, name) = if is_single { split_path(Path::new(argument))? } else { (argument.into(), "") };
                (
                    Place::Folder(folder),
                    name.into(),
                    format!("{}{}", real_path(Path::new(argument)).display(), if is_single { "" } else { "/" }),
                )
            }
        };
        Ok(Self {
            store: resources.store(&place, WriteSettings::default(), false).await,
            filter: Filter::under(&key),
            is_single,
            is_stream: false,
            address,
        })
    }

    pub async fn input(argument: &str, resources: &Resources) -> Result<Self, Exit> {
        match store::split_url(argument) {
            _ if argument == "-" => Ok(Self::stream(None)),
            None => {
                let found = std::fs::metadata(argument)
                    .map_err(|error| Exit::Error(format!("cannot read {argument}: {error}")))?;
                Self::new(argument, !found.is_dir(), resources).await
            }
            Some((_, key)) if key.is_empty() || key.ends_with('/') => Self::new(argument, false, resources).await,
            Some((_, key)) => {
                let object = Self::new(argument, true, resources).await?;
                if !matches!(object.store.head(key).await, Err(StoreError::NotFound)) {
                    return Ok(object);
                }
                let folder = Self::new(argument, false, resources).await?;
                let is_empty = folder.objects().next().await.is_none();
                if is_empty { Err(Exit::Error(format!("there is no object or folder {argument}"))) } else { Ok(folder) }
            }
        }
    }

    pub async fn output(argument: &str, input: &Self, resources: &Resources) -> Result<Self, Exit> {
        let existing = std::fs::metadata(argument).ok();
        let is_folder = argument.ends_with('/')
            || store::split_url(argument).is_some_and(|(_, key)| key.is_empty())
            || existing.as_ref().is_some_and(|found| found.is_dir());
        let output = match existing {
            _ if argument == "-" => Self::stream(None),
            // Renaming a file over `/dev/null` or a pipe would replace it.
            Some(found)
                if !found.is_file() && !found.is_dir()
                    || argument.starts_with("/dev/fd/")
                    || argument == "/dev/stdout" =>
            {
                Self::stream(Some(argument.into()))
            }
            _ => Self::new(argument, input.is_single && !is_folder, resources).await?,
        };
        let input_folder = &input.address[..input.address.rfind('/').map_or(0, |slash| slash + 1)];
        let problem = match () {
            () if output.is_stream && !input.is_single => "a folder needs a folder to write to; give one with -o",
            () if input.is_stream && !output.is_single => "standard input has no name, so -o must name a file",
            () if output.is_stream || input.is_stream => return Ok(output),
            () if output.address == input.address || !output.is_single && output.address == input_folder => {
                "the output would replace the input"
            }
            () if !input.is_single && output.address.starts_with(&input.address) => {
                "the output lies within the input, where the next run would read it"
            }
            () => return Ok(output),
        };
        Err(Exit::Usage(problem.into()))
    }

    pub fn objects(&self) -> BoxStream<'_, Result<Info, StoreError>> {
        if !self.is_single {
            return for_each_object(&*self.store, &self.filter).boxed();
        }
        // The size is only for the progress bar, and any error will show again when it is read.
        let key = &self.filter.prefix;
        stream::once(
            async move { Ok(self.store.head(key).await.unwrap_or(Info { key: key.clone(), ..Info::default() })) },
        )
        .boxed()
    }

    /// What an output's key loses of an input's.
    pub fn folder(&self) -> &str {
        &self.filter.prefix[..self.filter.prefix.rfind('/').map_or(0, |slash| slash + 1)]
    }
}
