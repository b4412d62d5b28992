# Many small objects into a Parquet lake with a folder for each day, and a manifest for each file.
#
# `scripts/examples lake` runs it on an emulator, then `scrubline verify` and pyarrow on the result.
version: 1
sources:
  - name: events
    type: s3
    config:
      bucket: scrubline-events
      glob_filter: "*.jsonl"
      trigger:
        type: sqs
        endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}/000000000000/scrubline-events
      endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}
sinks:
  - name: lake
    type: s3
    config:
      bucket: scrubline-lake
      path_prefix: events/
      endpoint: ${LOCALSTACK_URL:-http://127.0.0.1:4566}
      mode: batch
      format: parquet
      parquet_compression: zstd
      folder: dt=%Y-%m-%d
      row_time_column: ts
      time_zone: Europe/Berlin
      max_batch_age_ms: 60000
      emit_verification_manifest: true
connectors:
  - name: default
    source: events
    sink: lake
