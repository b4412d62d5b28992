"""Runs benchmarks on Linux, checks their outputs, and prints a Markdown table for each suite.

SCRUBLINE_BIN names the binary to time; without it, a release build is made. Files are kept in
/dev/shm. The exit code is 1 if any output was wrong.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import actions
import batch
import collisions
import race
import real_path
import shapes
import worker
from make_data import make_data
from measure import Bench, Wrong
from scrubline import cargo
from tools import ROOT, fail, run_main, say

SUITES = {
    "race": race.run,
    "actions": actions.run,
    "collisions": collisions.run,
    "shapes": shapes.run,
    "commands": shapes.run_commands,
    "batch": batch.run,
    "worker": worker.run,
    "queue": real_path.run,
}


def cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    add("--mb", type=float, default=100, help="size of each input (100)")
    add("--runs", type=int, default=5, help="runs of which the median counts (5)")
    add("--seed", type=int, default=int(time.time()), help="for the data (a fresh one)")
    add("--objects", type=int, default=10_000, help="small objects in batch and queue (10,000)")
    add("--values", type=int, default=10_000_000, help="for collisions; actions take a tenth")
    add("--only", action="append", default=[], metavar="TEXT", help="only jobs with this in them")
    add("--data", dest="ready_data", type=Path, metavar="DIR", help="data to reuse; made if absent")
    add("--chart", type=Path, metavar="FILE", help="write the ratios of race as SVG")
    options = vars(parser.parse_args())
    suites = options.pop("suites") or list(SUITES)
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if not shutil.which("time"):
        fail("GNU time is not on PATH (the package time on Debian and Ubuntu)")
    if not os.environ.get("SCRUBLINE_BIN"):
        os.environ["SCRUBLINE_BIN"] = str(release_build())

    wrong = []
    with tempfile.TemporaryDirectory(prefix="scrubline-", dir="/dev/shm") as work:
        bench = Bench(Path(work), **options)
        say(f"Seed {bench.seed}")
        if bench.ready_data and not bench.ready_data.exists():
            make_data(bench.ready_data, bench.mb, bench.seed)
        for name in suites:
            print(f"\n### {name}\n")
            try:
                for number, row in enumerate(SUITES[name](bench)):
                    print(f"| {' | '.join(map(cell, row))} |", flush=True)
                    if number == 0:
                        print("|---" * len(row) + "|")
            except Wrong as fault:
                print(f"\nWRONG: {fault}")
                wrong.append(name)
    if wrong:
        fail(f"wrong output in {', '.join(wrong)}")


def release_build() -> Path:
    subprocess.run([cargo(), "build", "--locked", "--release"], cwd=ROOT, check=True)
    described = [cargo(), "metadata", "--no-deps", "--format-version=1"]
    target = json.loads(subprocess.check_output(described, cwd=ROOT))["target_directory"]
    return Path(target, "release", "scrubline")


if __name__ == "__main__":
    run_main(main)
