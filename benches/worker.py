"""What it costs to send records through a worker that only echoes them."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from measure import ENV, HERE, Bench, Command, Row, megabytes, own_cpu, require, transform

PAUSE_SECS = 0.005


def cpu_without_children(command: Command) -> float:
    with subprocess.Popen(command, env=ENV, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # It stays in /proc till reaped.
        cpu = own_cpu(process.pid)
    require(process.returncode == 0, "transform failed")
    return cpu


def run(bench: Bench) -> Iterator[Row]:
    yield "Worker", "Input", "Pool", "MB/s", "Our CPU ms per MB", "Peak MiB"

    def measure(label: str, source: Path, pause: float, pool: int) -> Row:
        program = [sys.executable, str(HERE / "echo_worker.py"), str(pause)]
        output, mb = bench.out / source.name, megabytes(source)
        command = transform(source, output, bench.config("echo", command=program, concurrency=pool))
        (timing,) = bench.time(command)
        cpus = [cpu_without_children(command) for _ in range(1 if pause else bench.runs)]
        require(output.read_bytes() == source.read_bytes(), "the echo changed the data")
        return label, source.name, pool, mb / timing.wall, median(cpus) * 1e3 / mb, timing.mib

    if bench.wants("echo"):
        for name in ("customers.csv", "events.jsonl", "tickets.csv"):
            yield measure("echo", bench.data / name, 0, 2)
    if bench.wants(label := f"sleeps {PAUSE_SECS * 1e3:.0f} ms a batch"):
        for pool in (1, 2, 4):
            yield measure(label, bench.data / "events.jsonl", PAUSE_SECS, pool)
