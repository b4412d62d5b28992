//! Looking without changing: what is in the data, what a policy would do, and whether it worked.

pub mod html;
pub mod rescan;
pub mod risk;
pub mod scan;
pub mod verify;

use std::sync::Arc;

use crate::base::counts::Counts;
use crate::base::fault::{Cause, Fault};
use crate::engine::{Input, Output, Work};
use crate::format::ReadOptions;
use crate::pipeline::Resources;
use crate::pipeline::outcome::Failure;
use crate::policy::{Change, Listing};
use crate::store::Store;
use crate::worker::Stage;

pub type Listener = Box<dyn Fn(Vec<Change>) -> Result<(), Fault> + Send + Sync>;

/// Reads objects through a stage.
#[derive(Clone)]
pub struct Reader {
    pub store: Arc<dyn Store>,
    pub stage: Arc<dyn Stage>,
    pub options: ReadOptions,
    pub resources: Arc<Resources>,
    /// Reading may stop after about this many records.
    pub most_records: Option<u64>,
}

impl Reader {
    /// Writes nothing, unless `lines` is given: that gets the records as JSON Lines.
    pub async fn read(
        &self,
        key: &str,
        listener: Option<(Listing, Listener)>,
        mut lines: Option<Box<dyn std::io::Write + Send>>,
    ) -> Result<Counts, Failure> {
        let (object, reader) = (self.store.get(key, None).await.map_err(Failure::reading)?, self.clone());
        let read = move || {
            let Self { stage, options, resources, most_records, .. } = &reader;
            let on_changes = listener.as_ref().map(|(listing, listener)| (*listing, &**listener as _));
            let work = Work {
                cancel: resources.cancel.clone(),
                progress: Some(&resources.progress),
                on_changes,
                most_records: *most_records,
                ..Work::new(&**stage, options, &resources.threads)
            };
            let outputs =
                lines.iter_mut().map(|writer| Output { shape: crate::engine::Shape::RECORD_LINES, writer }).collect();
            work.open(Input { name: &object.info.key, stream: object.stream, ranges: object.ranges })?.run(outputs)
        };
        Ok(tokio::task::spawn_blocking(read).await.map_err(|_| Fault::from(Cause::Panic))??)
    }
}
