"""Installs programs from conda-forge, each group into an environment of its own.

`python3 conda.py NAME` installs one group and prints its bin folder.
"""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from tools import TOOLS, fail, run_main, say

PACKAGES = {
    "cargo-deny": ["cargo-deny=0.19.0"],
    "containers": [
        "docker-compose=5.5.1",
        "etcd",
        "kubernetes-client=1.34.3",
        "kubernetes-server=1.34.3",
    ],
    "minio": ["minio-server=2025.01.20.14.49.07"],
    "terraform": [
        "opentofu=1.11.5",
        "terraform=1.15.5",
        "terraform-provider-aws=6.46.0",
        "tflint=0.62.1",
    ],
}


def install(name: str) -> Path:
    """Returns the group's bin folder, installing it first unless it matches its list."""
    home = TOOLS / name
    stamp = home / "installed.txt"
    wanted = "\n".join([str(home), *PACKAGES[name]])
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as mutex:
        fcntl.flock(mutex, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            if not shutil.which("micromamba"):
                fail(f"micromamba is not on PATH, and is needed for {', '.join(PACKAGES[name])}")
            say(f"Installing {name} into {home}")
            shutil.rmtree(home, ignore_errors=True)
            options = ["--yes", "--quiet", "--prefix", str(home), "--channel", "conda-forge"]
            command = ["micromamba", "create", *options, *PACKAGES[name]]
            subprocess.run(command, check=True, stdout=sys.stderr)
            stamp.write_text(wanted)
    return home / "bin"


if __name__ == "__main__":
    run_main(lambda: print(install(sys.argv[1])))
