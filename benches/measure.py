"""What every suite shares: the settings, the data, and the timing of whole processes."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeVar

from aws import isolated_environment
from make_data import make_data
from peers import KEY, THREADS
from scrubline import binary

HERE = Path(__file__).parent
COLUMNS, SCAN, DEFAULT = str(HERE / "columns.yaml"), str(HERE / "scan.yaml"), "transform/default"
ENV = isolated_environment() | {"SCRUBLINE_KEY": KEY}

Command = Sequence[str | Path]
Row = tuple[str | float, ...]  # A suite yields its heading first.
T = TypeVar("T")


class Wrong(Exception):
    """A program failed or wrote the wrong output, so its time means nothing."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Wrong(fault)


class Timing(NamedTuple):
    wall: float
    cpu: float
    mib: float
    stdout: str


@dataclass
class Bench:
    work: Path
    mb: float
    runs: int
    seed: int
    objects: int
    values: int
    only: list[str]
    ready_data: Path | None
    chart: Path | None

    @property
    def out(self) -> Path:
        """The folder for outputs, which is emptied before each round."""
        return self.work / "out"

    @cached_property
    def data(self) -> Path:
        if self.ready_data:
            shutil.copytree(self.ready_data, self.work / "data")
        else:
            make_data(self.work / "data", self.mb, self.seed)
        return self.work / "data"

    @cached_property
    def tiny(self) -> Path:
        make_data(self.work / "tiny", 0.01, self.seed)
        return self.work / "tiny"

    def wants(self, name: str) -> bool:
        return not self.only or any(part in name for part in self.only)

    def chosen(self, jobs: Mapping[str, T]) -> Iterator[tuple[str, T]]:
        return ((name, job) for name, job in jobs.items() if self.wants(name))

    def config(self, name: str, **settings: Any) -> str:
        path = self.work / f"{name}.yaml"
        path.write_text(json.dumps(settings))
        return str(path)

    def policy(self, name: str, *rules: dict[str, Any], **settings: Any) -> str:
        return self.config(name, version=1, rules=rules, otherwise="keep", **settings)

    def pipeline(self, kind: str, source: dict[str, Any], sink: dict[str, Any], model: str) -> str:
        return self.config(
            "pipeline",
            version=1,
            sources=[{"name": "in", "type": kind, "config": source}],
            sinks=[{"name": "out", "type": kind, "config": sink}],
            connectors=[{"name": "bench", "source": "in", "sink": "out", "model": model}],
        )

    def time(self, *commands: Command) -> list[Timing]:
        """Runs the commands in turns, and gives the medians of each. The last outputs stay."""
        rounds = []
        for _ in range(self.runs):
            empty(self.out)
            rounds.append([timed(command) for command in commands])
        return [
            Timing(median(wall), median(cpu), median(mib), stdout[-1])
            for wall, cpu, mib, stdout in (zip(*t, strict=True) for t in zip(*rounds, strict=True))
        ]


def empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def ours(*arguments: str | Path, threads: int = THREADS) -> Command:
    return [binary(), *arguments, "--threads", str(threads)]


def transform(source: Path, target: Path, model: str, threads: int = THREADS) -> Command:
    return ours("transform", source, "-o", target, "--model", model, threads=threads)


def peer(name: str, job: str, source: Path, target: Path) -> Command:
    return [sys.executable, HERE / "peers.py", name, job, source, target]


def start_up(name: str, job: str, tiny: Path, like: Path) -> float:
    """A peer's wall time on a tiny input, with an output of the same kind as `like`."""
    command = peer(name, job, tiny, like.with_name(f"tiny-{like.name}"))
    return min(timed(command).wall for _ in range(2))


def timed(command: Command) -> Timing:
    """GNU time gives the peak memory, which in a direct child would start at this process's."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], env=ENV, capture_output=True, text=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    require(done.returncode == 0, " ".join(done.stderr.split())[-400:])
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timing(wall, cpu, int(done.stderr.split()[-1]) / 1024, done.stdout)


def own_cpu(pid: int) -> float:
    """The CPU seconds of a process so far, without its children's."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6
