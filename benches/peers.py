"""Run one de-identification job with one peer tool: peers.py PEER JOB IN OUT.

columns  Hash email and ssn (HMAC-SHA-256), mask card to its last four digits,
         drop dob, replace both names with a constant.
scan     Redact emails, phones, SSNs, cards and IPv4 addresses in every string value.

convert  Change only the format.

Formats follow the file names: .csv, .jsonl or .parquet, and .gz.
Each peer imports only its own libraries, so its start-up time and memory are its own.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

THREADS = 2
KEY = "benchmark-key-0123456789abcdef-0123456789"
NAME = "REDACTED"
PATTERNS = {
    "EMAIL": r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}\b",
    "CARD": r"\b(?:[456][0-9]{3}(?:[ -]?[0-9]{4}){3}|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5})\b",
    "SSN": r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b",
    "PHONE": r"\+1[0-9]{10}\b|(?:\+1 |\([0-9]{3}\) ?)(?:[0-9]{3} )?[0-9]{3}[ .-][0-9]{4}\b"
    r"|\b[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}\b",
    "IP": r"\b(?:[0-9]{1,3}\.){3}[0-9]{1,3}\b",
}
ONE_PASS = {"PII": "|".join(PATTERNS.values())}  # Faster, but one label for every kind.


def kind(path: Path) -> str:
    return path.name.removesuffix(".gz").rpartition(".")[2]


# DuckDB


def quote(text: object, mark: str = "'") -> str:
    return mark + str(text).replace(mark, mark * 2) + mark


def duckdb_connect() -> Any:
    import duckdb

    return duckdb.connect(config={"threads": THREADS, "autoinstall_known_extensions": False})


def duckdb_source(path: Path) -> str:
    return {
        "csv": f"read_csv({quote(path)}, header=true, all_varchar=true)",
        "jsonl": f"read_ndjson({quote(path)})",
        "parquet": f"read_parquet({quote(path)})",
    }[kind(path)]


def duckdb_redact(expr: str, patterns: dict[str, str]) -> str:
    for label, pattern in patterns.items():
        expr = f"regexp_replace({expr}, {quote(pattern)}, '<{label}>', 'g')"
    return expr


def duckdb_scan(src: Path, dst: Path) -> None:
    def walk(expr: str, dtype: Any, depth: int = 0) -> str:
        if dtype.id == "struct":
            fields = ((quote(name, '"'), child) for name, child in dtype.children)
            packed = ", ".join(f"{n} := {walk(f'({expr}).{n}', t, depth)}" for n, t in fields)
            return f"CASE WHEN {expr} IS NOT NULL THEN struct_pack({packed}) END"
        if dtype.id == "list":
            item = f"item{depth}"
            return f"list_transform({expr}, lambda {item}: {walk(item, dtype.child, depth + 1)})"
        return duckdb_redact(expr, ONE_PASS) if dtype.id == "varchar" else expr

    db, source = duckdb_connect(), duckdb_source(src)
    table = db.sql(f"FROM {source}")
    names = [quote(name, '"') for name in table.columns]
    select = ", ".join(f"{walk(n, t)} AS {n}" for n, t in zip(names, table.types, strict=True))
    form = kind(dst).replace("jsonl", "json")
    db.execute(f"COPY (SELECT {select} FROM {source}) TO {quote(dst)} (FORMAT {form})")


# Polars


def polars() -> Any:
    os.environ["POLARS_MAX_THREADS"] = str(THREADS)
    import polars

    return polars


def polars_source(path: Path) -> Any:
    pl = polars()
    return {
        "csv": partial(pl.scan_csv, infer_schema=False),
        "jsonl": partial(pl.scan_ndjson, infer_schema_length=20_480),
        "parquet": pl.scan_parquet,
    }[kind(path)](path)


def polars_sink(frame: Any, path: Path) -> None:
    if kind(path) == "parquet":
        frame.sink_parquet(path, compression="snappy")
    else:
        sink = frame.sink_csv if kind(path) == "csv" else frame.sink_ndjson
        sink(path, compression="gzip" if path.suffix == ".gz" else "uncompressed")


def polars_redact(expr: Any, patterns: dict[str, str]) -> Any:
    for label, pattern in patterns.items():
        # An ASCII word boundary keeps the regex engine on its DFA for non-ASCII text.
        expr = expr.str.replace_all(pattern.replace(r"\b", r"(?-u:\b)"), f"<{label}>")
    return expr


def columns(frame: Any) -> Any:
    pl = polars()
    import polars_hash  # noqa: F401  (registers the .chash namespace)

    return frame.drop("dob").with_columns(
        pl.col("email", "ssn").chash.hmac_sha256(key=KEY),
        first_name=pl.lit(NAME),
        last_name=pl.lit(NAME),
        card="****" + pl.col("card").str.tail(4),
    )


def polars_scan(src: Path, dst: Path, patterns: dict[str, str] = ONE_PASS) -> None:
    pl = polars()

    def walk(expr: Any, dtype: Any) -> Any:
        if isinstance(dtype, pl.Struct):
            return expr.struct.with_fields(walk(pl.field(f.name), f.dtype) for f in dtype.fields)
        if isinstance(dtype, pl.List):
            return expr.list.eval(walk(pl.element(), dtype.inner))
        return polars_redact(expr, patterns) if dtype == pl.String else expr

    frame = polars_source(src)
    polars_sink(frame.select(walk(pl.col(n), t) for n, t in frame.collect_schema().items()), dst)


JOBS: dict[tuple[str, str], Callable[[Path, Path], None]] = {
    ("duckdb", "scan"): duckdb_scan,
    ("polars", "scan"): polars_scan,
    ("polars", "convert"): lambda src, dst: polars_sink(polars_source(src), dst),
    ("polars-hmac", "columns"): lambda src, dst: polars_sink(columns(polars_source(src)), dst),
    ("polars-labels", "scan"): partial(polars_scan, patterns=PATTERNS),
}

if __name__ == "__main__":
    JOBS[sys.argv[1], sys.argv[2]](Path(sys.argv[3]), Path(sys.argv[4]))
