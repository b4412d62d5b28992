# One read and one transform, into two sinks: a copy of each file with its report, and one archive.
#
#   export SCRUBLINE_KEY=$(scrubline keygen)
#   scrubline run pipelines/two-sinks.yaml --once
#   scrubline verify pipelines/two-sinks.yaml --rescan
version: 1
sources:
  - name: samples
    type: local
    config:
      path: samples
sinks:
  - name: copies
    type: local
    config:
      path: ${SCRUBLINE_OUT:-out}/copies
      emit_report: true
  - name: archive
    type: local
    config:
      path: ${SCRUBLINE_OUT:-out}/archive
      mode: batch
      compression: gzip
      emit_verification_manifest: true
connectors:
  - name: default
    source: samples
    sink: [copies, archive]
