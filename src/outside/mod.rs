//! Workers outside the engine: processes, HTTP services, and code that embeds the library.
//! This is the protocol; `docs/workers.md` describes it for those who write one.

mod command;
mod file;
mod http;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

pub use command::end_all_processes;
pub use file::WorkerFile;

use crate::base::fault::{Cause, Fault};
use crate::base::limits::DEEPEST_NESTING;
use crate::base::safe_name::SafeName;
use crate::format::json::tape::{Kind, Tape};
use crate::yaml::{At, Reporter};

/// Workers that a program has registered, by name.
pub type Registry = HashMap<String, Arc<dyn Transport>>;

/// Why there is no good answer. Its text continues "worker `name` …", and holds no value.
#[derive(Debug)]
pub enum Trouble {
    /// Another try may go well.
    Passing(String),
    Lasting(String),
}

impl Trouble {
    fn oversized() -> Self {
        Self::Lasting("sent a reply that is over the limit; the `max_reply_bytes` setting raises it".into())
    }

    fn timed_out(limit: Duration) -> Self {
        Self::Passing(format!("did not answer within {} s; the `timeout_secs` setting raises that", limit.as_secs()))
    }
}

/// Carries one request to a worker, and its reply back.
#[async_trait]
pub trait Transport: Send + Sync {
    async fn exchange(&self, request: String, most_reply_bytes: usize) -> Result<Vec<u8>, Trouble>;

    /// Says that the last reply made no sense, so that nothing left of it is taken for the next.
    fn distrust(&self) {}
}

/// The key of a request's list, and that of the reply's.
#[derive(Clone, Copy, PartialEq)]
pub struct Role(pub &'static str, pub &'static str);

impl Role {
    pub const TRANSFORMER: Self = Self("records", "records");
    pub const DETECTOR: Self = Self("texts", "findings");
}

/// A checked worker. It starts nothing until it is asked something.
pub struct Outside {
    name: SafeName,
    role: Role,
    transport: Arc<dyn Transport>,
    slots: Semaphore,
    concurrency: usize,
    batch_records: usize,
    batch_bytes: usize,
    max_reply_bytes: usize,
    logs_errors: bool,
    last_id: AtomicU64,
    /// Of its settings, and of the files that its command names.
    pub fingerprint: [u8; 32],
}

/// The answers to one batch, each of them valid JSON.
pub struct Reply {
    text: String,
    answers: Vec<Range<usize>>,
}

impl Reply {
    pub fn answers(&self) -> impl Iterator<Item = &str> {
        self.answers.iter().map(|answer| &self.text[answer.clone()])
    }
}

/// Workers are asked from threads that block, with or without a runtime of the caller's.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(cores().div_ceil(4)).enable_all().build()
});

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Outside {
    pub fn check(
        file: &At<WorkerFile>,
        role: Role,
        folder: &Path,
        registry: Option<&Registry>,
        reporter: &mut Reporter,
    ) -> Option<Arc<Self>> {
        let mut number = |setting: &Option<At<usize>>, default: usize, most: usize| {
            if let Some(setting) = setting.as_ref().filter(|setting| !(1..=most).contains(&setting.value)) {
                reporter.error(setting.at, format!("expected a number from 1 to {most}"));
            }
            setting.as_deref().map_or(default, |&value| value.clamp(1, most))
        };
        let concurrency = number(&file.concurrency, if file.http.is_some() { 8 } else { cores() }, 1024);
        let timeout = Duration::from_secs(number(&file.timeout_secs, 120, 43_200) as u64);
        let batch_records = number(&file.batch_records, 200, 1_000_000);
        let batch_bytes = number(&file.batch_bytes, 1 << 20, 1 << 30);
        let max_reply_bytes = number(&file.max_reply_bytes, 16 << 20, 1 << 30);
        refuse_strays(file, role, reporter);

        let mut fingerprint = blake3::Hasher::new();
        fingerprint.update(
            format!("{:?}", (&file.command, &file.http, &file.registered, &file.version, &file.fields)).as_bytes(),
        );
        file.env.iter().flat_map(|env| env.iter()).for_each(|(name, _)| _ = fingerprint.update(name.as_bytes()));
        let (own_name, transport): (_, Arc<dyn Transport>) = match (&file.command, &file.http, &file.registered) {
            (Some(words), None, None) => {
                let pool = command::Pool::check(file, words, folder, timeout, reporter)?;
                pool.scripts().for_each(|script| _ = fingerprint.update(&script));
                (pool.name(), Arc::new(pool))
            }
            (None, Some(url), None) => {
                let service = http::Service::check(file, url, folder, timeout, reporter)?;
                (service.name.clone(), Arc::new(service))
            }
            (None, None, Some(name)) => {
                let transport = registry.and_then(|registry| registry.get(&name.value)).cloned();
                if transport.is_none() {
                    reporter.error(
                        name.at,
                        format!("no `{}` is registered; only a program that embeds Scrubline can do that", name.value),
                    );
                }
                (name.value.clone(), transport?)
            }
            _ => {
                reporter.error(file.at, "a worker needs exactly one of `command`, `http` and `registered`");
                return None;
            }
        };
        Some(Arc::new(Self {
            name: SafeName::trusted(file.name.as_ref().unwrap_or(&own_name)),
            role,
            transport,
            slots: Semaphore::new(concurrency),
            concurrency,
            batch_records,
            batch_bytes,
            max_reply_bytes,
            logs_errors: file.log_stderr == Some(true),
            last_id: AtomicU64::new(0),
            fingerprint: fingerprint.finalize().into(),
        }))
    }

    pub fn name(&self) -> &SafeName {
        &self.name
    }

    pub fn fault(&self, trouble: Trouble) -> Fault {
        let is_passing = matches!(trouble, Trouble::Passing(_));
        let (Trouble::Passing(problem) | Trouble::Lasting(problem)) = trouble;
        Cause::Worker { worker: self.name.clone(), problem, is_passing }.into()
    }

    /// How many items keep every process or connection busy.
    pub fn items_at_a_time(&self) -> usize {
        self.concurrency * self.batch_records
    }

    /// Sends items, each as JSON, in as many batches as they need. It blocks until all are answered.
    pub fn ask<T: AsRef<str>>(self: &Arc<Self>, items: &[T]) -> Result<Vec<Reply>, Fault> {
        let mut batches: Vec<(String, usize)> = Vec::new();
        for item in items.iter().map(AsRef::as_ref) {
            match batches
                .last_mut()
                .filter(|(list, count)| *count < self.batch_records && list.len() + item.len() < self.batch_bytes)
            {
                Some((list, count)) => {
                    list.extend([",", item]);
                    *count += 1;
                }
                None => batches.push((item.into(), 1)),
            }
        }
        self.send(batches)
    }

    /// Sends a batch of nothing, to see that the worker starts and speaks the protocol.
    pub fn greet(self: &Arc<Self>) -> Result<(), Fault> {
        self.send(vec![(String::new(), 0)]).map(drop)
    }

    fn send(self: &Arc<Self>, batches: Vec<(String, usize)>) -> Result<Vec<Reply>, Fault> {
        let runtime = RUNTIME.as_ref().map_err(|error| std::io::Error::from(error.kind()))?;
        let exchange = |(list, count): (String, usize)| {
            let (worker, id) = (self.clone(), self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
            let request = format!("{{\"id\":{id},\"{}\":[{list}]}}\n", self.role.0);
            let most = self.max_reply_bytes + 8 * request.len();
            let reply = tokio_util::task::AbortOnDropHandle::new(runtime.spawn(async move {
                let _slot = worker.slots.acquire().await;
                worker.transport.exchange(request, most).await
            }));
            async move {
                let reply = reply.await.map_err(|_| Fault::from(Cause::Panic))?;
                reply.and_then(|reply| self.read(reply, id, count)).map_err(|trouble| self.fault(trouble))
            }
        };
        futures::executor::block_on(stream::iter(batches).map(exchange).buffered(2 * self.concurrency).try_collect())
    }

    fn read(&self, reply: Vec<u8>, id: u64, count: usize) -> Result<Reply, Trouble> {
        let nonsense = |problem: &str| {
            self.transport.distrust();
            Trouble::Lasting(problem.into())
        };
        let (text, mut tape) = (String::from_utf8(reply).unwrap_or_default(), Tape::default());
        let end = tape.read(&text, text.len() - text.trim_ascii_start().len(), DEEPEST_NESTING);
        if !end.is_ok_and(|end| end == text.trim_ascii_end().len()) || tape.tokens[0].kind != Kind::Object {
            return Err(nonsense(
                "sent something that is not one JSON object; a process's own messages belong on stderr",
            ));
        }
        let member = |name: &str| {
            let key = tape.children(0).find(|&key| text[tape.tokens[key].inside()] == *name)?;
            Some(key + 1).filter(|&value| tape.tokens[value].kind != Kind::Null)
        };
        if member("id").is_none_or(|own| tape.raw(&text, own) != id.to_string()) {
            return Err(nonsense("answered with the wrong id"));
        }
        if let Some(error) = member("error") {
            if self.logs_errors {
                tracing::warn!(worker = %self.name, error = ?tape.raw(&text, error), "a worker reported an error");
            }
            let advice =
                if self.logs_errors { "" } else { "; its text may hold values, so only `log_stderr: true` shows it" };
            return Err(Trouble::Lasting(format!("reported an error{advice}")));
        }
        let list = member(self.role.1).filter(|&list| tape.tokens[list].kind == Kind::Array);
        let list = list.ok_or_else(|| Trouble::Lasting(format!("sent a reply with no list `{}`", self.role.1)))?;
        let answers: Vec<_> = tape.children(list).map(|answer| tape.extent(answer)).collect();
        if answers.len() != count {
            return Err(Trouble::Lasting(format!("gave the wrong count of answers: {} for {count}", answers.len())));
        }
        Ok(Reply { text, answers })
    }
}

fn refuse_strays(file: &WorkerFile, role: Role, reporter: &mut Reporter) {
    let (is_command, is_http) = (file.command.is_some(), file.http.is_some());
    let settings = [
        ("env", file.env.as_ref().map(|setting| setting.at), is_command),
        ("headers", file.headers.as_ref().map(|setting| setting.at), is_http),
        ("ca_file", file.ca_file.as_ref().map(|setting| setting.at), is_http),
        ("allow_plain_http", file.allow_plain_http.as_ref().map(|setting| setting.at), is_http),
        ("max_retries", file.max_retries.as_ref().map(|setting| setting.at), is_http),
        ("fields", file.fields.as_ref().map(|setting| setting.at), role == Role::TRANSFORMER),
    ];
    for (name, at, _) in settings.into_iter().filter(|(.., applies)| !applies) {
        at.into_iter().for_each(|at| reporter.error(at, format!("`{name}` does not apply to this kind of worker")));
    }
}
