# A chain: the default policy, and then a Python program of your own.
#
#   export SCRUBLINE_KEY=$(scrubline keygen)
#   scrubline run pipelines/worker.yaml --once
version: 1
sources:
  - name: samples
    type: local
    config:
      path: samples
sinks:
  - name: scrubbed
    type: local
    config:
      path: ${SCRUBLINE_OUT:-out/worker}
connectors:
  - name: default
    source: samples
    sink: scrubbed
    model:
      - transform/default
      - command: [python3, workers/transformer.py]
        fields: [plan, email]    # it is sent nothing else
