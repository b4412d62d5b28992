//! Standard input and output, or a device or pipe in their place, as a store of one object.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;

use async_trait::async_trait;

use super::{Committed, Info, Object, Page, Staged, Store, StoreError, WriteOptions, blocking};

/// What is written cannot be taken back, so this much is held until the input has proved sound.
const HELD_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Stdio {
    /// Written to in place of standard output.
    pub device: Option<PathBuf>,
}

#[async_trait]
impl Store for Stdio {
    fn url(&self, _: &str) -> String {
        self.device.as_ref().map_or("-".into(), |path| path.display().to_string())
    }

    async fn get(&self, key: &str, _: Option<&str>) -> Result<Object, StoreError> {
        Ok(Object { info: Info { key: key.into(), ..Info::default() }, stream: Box::new(io::stdin()), ranges: None })
    }

    async fn head(&self, _: &str) -> Result<Info, StoreError> {
        Err(StoreError::NotFound)
    }

    async fn list(&self, _: &str, _: Option<String>) -> Result<Page, StoreError> {
        Ok(Page { objects: Vec::new(), next: None })
    }

    fn create(&self, _: &str, _: WriteOptions) -> Result<Box<dyn Staged>, StoreError> {
        // The standard library's own handle would split every write at its last line break.
        let file = self.device.as_ref().map_or_else(
            || io::stdout().as_fd().try_clone_to_owned().map(File::from),
            |path| File::options().write(true).open(path),
        )?;
        Ok(Box::new(Held { file, held: Some(Vec::new()) }))
    }

    async fn delete(&self, _: &str) -> Result<(), StoreError> {
        Ok(())
    }
}

struct Held {
    file: File,
    held: Option<Vec<u8>>,
}

impl Write for Held {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.held.as_mut().filter(|held| held.len() + bytes.len() <= HELD_BYTES) {
            Some(held) => held.write(bytes),
            None => self.flush().and_then(|()| self.file.write(bytes)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.held.take().map_or(Ok(()), |held| self.file.write_all(&held))
    }
}

#[async_trait]
impl Staged for Held {
    async fn commit(mut self: Box<Self>) -> Result<Committed, StoreError> {
        blocking(move || Ok(self.flush().map(Committed)?)).await
    }
}
