# The default policy, with Presidio beside the built-in detectors.
#
#   pip install presidio-analyzer && python3 -m spacy download en_core_web_lg
#   scrubline transform data.csv --model pipelines/workers/presidio.yaml
version: 1
extends: transform/default
detectors:
  - name: presidio
    command: [python3, presidio_detector.py]
    concurrency: 1    # each process loads its own copy of the model
    batch_bytes: 100000
