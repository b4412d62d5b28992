# Standard input into a folder of CSV files, with no service. Any program can feed it:
#
#   export SCRUBLINE_KEY=$(scrubline keygen)
#   scrubline run pipelines/stdin.yaml < pipelines/samples/customers.csv
version: 1
sources:
  - name: pipe
    type: stdin
sinks:
  - name: export
    type: local
    config:
      path: ${SCRUBLINE_OUT:-out}
      mode: batch
      format: csv
      max_batch_events: 100000
connectors:
  - name: default
    source: pipe
    sink: export
