"""A bucket on MinIO with a queue on MiniStack, and the two services that can consume it."""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from aws import Account
from consumer import SINK
from measure import COLUMNS, ENV, HERE, Bench, Command, ours, own_cpu, require

SOURCE = "raw"
TIMEOUT_SECS = 900


class Servers:
    def __init__(self, s3_url: str, sqs_url: str) -> None:
        # For the consumers. The benchmark's own requests always go the short way.
        self.s3_url, self.sqs_url = s3_url, sqs_url
        self.s3, self.sqs = Account(s3_url).client("s3"), Account(sqs_url).client("sqs")
        for bucket in (SOURCE, SINK):
            self.s3.create_bucket(Bucket=bucket)

    def upload(self, key: str, body: bytes) -> str:
        """Returns the notification that S3 would send."""
        tag = self.s3.put_object(Bucket=SOURCE, Key=key, Body=body)["ETag"].strip('"')
        s3 = {"bucket": {"name": SOURCE}, "object": {"key": key, "size": len(body), "eTag": tag}}
        record = {"eventSource": "aws:s3", "eventName": "ObjectCreated:Put", "s3": s3}
        return json.dumps({"Records": [record]})


class Service:
    """One run of a consumer. Its queue and output prefix are new, so nothing is up to date."""

    def __init__(self, bench: Bench, servers: Servers) -> None:
        self.bench, self.servers, name = bench, servers, uuid.uuid4().hex
        servers.sqs.create_queue(QueueName=name)
        self.queue, self.prefix = f"{servers.sqs_url}/{Account.id}/{name}", f"{name}/"
        self.processes: list[subprocess.Popen[bytes]] = []

    def notify(self, events: list[str]) -> None:
        for start in range(0, len(events), 10):
            batch = enumerate(events[start : start + 10])
            entries = [{"Id": str(n), "MessageBody": event} for n, event in batch]
            self.servers.sqs.send_message_batch(QueueUrl=self.queue, Entries=entries)

    @contextmanager
    def running(self, peer: tuple[int, int] | None) -> Iterator[None]:
        """Runs Scrubline, or the peer with so many processes and pollers, once it has started."""
        commands: list[Command]
        if peer:
            script = HERE / "consumer.py"
            commands = [[sys.executable, script, self.queue, self.prefix, str(peer[1])]] * peer[0]
        else:
            source = {"bucket": SOURCE, "trigger": {"type": "sqs", "endpoint": self.queue}}
            sink = {"bucket": SINK, "path_prefix": self.prefix}
            commands = [ours("run", self.bench.pipeline("s3", source, sink, COLUMNS))]
        env = ENV | Account(self.servers.s3_url).environment()
        env["AWS_ENDPOINT_URL_SQS"] = self.servers.sqs_url
        with ExitStack() as stack:
            log = stack.enter_context((self.bench.work / "service.log").open("w"))
            for command in commands:
                pipe = subprocess.PIPE
                process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=log, env=env)
                self.processes.append(stack.enter_context(process))
                stack.callback(process.kill)
            self.start_up_cpu = 0.0
            if peer:
                for process in self.processes:
                    require(process.stdout and process.stdout.readline(), self.log())
                self.start_up_cpu = self.cpu()
                for process in self.processes:
                    assert process.stdin
                    process.stdin.write(b"\n")
            yield

    def log(self) -> str:
        return f"the consumer failed: {(self.bench.work / 'service.log').read_text()[-600:]}"

    def wait(self, done: Callable[[], bool], pause: float) -> None:
        deadline = time.monotonic() + TIMEOUT_SECS
        while not done():
            if time.monotonic() > deadline or any(p.poll() is not None for p in self.processes):
                require(False, self.log())
            time.sleep(pause)

    def drained(self) -> bool:
        reply = self.servers.sqs.get_queue_attributes(QueueUrl=self.queue, AttributeNames=["All"])
        return all(v == "0" for k, v in reply["Attributes"].items() if "NumberOfMessages" in k)

    def stored(self, key: str) -> bool:
        try:
            self.servers.s3.head_object(Bucket=SINK, Key=self.prefix + key)
        except self.servers.s3.exceptions.ClientError:
            return False
        return True

    def take(self, key: str) -> bytes:
        """Reads an output and removes it."""
        body = self.servers.s3.get_object(Bucket=SINK, Key=self.prefix + key)["Body"].read()
        self.servers.s3.delete_object(Bucket=SINK, Key=self.prefix + key)
        return bytes(body)

    def cpu(self) -> float:
        return sum(own_cpu(process.pid) for process in self.processes) - self.start_up_cpu

    def mib(self, measure: str) -> float:
        """VmHWM is the peak, and VmRSS the present."""
        texts = (Path(f"/proc/{process.pid}/status").read_text() for process in self.processes)
        return sum(int(text.partition(f"{measure}:")[2].split()[0]) for text in texts) / 1024
