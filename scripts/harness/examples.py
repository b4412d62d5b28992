"""Runs the pipelines in pipelines/ and checks what they write. Those on S3 use LocalStack."""

import argparse
import csv
import gzip
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import emulators
from aws import Account, Stack, isolated_environment
from samples import ANY_PLANTED, CUSTOMERS, EVENTS, check_scrubbed, numbered_events
from scrubline import binary, call, run_localstack_pipeline, run_once
from tools import fail, install, run_main, say

# Returns the emulator's URL, starting it on first use. All examples share it.
Endpoint = Callable[[], str]

# For the Python that has pyarrow. It prints a partitioned data set's rows as JSON.
READ_LAKE = """
import json, sys, pyarrow.dataset
lake = pyarrow.dataset.dataset(sys.argv[1], partitioning="hive")
json.dump(lake.to_table().to_pylist(), sys.stdout)
"""


def folder(_endpoint: Endpoint) -> None:
    with tempfile.TemporaryDirectory(prefix="scrubline-") as out:
        run_once("folder.yaml", isolated_environment() | {"SCRUBLINE_OUT": out})
        written = read_folder(Path(out))
    check_scrubbed(written, {"customers.csv": CUSTOMERS, "events.jsonl": EVENTS})


def gretel(endpoint: Endpoint) -> None:
    # The file names a queue on AWS. Only AWS_ENDPOINT_URL leads it to the emulator.
    account = Account(endpoint(), id="123456789012", region="us-east-2")
    stack = Stack(
        account,
        source="my-connector-source",
        sink="my-connector-destination",
        queue="s3-connector-inbound",
    )
    wanted = {"sandbox/customers.csv": CUSTOMERS, "sandbox/new year/a+b.csv": CUSTOMERS}
    filtered_out = {"sandbox/events.jsonl": EVENTS, "elsewhere/customers.csv": CUSTOMERS}
    stack.upload(wanted | filtered_out)
    run_once("gretel.yaml", account.environment())
    check_stack(stack, {f"output/{key}": body for key, body in wanted.items()})


def localstack(endpoint: Endpoint) -> None:
    wanted = {
        "incoming/customers.csv": CUSTOMERS,
        "incoming/archive/customers.csv.gz": gzip.compress(CUSTOMERS),
        "incoming/events.jsonl": EVENTS,
    }
    filtered_out = {"incoming/customers.bak": CUSTOMERS, "elsewhere/events.jsonl": EVENTS}
    stack = run_localstack_pipeline(endpoint(), wanted | filtered_out)
    originals = {
        "scrubbed/customers.csv": CUSTOMERS,
        "scrubbed/archive/customers.csv": CUSTOMERS,
        "scrubbed/events.jsonl": EVENTS,
    }
    check_stack(stack, originals)


def lake(endpoint: Endpoint) -> None:
    account = Account(endpoint())
    stack = Stack(
        account, source="scrubline-events", sink="scrubline-lake", queue="scrubline-events"
    )
    events = numbered_events(70)
    stack.upload({f"{n}.jsonl": "".join(events[n : n + 2]).encode() for n in range(0, 70, 2)})
    env = account.environment() | {"LOCALSTACK_URL": account.endpoint}
    run_once("lake.yaml", env)
    call("verify", "lake.yaml", env)
    check_drained(stack)

    written = stack.written()
    with tempfile.TemporaryDirectory(prefix="scrubline-") as copy:
        for key, body in written.items():
            Path(copy, key).parent.mkdir(parents=True, exist_ok=True)
            Path(copy, key).write_bytes(body)
        command = [str(install("pyarrow") / "python"), "-c", READ_LAKE, f"{copy}/events"]
        rows = json.loads(subprocess.check_output(command))
    check_each_once(rows, len(events))
    # The first event is at midnight UTC, when it is already one o'clock in Berlin.
    if any(row["dt"] != f"2026-01-{1 + (row['id'] + 1) // 24:02}" for row in rows):
        fail("a row is in the folder of another day")
    if len(files := [key for key in written if key.endswith(".parquet")]) != 3:
        fail(f"expected a file for each of three days, but found {files}")


def messages(endpoint: Endpoint) -> None:
    account = Account(endpoint())
    s3, sqs, bucket = account.client("s3"), account.client("sqs"), "scrubline-archive"
    s3.create_bucket(Bucket=bucket)
    queue = sqs.create_queue(QueueName="scrubline-clicks")["QueueUrl"]
    events = numbered_events(60)
    for event in events:
        sqs.send_message(QueueUrl=queue, MessageBody=event.strip())
    run_once("messages.yaml", account.environment() | {"LOCALSTACK_URL": account.endpoint})

    rows = []
    for key in (entry["Key"] for entry in s3.list_objects_v2(Bucket=bucket)["Contents"]):
        batch = read_gzip_lines(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
        if not re.fullmatch(r"clicks/\d{4}(/\d\d){3}/part-.*\.jsonl\.gz", key):
            fail(f"{key} is not named as the sink asks")
        if len(batch) > 25 or not all("received_at" in row for row in batch):
            fail(f"{key} has too many records, or one without its time")
        rows += batch
    check_each_once(rows, len(events))


def stdin(_endpoint: Endpoint) -> None:
    with tempfile.TemporaryDirectory(prefix="scrubline-") as out:
        call("run", "stdin.yaml", isolated_environment() | {"SCRUBLINE_OUT": out}, stdin=CUSTOMERS)
        written = list(read_folder(Path(out)).values())
    # A batch is written anew from its records, so only the quotes that CSV needs are left.
    tables = [list(csv.reader(body.decode().splitlines())) for body in (CUSTOMERS, *written)]
    before, *after = ("\n".join(map("\t".join, table)).encode() for table in tables)
    check_scrubbed({"the batch": b"\n".join(after)}, {"the batch": before})


def two_sinks(_endpoint: Endpoint) -> None:
    with tempfile.TemporaryDirectory(prefix="scrubline-") as out:
        env = isolated_environment() | {"SCRUBLINE_OUT": out}
        run_once("two-sinks.yaml", env)
        call("verify", "two-sinks.yaml", env, "--rescan")
        copies = read_folder(Path(out, "copies"))
        batches = [path.read_bytes() for path in Path(out, "archive").glob("*.jsonl.gz")]
    originals = {"customers.csv": CUSTOMERS, "events.jsonl": EVENTS}
    for name in originals:
        report = copies.pop(f"_reports/{name}.json", b"").decode()
        if not report or ANY_PLANTED.search(report):
            fail(f"the report of {name} is missing, or holds personal data")
    check_scrubbed(copies, originals)

    mirrored = [
        *csv.DictReader(copies["customers.csv"].decode().splitlines()),
        *map(json.loads, copies["events.jsonl"].splitlines()),
    ]
    archived = [row for batch in batches for row in read_gzip_lines(batch)]
    if sorted(map(json.dumps, archived)) != sorted(map(json.dumps, mirrored)):
        fail("the archive and the copies hold different records")


def worker(_endpoint: Endpoint) -> None:
    with tempfile.TemporaryDirectory(prefix="scrubline-") as out:
        run_once("worker.yaml", isolated_environment() | {"SCRUBLINE_OUT": out})
        written = read_folder(Path(out))
    kept = b"".join(line for line in CUSTOMERS.splitlines(keepends=True) if b"team" not in line)
    check_scrubbed(written, {"customers.csv": kept, "events.jsonl": EVENTS})
    rows = csv.DictReader(written["customers.csv"].decode().splitlines())
    if not all(re.fullmatch(r"example\.\w+", row["email"]) for row in rows):
        fail("the worker did not cut the e-mail addresses to their domains")


def read_folder(root: Path) -> dict[str, bytes]:
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def read_gzip_lines(body: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in gzip.decompress(body).splitlines()]


def check_each_once(rows: list[dict[str, Any]], count: int) -> None:
    """Fails unless `rows` are the first `count` numbered events, scrubbed, in any order."""
    if sorted(row["id"] for row in rows) != list(range(count)):
        fail(f"expected each of {count} events once, but {len(rows)} rows differ from that")
    if len({row["email"] for row in rows}) != count or ".doe@" in json.dumps(rows):
        fail("the e-mail addresses did not each get a pseudonym of their own")


def check_stack(stack: Stack, originals: dict[str, bytes]) -> None:
    check_scrubbed(stack.written(), originals)
    check_drained(stack)


def check_drained(stack: Stack) -> None:
    if left := stack.messages():
        fail(f"{left} messages are left in the queue or its dead-letter queue")


# To add an example, write pipelines/NAME.yaml and a function that runs it, and list it here.
EXAMPLES: dict[str, Callable[[Endpoint], None]] = {
    "folder": folder,
    "gretel": gretel,
    "localstack": localstack,
    "lake": lake,
    "messages": messages,
    "stdin": stdin,
    "two-sinks": two_sinks,
    "worker": worker,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/examples", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only: {', '.join(EXAMPLES)}")
    parser.add_argument("--ministack", action="store_true", help="use MiniStack, not LocalStack")
    options = parser.parse_args()
    if unknown := set(options.names) - EXAMPLES.keys():
        parser.error(f"no such example: {', '.join(sorted(unknown))}")
    emulator = emulators.ministack if options.ministack else emulators.localstack
    binary()

    with ExitStack() as cleanup:
        endpoint = cache(lambda: cleanup.enter_context(emulator()))
        for name, example in EXAMPLES.items():
            if name in options.names or not options.names:
                example(endpoint)
                say(f"{name}: ok")


if __name__ == "__main__":
    run_main(main)
