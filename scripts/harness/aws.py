"""Buckets and queues on an emulator, and an environment that keeps real AWS accounts out of it."""

import json
import os
import time
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import botocore.session
from botocore.config import Config

from tools import fail

NOTIFICATION_TIMEOUT_SECS = 30
SECRET_KEY = "testtest"  # MinIO wants eight characters.


def isolated_environment() -> dict[str, str]:
    """This process's environment, less the user's AWS settings and Scrubline key."""
    private = ("AWS_", "SCRUBLINE_KEY")
    env = {name: value for name, value in os.environ.items() if not name.startswith(private)}
    no_proxy = ",".join(filter(None, ["127.0.0.1", env.get("no_proxy") or env.get("NO_PROXY")]))
    return env | {
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }


@dataclass(frozen=True)
class Account:
    """One account and region of the emulator at `endpoint`."""

    endpoint: str
    id: str = "000000000000"
    region: str = "us-east-1"

    def environment(self) -> dict[str, str]:
        return isolated_environment() | {
            "AWS_ENDPOINT_URL": self.endpoint,
            # Both emulators take a 12-digit access key id as the account id.
            "AWS_ACCESS_KEY_ID": self.id,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": self.region,
            "AWS_DEFAULT_REGION": self.region,
        }

    def client(self, service: str) -> Any:
        # botocore reads its profile and credentials from os.environ, even when given others.
        with patch.dict(os.environ, self.environment(), clear=True):
            config = Config(s3={"addressing_style": "path"})
            session = botocore.session.Session()
            return session.create_client(service, endpoint_url=self.endpoint, config=config)


class Stack:
    """Creates a source bucket that notifies a queue, its dead-letter queue, and a sink bucket."""

    def __init__(self, account: Account, *, source: str, sink: str, queue: str) -> None:
        self.account = account
        self.source = source
        self.sink = sink
        self.s3 = account.client("s3")
        self.sqs = account.client("sqs")

        self.create_bucket(source)
        self.create_bucket(sink)
        self.dead_letter_url, dead_letter_arn = self.create_queue(f"{queue}-dead-letter")
        redrive = json.dumps({"deadLetterTargetArn": dead_letter_arn, "maxReceiveCount": 5})
        self.queue_url, queue_arn = self.create_queue(queue, RedrivePolicy=redrive)
        rule = {"QueueArn": queue_arn, "Events": ["s3:ObjectCreated:*"]}
        self.s3.put_bucket_notification_configuration(
            Bucket=source, NotificationConfiguration={"QueueConfigurations": [rule]}
        )
        self.wait_for_messages(1)  # S3 announces a new notification with a test event.

    def create_bucket(self, name: str) -> None:
        region = self.account.region
        # S3 refuses to be told its default region.
        location = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        self.s3.create_bucket(Bucket=name, **({} if region == "us-east-1" else location))

    def create_queue(self, name: str, **attributes: str) -> tuple[str, str]:
        """Returns the queue's URL and ARN."""
        url = self.sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        return url, self.queue_attributes(url)["QueueArn"]

    def queue_attributes(self, url: str) -> dict[str, str]:
        reply = self.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
        return dict(reply["Attributes"])

    def upload(self, objects: dict[str, bytes]) -> None:
        """Stores source objects and waits for their events, which `run --once` would not do."""
        expected = self.messages() + len(objects)
        for key, body in objects.items():
            self.s3.put_object(Bucket=self.source, Key=key, Body=body)
        self.wait_for_messages(expected)

    def written(self) -> dict[str, bytes]:
        """Everything in the sink bucket, by key."""
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.sink)
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        return {key: self.s3.get_object(Bucket=self.sink, Key=key)["Body"].read() for key in keys}

    def messages(self) -> int:
        """How many messages are not yet deleted: waiting, leased, delayed or dead."""
        return sum(
            int(value)
            for url in (self.queue_url, self.dead_letter_url)
            for name, value in self.queue_attributes(url).items()
            if name.startswith("ApproximateNumberOfMessages")
        )

    def wait_for_messages(self, count: int) -> None:
        deadline = time.monotonic() + NOTIFICATION_TIMEOUT_SECS
        while self.messages() < count:
            if time.monotonic() > deadline:
                fail(f"the events of {self.source} did not reach {self.queue_url}")
            time.sleep(0.1)
