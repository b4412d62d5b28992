"""CPU per value of each action on one thread, less that of `replace` on the same file."""

from collections.abc import Iterator
from typing import Any

from checks import table
from distinct import write_column
from measure import Bench, Row, require, transform

# The kind of value, the rule, and a pattern that every result matches.
ACTIONS: dict[str, tuple[str, dict[str, Any], str]] = {
    "hash": ("email", {"action": "hash"}, "[0-9a-f]{64}"),
    "encrypt": ("email", {"action": "encrypt"}, "ENC1~.+~"),
    "fpe": ("card", {"action": "fpe"}, r"\d{16}"),
    "mask": ("card", {"action": "mask", "keep_last": 4}, r"\*{12}\d{4}"),
    "fake e-mail": ("email", {"action": "fake"}, r".+@example\.\w+"),
    "fake phone": ("phone", {"action": "fake"}, r"\d{3}-\d{3}-\d{4}"),
    "fake card": ("card", {"action": "fake"}, r"\d{16}"),
    "fake name": ("name", {"action": "fake", "as": "person_name"}, r"\w.* .+"),
    "shift_date": ("time", {"action": "shift_date"}, r"[\d-]{10}T[\d:]{8}"),
    "shift_number": ("amount", {"action": "shift_number", "min": 1, "max": 50}, r"\d+\.\d\d"),
    "bucket": ("amount", {"action": "bucket", "size": 10}, r"[\d.]+-[\d.]+"),
    "expr": ("email", {"action": "expr", "expr": "this | upper"}, "USER.+"),
}


def run(bench: Bench) -> Iterator[Row]:
    yield "Action", "Values", "ns per value", "ns with reading and writing"
    count, output = bench.values // 10, bench.out / "out.csv"
    for name, (kind, rule, pattern) in bench.chosen(ACTIONS):
        source = write_column(bench.work / "column.csv", kind, count)
        floor = bench.policy("floor", {"fields": [kind], "action": "replace", "with": "x"})
        base, full = bench.time(
            transform(source, bench.out / "floor.csv", floor, threads=1),
            transform(source, output, bench.policy("action", {"fields": [kind]} | rule), threads=1),
        )
        before, after = table(source)[kind], table(output)[kind]
        require(after.str.contains(f"^{pattern}$").sum() == count, f"{name}: malformed results")
        require((before != after).sum() > 0.99 * count, f"{name}: values were left as they were")
        yield name, kind, (full.cpu - base.cpu) / count * 1e9, full.cpu / count * 1e9
