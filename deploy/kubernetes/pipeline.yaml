# A stand-in. Replace it with `terraform output -raw pipeline`, or with a file of your own.
version: 1
sources:
  - name: source
    type: s3
    config:
      bucket: example-raw
      path_prefix: incoming/
      trigger:
        type: sqs
        endpoint: https://sqs.us-east-1.amazonaws.com/111122223333/scrubline-inbound
sinks:
  - name: destination
    type: s3
    config:
      bucket: example-clean
      path_prefix: scrubbed/
connectors:
  - name: scrubline
    source: source
    sink: destination
    model: transform/default
