"""The batch sink, from folder to folder under `passthrough`, beside Polars' conversion."""

import io
import json
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import polars as pl

from checks import check_size, unpacked
from measure import Bench, Command, Row, empty, ours, peer, require, start_up

PARTITIONS = 1000
GZIP = {"compression": "gzip"}


def rows(paths: list[Path]) -> Any:
    """A flat, a nested and a free-text field of every record, in a fixed order."""

    def read(path: Path) -> Any:
        if path.suffix == ".parquet":
            return pl.read_parquet(path)
        return pl.read_ndjson(io.BytesIO(unpacked(path)), infer_schema_length=None)

    fields = "trace_id", "span_id", "message", pl.col("http").struct.field("client_ip")
    return pl.concat(read(path).select(fields) for path in paths).sort("trace_id")


def backfill(bench: Bench, **sink: Any) -> Command:
    sink |= {"path": str(bench.out / "lake"), "mode": "batch"}
    source = {"path": str(bench.work / "in")}
    return ours("backfill", bench.pipeline("local", source, sink, "passthrough"), "--force")


def checked_parts(bench: Bench, source: Path) -> list[Path]:
    parts = list((bench.out / "lake").rglob("part-*"))
    require(parts and rows(parts).equals(rows([source])), "the batches differ from the input")
    return parts


def run(bench: Bench) -> Iterator[Row]:
    yield "Job", "Files out", "Wall s", "CPU s", "MiB", "Polars' wall s", "Polars' MiB", "Ratio"
    events = bench.data / "events.jsonl"
    lines = events.read_bytes().splitlines(keepends=True)
    (empty(bench.work / "in") / events.name).hardlink_to(events)
    sinks = {"to gzip": ("jsonl.gz", GZIP), "to Parquet": ("parquet", {"format": "parquet"})}
    for name, (suffix, sink) in bench.chosen(sinks):
        output = bench.out / f"polars.{suffix}"
        mine, theirs = bench.time(
            backfill(bench, **sink), peer("polars", "convert", events, output)
        )
        parts = checked_parts(bench, events)
        check_size(parts, output)
        net = theirs.wall - start_up("polars", "convert", bench.tiny / events.name, output)
        yield name, len(parts), *mine[:3], net, theirs.mib, net / mine.wall

    if bench.wants(name := f"{bench.objects:,} small objects"):
        folder, stream, whole = empty(bench.work / "in"), cycle(lines), bench.work / "whole.jsonl"
        bodies = [b"".join(islice(stream, 10)) for _ in range(bench.objects)]
        for number, body in enumerate(bodies):
            (folder / f"{number}.jsonl").write_bytes(body)
        whole.write_bytes(b"".join(bodies))
        (mine,) = bench.time(backfill(bench, **GZIP))
        yield name, len(checked_parts(bench, whole)), *mine[:3], "", "", ""

    if bench.wants(name := f"{PARTITIONS:,} partitions"):
        days = cycle(str(date(2020, 1, 1) + timedelta(n)) for n in range(PARTITIONS))
        source = empty(bench.work / "in") / "days.jsonl"
        with source.open("w") as out:
            out.writelines(json.dumps(json.loads(x) | {"day": next(days)}) + "\n" for x in lines)
        (mine,) = bench.time(backfill(bench, folder="dt=%Y-%m-%d", row_time_column="day", **GZIP))
        parts = checked_parts(bench, source)
        require(len({p.parent for p in parts}) == min(PARTITIONS, len(lines)), "wrong partitions")
        yield name, len(parts), *mine[:3], "", "", ""
