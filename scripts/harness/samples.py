"""What is planted in pipelines/samples/, and the check that exactly that was replaced."""

import csv
import json
import re

from tools import ROOT, fail

SAMPLES = ROOT / "pipelines" / "samples"
CUSTOMERS = (SAMPLES / "customers.csv").read_bytes()
EVENTS = (SAMPLES / "events.jsonl").read_bytes()

PERSONAL_COLUMNS = [
    "full_name",
    "email",
    "phone",
    "ssn",
    "card_number",
    "street_address",
    "birth_date",
]
PLANTED_IN_TEXT = [
    "billing.roe@example.net",
    "203.0.113.42",
    "4242 4242 4242 4242",
    "GB82 WEST 1234 5698 7654 32",
]
PLANTED = PLANTED_IN_TEXT + [
    row[column]
    for row in csv.DictReader(CUSTOMERS.decode().splitlines())
    for column in PERSONAL_COLUMNS
]
ANY_PLANTED = re.compile("|".join(map(re.escape, PLANTED)))


def numbered_events(count: int) -> list[str]:
    """Lines of JSON with an `id` and an address each, an hour apart from the start of 2026."""
    events = (
        {"id": n, "ts": 1767225600 + 3600 * n, "email": f"jane{n}.doe@example.com"}
        for n in range(count)
    )
    return [json.dumps(event) + "\n" for event in events]


def check_scrubbed(written: dict[str, bytes], originals: dict[str, bytes]) -> None:
    """Fails unless `written` has the same names as `originals`, each with a scrubbed copy."""
    if written.keys() != originals.keys():
        fail(f"expected the outputs {sorted(originals)}, but found {sorted(written)}")
    for name, original in originals.items():
        before, after = original.decode().split("\n"), written[name].decode().split("\n")
        if len(before) != len(after):
            fail(f"{name} has {len(after) - 1} lines, but its input has {len(before) - 1}")
        # Line by line, because one line's fake may happen to be another line's original.
        for number, (old, new) in enumerate(zip(before, after, strict=True), start=1):
            if problem := compare(old, new):
                fail(f"{name}:{number}: {problem}\n  before: {old}\n  after:  {new}")


def compare(old: str, new: str) -> str | None:
    for value in ANY_PLANTED.findall(old):
        if value in new:
            return f"{value} is still there"
    untouched = ".+".join(map(re.escape, ANY_PLANTED.split(old)))
    return None if re.fullmatch(untouched, new) else "something that is not personal data changed"
