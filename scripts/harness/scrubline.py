"""The binary under test, and the example pipelines that it runs."""

import json
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from aws import Account, Stack
from tools import ROOT, fail, say

PIPELINES = ROOT / "pipelines"
RUN_TIMEOUT_SECS = 300


def cargo() -> str:
    return shutil.which("cargo") or fail("cargo is not on PATH: install Rust first")


@cache
def binary() -> Path:
    """The binary that SCRUBLINE_BIN names, or else a fresh build."""
    if ready := os.environ.get("SCRUBLINE_BIN"):
        found = shutil.which(ready) or fail(f"SCRUBLINE_BIN is not a program: {ready}")
        return Path(found).resolve()
    say("Building scrubline")
    command = [cargo(), "build", "--locked", "--message-format=json-render-diagnostics"]
    build = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
    # Only Cargo knows where its settings put the result.
    programs = (json.loads(line).get("executable") for line in build.stdout.splitlines())
    return next(Path(path) for path in programs if path and Path(path).name == "scrubline")


@cache
def key() -> str:
    """One new key for this process, so that `verify --rescan` has the one that `run` used."""
    return subprocess.check_output([binary(), "keygen"], text=True).strip()


def call(
    command: str, pipeline: str, env: dict[str, str], *options: str, stdin: bytes = b""
) -> None:
    """Runs a command on a file of pipelines/, and fails unless it succeeds."""
    say(" ".join(["scrubline", command, f"pipelines/{pipeline}", *options]))
    # An empty working folder shows that relative paths start at the pipeline file.
    with tempfile.TemporaryDirectory(prefix="scrubline-") as elsewhere:
        subprocess.run(
            [binary(), command, PIPELINES / pipeline, *options],
            cwd=elsewhere,
            env=env | {"SCRUBLINE_KEY": key()},
            input=stdin,
            check=True,
            timeout=RUN_TIMEOUT_SECS,
        )


def run_once(pipeline: str, env: dict[str, str]) -> None:
    """Runs a file of pipelines/ until it has nothing left to do."""
    call("run", pipeline, env, "--once")


def run_localstack_pipeline(endpoint: str, uploads: dict[str, bytes]) -> Stack:
    """Creates what pipelines/localstack.yaml names, fills its source bucket and runs it."""
    say("Creating buckets, queues and the notification, and uploading the samples")
    account = Account(endpoint)
    stack = Stack(
        account, source="scrubline-raw", sink="scrubline-clean", queue="scrubline-inbound"
    )
    stack.upload(uploads)
    run_once("localstack.yaml", account.environment() | {"LOCALSTACK_URL": endpoint})
    return stack
