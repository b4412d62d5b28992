"""Sends the sample files through S3, SQS and Scrubline, and prints rows before and after."""

import argparse
import gzip

from emulators import localstack, ministack
from samples import CUSTOMERS, EVENTS
from scrubline import binary, run_localstack_pipeline
from tools import fail, run_main

LINES_SHOWN = 4


def show(title: str, content: bytes) -> None:
    print(title)
    for line in content.decode().splitlines()[:LINES_SHOWN]:
        print(f"  {line}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--localstack", action="store_true", help="use LocalStack, not MiniStack")
    emulator = localstack if parser.parse_args().localstack else ministack
    binary()

    uploads = {
        "incoming/customers.csv.gz": gzip.compress(CUSTOMERS),
        "incoming/events.jsonl": EVENTS,
    }
    with emulator() as endpoint:
        stack = run_localstack_pipeline(endpoint, uploads)
        written = stack.written()

    for key, body in uploads.items():
        output_key = key.replace("incoming/", "scrubbed/").removesuffix(".gz")
        if output_key not in written:
            fail(f"s3://{stack.sink}/{output_key} was not written")
        before = gzip.decompress(body) if key.endswith(".gz") else body
        show(f"\nBefore: s3://{stack.source}/{key}", before)
        show(f"After: s3://{stack.sink}/{output_key}", written[output_key])


if __name__ == "__main__":
    run_main(main)
