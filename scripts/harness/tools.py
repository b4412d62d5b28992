"""Installs Python tools, each from its file in scripts/locks/ into an environment of its own.

`python3 tools.py NAME` installs one and prints its bin folder. This is the only module that runs
on the system's Python, so it keeps to the standard library and to syntax that old versions read.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("SCRUBLINE_TOOLS") or ROOT / ".tools").resolve()


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    sys.exit(f"error: {message}")


def run_main(main: Callable[[], None]) -> None:
    """Runs `main` so that failures and signals unwind it, and its `with` blocks clean up."""
    for stop in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _frame: sys.exit(128 + number))
    try:
        main()
    except subprocess.CalledProcessError as error:
        fail(f"`{' '.join(map(str, error.cmd))}` exited with code {error.returncode}")
    except subprocess.TimeoutExpired as error:
        fail(f"`{' '.join(map(str, error.cmd))}` did not end in {error.timeout:.0f} seconds")


def succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=30).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def install(name: str) -> Path:
    """Returns the tool's bin folder, installing it first unless it matches its lock file."""
    lock_file = ROOT / "scripts" / "locks" / f"{name}.txt"
    home = TOOLS / name
    stamp = home / "installed.txt"
    # An environment holds absolute paths, so one that was moved is installed again.
    wanted = f"{home}\n{lock_file.read_text()}"
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as mutex:
        fcntl.flock(mutex, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            say(f"Installing {name} into {home}")
            shutil.rmtree(home, ignore_errors=True)
            # LocalStack uses Python 3.12 syntax, although its metadata allows older versions.
            create_environment(home, oldest_minor=12 if name == "localstack" else 11)
            pip = [str(home / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
            options = ["--quiet", "--root-user-action=ignore", "--no-compile", "--no-deps"]
            command = [*pip, "install", *options, "--requirement", str(lock_file)]
            subprocess.run(command, check=True, stdout=sys.stderr)
            stamp.write_text(wanted)
    return home / "bin"


def create_environment(home: Path, oldest_minor: int) -> None:
    # Each candidate is run, because being on PATH proves little: pyenv's shims exist for inactive
    # versions too, and Debian packages ensurepip separately.
    probe = f"import ensurepip, sys; sys.exit(sys.version_info < (3, {oldest_minor}))"
    for python in ("python3", "python3.13", "python3.12", "python3.11", "python3.14"):
        if succeeds(python, "-c", probe):
            command = [python, "-m", "venv", str(home)]
            break
    else:
        if not shutil.which("micromamba"):
            fail(
                f"{home.name} needs Python 3.{oldest_minor} or newer with its venv module (the "
                "package python3-venv on Debian and Ubuntu). Put one on PATH, or install "
                "micromamba, which this script then uses to fetch one."
            )
        options = ["--yes", "--quiet", "--prefix", str(home), "--channel", "conda-forge"]
        command = ["micromamba", "create", *options, "python=3.13", "pip"]
    subprocess.run(command, check=True, stdout=sys.stderr)


if __name__ == "__main__":
    run_main(lambda: print(install(sys.argv[1])))
