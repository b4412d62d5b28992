"""Runs three replicas on MinIO and MiniStack's SQS, kills them and breaks their connections.

It passes if the queue empties, every output is the right copy of its source's last version, and no
log holds a planted value. One replica is never killed, to show its memory over the whole run.
Needs Linux. SCRUBLINE_BIN names a binary to use in place of a fresh build.
"""

import argparse
import hashlib
import hmac
import json
import random
import re
import subprocess
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from aws import Account
from emulators import minio, ministack
from fault_proxy import Fault, fault_proxy
from scrubline import binary, key
from tools import fail, run_main, say

SOURCE, SINK = "soak-raw", "soak-clean"
PLANTED = "planted"
LEASE_SECS = 3
MEMORY_BUDGET_MIB = 128
# The budget covers buffers alone. The rest is for code, word lists, stacks and the allocator.
MEMORY_LIMIT_MIB = MEMORY_BUDGET_MIB + 128
# The output exceeds one part of 8 MiB.
LARGE_ROWS = 200_000
OBJECTS_PER_STEP = 10


@dataclass(frozen=True)
class Plan:
    objects: int
    large: int
    kills: int
    backlog: int
    stall_secs: int
    limit_secs: int


# Only the full run has stalls that outlast Scrubline's time limits.
FULL = Plan(objects=10_000, large=5, kills=100, backlog=500, stall_secs=35, limit_secs=1200)
SHORT = Plan(objects=400, large=1, kills=10, backlog=100, stall_secs=2, limit_secs=180)


def pipeline(s3_url: str, queue_url: str) -> dict[str, Any]:
    trigger = {"type": "sqs", "endpoint": queue_url, "visibility_timeout_secs": LEASE_SECS}
    source = {"bucket": SOURCE, "endpoint": s3_url, "trigger": trigger}
    policy = {"version": 1, "rules": [{"fields": ["email"], "action": "hash", "length": 32}]}
    return {
        "version": 1,
        "sources": [{"name": "raw", "type": "s3", "config": source}],
        "sinks": [{"name": "clean", "type": "s3", "config": {"bucket": SINK, "endpoint": s3_url}}],
        "connectors": [{"name": "soak", "source": "raw", "sink": "clean", "model": policy}],
    }


def content(number: int, version: int, rows: int) -> tuple[bytes, bytes]:
    """An object and its right output, which is worked out here without Scrubline."""

    def table(email: str, mention: str) -> bytes:
        lines = (f"r{row},v{version},{email},please write to {mention}\n" for row in range(rows))
        return f"row,version,email,note\n{''.join(lines)}".encode()

    email = f"{PLANTED}.{number}.{version}@corp.test"
    token = hmac.new(key().encode(), email.encode(), "sha256").hexdigest()[:32]
    return table(email, f"{PLANTED}.other@corp.test"), table(token, "<EMAIL_ADDRESS>")


def md5(body: bytes) -> str:
    return hashlib.md5(body, usedforsecurity=False).hexdigest()


class Replica:
    def __init__(self, file: Path, log: Path, env: dict[str, str]) -> None:
        options = ["--threads=2", f"--memory-mib={MEMORY_BUDGET_MIB}", "--log-level=trace"]
        self.command = [str(binary()), "run", str(file), *options]
        self.log, self.env, self.peak_mib = log, env, 0
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def measure(self) -> int:
        """Notes the peak of its resident memory, and gives the present figure, in MiB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        kib = dict(re.findall(r"(VmHWM|VmRSS):\s+(\d+)", status))
        if not kib:
            fail(f"a replica ended by itself:\n{self.log.read_text(errors='replace')[-4000:]}")
        self.peak_mib = max(self.peak_mib, int(kib["VmHWM"]) >> 10)
        return int(kib["VmRSS"]) >> 10

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Soak:
    """The producer and the judge. Its own requests go around the proxies."""

    def __init__(self, plan: Plan, s3_url: str, sqs_url: str) -> None:
        self.plan, self.started = plan, time.monotonic()
        self.s3, self.sqs = Account(s3_url).client("s3"), Account(sqs_url).client("sqs")
        for bucket in (SOURCE, SINK):
            self.s3.create_bucket(Bucket=bucket)
        self.queue_url: str = self.sqs.create_queue(QueueName="soak")["QueueUrl"]
        # By key, the digest of the right output of each version, oldest first.
        self.expected: dict[str, list[str]] = {}
        self.large = range(0, plan.objects, plan.objects // plan.large)
        self.overwritten: set[int] = set()

    def put(self, number: int) -> str:
        """Stores an object's next version, and gives its notification."""
        name = f"{number % 100}/part {number}.csv"
        versions = self.expected.setdefault(name, [])
        rows = LARGE_ROWS if number in self.large else 1 + number % 50
        body, output = content(number, len(versions), rows)
        self.s3.put_object(Bucket=SOURCE, Key=name, Body=body)
        versions.append(md5(output))
        where = {"bucket": {"name": SOURCE}, "object": {"key": quote_plus(name, safe="/")}}
        record = {"eventVersion": "2.1", "eventSource": "aws:s3", "eventName": "ObjectCreated:Put"}
        return json.dumps({"Records": [record | {"s3": where}]})

    def pick_overwrites(self, reads: deque[str]) -> set[int]:
        """Objects that a replica has just read, so that its write races with the next version."""
        paths = " ".join(reads.popleft() for _ in range(len(reads)))
        numbers = [int(number) for number in re.findall(r"%20(\d+)\.csv", paths)]
        picked = {*numbers[-2:], *(n for n in numbers if n in self.large)} - self.overwritten
        self.overwritten |= picked
        return picked

    def send(self, bodies: list[str]) -> None:
        for start in range(0, len(bodies), 10):
            batch = enumerate(bodies[start : start + 10])
            entries = [{"Id": str(index), "MessageBody": body} for index, body in batch]
            if self.sqs.send_message_batch(QueueUrl=self.queue_url, Entries=entries).get("Failed"):
                fail("the queue refused a notification")

    def messages(self) -> int:
        reply = self.sqs.get_queue_attributes(QueueUrl=self.queue_url, AttributeNames=["All"])
        counts = reply["Attributes"].items()
        return sum(int(count) for name, count in counts if "NumberOfMessages" in name)

    def wait_for_backlog(self, most: int, replicas: list[Replica]) -> None:
        while (left := self.messages()) > most:
            if time.monotonic() - self.started > self.plan.limit_secs:
                fail(f"{left} messages are left after {self.plan.limit_secs} seconds")
            for replica in replicas:
                replica.measure()
            time.sleep(0.1)

    def run(self, replicas: list[Replica], reads: deque[str]) -> list[int]:
        """Gives the memory of the replica that lives, at each tenth of the objects."""
        survivor, *victims = replicas
        memory = []
        with ThreadPoolExecutor(4) as pool:
            for start in range(0, self.plan.objects, OBJECTS_PER_STEP):
                done = start + OBJECTS_PER_STEP
                numbers = [*self.pick_overwrites(reads), *range(start, done)]
                events = list(pool.map(self.put, numbers))
                events.append(random.choice(events))
                random.shuffle(events)
                self.send(events)
                # Kills are paced by uploads, so uploads must not run far ahead of the work.
                self.wait_for_backlog(self.plan.backlog, replicas)
                if done % (self.plan.objects // self.plan.kills) == 0:
                    victim = random.choice(victims)
                    victim.measure()
                    victim.kill()
                    victim.start()
                if done % (self.plan.objects // 10) == 0:
                    memory.append(survivor.measure())
                    say(f"{done} objects sent, {self.messages()} messages in the queue")
        self.wait_for_backlog(0, replicas)
        return memory

    def judge(self) -> dict[str, list[str]]:
        """The keys that are not as they should be, by what is the matter."""
        found = {}
        for page in self.s3.get_paginator("list_objects_v2").paginate(Bucket=SINK):
            for entry in page.get("Contents", []):
                # The ETag is the content's MD5, except after a multipart upload.
                digest = entry["ETag"].strip('"')
                if "-" in digest:
                    digest = md5(self.s3.get_object(Bucket=SINK, Key=entry["Key"])["Body"].read())
                found[entry["Key"]] = digest
        known = self.expected
        return {
            "lost": [name for name in known if name not in found],
            "wrong": [name for name in found if found[name] not in known.get(name, [])],
            "stale": [name for name in known if found.get(name) in known[name][:-1]],
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--short", action="store_true", help="400 objects and 10 kills")
    plan = SHORT if parser.parse_args().short else FULL
    secret = key()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scrubline-")))
        s3_url, sqs_url = stack.enter_context(minio()), stack.enter_context(ministack())
        s3, sqs = (stack.enter_context(fault_proxy(u, plan.stall_secs)) for u in (s3_url, sqs_url))
        soak = Soak(plan, s3_url, sqs_url)
        file = scratch / "pipeline.yaml"
        file.write_text(json.dumps(pipeline(s3.url, soak.queue_url.replace(sqs_url, sqs.url))))
        env = Account(sqs.url).environment() | {"SCRUBLINE_KEY": secret}
        replicas = []
        for number in range(3):
            replicas.append(Replica(file, scratch / f"{number}.log", env))
            stack.callback(replicas[-1].kill)

        memory = soak.run(replicas, s3.reads)
        for replica in replicas:
            replica.measure()
            replica.kill()
        problems = soak.judge()
        log = [line for replica in replicas for line in replica.log.read_text().splitlines()]
        problems["leaks in logs"] = [line for line in log if PLANTED in line or secret in line]
        problems["panics"] = [line for line in log if "panicked" in line]
        injected = s3.injected + sqs.injected
        problems["faults never injected"] = [fault for fault in Fault if not injected[fault]]
        peaks = [replica.peak_mib for replica in replicas]
        problems["replicas over the memory limit"] = [
            f"{peak} MiB" for peak in peaks if peak > MEMORY_LIMIT_MIB
        ]

        print(f"{plan.objects} objects, {plan.large} large, {len(soak.overwritten)} overwritten")
        print(f"{plan.kills} kills; queue empty after {time.monotonic() - soak.started:.0f} s")
        print("Faults:", "; ".join(f"{fault}: {injected[fault]}" for fault in Fault))
        print(f"Peak memory of each replica, MiB: {peaks}")
        print(f"Memory of the first, never killed, at each tenth, MiB: {memory}")
        print(f"Log lines: {len(log)}")
        print("; ".join(f"{kind}: {len(cases)}" for kind, cases in problems.items()))
        if examples := {kind: cases[:5] for kind, cases in problems.items() if cases}:
            fail(json.dumps(examples, indent=2))


if __name__ == "__main__":
    run_main(main)
