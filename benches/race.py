"""`transform` beside the fastest of Polars and DuckDB.

Each job runs as a whole process on two threads, the contestants taking turns. The ratio is the
fastest peer's median wall time, less that peer's start-up, over ours with nothing taken off.
"""

from collections.abc import Iterator
from typing import NamedTuple

from chart import bar_chart
from checks import check_columns, check_planted, check_size
from measure import COLUMNS, DEFAULT, SCAN, Bench, Row, peer, start_up, transform


class Job(NamedTuple):
    model: str
    source: str
    target: str
    peers: tuple[str, ...]
    goal: float


JOBS = {
    "columns-csv": Job(COLUMNS, "customers.csv", "out.csv", ("polars-hmac",), 2.5),
    "columns-gunzip": Job(COLUMNS, "customers.csv.gz", "out.csv", ("polars-hmac",), 2),
    "columns-gzip": Job(COLUMNS, "customers.csv.gz", "out.csv.gz", ("polars-hmac",), 2.5),
    "columns-parquet": Job(COLUMNS, "customers.parquet", "out.parquet", ("polars-hmac",), 2),
    "scan-csv": Job(SCAN, "customers.csv", "out.csv", ("polars",), 3),
    "scan-jsonl": Job(SCAN, "events.jsonl", "out.jsonl", ("polars", "duckdb"), 3),
    "scan-text": Job(SCAN, "tickets.csv", "out.csv", ("polars",), 3),
    # Every detector, names and fakes, against a peer that only runs five patterns.
    "default-csv": Job(DEFAULT, "customers.csv", "out.csv", ("polars-labels",), 1),
    "default-jsonl": Job(DEFAULT, "events.jsonl", "out.jsonl", ("polars-labels",), 1),
    "default-text": Job(DEFAULT, "tickets.csv", "out.csv", ("polars-labels",), 0.5),
}


def run(bench: Bench) -> Iterator[Row]:
    yield "Job", "Wall s", "CPU s", "MiB", "Peer", "Peer's wall s", "Peer's MiB", "Ratio", "Goal"
    ratios = {}
    for name, job in bench.chosen(JOBS):
        source, ours = bench.data / job.source, bench.out / job.target
        task = "columns" if job.model == COLUMNS else "scan"
        outputs = {p: bench.out / f"{p}-{job.target}" for p in job.peers}
        rivals = [peer(p, task, source, output) for p, output in outputs.items()]
        *timings, mine = bench.time(*rivals, transform(source, ours, job.model))
        net, best, mib = min(
            (timing.wall - start_up(p, task, bench.tiny / job.source, outputs[p]), p, timing.mib)
            for p, timing in zip(job.peers, timings, strict=True)
        )
        if task == "columns":
            check_columns(ours, outputs[best])
            check_size([ours], outputs[best])
        else:
            check_planted(ours, source, fakes=job.model == DEFAULT)
        ratios[name] = net / mine.wall
        yield name, mine.wall, mine.cpu, mine.mib, best, net, mib, ratios[name], job.goal
    if bench.chart and ratios:
        bench.chart.write_text(bar_chart("Speed as a multiple of the fastest peer's", ratios))
