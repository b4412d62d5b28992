"""Compares the AWS calls in src/ with the actions of the role in terraform/role.tf."""

import json
import re
import subprocess
from pathlib import Path

from scrubline import cargo
from tools import ROOT, fail, say

ROLE = ROOT / "terraform" / "role.tf"

WRITE = ["s3:PutObject", "kms:GenerateDataKey"]
# What each SDK operation can need, given how src/ calls it. S3 and SQS call KMS for the caller,
# and a read needs ListBucket to tell a missing object from a refusal.
NEEDS: dict[str, list[str]] = {
    "s3.abort_multipart_upload": ["s3:AbortMultipartUpload"],
    "s3.complete_multipart_upload": [*WRITE, "s3:GetObject", "kms:Decrypt"],
    "s3.create_multipart_upload": [*WRITE, "s3:PutObjectTagging", "kms:Decrypt"],
    "s3.delete_object": ["s3:DeleteObject"],
    "s3.get_bucket_notification_configuration": ["s3:GetBucketNotification"],
    "s3.get_object": ["s3:GetObject", "s3:GetObjectVersion", "s3:ListBucket", "kms:Decrypt"],
    "s3.head_bucket": ["s3:ListBucket"],
    "s3.head_object": ["s3:GetObject", "s3:ListBucket"],
    "s3.list_objects_v2": ["s3:ListBucket"],
    "s3.put_object": [*WRITE, "s3:GetObject", "s3:PutObjectTagging"],
    "s3.upload_part": [*WRITE, "kms:Decrypt"],
    "sqs.change_message_visibility_batch": ["sqs:ChangeMessageVisibility"],
    "sqs.delete_message_batch": ["sqs:DeleteMessage"],
    "sqs.get_queue_attributes": ["sqs:GetQueueAttributes"],
    "sqs.receive_message": ["sqs:ReceiveMessage", "kms:Decrypt"],
    "sqs.send_message_batch": ["sqs:SendMessage", "kms:Decrypt", "kms:GenerateDataKey"],
    "sts.get_caller_identity": [],
}


def sdk_operations() -> dict[str, str]:
    """The service of each operation, from the sources of the SDK crates that Cargo.toml names."""
    command = [cargo(), "metadata", "--locked", "--format-version=1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    ours = next(package for package in packages if package["name"] == "scrubline")
    direct = {entry["name"] for entry in ours["dependencies"] if entry["kind"] is None}
    return {
        module.stem: package["name"].removeprefix("aws-sdk-")
        for package in packages
        if package["name"] in direct and package["name"].startswith("aws-sdk-")
        for module in Path(package["manifest_path"]).parent.glob("src/operation/*.rs")
    }


def calls_in(source: str, operations: dict[str, str]) -> set[str]:
    # Test code may make buckets. An item ends at the first brace that is indented as it is.
    item = r"(?ms)^( *)#\[cfg\(test\)\]\n[^\n]*\{$.*?^\1\}"
    code = re.sub(item, "", source)
    names = re.findall(r"\.(\w+)\(\s*\)|\bClient::(\w+)", code)
    return {f"{operations[name]}.{name}" for pair in names for name in pair if name in operations}


def granted_in(role: str) -> set[str]:
    """Those of `sts` are left out: they say who may take the role, not what it may do."""
    code = re.sub(r"(?m)^\s*#.*", "", role)
    # A string before `=` is the key of a condition.
    actions = re.findall(r'"([a-z0-9-]+:[A-Z*][\w*]*)"(?!\s*=)', code)
    return {action for action in actions if not action.startswith("sts:")}


def mismatches(calls: set[str], granted: set[str]) -> list[str]:
    needed = {action: call for call in sorted(calls) for action in NEEDS.get(call, [])}
    return [
        *(f"{call} is called, but is not listed in NEEDS" for call in sorted(calls - NEEDS.keys())),
        *(f"{needed[action]} needs {action}" for action in sorted(needed.keys() - granted)),
        *(f"no call needs {action}" for action in sorted(granted - needed.keys())),
    ]


def check() -> None:
    operations = sdk_operations()
    files = {path: path.read_text() for path in (ROOT / "src").rglob("*.rs")}
    for_tests = {
        (path.parent if path.stem in ("lib", "mod") else path.with_suffix("")) / f"{name}.rs"
        for path, source in files.items()
        for name in re.findall(r"#\[cfg\(test\)\]\n(?:pub\S* )?mod (\w+);", source)
    }
    sources = (source for path, source in files.items() if path not in for_tests)
    calls = {call for source in sources for call in calls_in(source, operations)}
    granted = granted_in(ROLE.read_text())

    # A check that reads source text could go blind, so it first has to catch planted faults.
    known = mismatches(calls, granted)
    planted_call = calls_in("client\n    .delete_bucket()\n    .send()", operations)
    for faulty_calls, faulty_grants in [
        (calls | planted_call, granted),
        (calls, granted - {"sqs:DeleteMessage"}),
        (calls, granted | granted_in('actions = ["s3:*"]')),
    ]:
        if not known and not mismatches(faulty_calls, faulty_grants):
            fail(f"{Path(__file__).name} no longer notices a planted fault")

    if known:
        fail("\n  ".join([f"src/ and {ROLE.relative_to(ROOT)} disagree:", *known]))
    say(f"The role's {len(granted)} actions match the {len(calls)} operations in src/")
