"""Step 4: train the tagger on generated and labelled text, and write the model file."""

import argparse
import random
import struct
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numba  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np  # type: ignore[import-not-found, import-untyped, unused-ignore]
import tagger
from generate import Generator
from sources import ADDRESS, NAME, Document
from tagger import HIDDEN, TAGS

ANY_TAG = -1
FIRST_TAG = {NAME: tagger.NAME_B, ADDRESS: tagger.ADDRESS_B}
SCALE = 64  # Rows and output weights are both in 1/64, so that scores are in 1/4096.
LIMIT = 127 / SCALE
FORBIDDEN = -30.0
RATE, DROPOUT, LOCAL_LOSS = 0.05, 0.25, 0.5
RECALL_BIAS = 1.0  # Log-odds taken from OUT: a miss costs more than a false alarm.
INSIDE_BIAS = 0.7  # Log-odds added to going on with a span: half a name is a miss too.


def gold_tags(tokens: list[tagger.Token], document: Document) -> list[int]:
    tags, i = [tagger.OUT] * len(tokens), 3
    for start, end, label in document[1]:
        inside = 0
        while tokens[i].shape != tagger.EDGE and tokens[i].start < end:
            if tokens[i].end > start:
                tags[i] = FIRST_TAG[label] + inside if label in FIRST_TAG else ANY_TAG
                inside = 1
            i += 1
    return tags


def examples(lexicon: memoryview, documents: Iterable[Document]) -> tuple[Any, Any, Any]:
    """Return the feature rows and tags of the tokens that get scored, and where each run starts."""
    rng = random.Random(1)
    rows, tags, starts = array("i"), array("b"), array("i")
    for document in documents:
        tokens = tagger.tokenize(lexicon, document[0])
        gold = gold_tags(tokens, document)
        for i, token in enumerate(tokens):
            # Hide some rare words from the lexicon, since real text has words that it lacks.
            if token.hash and token.entry >> 3 & 3 == 0 and rng.random() < 0.04:
                tokens[i] = token._replace(entry=0)
        running = False
        for i in range(3, len(tokens) - 4):
            go_on = running and (gold[i - 1] > tagger.OUT or rng.random() < 0.15)
            scored = go_on or gold[i] > tagger.OUT or tagger.gate(tokens, i)
            if scored:
                if not running:
                    starts.append(len(tags))
                rows.extend(tagger.features(tokens, i))
                tags.append(gold[i])
            running = scored
    starts.append(len(tags))
    return np.asarray(rows).reshape(len(tags), -1), np.asarray(tags), np.asarray(starts)


def add_expectations(odds: Any, moves: Any, sign: float, by_tag: Any, by_move: Any) -> None:
    """Add the chain's expected tag and move counts, by the forward-backward algorithm."""
    count = len(odds)
    forward = np.zeros((count + 1, TAGS))
    forward[0, 0] = 1
    for i in range(count):
        for tag in range(TAGS):
            for before in range(TAGS):
                forward[i + 1, tag] += forward[i, before] * moves[before, tag] * odds[i, tag]
        forward[i + 1] /= forward[i + 1].sum()
    after = np.zeros(TAGS)
    after[0] = 1
    for i in range(count, -1, -1):
        backward, total = np.zeros(TAGS), 0.0
        for before in range(TAGS):
            for tag in range(TAGS):
                backward[before] += moves[before, tag] * after[tag]
            total += forward[i, before] * backward[before]
        for before in range(TAGS):
            for tag in range(TAGS):
                share = sign * forward[i, before] * moves[before, tag] * after[tag] / total
                by_move[before, tag] += share
                if i < count:
                    by_tag[i, tag] += share
        if i:
            after = backward * odds[i - 1]
            after /= after.sum()


expectations = numba.njit(add_expectations)


def run_epoch(data: Any, order: Any, weights: Any, squares: Any, rate: float, seed: int) -> float:
    """Take an AdaGrad step per run: CRF loss, plus a per-token loss that calibrates margins."""
    np.random.seed(seed)
    rows, tags, starts = data
    table, output, bias, moves = weights
    loss = 0.0
    for run in order:
        first, count = starts[run], starts[run + 1] - starts[run]
        kept = np.random.random((count, rows.shape[1])) > DROPOUT
        hidden = np.zeros((count, HIDDEN), np.float32)
        odds, allowed = np.zeros((count, TAGS)), np.zeros((count, TAGS))
        for i in range(count):
            for k, row in enumerate(rows[first + i]):
                if kept[i, k]:
                    for n in range(HIDDEN):
                        hidden[i, n] += table[row, n]
            for n in range(HIDDEN):
                hidden[i, n] = max(hidden[i, n], 0) / (1 - DROPOUT)
            for tag in range(TAGS):
                score = bias[tag]
                for n in range(HIDDEN):
                    score += hidden[i, n] * output[tag, n]
                odds[i, tag] = np.exp(min(max(score, -40), 40))
            odds[i] /= odds[i].sum()
            for tag in range(TAGS):
                if tags[first + i] == tag or tags[first + i] == ANY_TAG:
                    allowed[i, tag] = odds[i, tag]
        by_tag, by_move = np.zeros((count, TAGS)), np.zeros((TAGS, TAGS))
        expectations(odds, np.exp(moves), 1.0, by_tag, by_move)
        expectations(allowed, np.exp(moves), -1.0, by_tag, by_move)
        moves -= rate * 0.03 * by_move * (moves > FORBIDDEN)
        for i in range(count):
            right = allowed[i].sum()
            loss -= np.log(right)
            error = by_tag[i] + LOCAL_LOSS * (odds[i] - allowed[i] / right)
            if np.abs(error).max() < 1e-3:
                continue
            back = np.zeros(HIDDEN, np.float32)
            for tag in range(TAGS):
                bias[tag] -= rate * 0.03 * error[tag]
                for n in range(HIDDEN):
                    if hidden[i, n] > 0:
                        back[n] += error[tag] * output[tag, n]
                        output[tag, n] -= rate * 0.03 * error[tag] * hidden[i, n]
            square = (back * back).mean()
            for k, row in enumerate(rows[first + i]):
                if kept[i, k]:
                    squares[row] += square
                    step = rate / np.sqrt(squares[row])
                    for n in range(HIDDEN):
                        table[row, n] = min(max(table[row, n] - step * back[n], -LIMIT), LIMIT)
    return loss / len(tags)


def fit(data: tuple[Any, Any, Any], epochs: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(1)
    moves = np.zeros((TAGS, TAGS))
    for inside in (tagger.NAME_I, tagger.ADDRESS_I):
        moves[:, inside] = FORBIDDEN
        moves[inside - 1 : inside + 1, inside] = 0
    table = rng.normal(0, 0.01, (tagger.ROWS, HIDDEN)).astype(np.float32)
    weights = table, rng.normal(0, 0.3, (TAGS, HIDDEN)), np.zeros(TAGS), moves
    squares = np.full(tagger.ROWS, 0.3)
    compiled = numba.njit(run_epoch, fastmath=True)
    for epoch in range(epochs):
        order = rng.permutation(len(data[2]) - 1)
        loss = compiled(data, order, weights, squares, RATE * (1 - epoch / epochs), epoch)
        print(f"epoch {epoch + 1}: loss {loss:.4f}", flush=True)
    return weights


def serialise(weights: tuple[Any, ...], lexicon: bytes) -> bytes:
    table, output, bias, moves = weights
    bias = bias - RECALL_BIAS * (np.arange(TAGS) == tagger.OUT)
    moves = moves + INSIDE_BIAS * np.isin(np.arange(TAGS), (tagger.NAME_I, tagger.ADDRESS_I))
    moves = np.where(moves > FORBIDDEN / 2, moves * tagger.NAT, tagger.NEVER)
    numbers = np.r_[bias * tagger.NAT, moves.ravel()].round().astype(int)
    header = tagger.MAGIC + struct.pack(f"<{len(numbers)}i", *numbers)
    header += (output * SCALE).round().astype("<i2").tobytes()
    rows = (table * SCALE).round().astype("i1").tobytes()
    return b"".join((header.ljust(512, b"\0"), lexicon, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=220_000)
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()
    lexicon = (args.work / "lexicon.bin").read_bytes()
    documents = Generator(args.data, args.work, args.wordnet).documents(args.documents)
    data = examples(memoryview(lexicon).cast("I"), documents)
    print(f"{len(data[1])} scored tokens", flush=True)
    args.out.write_bytes(serialise(fit(data, args.epochs), lexicon))


if __name__ == "__main__":
    main()
