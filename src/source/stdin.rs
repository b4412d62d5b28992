//! Cuts a stream that may never end into pieces of whole records, so that each can be stored.

use std::io::{self, Read};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::format::stream::StreamCutter;

/// A piece ends at whichever of these comes first.
const PIECE_BYTES: usize = 16 << 20;
const PIECE_TIME: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 256 << 10;

pub enum Piece {
    Records(Vec<u8>),
    /// All that is left of a stream that cannot be cut, such as a compressed one.
    Rest(Box<dyn Read + Send>),
}

pub struct Pieces {
    reads: Option<mpsc::Receiver<io::Result<Vec<u8>>>>,
    cutter: StreamCutter,
    pending: Vec<u8>,
}

impl Pieces {
    pub fn new(mut input: impl Read + Send + 'static, cutter: StreamCutter) -> Self {
        let (sender, reads) = mpsc::channel(4);
        // A read of a pipe cannot be interrupted, so this thread is left behind at the end.
        std::thread::spawn(move || {
            let mut buffer = vec![0; READ_BYTES];
            let mut read = || {
                Some(input.read(&mut buffer).map(|count| buffer[..count].to_vec()))
                    .filter(|read| !read.as_ref().is_ok_and(Vec::is_empty))
            };
            while read().is_some_and(|read| sender.blocking_send(read).is_ok()) {}
        });
        Self { reads: Some(reads), cutter, pending: Vec::new() }
    }

    /// After `stop`, the whole records that have arrived are the last piece.
    pub async fn next(&mut self, stop: &CancellationToken) -> io::Result<Option<Piece>> {
        let (mut deadline, mut enough) = (Instant::now() + PIECE_TIME, PIECE_BYTES);
        while let Some(reads) = &mut self.reads {
            let read = stop.run_until_cancelled(timeout_at(deadline, reads.recv())).await;
            let (is_stopped, at_end) = (read.is_none(), matches!(read, Some(Ok(None))));
            if let Some(Ok(Some(bytes))) = read {
                self.pending.extend(bytes?);
                if self.pending.len() < enough && Instant::now() < deadline {
                    continue;
                }
            }
            let cut = self.cutter.cut(&mut self.pending, at_end);
            let reads = self.reads.take_if(|_| is_stopped || at_end || cut.is_none() && !self.pending.is_empty());
            match (cut, reads) {
                (Some(records), _) if !records.is_empty() => return Ok(Some(Piece::Records(records))),
                (None, Some(reads)) if !is_stopped && !self.pending.is_empty() => {
                    return Ok(Some(Piece::Rest(Box::new(Rest {
                        unread: io::Cursor::new(std::mem::take(&mut self.pending)),
                        reads,
                    }))));
                }
                _ => (deadline, enough) = (Instant::now() + PIECE_TIME, enough.max(2 * self.pending.len())),
            }
        }
        Ok(None)
    }
}

struct Rest {
    unread: io::Cursor<Vec<u8>>,
    reads: mpsc::Receiver<io::Result<Vec<u8>>>,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread = io::Cursor::new(self.reads.blocking_recv().transpose()?.unwrap_or_default());
        }
        self.unread.read(buffer)
    }
}
