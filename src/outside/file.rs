//! An outside worker, as it is written. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::store::aws::Secret;
use crate::yaml::{At, List, ToldByKeys};

/// A program or service that gets batches, and answers each.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkerFile {
    /// A program and its arguments. It is started without a shell, in the folder of this file.
    pub command: Option<At<List<String>>>,
    /// A URL to post to.
    pub http: Option<At<String>>,
    /// The name under which a program that embeds Scrubline has registered it.
    pub registered: Option<At<String>>,
    /// What messages call it.
    pub name: Option<String>,
    /// Any label. Change it when the worker's results change, so that `backfill` redoes old objects.
    pub version: Option<String>,
    /// A transformer is sent only these fields.
    pub fields: Option<At<List<String>>>,
    /// Processes, or requests at a time. The default is one for each core, and 8 for `http`.
    pub concurrency: Option<At<usize>>,
    /// The most records or texts in a batch. The default is 200.
    pub batch_records: Option<At<usize>>,
    /// The most bytes in a batch of several. The default is 1 MiB.
    pub batch_bytes: Option<At<usize>>,
    /// How long an answer may take, with the start of the process. The default is 120.
    pub timeout_secs: Option<At<usize>>,
    /// How much larger than eight times its request a reply may be. The default is 16 MiB.
    pub max_reply_bytes: Option<At<usize>>,
    /// Log what the worker writes to stderr, and the text of its errors. They may hold personal data.
    pub log_stderr: Option<bool>,
    /// command: further environment variables.
    pub env: Option<At<BTreeMap<String, Secret>>>,
    /// http: headers for every request.
    pub headers: Option<At<BTreeMap<String, Secret>>>,
    /// http: a PEM file with the only certificate authorities to trust.
    pub ca_file: Option<At<String>>,
    /// http: allow a URL without TLS on a host other than this one.
    pub allow_plain_http: Option<At<bool>>,
    /// http: further tries of each request. The default is 3.
    pub max_retries: Option<At<u32>>,
}

impl ToldByKeys for WorkerFile {
    const KEYS: &[&str] = &["command", "http", "registered"];
}
