//! A pool of processes that speak JSON Lines over stdin and stdout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::{Transport, Trouble, WorkerFile};
use crate::store::aws::{Retries, Secret};
use crate::yaml::{At, List, Reporter};

/// A larger file is no script, and would make starting slow.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const MAX_LOG_LINE_BYTES: u64 = 4096;

/// The process group of every worker that runs.
static GROUPS: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());

fn end_group(group: i32) {
    if let Some(group) = GROUPS.lock().take(&group).and_then(Pid::from_raw) {
        let _already_gone = kill_process_group(group, Signal::KILL);
    }
}

/// For a program that is about to exit while work is still in progress.
pub fn end_all_processes() {
    let groups = GROUPS.lock().clone();
    groups.into_iter().for_each(end_group);
}

pub struct Pool {
    words: Vec<String>,
    folder: PathBuf,
    env: BTreeMap<String, Secret>,
    logs_stderr: bool,
    timeout: Duration,
    idle: Mutex<Vec<Process>>,
    /// In a row.
    failures: AtomicU32,
}

/// Dropping it ends the process, and whatever that has started.
struct Process {
    child: Child,
    group: i32,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Drop for Process {
    fn drop(&mut self) {
        end_group(self.group);
    }
}

impl Pool {
    pub fn check(
        file: &WorkerFile,
        words: &At<List<String>>,
        folder: &Path,
        timeout: Duration,
        reporter: &mut Reporter,
    ) -> Option<Self> {
        if words.is_empty() || words.len() == 1 && words[0].contains(' ') && !folder.join(&words[0]).exists() {
            reporter.error(words.at, "expected a program and its arguments as a list, such as [python3, worker.py]");
            return None;
        }
        Some(Self {
            words: words.to_vec(),
            folder: folder.canonicalize().unwrap_or(".".into()),
            env: file.env.as_deref().cloned().unwrap_or_default(),
            logs_stderr: file.log_stderr == Some(true),
            timeout,
            idle: Mutex::default(),
            failures: AtomicU32::new(0),
        })
    }

    /// The program, and its script if it has one. Other arguments could be secrets.
    pub fn name(&self) -> String {
        let script = self.words.get(1).filter(|word| self.folder.join(word).is_file());
        let words = self.words.first().into_iter().chain(script);
        words.map(|word| word.rsplit('/').next().unwrap_or(word)).collect::<Vec<_>>().join(" ")
    }

    /// The contents of the small files that the command names.
    pub fn scripts(&self) -> impl Iterator<Item = Vec<u8>> {
        let is_script =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES);
        self.words
            .iter()
            .map(|word| self.folder.join(word))
            .filter(is_script)
            .filter_map(|path| std::fs::read(path).ok())
    }

    fn start(&self) -> std::io::Result<Process> {
        let program = &self.words[0];
        let mut command = Command::new(if program.contains('/') { self.folder.join(program) } else { program.into() });
        let is_ours = |name: &std::ffi::OsString| {
            ["SCRUBLINE_KEY", "AWS_"].iter().any(|start| name.to_string_lossy().starts_with(start))
        };
        for name in std::env::vars_os().map(|(name, _)| name).filter(is_ours) {
            command.env_remove(name);
        }
        command
            .args(&self.words[1..])
            .current_dir(&self.folder)
            .envs(self.env.iter().map(|(name, value)| (name, &value.0)));
        // In a group of its own, a worker is spared the Ctrl-C that asks us to finish its work.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(if self.logs_stderr { Stdio::piped() } else { Stdio::null() }).spawn()?;
        if let Some(stderr) = child.stderr.take() {
            tokio::spawn(log_lines(stderr, self.name()));
        }
        let ((id, input), output) =
            child.id().zip(child.stdin.take()).zip(child.stdout.take()).ok_or(std::io::ErrorKind::BrokenPipe)?;
        GROUPS.lock().insert(id as i32);
        Ok(Process { child, group: id as i32, input, output: BufReader::with_capacity(64 << 10, output) })
    }

    async fn take_process(&self) -> Result<Process, Trouble> {
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop());
        if let Some(process) =
            idle.find_map(|mut process| matches!(process.child.try_wait(), Ok(None)).then_some(process))
        {
            return Ok(process);
        }
        if let failures @ 1.. = self.failures.load(Ordering::Relaxed) {
            tokio::time::sleep(Retries::default().wait(failures.min(6))).await;
        }
        self.start().map_err(|error| Trouble::Passing(format!("could not be started: {error}")))
    }

    async fn try_exchange(&self, request: String, most_reply_bytes: usize) -> Result<Vec<u8>, Trouble> {
        let (mut process, mut reply) = (self.take_process().await?, Vec::with_capacity(request.len()));
        let mut output = (&mut process.output).take(most_reply_bytes as u64);
        // A worker may answer, or stop reading, before it has all of the request.
        let write = async {
            let _seen_on_reading = process.input.write_all(request.as_bytes()).await;
            std::future::pending().await
        };
        let exchange = async {
            tokio::select! { read = output.read_until(b'\n', &mut reply) => read, never = write => never }
        };
        let _seen_in_the_reply =
            tokio::time::timeout(self.timeout, exchange).await.map_err(|_| Trouble::timed_out(self.timeout))?;
        if reply.ends_with(b"\n") {
            self.idle.lock().push(process);
            return Ok(reply);
        }
        if reply.len() >= most_reply_bytes {
            return Err(Trouble::oversized());
        }
        let status = tokio::time::timeout(Duration::from_secs(1), process.child.wait()).await;
        let how =
            status.ok().and_then(Result::ok).map_or("closed its output".into(), |status| format!("ended ({status})"));
        let advice = if self.logs_stderr { "" } else { "; `log_stderr: true` shows what it said" };
        Err(Trouble::Passing(format!("{how} before it answered{advice}")))
    }
}

#[async_trait]
impl Transport for Pool {
    async fn exchange(&self, request: String, most_reply_bytes: usize) -> Result<Vec<u8>, Trouble> {
        let reply = self.try_exchange(request, most_reply_bytes).await;
        match reply {
            Ok(_) => self.failures.store(0, Ordering::Relaxed),
            Err(_) => _ = self.failures.fetch_add(1, Ordering::Relaxed),
        }
        reply
    }

    fn distrust(&self) {
        self.idle.lock().clear();
    }
}

async fn log_lines(stderr: ChildStderr, worker: String) {
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while (&mut stderr).take(MAX_LOG_LINE_BYTES).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
        tracing::info!(worker, line = ?String::from_utf8_lossy(line.trim_ascii_end()), "stderr");
        line.clear();
    }
}
