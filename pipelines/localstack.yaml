# Bucket to bucket on LocalStack, or on any emulator of S3 and SQS at LOCALSTACK_URL.
# Credentials come from the environment as usual; an emulator accepts any.
#
# `scripts/demo --localstack` creates the buckets, queue and notification, and runs this file.
version: 1
sources:
  - name: raw
    type: s3
    config:
      bucket: scrubline-raw
      path_prefix: incoming/
      glob_filter: ["*.csv", "*.csv.gz", "*.jsonl"]
      region: us-east-1
      endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}
      trigger:
        type: sqs
        endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}/000000000000/scrubline-inbound
sinks:
  - name: clean
    type: s3
    config:
      bucket: scrubline-clean
      path_prefix: scrubbed/
      region: us-east-1
      endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}
connectors:
  - name: default
    source: raw
    sink: clean
    model: transform/default
