# For embed.rs, which registers the two names.
version: 1
sources:
  - {name: samples, type: local, config: {path: ../pipelines/samples, settle_ms: 0}}
sinks:
  - {name: out, type: local, config: {path: ../pipelines/out/embed}}
connectors:
  - name: default
    source: samples
    sink: out
    model:
      - registered: no_staff
      - version: 1
        extends: transform/default
        detectors:
          - registered: code_names
        rules:
          - entities: [code_name]
            action: redact
