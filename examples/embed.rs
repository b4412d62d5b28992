//! Runs a pipeline with a worker and a detector of its own: `cargo run --example embed -- examples/embed.yaml`

use scrubline::{Detector, Finding, Key, Record, Scrubline, Worker, WorkerError};

/// Drops the records of staff, whose plan is `internal`.
struct NoStaff;

impl Worker for NoStaff {
    fn transform(&self, records: Vec<Record>) -> Result<Vec<Option<Record>>, WorkerError> {
        Ok(records.into_iter().map(|record| (record["plan"] != "internal").then_some(record)).collect())
    }
}

/// Finds the names of projects that are not announced yet.
struct CodeNames(Vec<&'static str>);

impl Detector for CodeNames {
    fn detect(&self, texts: &[String]) -> Result<Vec<Vec<Finding>>, WorkerError> {
        let finding = |(start, name): (usize, &str)| Finding {
            entity: "code_name".into(),
            range: start..start + name.len(),
            score: 1.0,
        };
        Ok(texts
            .iter()
            .map(|text| self.0.iter().flat_map(|name| text.match_indices(name)).map(finding).collect())
            .collect())
    }
}

fn main() -> Result<(), WorkerError> {
    let pipeline = std::env::args().nth(1).ok_or("name a pipeline file")?;
    let scrubline = Scrubline::new(Key::from_env()?.map_or_else(Key::random, Ok)?)
        .with_worker("no_staff", NoStaff)
        .with_detector("code_names", CodeNames(vec!["Bluebird", "Kestrel"]));
    let summary = scrubline.run_once(&pipeline)?;
    eprintln!("{summary}");
    if summary.has_failures() { Err("some objects failed".into()) } else { Ok(()) }
}
