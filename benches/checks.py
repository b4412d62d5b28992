"""Reads outputs with other libraries than ours, and raises `Wrong` if they are not right."""

import json
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from measure import require

SIZE_SLACK = 1.15  # Our compressed output may be this much larger than the peer's.


def unpacked(path: Path) -> bytes:
    with pa.input_stream(path) as stream:  # The suffix picks the codec.
        return bytes(stream.read())


def table(path: Path) -> Any:
    """One row for each record."""
    if ".parquet" in path.suffixes:
        return pl.read_parquet(path)
    if ".csv" in path.suffixes:
        return pl.read_csv(unpacked(path), infer_schema=False)
    if ".json" in path.suffixes:
        return pl.DataFrame({"line": list(map(json.dumps, json.loads(unpacked(path))))})
    return pl.DataFrame({"line": unpacked(path).decode().splitlines()})


def check_columns(ours: Path, theirs: Path) -> None:
    mine, peer = table(ours), table(theirs)
    require(mine.drop("card").equals(peer.drop("card")), "values differ from the peer's")
    digits = pl.col("card").str.replace_all(r"\D", "")
    require(mine.select(digits).equals(peer.select(digits)), "cards are not masked")


def check_size(ours: list[Path], theirs: Path) -> None:
    if theirs.suffix in (".gz", ".parquet"):
        size = sum(path.stat().st_size for path in ours)
        require(size <= SIZE_SLACK * theirs.stat().st_size, "output is much larger than the peer's")


def present(text: str, values: list[str]) -> int:
    return len(set(pl.Series([text]).str.extract_many(values, overlapping=True)[0]))


def check_planted(ours: Path, source: Path, fakes: bool) -> None:
    require(table(ours).height == table(source).height, "records were lost or added")
    planted = json.loads((source.parent / "planted.json").read_text())[source.name]
    text = ours.read_text()
    chance = 5 if fakes else 0  # Among a million fakes, a few equal someone else's value.
    for kind, values in planted["pii"].items():
        require(kind == "name" or present(text, values) <= chance, f"planted {kind} values leaked")
    for kind, values in planted["keep"].items():
        kept = present(text, values) / len(set(values))
        require(kept >= 0.99, f"over 1% of the {kind} look-alikes were changed")
