//! Workers and detectors written in Rust. They speak the same protocol as those outside the process.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::outside::{Transport, Trouble};

/// A record as JSON. The cells of CSV are strings, and a line of text is `{"line": …}`.
pub type Record = serde_json::Value;

/// It fails the object. Its text may hold values, so it is logged only under `log_stderr: true`.
pub type WorkerError = Box<dyn std::error::Error + Send + Sync>;

/// Transforms batches of records. It is called on several threads at once, and may block.
///
/// ```
/// use scrubline::{Key, Record, Scrubline, Worker, WorkerError};
///
/// struct OnlyAdults;
///
/// impl Worker for OnlyAdults {
///     fn transform(&self, records: Vec<Record>) -> Result<Vec<Option<Record>>, WorkerError> {
///         Ok(records.into_iter().map(|record| (record["age"].as_u64() >= Some(18)).then_some(record)).collect())
///     }
/// }
///
/// let scrubline = Scrubline::new(Key::random()?).with_worker("adults", OnlyAdults);
/// let (input, mut output) = ("{\"age\": 17}\n{\"age\": 40}\n", Vec::new());
/// scrubline.transformer_from_yaml("{registered: adults}")?.transform("people.jsonl", input.as_bytes(), &mut output)?;
/// assert_eq!(output, b"{\"age\": 40}\n");
/// # Ok::<(), WorkerError>(())
/// ```
pub trait Worker: Send + Sync + 'static {
    /// Gives one result for each record, in order. `None` drops the record.
    fn transform(&self, records: Vec<Record>) -> Result<Vec<Option<Record>>, WorkerError>;
}

/// Finds personal data in texts, for a policy to act on. It is called on several threads at once, and may block.
pub trait Detector: Send + Sync + 'static {
    /// Gives the findings in each text, in order.
    fn detect(&self, texts: &[String]) -> Result<Vec<Vec<Finding>>, WorkerError>;
}

/// Personal data within a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// A built-in entity's name, or one of your own.
    pub entity: String,
    /// In bytes.
    pub range: std::ops::Range<usize>,
    /// From 0 to 1.
    pub score: f32,
}

#[derive(Deserialize)]
struct Request {
    id: u64,
    records: Option<Vec<Record>>,
    texts: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Transformed {
    id: u64,
    records: Vec<Option<Record>>,
}

type Answerer = dyn Fn(Request) -> Result<Vec<u8>, WorkerError> + Send + Sync;

struct Registered(Arc<Answerer>);

#[async_trait]
impl Transport for Registered {
    async fn exchange(&self, request: String, _: usize) -> Result<Vec<u8>, Trouble> {
        let answerer = self.0.clone();
        let answer = move || {
            let problem =
                "cannot be given these records as `serde_json` values: they hold NaN, or are nested too deeply";
            let request: Request = serde_json::from_str(&request).map_err(|_| Trouble::Lasting(problem.into()))?;
            let id = request.id;
            Ok(answerer(request)
                .unwrap_or_else(|error| json!({"id": id, "error": error.to_string()}).to_string().into()))
        };
        tokio::task::spawn_blocking(answer).await.unwrap_or_else(|_| Err(Trouble::Lasting("panicked".into())))
    }
}

pub(super) fn of_worker(worker: impl Worker) -> Arc<dyn Transport> {
    Arc::new(Registered(Arc::new(move |request: Request| {
        let records = worker.transform(request.records.ok_or("it was registered as a worker, not as a detector")?)?;
        Ok(serde_json::to_vec(&Transformed { id: request.id, records })?)
    })))
}

pub(super) fn of_detector(detector: impl Detector) -> Arc<dyn Transport> {
    Arc::new(Registered(Arc::new(move |request: Request| {
        let texts = request.texts.ok_or("it was registered as a detector, not as a worker")?;
        let report = |(index, found): (usize, Vec<Finding>)| {
            // An offset that is no place in the text stays out of range.
            let points = |at: usize| {
                texts.get(index).and_then(|text| text.get(..at)).map_or(usize::MAX, |before| before.chars().count())
            };
            let report = |Finding { entity, range, score }| json!({"entity": entity, "start": points(range.start), "end": points(range.end), "score": score});
            found.into_iter().map(report).collect::<Vec<_>>()
        };
        let findings: Vec<_> = detector.detect(&texts)?.into_iter().enumerate().map(report).collect();
        Ok(json!({"id": request.id, "findings": findings}).to_string().into())
    })))
}
