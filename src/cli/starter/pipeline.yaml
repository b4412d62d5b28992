version: 1

sources:
  - name: inbox
    type: local
    config:
      path: in
  # To watch a bucket instead:
  # - name: inbox
  #   type: s3
  #   config:
  #     bucket: my-source
  #     path_prefix: raw/
  #     trigger:
  #       type: sqs
  #       endpoint: https://sqs.us-east-2.amazonaws.com/123456789012/inbound

sinks:
  - name: clean
    type: local
    config:
      path: out

connectors:
  - name: default
    source: inbox
    sink: clean
    model: policy.yaml
