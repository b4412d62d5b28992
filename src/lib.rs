#![forbid(unsafe_code)]
mod action;
mod audit;
mod base;
#[doc(hidden)]
pub mod cli;
mod codec;
mod detect;
mod engine;
mod format;
mod pipeline;
mod policy;
mod sink;
mod source;
mod store;
mod worker;
mod yaml;
