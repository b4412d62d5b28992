//! An input that can be read at any place, as Parquet needs.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytes::Bytes;

/// Every read sees the same version of the input. Reads block.
pub trait Ranges: Send + Sync {
    fn size(&self) -> io::Result<u64>;

    fn read(&self, range: Range<u64>) -> io::Result<Bytes>;
}

impl Ranges for Bytes {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let range = range.start as usize..range.end as usize;
        self.get(range.clone()).map(|_| self.slice(range)).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Ranges for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_exact_at(&mut bytes, range.start)?;
        Ok(bytes.into())
    }
}
