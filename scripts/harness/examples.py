"""Runs the pipelines in pipelines/ and checks what they write. Those on S3 use LocalStack."""

import argparse
import gzip
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import emulators
from aws import Account, Stack, isolated_environment
from samples import CUSTOMERS, EVENTS, check_scrubbed
from scrubline import binary, run_localstack_pipeline, run_once
from tools import fail, run_main, say

# Returns the emulator's URL, starting it on first use. All examples share it.
Endpoint = Callable[[], str]


def folder(_endpoint: Endpoint) -> None:
    with tempfile.TemporaryDirectory(prefix="scrubline-") as out:
        run_once("folder.yaml", isolated_environment() | {"SCRUBLINE_OUT": out})
        files = (path for path in Path(out).rglob("*") if path.is_file())
        written = {str(path.relative_to(out)): path.read_bytes() for path in files}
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


def check_stack(stack: Stack, originals: dict[str, bytes]) -> None:
    check_scrubbed(stack.written(), originals)
    if left := stack.messages():
        fail(f"{left} messages are left in the queue or its dead-letter queue")


# To add an example, write pipelines/NAME.yaml and a function that runs it, and list it here.
EXAMPLES: dict[str, Callable[[Endpoint], None]] = {
    "folder": folder,
    "gretel": gretel,
    "localstack": localstack,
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
