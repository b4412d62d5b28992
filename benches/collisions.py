"""Distinct values stay distinct under `fake`."""

from collections.abc import Iterator

from checks import table
from distinct import write_column
from measure import Bench, Row, empty, require, timed, transform


def run(bench: Bench) -> Iterator[Row]:
    yield "Kind", "Distinct values", "Distinct fakes", "A fake", "Wall s"
    for kind in filter(bench.wants, ["email", "phone", "card", "ssn", "customer_id"]):
        source = write_column(bench.work / "column.csv", kind, bench.values)
        output = empty(bench.out) / "out.csv"
        policy = bench.policy("fake", {"fields": [kind], "action": "fake"})
        timing = timed(transform(source, output, policy))
        before, after = table(source)[kind], table(output)[kind]
        values, fakes = before.n_unique(), after.n_unique()
        require(values == fakes == bench.values, f"{kind}: {values} values, {fakes} fakes")
        require((before != after).sum() > 0.99 * values, f"{kind}: values were left as they were")
        yield kind, values, fakes, f"`{after[0]}`", timing.wall
