"""Inputs of unusual shapes. Each holds e-mail addresses, which must not survive."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from make_data import Source, customer, write
from measure import Bench

WORDS = "заказ доставлен спасибо παραγγελία ευχαριστώ 注文が届きました 谢谢您的帮助 شكرا 감사합니다"


def wide(s: Source, i: int) -> dict[str, Any]:
    return {f"{k}_{n}": v for n in range(72) for k, v in customer(s, i).items()}


def deep(s: Source, i: int) -> dict[str, Any]:
    record: dict[str, Any] = {"email": s.email(), "note": s.pick("sentence")}
    for level in range(40):
        record = {"n": level, "child": [record] if level % 4 == 0 else record}
    return record


def non_latin(s: Source, i: int) -> dict[str, Any]:
    return {"id": i, "body": " ".join([*s.rng.choices(WORDS.split(), k=60), s.email()])}


def digits(s: Source, i: int) -> dict[str, Any]:
    row = {f"n{n}": s.digits(n) for n in range(4, 20)}
    return row | {"note": s.email() if i % 1000 == 0 else ""}


def dense(s: Source, i: int) -> dict[str, Any]:
    return {"id": i, "body": ", ".join(s.pii() for _ in range(20))}


def generate(bench: Bench, name: str, make: Callable[[Source, int], dict[str, Any]]) -> Path:
    """Repeats at most 10 MB of records, since Python is slow to make them."""
    path, times = bench.work / name, max(1, round(bench.mb / 10))
    write(path, make, Source(bench.seed), int(bench.mb * 1e6 / times))
    text = path.read_bytes()
    body = text.partition(b"\n")[2] if path.suffix == ".csv" else text
    path.write_bytes(text + body * (times - 1))
    return path


def quoted(bench: Bench) -> Path:
    path = bench.work / "quoted.csv"
    with (bench.data / "customers.csv").open(newline="") as rows, path.open("w") as out:
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(rows))
    return path


def array(bench: Bench) -> Path:
    path, lines = bench.work / "array.json", (bench.data / "events.jsonl").read_bytes()
    path.write_bytes(b"[" + lines.strip().replace(b"\n", b",") + b"]")
    return path


def nested_parquet(bench: Bench) -> Path:
    path = bench.work / "nested.parquet"
    events = pl.scan_ndjson(bench.data / "events.jsonl", infer_schema_length=20_480)
    events.sink_parquet(path, compression="snappy")
    return path


def packed(bench: Bench, suffix: str) -> Path:
    path = bench.work / f"packed.csv.{suffix}"
    with pa.output_stream(path) as out:
        out.write((bench.data / "customers.csv").read_bytes())
    return path
