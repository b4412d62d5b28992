"""Score the tagger's names and addresses on labelled JSONL files, by file and by style.

A span is caught when all its letters and digits are covered. A finding is false when it overlaps
no labelled span, and counts neither way when it overlaps only other kinds of span.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import tagger


def tally(model: tagger.Model, record: dict[str, Any], threshold: float) -> Counter[str]:
    text = record["text"]

    def chars(start: int, end: int) -> set[int]:
        return {at for at in range(start, end) if text[at].isalnum()}

    gold = [(span["label"], chars(span["start"], span["end"])) for span in record["spans"]]
    found = [(n, chars(a, b)) for a, b, n, score in tagger.find(model, text) if score >= threshold]
    covered = {at for _, span in found for at in span}
    allowed = {at for _, span in gold for at in span}
    wanted = {at for label, span in gold if label in tagger.LABELS for at in span}
    counts = Counter({"true chars": len(covered & wanted), "false chars": len(covered - allowed)})
    for label, span in gold:
        counts[f"{'caught' if span <= covered else 'missed'} {label}"] += 1
    for label, span in found:
        counts[f"true {label}"] += bool(span & wanted)
        counts[f"false {label}"] += not span & allowed
    return counts


def share(good: int, bad: int) -> str:
    return f"{good / (good + bad):.3f}" if good + bad else "  -  "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--threshold", type=float, default=0.5)
    args = parser.parse_args()
    model = tagger.load(args.model.read_bytes())
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for path in args.corpora:
        with path.open(encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                totals[record.get("style", path.stem)] += tally(model, record, args.threshold)
    totals["pooled"] = sum(totals.values(), Counter())
    print(f"{'':20} names recall  prec. addresses recall  prec.  char prec.")
    for name, counts in totals.items():
        row = f"{name:20}"
        for label, width in zip(tagger.LABELS, (6, 10), strict=True):
            caught, missed = counts[f"caught {label}"], counts[f"missed {label}"]
            precision = share(counts[f"true {label}"], counts[f"false {label}"])
            row += f"{caught + missed:{width}}  {share(caught, missed)}  {precision}"
        print(row, "", share(counts["true chars"], counts["false chars"]))


if __name__ == "__main__":
    main()
