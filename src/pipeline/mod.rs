//! The pipeline file, checked and compiled, and the running of its connectors.

mod backfill;
mod check;
mod connect;
pub mod doctor;
pub mod file;
pub mod job;
mod loops;
pub mod outcome;
mod poller;
mod resources;
mod room;
mod run;
pub mod stats;
mod stream;

#[cfg(test)]
mod simulation;

pub use backfill::{Backfill, for_each_object};
pub use check::{Pipeline, Place};
pub use connect::{Connector, Running};
pub use loops::real_path;
pub use resources::{Resources, runtime};
pub use run::Shutdown;
