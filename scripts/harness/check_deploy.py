"""Checks deploy/ and scripts/push-image, as far as that goes with no Docker engine or cluster."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import conda
from aws import isolated_environment
from emulators import HOST, START_TIMEOUT_SECS, free_port
from samples import CUSTOMERS, check_scrubbed
from scrubline import binary
from tools import ROOT, fail, run_main, say

DEPLOY = ROOT / "deploy"
DEFAULT_GRACE_SECS = 25
CLEAN_UP_SECS = 4
# In tenths, on the scale of `systemd-analyze security`, where a unit with no sandbox gets 96.
MAX_EXPOSURE = 15


def read(*command: str | Path, **options: Any) -> str:
    return str(subprocess.check_output(command, text=True, timeout=300, **options))


def check_command(arguments: list[str], grace_secs: int, stop_secs: int) -> None:
    """Fails unless the binary takes these arguments, and has time to drain before it is killed."""
    # Arguments are read in order, so help is reached only if all before it are known.
    read(binary(), *arguments, "--help")
    if stop_secs <= grace_secs + CLEAN_UP_SECS:
        fail(f"a stop time of {stop_secs} s cuts short a grace of {grace_secs} s and its clean-up")


def image(scratch: Path) -> None:
    """Runs the binary among the image's files alone, as the image's user."""
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    [rust] = re.findall(r'(?m)^rust-version = "(.+)"', (ROOT / "Cargo.toml").read_text())
    if f"FROM rust:{rust}-" not in dockerfile:
        fail(f"the Dockerfile does not build with Rust {rust}, which Cargo.toml asks for")
    if os.geteuid() != 0:
        say("The image's files are not tried, because chroot needs root")
        return
    [user] = re.findall(r"(?m)^USER (.+)", dockerfile)
    [entrypoint] = map(json.loads, re.findall(r"(?m)^ENTRYPOINT (.+)", dockerfile))
    root = scratch / "image"
    read(DEPLOY / "image-root", binary(), root)
    (root / "customers.csv").write_bytes(CUSTOMERS)
    (root / "customers.csv").chmod(0o644)
    inside = [shutil.which("chroot") or "chroot", f"--userspec={user}", str(root), *entrypoint]
    env = {"SCRUBLINE_KEY": read(*inside, "keygen", env={}).strip()}
    read(*inside, "transform", "/customers.csv", "-o", "/tmp/out.csv", env=env)
    check_scrubbed({"out": (root / "tmp" / "out.csv").read_bytes()}, {"out": CUSTOMERS})


def push(scratch: Path) -> None:
    """Runs scripts/push-image against stand-ins for `docker` and `aws`."""
    log, repository = scratch / "calls", "example.com/scrubline"
    digest = f"{repository}@sha256:{'0' * 64}"
    answers = {
        "aws": f'describe-repositories) echo "$EXISTING";; create-repository) echo {repository};;',
        "docker": f"inspect) echo {digest};; --username) cat;; *) echo progress;;",
    }
    for program, cases in answers.items():
        script = f'#!/bin/sh\necho "$1 $2" >>"{log}"\ncase $2 in {cases} esac\n'
        (scratch / program).write_text(script)
        (scratch / program).chmod(0o755)
    path = f"{scratch}{os.pathsep}{os.environ['PATH']}"
    for arguments, existing, creates in [
        ([repository], "", False),
        (["--ecr", "scrubline"], repository, False),
        (["--ecr", "scrubline"], "", True),
    ]:
        log.write_text("")
        env = isolated_environment() | {"PATH": path, "EXISTING": existing}
        printed = read(ROOT / "scripts/push-image", *arguments, env=env, stderr=subprocess.DEVNULL)
        calls = log.read_text()
        is_pushed = printed == f"{digest}\n" and f"push {repository}:" in calls
        if not is_pushed or ("create-repository" in calls) != creates:
            fail(f"push-image {' '.join(arguments)} printed {printed!r} after:\n{calls}")


def compose(_scratch: Path) -> None:
    program = conda.install("containers") / "docker-compose"
    file = DEPLOY / "compose.localstack.yaml"
    if read(program, "--file", file, "config", "--services").split() != ["localstack"]:
        fail("with no profile, Compose must start LocalStack alone, as the demo expects")
    shown = read(program, "--file", file, "--profile=worker", "config", "--format=json")
    services = json.loads(shown)["services"]
    if any(port["host_ip"] != HOST for service in services.values() for port in service["ports"]):
        fail("Compose must publish ports on loopback only")
    worker = services["scrubline"]
    stop_secs = int(worker["stop_grace_period"].removesuffix("s"))
    check_command(worker["command"], DEFAULT_GRACE_SECS, stop_secs)
    read(binary(), "validate", worker["volumes"][0]["source"])


def systemd(scratch: Path) -> None:
    text = (DEPLOY / "systemd" / "scrubline.service").read_text()
    # `verify` wants the program to exist.
    unit = scratch / "scrubline.service"
    unit.write_text(text.replace("/usr/local/bin/scrubline", str(binary())))
    # It only warns of a setting that it does not know.
    remarks = read("systemd-analyze", "verify", unit, stderr=subprocess.STDOUT)
    if unit.name in remarks:
        fail(remarks)
    rating = read(
        "systemd-analyze", "security", "--offline=yes", f"--threshold={MAX_EXPOSURE}", unit
    )
    say(rating.strip().splitlines()[-1])

    [command] = re.findall(r"(?m)^ExecStart=(.+)", text)
    [grace_secs] = re.findall(r"(?m)^Environment=SCRUBLINE_GRACE_SECS=(\d+)", text)
    [stop_secs] = re.findall(r"(?m)^TimeoutStopSec=(\d+)", text)
    check_command(shlex.split(command)[1:], int(grace_secs), int(stop_secs))


def kubernetes(scratch: Path) -> None:
    """Has a real API server, with no nodes, judge the manifests. It does not know KEDA's kinds."""
    folder = DEPLOY / "kubernetes"
    read(binary(), "validate", folder / "pipeline.yaml")
    with api_server(scratch) as kubectl:
        documents = read(*kubectl, "kustomize", folder).split("\n---\n")
        built_in = "\n---\n".join(text for text in documents if "apiVersion: keda.sh/" not in text)
        # A pod that breaks the namespace's security standard is only a warning on its Deployment.
        strictly = ["--validate=strict", "--warnings-as-errors"]
        read(*kubectl, "apply", *strictly, "--filename=-", input=built_in)
        shown = read(*kubectl, "get", "deployment/scrubline", "-n", "scrubline", "--output=json")
    pod = json.loads(shown)["spec"]["template"]["spec"]
    [container] = pod["containers"]
    env = {entry["name"]: entry.get("value") for entry in container["env"]}
    grace_secs = int(env["SCRUBLINE_GRACE_SECS"])
    check_command(container["args"], grace_secs, pod["terminationGracePeriodSeconds"])


@contextmanager
def api_server(scratch: Path) -> Iterator[list[str]]:
    """Runs Kubernetes' API server on loopback, and yields the start of a kubectl command for it."""
    programs = conda.install("containers")
    store, peer = (f"http://{HOST}:{free_port()}" for _ in range(2))
    port, token = free_port(), os.urandom(16).hex()
    (scratch / "tokens.csv").write_text(f"{token},check,check,system:masters\n")
    read("openssl", "genrsa", "-out", scratch / "signing.pem", "2048")
    etcd = [
        str(programs / "etcd"),
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    server = [
        str(programs / "kube-apiserver"),
        f"--etcd-servers={store}",
        f"--bind-address={HOST}",
        f"--advertise-address={HOST}",
        f"--secure-port={port}",
        "--endpoint-reconciler-type=none",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=check",
        "--service-account-key-file=signing.pem",
        "--service-account-signing-key-file=signing.pem",
    ]
    kubectl = [
        str(programs / "kubectl"),
        f"--kubeconfig={os.devnull}",
        f"--cache-dir={scratch / 'cache'}",
        f"--server=https://{HOST}:{port}",
        f"--certificate-authority={scratch / 'apiserver.crt'}",
        f"--token={token}",
    ]
    log = scratch / "servers.log"
    with log.open("wb") as output:
        servers = [
            subprocess.Popen(command, cwd=scratch, env={}, stdout=output, stderr=output)
            for command in (etcd, server)
        ]
    try:
        deadline = time.monotonic() + START_TIMEOUT_SECS
        while subprocess.run([*kubectl, "get", "--raw=/readyz"], capture_output=True).returncode:
            if any(each.poll() is not None for each in servers) or time.monotonic() > deadline:
                fail(f"the API server did not start:\n{log.read_text(errors='replace')[-4000:]}")
            time.sleep(0.5)
        yield kubectl
    finally:
        for each in servers:
            each.kill()
            each.wait()


CHECKS: dict[str, Callable[[Path], None]] = {
    "image": image,
    "push": push,
    "compose": compose,
    "systemd": systemd,
    "kubernetes": kubernetes,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/check-deploy", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only: {', '.join(CHECKS)}")
    names = parser.parse_args().names or list(CHECKS)
    if unknown := set(names) - CHECKS.keys():
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="scrubline-") as scratch:
            CHECKS[name](Path(scratch))
        say(f"{name}: ok")


if __name__ == "__main__":
    run_main(main)
