"""Checks terraform/, in a copy, with no AWS account and no download of providers."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import aws_calls
import conda
import emulators
from aws import NOTIFICATION_TIMEOUT_SECS, Account, isolated_environment
from samples import CUSTOMERS, check_scrubbed
from scrubline import RUN_TIMEOUT_SECS, binary
from tools import ROOT, fail, run_main, say

TIMEOUT_SECS = 900


@dataclass(frozen=True)
class Workspace:
    """A copy of terraform/ at `module`, and an environment that leads to the provider."""

    module: Path
    env: dict[str, str]

    def run(self, folder: Path, *command: str) -> None:
        say(f"{folder.relative_to(self.module.parent)}: {' '.join(command)}")
        subprocess.run(command, cwd=folder, env=self.env, check=True, timeout=TIMEOUT_SECS)

    def read(self, folder: Path, *command: str) -> str:
        return subprocess.check_output(
            command, cwd=folder, env=self.env, text=True, timeout=TIMEOUT_SECS
        )

    def init(self, folder: Path, program: str = "terraform") -> None:
        (folder / ".terraform.lock.hcl").unlink(missing_ok=True)
        self.read(folder, program, "init", "-backend=false")

    def examples(self) -> list[Path]:
        return sorted((self.module / "examples").iterdir())


def prepare(scratch: Path) -> Workspace:
    programs = conda.install("terraform")
    module, mirror, settings = scratch / "terraform", scratch / "mirror", scratch / "terraformrc"
    leftovers = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
    shutil.copytree(ROOT / "terraform", module, ignore=leftovers)
    settings.write_text(
        f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n'
    )
    inherited = isolated_environment().items()
    env = {name: value for name, value in inherited if not name.startswith("TF_")} | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "CHECKPOINT_DISABLE": "1",
        "TF_CLI_CONFIG_FILE": str(settings),
        "TF_IN_AUTOMATION": "1",
        "TF_INPUT": "0",
        "TFLINT_DISABLE_VERSION_CHECK": "1",
    }
    workspace = Workspace(module, env)

    # Each program knows the provider by an address of its own, and follows no linked folder.
    [provider] = (programs.parent / "plugins").glob("*/hashicorp/aws")
    mirror.mkdir()
    for program in ("terraform", "tofu"):
        required = workspace.read(module / "modules" / "bucket", program, "providers")
        [address] = re.findall(r"provider\[(.+?)\]", required)
        shutil.copytree(provider, mirror / address, copy_function=os.symlink)
    return workspace


def lint(workspace: Workspace) -> None:
    module = workspace.module
    workspace.run(module, "terraform", "fmt", "-check", "-diff", "-recursive")
    # Between them the examples use every module.
    for program in ("tofu", "terraform"):
        for folder in [module, *workspace.examples()]:
            workspace.init(folder, program)
            workspace.run(folder, program, "validate", "-no-tests")
    workspace.run(module, "tflint", "--recursive", f"--config={module / '.tflint.hcl'}")


def test(workspace: Workspace) -> None:
    workspace.init(workspace.module)
    workspace.run(workspace.module, "terraform", "test")


def calls(_workspace: Workspace) -> None:
    aws_calls.check()


def localstack(workspace: Workspace) -> None:
    binary()
    example = workspace.module / "examples" / "localstack"
    workspace.init(example)
    # The module uses more services than the emulator starts with. This starts them on first use.
    with patch.dict(os.environ, STRICT_SERVICE_LOADING="0"), emulators.localstack() as endpoint:
        account = Account(endpoint)
        workspace = Workspace(workspace.module, workspace.env | {"AWS_ENDPOINT_URL": endpoint})
        keys = set()
        for via in ("direct", "eventbridge"):
            inputs = [f"-var=endpoint={endpoint}", f"-var=notification_via={via}"]
            say(f"Applying the LocalStack example with {via} notification")
            applied = workspace.read(example, "terraform", "apply", "-auto-approve", *inputs)
            say(re.findall(r"Apply complete[^\x1b\n]*", applied)[0])
            keys.add(use_pipeline(workspace, example, account, f"{via}.csv"))
            expect_empty_plan(workspace, example, inputs)
        if len(keys) > 1:
            fail("the second apply changed the key")
        # Stopping the emulator is all the clean-up there is: `destroy` waits minutes for a queue.


def use_pipeline(workspace: Workspace, example: Path, account: Account, name: str) -> str:
    """Sends one file through what Terraform made, and returns the key that it generated."""
    shown = json.loads(workspace.read(example, "terraform", "output", "-json"))
    outputs: dict[str, str] = {output: entry["value"] for output, entry in shown.items()}
    s3, sqs, secrets = map(account.client, ["s3", "sqs", "secretsmanager"])

    key: str = secrets.get_secret_value(SecretId=outputs["key_secret_arn"])["SecretString"]
    if any(key in state.read_text() for state in example.glob("*.tfstate*")):
        fail("the key is in Terraform's state")

    def messages() -> int:
        reply = sqs.get_queue_attributes(QueueUrl=outputs["queue_url"], AttributeNames=["All"])
        counts = reply["Attributes"].items()
        return sum(int(count) for kind, count in counts if kind.startswith("ApproximateNumber"))

    sqs.purge_queue(QueueUrl=outputs["queue_url"])  # It may hold S3's test event.
    for folder in ("elsewhere", "incoming"):
        s3.put_object(Bucket="scrubline-raw", Key=f"{folder}/{name}", Body=CUSTOMERS)
    deadline = time.monotonic() + NOTIFICATION_TIMEOUT_SECS
    while not messages():
        if time.monotonic() > deadline:
            fail(f"the event of incoming/{name} did not reach the queue")
        time.sleep(0.1)

    # With no endpoint or region in the environment, the file has to be enough.
    pipeline = example / "pipeline.yaml"
    pipeline.write_text(outputs["pipeline"])
    if outputs["pipeline"].count(account.endpoint) != 3:
        fail("the pipeline file does not lead source, queue and sink to the emulator")
    secret_settings = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    env = isolated_environment() | secret_settings | {"SCRUBLINE_KEY": key}
    command: list[str | Path] = [binary(), "run", pipeline, "--once"]
    subprocess.run(command, env=env, check=True, timeout=RUN_TIMEOUT_SECS)

    written = s3.get_object(Bucket="scrubline-clean", Key=f"scrubbed/{name}")
    check_scrubbed({name: written["Body"].read()}, {name: CUSTOMERS})
    if written.get("ServerSideEncryption") != "aws:kms":
        fail(f"scrubbed/{name} is not encrypted with KMS")
    if left := messages():
        fail(f"{left} messages are left in the queue")
    return key


def expect_empty_plan(workspace: Workspace, example: Path, inputs: list[str]) -> None:
    try:
        workspace.read(example, "terraform", "plan", "-detailed-exitcode", *inputs)
    except subprocess.CalledProcessError as error:
        fail(f"a second plan is not empty:\n{error.output}")
    say("A second plan is empty")


CHECKS: dict[str, Callable[[Workspace], None]] = {
    "calls": calls,
    "lint": lint,
    "test": test,
    "localstack": localstack,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/check-terraform", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only: {', '.join(CHECKS)}")
    names = parser.parse_args().names or list(CHECKS)
    if unknown := set(names) - CHECKS.keys():
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(prefix="scrubline-") as scratch:
        workspace = prepare(Path(scratch))
        for name in names:
            CHECKS[name](workspace)
            say(f"{name}: ok")


if __name__ == "__main__":
    run_main(main)
