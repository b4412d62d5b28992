"""Step 5: rewrite the spans in a golden file, which the Rust port's tests must reproduce."""

import argparse
import json
from pathlib import Path

import tagger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("golden", type=Path)
    args = parser.parse_args()
    model = tagger.load(args.model.read_bytes())
    with args.golden.open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    with args.golden.open("w", encoding="utf-8") as out:
        for text in texts:
            spans = [
                {"start": start, "end": end, "label": label, "score": score}
                for start, end, label, score in tagger.find(model, text)
            ]
            out.write(json.dumps({"text": text, "spans": spans}, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
