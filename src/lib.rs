//! Removes personal data from CSV, JSON, Parquet and text, and leaves every other byte as it is.
//!
//! Most people use the `scrubline` command. This is the same engine, for Rust programs.
//!
//! ```
//! use scrubline::{Key, Scrubline};
//!
//! let transformer = Scrubline::new(Key::random()?).transformer("transform/redact")?;
//! let mut output = Vec::new();
//! let counts = transformer.transform("users.csv", "id,email\n007,ann@example.com\n".as_bytes(), &mut output)?;
//! assert_eq!(output, b"id,email\n007,<EMAIL_ADDRESS>\n");
//! assert_eq!(counts.changes, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Your own code can take part as a [`Worker`] or a [`Detector`], and [`Scrubline::run`] runs a whole pipeline.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod action;
mod audit;
mod base;
#[doc(hidden)]
pub mod cli;
mod codec;
mod detect;
mod engine;
mod format;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod library;
mod outside;
mod pipeline;
mod policy;
mod server;
mod sink;
mod source;
mod store;
#[cfg(any(test, fuzzing))]
#[cfg_attr(fuzzing, allow(dead_code))]
mod testing;
mod worker;
mod yaml;

pub use base::counts::Counts;
pub use base::key::{Key, KeyError};
pub use library::{Detector, Error, Finding, Record, Scrubline, Stop, Transformer, Worker, WorkerError};
pub use pipeline::stats::Summary;
