//! Metrics, health and the status page. It only reads, and answers one request on each connection.

mod metrics;
mod status;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::pipeline::Running;

const MAX_REQUEST_BYTES: u64 = 16 << 10;
const MAX_CONNECTIONS: usize = 256;
const REQUEST_TIME: Duration = Duration::from_secs(5);
/// The chart has this many bars, each for this long.
const SAMPLES: usize = 120;
const SAMPLE_TIME: Duration = Duration::from_secs(5);
/// Each look at a queue's backlog is a paid request.
const BACKLOG_TIME: Duration = Duration::from_secs(15);
const TEXT: &str = "text/plain; charset=utf-8";

struct Server {
    running: Arc<Running>,
    stop: CancellationToken,
    started: jiff::Timestamp,
    /// The bytes that had been read at each sample.
    progress: Mutex<VecDeque<u64>>,
    /// By the name of the queue.
    backlogs: Mutex<BTreeMap<String, u64>>,
}

/// Serves for as long as the process runs.
pub async fn start(address: &str, running: Arc<Running>, stop: CancellationToken) -> io::Result<()> {
    let listener = TcpListener::bind(address).await?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    let (progress, backlogs) = Default::default();
    let server = Arc::new(Server { running, stop, started: jiff::Timestamp::now(), progress, backlogs });
    tokio::spawn(
        async move { tokio::join!(server.accept(listener), server.sample_progress(), server.sample_backlogs()) },
    );
    Ok(())
}

impl Server {
    async fn accept(self: &Arc<Self>, listener: TcpListener) {
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = connections.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // The process may be out of file descriptors for now.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let server = self.clone();
            tokio::spawn(async move {
                let _the_clients_trouble = tokio::time::timeout(REQUEST_TIME, server.serve(stream)).await;
                drop(permit);
            });
        }
    }

    async fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let (mut input, mut bytes) = ((&mut stream).take(MAX_REQUEST_BYTES), Vec::new());
        let (is_head, (status, content_type, body)) = loop {
            let (has_more, mut headers) = (input.read_buf(&mut bytes).await? > 0, [httparse::EMPTY_HEADER; 100]);
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&bytes) {
                Ok(httparse::Status::Partial) if has_more => {}
                Ok(httparse::Status::Complete(_)) if matches!(request.method, Some("GET" | "HEAD")) => {
                    break (request.method == Some("HEAD"), self.answer(request.path.unwrap_or_default()));
                }
                Ok(httparse::Status::Complete(_)) => {
                    break (false, ("405 Method Not Allowed", TEXT, "only GET\n".into()));
                }
                _ => break (false, ("400 Bad Request", TEXT, "bad request\n".into())),
            }
        };
        let response = format!(
            "HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\nallow: GET, HEAD\r\ncache-control: no-store\r\n\
             x-content-type-options: nosniff\r\nconnection: close\r\n\r\n{}",
            body.len(),
            if is_head { "" } else { &body }
        );
        stream.write_all(response.as_bytes()).await?;
        stream.shutdown().await
    }

    fn answer(&self, target: &str) -> (&'static str, &'static str, String) {
        match target.split('?').next().unwrap_or_default() {
            "/" => ("200 OK", "text/html; charset=utf-8", status::page(self)),
            "/metrics" => (
                "200 OK",
                "text/plain; version=0.0.4; charset=utf-8",
                metrics::text(&self.running.stats, &self.backlogs.lock()),
            ),
            "/healthz" => ("200 OK", TEXT, "ok\n".into()),
            "/readyz" => match self.trouble() {
                None => ("200 OK", TEXT, "ready\n".into()),
                Some(trouble) => ("503 Service Unavailable", TEXT, format!("{trouble}\n")),
            },
            _ => ("404 Not Found", TEXT, "not found\n".into()),
        }
    }

    /// Why it is not ready, if it is not.
    fn trouble(&self) -> Option<&'static str> {
        let is_waiting = self.running.pollers.iter().any(|poller| poller.is_enabled() && !poller.is_ready());
        self.stop
            .is_cancelled()
            .then_some("stopping")
            .or(is_waiting.then_some("a queue does not answer, or intake is paused for an outage"))
    }

    async fn sample_progress(&self) {
        let mut ticks = tokio::time::interval(SAMPLE_TIME);
        loop {
            ticks.tick().await;
            let mut progress = self.progress.lock();
            progress.push_back(self.running.resources.progress.load(std::sync::atomic::Ordering::Relaxed));
            let surplus = progress.len().saturating_sub(SAMPLES + 1);
            progress.drain(..surplus);
        }
    }

    async fn sample_backlogs(&self) {
        loop {
            for queue in self.running.pollers.iter().map(|poller| &poller.queue) {
                match queue.backlog().await {
                    Ok(count) => self.backlogs.lock().insert(queue.name(), count),
                    Err(_) => self.backlogs.lock().remove(&queue.name()),
                };
            }
            tokio::time::sleep(BACKLOG_TIME).await;
        }
    }
}
