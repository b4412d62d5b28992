# The default policy, with a Hugging Face model beside the built-in detectors.
# NER_MODEL is a token-classification model's name, or its folder.
#
#   pip install transformers torch
#   scrubline transform data.csv --model pipelines/workers/huggingface.yaml
version: 1
extends: transform/default
detectors:
  - name: huggingface
    command: [python3, huggingface_detector.py, "${NER_MODEL:-dslim/distilbert-NER}"]
    concurrency: 1       # PyTorch uses every core by itself
    batch_bytes: 20000
    timeout_secs: 600    # the first answer may wait for a download
