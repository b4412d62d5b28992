# Records that arrive as SQS messages, into gzip JSON Lines with a folder for each hour of arrival.
#
# `scripts/examples messages` runs it on an emulator.
version: 1
sources:
  - name: clicks
    type: sqs
    config:
      endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}/000000000000/scrubline-clicks
sinks:
  - name: archive
    type: s3
    config:
      bucket: scrubline-archive
      path_prefix: clicks/
      endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}
      mode: batch
      format: json_lines
      compression: gzip
      folder: 2006/01/02/15
      timestamp: received_at
      max_batch_events: 25
connectors:
  - name: default
    source: clicks
    sink: archive
    model: transform/hash
