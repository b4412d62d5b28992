//! The real binary, as users call it.

mod auditing;
mod commands;
mod folders;
mod manual;
mod parquet;
mod queues;
mod stores;
mod support;
mod workers;
