# Folder to folder, with no service. Relative paths start at this file.
#
#   export SCRUBLINE_KEY=$(scrubline keygen)
#   scrubline run pipelines/folder.yaml --once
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
      path: ${SCRUBLINE_OUT:-out}
connectors:
  - name: default
    source: samples
    sink: scrubbed
    model: transform/default
