"""Looks for slow corners: shapes of data, codecs, conversions, large policies and commands."""

import json
import random
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import shape_data as data
from checks import check_planted, present, table
from measure import DEFAULT, SCAN, Bench, Row, megabytes, ours, require, transform


def stock(name: str) -> Callable[[Bench], Path]:
    return lambda bench: bench.data / name


CSV, JSONL, PARQUET = stock("customers.csv"), stock("events.jsonl"), stock("customers.parquet")
# What makes the input, and the output's suffix.
SHAPES: dict[str, tuple[Callable[[Bench], Path], str]] = {
    "CSV": (CSV, "csv"),
    "JSON Lines": (JSONL, "jsonl"),
    "prose": (stock("tickets.csv"), "csv"),
    "Parquet": (PARQUET, "parquet"),
    "1,008 columns": (partial(data.generate, name="wide.csv", make=data.wide), "csv"),
    "everything quoted": (data.quoted, "csv"),
    "deep JSON": (partial(data.generate, name="deep.jsonl", make=data.deep), "jsonl"),
    "one huge array": (data.array, "json"),
    "non-Latin text": (partial(data.generate, name="scripts.csv", make=data.non_latin), "csv"),
    "all digits": (partial(data.generate, name="digits.csv", make=data.digits), "csv"),
    "dense findings": (partial(data.generate, name="dense.csv", make=data.dense), "csv"),
    "nested Parquet": (data.nested_parquet, "parquet"),
    "gzip in": (stock("customers.csv.gz"), "csv"),
    "zstd in": (partial(data.packed, suffix="zst"), "csv"),
    "gzip out": (CSV, "csv.gz"),
    "zstd out": (CSV, "csv.zst"),
    "CSV to JSON Lines": (CSV, "jsonl"),
    "CSV to Parquet": (CSV, "parquet"),
    "JSON Lines to CSV": (JSONL, "csv"),
    "JSON Lines to JSON": (JSONL, "json"),
    "JSON Lines to Parquet": (JSONL, "parquet"),
    "Parquet to CSV": (PARQUET, "csv"),
    "Parquet to JSON Lines": (PARQUET, "jsonl"),
    "500 rules": (JSONL, "jsonl"),
    "100,000 words": (stock("tickets.csv"), "csv"),
}


def additions(name: str, bench: Bench) -> dict[str, Any]:
    """What a shape adds to both policies."""
    if name == "500 rules":
        fields = [f"extra_{n}" if n % 2 else f"*_extra_{n}" for n in range(500)]
        return {"rules": [{"fields": [field], "action": "hash"} for field in fields]}
    if name == "100,000 words":
        rng, path = random.Random(bench.seed), bench.work / "words.txt"
        words = ("".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(100_000))
        path.write_text("\n".join(words))
        return {
            "custom_entities": [{"name": "listed", "word_files": [path.name]}],
            "rules": [{"entities": ["listed"], "action": "redact"}],
        }
    return {}


def check(name: str, source: Path, output: Path) -> None:
    before, after = table(source), table(output)
    require(before.height == after.height, f"{name}: records were lost or added")
    emails = re.findall(r"[a-z]+[._+]\d{6}@[a-z.]+[a-z]", before.head(500).write_ndjson())
    require(emails and not present(after.write_ndjson(), emails), f"{name}: e-mails leaked")


def run(bench: Bench) -> Iterator[Row]:
    """Speeds are of the input as it is stored, compressed or not."""
    yield "Shape", "MB", "Default: MB per CPU s", "MiB", "Scan: MB per CPU s", "MiB"
    for name, (make, suffix) in bench.chosen(SHAPES):
        source, output, cells = make(bench), bench.out / f"out.{suffix}", []
        for model in (DEFAULT, SCAN):
            if more := additions(name, bench):
                model = bench.config("extended", version=1, extends=model, **more)
            (timing,) = bench.time(transform(source, output, model))
            check(name, source, output)
            cells += [megabytes(source) / timing.cpu, timing.mib]
        yield name, megabytes(source), *cells


def run_commands(bench: Bench) -> Iterator[Row]:
    """Commands beside plain `transform`, under the default policy."""
    yield "Measure", "Input", "Wall ms", "`transform`'s wall ms", "Ratio"
    for name in filter(bench.wants, ["customers.csv", "events.jsonl", "tickets.csv"]):
        source, report = bench.data / name, bench.out / "report.json"
        outputs = [bench.out / f"{n}-{name}" for n in range(3)]
        plain, one, reported, scan = bench.time(
            transform(source, outputs[0], DEFAULT),
            transform(source, outputs[1], DEFAULT, threads=1),
            [*transform(source, outputs[2], DEFAULT), "--report", report],
            ours("scan", source, "--json"),
        )
        check_planted(outputs[0], source, fakes=True)
        require(len({path.read_bytes() for path in outputs}) == 1, "options changed the output")
        for text in (scan.stdout, report.read_text()):
            require(json.loads(text) and "email_address" in text, "a report lacks the e-mails")
        for label, timing in {"one thread": one, "`--report`": reported, "`scan`": scan}.items():
            yield label, name, timing.wall * 1e3, plain.wall * 1e3, timing.wall / plain.wall
    if bench.wants("start to exit"):
        source, output = bench.work / "small.csv", bench.out / "out.csv"
        source.write_text(table(bench.tiny / "customers.csv").head(6).write_csv())
        (timing,) = replace(bench, runs=bench.runs * 10).time(transform(source, output, DEFAULT))
        check("start to exit", source, output)
        yield "start to exit", "1 KB of CSV", timing.wall * 1e3, "", ""
