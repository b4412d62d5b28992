version: 1
sources:
  - name: my_s3_source
    type: s3
    config:
      bucket: my-connector-source
      path_prefix: sandbox
      glob_filter: "*.csv"
      trigger:
        type: sqs
        endpoint: https://sqs.us-east-2.amazonaws.com/123456789012/s3-connector-inbound
sinks:
  - name: my_s3_sink
    type: s3
    config:
      bucket: my-connector-destination
      path_prefix: output/sandbox
connectors:
  - name: default
    version: dev          # a label, shown in logs and reports
    max_active: 1         # objects in progress; when absent, enough to keep every core busy
    source: my_s3_source
    sink: my_s3_sink      # or a list
    model: transform/default
