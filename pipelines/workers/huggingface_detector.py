"""A detector that asks a token-classification model. It needs `transformers` and `torch`."""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

import transformers

# Common labels and Scrubline's names for them. Any other label is reported in lower case.
ENTITIES = {
    "PER": "person_name",
    "PERSON": "person_name",
    "LOC": "location",
    "ORG": "organization_name",
}
# `MISC` is languages, events, works and the like.
IGNORED_LABELS = ["O", "MISC"]
# A text is read in windows of this many tokens, each with a margin of context on both sides.
# They are far smaller than a model's limit, since models miss names late in a long window.
WINDOW, MARGIN = 128, 16


def detect(classify: Any, text: str) -> Iterator[dict[str, Any]]:
    encoded = classify.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    tokens = encoded["offset_mapping"]
    for first in range(0, len(tokens), WINDOW):
        own = tokens[first : first + WINDOW]
        seen = tokens[max(first - MARGIN, 0) : first + WINDOW + MARGIN]
        offset = seen[0][0]
        for span in classify(text[offset : seen[-1][1]], ignore_labels=IGNORED_LABELS):
            start, end = offset + int(span["start"]), offset + int(span["end"])
            # What lies wholly in a margin is left to the window that sees more of its context.
            if max(start, own[0][0]) < min(end, own[-1][1]):
                label = span["entity_group"]
                entity = ENTITIES.get(label, label.lower())
                yield {"entity": entity, "start": start, "end": end, "score": float(span["score"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="dslim/distilbert-NER", help="name or folder")
    model = parser.parse_args().model
    # Only replies may go to stdout, whatever a library prints.
    replies, sys.stdout = sys.stdout, sys.stderr
    # "first" gives all pieces of a word one label, so that no name is cut in two.
    classify = transformers.pipeline("token-classification", model, aggregation_strategy="first")

    for line in sys.stdin.buffer:
        request = json.loads(line)
        findings = [list(detect(classify, text)) for text in request["texts"]]
        print(json.dumps({"id": request["id"], "findings": findings}), file=replies, flush=True)


if __name__ == "__main__":
    main()
