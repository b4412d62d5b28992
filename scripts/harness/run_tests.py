"""Runs every test, including those that need S3, SQS or pyarrow.

Other arguments, such as a name filter or --nocapture, go to the test binaries.
"""

import argparse
import subprocess
import sys

from aws import Account
from emulators import localstack, ministack
from scrubline import cargo
from tools import ROOT, install, run_main


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/test", description=__doc__, allow_abbrev=False)
    parser.add_argument("--localstack", action="store_true", help="use LocalStack, not MiniStack")
    options, passed_on = parser.parse_known_args()
    emulator = localstack if options.localstack else ministack

    command = [cargo(), "test", "--locked", "--", "--include-ignored", *passed_on]
    python = install("pyarrow") / "python"
    with emulator() as endpoint:
        env = Account(endpoint).environment() | {
            "SCRUBLINE_TEST_ENDPOINT": endpoint,
            "SCRUBLINE_TEST_PYTHON": str(python),
        }
        sys.exit(subprocess.run(command, cwd=ROOT, env=env, check=False).returncode)


if __name__ == "__main__":
    run_main(main)
