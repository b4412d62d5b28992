"""The peer on the real path: boto3 and Polars doing the columns job for a queue's objects.

consumer.py QUEUE_URL SINK_PREFIX POLLERS prints a line when it is ready, and starts when it reads
one. Each poller takes ten messages at a time, and deletes them together once they are stored.
"""

import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote_plus

import boto3
from botocore.config import Config

from peers import columns, polars

SINK = "clean"
LARGE = 8 << 20  # Above this, boto3 moves an object in parallel parts.


def main(queue: str, prefix: str, pollers: int) -> None:
    pl, config = polars(), Config(max_pool_connections=64, s3={"addressing_style": "path"})
    s3 = boto3.client("s3", config=config)
    sqs = boto3.client("sqs", endpoint_url=queue.rsplit("/", 2)[0], config=config)
    job = columns(pl.LazyFrame(schema=dict.fromkeys(["email", "ssn", "card", "dob"], pl.String)))
    job.collect()  # Loads the plug-in.

    def handle(message: dict[str, Any]) -> None:
        for record in json.loads(message["Body"])["Records"]:
            bucket, entry = record["s3"]["bucket"]["name"], record["s3"]["object"]
            key, source, output = unquote_plus(entry["key"]), io.BytesIO(), io.BytesIO()
            if entry["size"] > LARGE:
                s3.download_fileobj(bucket, key, source)
                source.seek(0)
                columns(pl.scan_csv(source, infer_schema=False)).sink_csv(output)
                output.seek(0)
                s3.upload_fileobj(output, SINK, prefix + key)
            else:
                body = s3.get_object(Bucket=bucket, Key=key)["Body"].read()
                columns(pl.scan_csv(body, infer_schema=False)).collect().write_csv(output)
                s3.put_object(Bucket=SINK, Key=prefix + key, Body=output.getvalue())

    def poll() -> None:
        while True:
            reply = sqs.receive_message(
                QueueUrl=queue, MaxNumberOfMessages=10, WaitTimeSeconds=20, VisibilityTimeout=600
            )
            if messages := reply.get("Messages"):
                list(handlers.map(handle, messages))
                done = [
                    {"Id": m["MessageId"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages
                ]
                sqs.delete_message_batch(QueueUrl=queue, Entries=done)

    print("ready", flush=True)
    sys.stdin.readline()
    with ThreadPoolExecutor(4 * pollers) as handlers, ThreadPoolExecutor(pollers) as loops:
        for loop in [loops.submit(poll) for _ in range(pollers)]:
            loop.result()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
