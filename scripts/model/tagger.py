"""Reference inference for the name and address tagger, in integers only.

The trainer shares `tokenize`, `gate` and `features`; the Rust port must agree with `find`.
"""

import struct
from typing import NamedTuple

MAGIC = b"SCRUBTG1"
HIDDEN, TAGS = 32, 5
BUCKETS, SLOTS, PRINT_BITS = 170_000, 4, 10
OUT, NAME_B, NAME_I, ADDRESS_B, ADDRESS_I = range(TAGS)
LABELS = ("person_name", "street_address")

# Shapes. A run of n digits is DIGITS + min(n, 8) - 1.
EDGE, LOWER, LETTER, CAMEL, TITLE, UPPER, INITIAL, MIXED, DIGITS = range(9)
# Roles. A word that the lexicon lacks has entry 0 and so is NAMELIKE. STOP starts no name.
NAMELIKE, PLAIN, STOP, ORG, CUE, HONORIFIC, STREET, UNIT = range(8)
FREQUENT = 3

NAT = 4096  # One unit of log-odds.
NEVER = -(1 << 28)  # The margin of a token that was not scored.
GO_ON = -2 * NAT  # Above this margin the next token is scored too.
CARRY_SCORE, CARRY_MARGIN = 700, -5 * NAT
QUOTES = {"\u2018": 39, "\u2019": 39, "\u201c": 34, "\u201d": 34}

# The bits of each feature's table, in the order of `features` and of the file.
BITS = (
    *(13, 13, 13, 12, 12, 12, 12, 12),
    *(9, 9, 9, 8, 8),
    *(12, 11, 11, 9, 9),
    *(12, 12, 11, 11, 11),
    *(11, 10, 10, 9, 9, 12, 11, 11),
)
OFFSETS = tuple(sum(1 << bits for bits in BITS[:n]) for n in range(len(BITS)))
ROWS = sum(1 << bits for bits in BITS)


class Token(NamedTuple):
    """A run of letters or of ASCII digits."""

    start: int
    end: int
    gap: int  # The last three marks before it, a byte each, then one bit: any space?
    shape: int
    hash: int = 0  # FNV-1a of the lower-cased UTF-8; 0 for digits.
    head: int = 0  # The first three of those bytes, big-endian.
    tail: int = 0  # The last four.
    entry: int = PLAIN  # The lexicon's 22 bits; docs/model.md lists them.


class Model(NamedTuple):
    """Views into the model file."""

    output: tuple[int, ...]  # [TAGS][HIDDEN]
    bias: tuple[int, ...]  # [TAGS]
    moves: tuple[int, ...]  # [from][to]
    lexicon: memoryview  # [BUCKETS][SLOTS]
    rows: memoryview  # [ROWS][HIDDEN]


def load(data: bytes) -> Model:
    """Read a model file (on a little-endian machine)."""
    rows_at = 512 + 4 * BUCKETS * SLOTS
    if data[:8] != MAGIC or len(data) != rows_at + ROWS * HIDDEN:
        raise ValueError("not a model file for this version of the tagger")
    return Model(
        struct.unpack_from(f"<{TAGS * HIDDEN}h", data, 128),
        struct.unpack_from(f"<{TAGS}i", data, 8),
        struct.unpack_from(f"<{TAGS * TAGS}i", data, 28),
        memoryview(data)[512:rows_at].cast("I"),
        memoryview(data)[rows_at:].cast("b"),
    )


def fnv(data: bytes) -> int:
    value = 0x811C9DC5
    for byte in data:
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return value


def look_up(lexicon: memoryview, key: int) -> int:
    at = (key * BUCKETS >> 32) * SLOTS
    for slot in lexicon[at : at + SLOTS]:
        if (slot ^ key) % (1 << PRINT_BITS) == 0:
            return slot >> PRINT_BITS
    return 0


def word_token(lexicon: memoryview, word: str, start: int, gap: int) -> Token:
    capitals = sum(c.isupper() for c in word)
    if not word[0].isupper():
        shape = LETTER if len(word) == 1 else CAMEL if capitals else LOWER
    elif capitals == len(word):
        shape = INITIAL if capitals == 1 else UPPER
    else:
        shape = TITLE if capitals == 1 else MIXED
    lower = "".join(c.lower() for c in word).encode()
    key, head, tail = fnv(lower), int.from_bytes(lower[:3]), int.from_bytes(lower[-4:])
    return Token(start, start + len(word), gap, shape, key, head, tail, look_up(lexicon, key))


def tokenize(lexicon: memoryview, text: str) -> list[Token]:
    """Return the tokens, between three EDGE tokens before and four after."""
    tokens = [Token(0, 0, 0, EDGE)] * 3
    at, marks, spaced = 0, 0, 1
    while at < len(text):
        start, char = at, text[at]
        at += 1
        if char.isalpha():
            while at < len(text) and (text[at].isalpha() or "\u0300" <= text[at] <= "\u036f"):
                at += 1
            tokens.append(word_token(lexicon, text[start:at], start, marks << 1 | spaced))
            marks = spaced = 0
        elif "0" <= char <= "9":
            while at < len(text) and "0" <= text[at] <= "9":
                at += 1
            tokens.append(Token(start, at, marks << 1 | spaced, DIGITS + min(at - start, 8) - 1))
            marks = spaced = 0
        elif char in " \r\xa0":
            spaced = 1
        else:
            marks = (marks << 8 | QUOTES.get(char, min(ord(char), 127))) & 0xFFFFFF
    return [*tokens, Token(at, at, marks << 1 | spaced, EDGE), *tokens[:3]]


def capitalised(token: Token) -> bool:
    return TITLE <= token.shape <= MIXED


def gate(tokens: list[Token], i: int) -> bool:
    """Tell whether a name or address might start at a token."""
    token, role = tokens[i], tokens[i].entry & 7
    if token.gap == 0 or token.shape == CAMEL:
        return False
    if token.shape >= DIGITS:
        return token.shape < DIGITS + 5 and (
            (capitalised(tokens[i + 1]) and tokens[i + 1].gap & 1 == 1)
            or (capitalised(tokens[i + 2]) and tokens[i + 2].entry & 7 != STOP)
            or any(t.entry & 7 >= STREET for t in tokens[i + 1 : i + 5])
        )
    cued = tokens[i - 1].entry & 7 in (CUE, HONORIFIC)
    if not capitalised(token):
        return role == NAMELIKE or role >= STREET or (cued and role != STOP)
    if token.shape == INITIAL and tokens[i + 1].gap >> 1 == ord("."):
        return True
    return cued or role not in (STOP, ORG, CUE, HONORIFIC) or tokens[i + 1].entry & 7 == STREET


def features(tokens: list[Token], i: int) -> list[int]:
    """Return the weight rows of token c, among z a b c d e f g."""
    z, a, b, c, d, e, f, g = tokens[i - 3 : i + 5]
    wa, wb, wc, wd, we = (
        t.hash if t.entry >> 3 & 3 == FREQUENT else t.shape for t in (a, b, c, d, e)
    )
    ua, ub, uc, ud, ue = (int(capitalised(t)) for t in (a, b, c, d, e))
    rz, ra, rb, rc, rd, re, rf, rg = (t.entry & 7 for t in (z, a, b, c, d, e, f, g))

    def mix(key: int, bits: int) -> int:
        return (key * 0x9E3779B1 & 0xFFFFFFFF) >> 32 - bits

    keys = (
        # Frequent words.
        mix(wc + uc, 13),
        mix(wb, 13),
        mix(wd, 13),
        mix(wa, 12),
        mix(we, 12),
        mix(wb + c.gap * 31, 12),
        mix(wd + d.gap * 31, 12),
        mix(wa * 31 + wb, 12),
        # Clusters.
        b.entry >> 14 << 1 | ub,
        c.entry >> 14 << 1 | uc,
        d.entry >> 14 << 1 | ud,
        a.entry >> 14,
        e.entry >> 14,
        # What the lists say.
        (c.entry >> 3 & 2047) << 1 | uc,
        b.entry >> 3 & 2047,
        d.entry >> 3 & 2047,
        (a.entry >> 5 & 31) << 4 | a.shape,
        (e.entry >> 5 & 31) << 4 | e.shape,
        # Affixes.
        mix(c.tail, 12),
        mix(c.tail & 0xFFFFFF, 12),
        mix(c.head, 11),
        mix(b.tail & 0xFFFFFF, 11),
        mix(d.tail & 0xFFFFFF, 11),
        # Punctuation, shapes and roles.
        mix(c.gap * 8191 + d.gap * 17 + c.shape, 11),
        mix(c.gap << 4 | b.shape, 10),
        mix(d.gap << 4 | d.shape, 10),
        mix(b.gap << 1 | ua, 9),
        mix(e.gap << 1 | ue, 9),
        b.shape << 8 | c.shape << 4 | d.shape,
        mix(rz << 16 | z.shape << 12 | ra << 6 | rb << 3 | rc, 11),
        mix(rd << 12 | re << 9 | rf << 6 | rg << 3 | int(capitalised(f)), 11),
    )
    return [offset + key for offset, key in zip(OFFSETS, keys, strict=True)]


def emit(model: Model, rows: list[int]) -> list[int]:
    """Return the five tag scores: sum the rows, drop negatives, apply the output layer."""
    picked = (model.rows[row * HIDDEN : (row + 1) * HIDDEN] for row in rows)
    hidden = [max(sum(column), 0) for column in zip(*picked, strict=True)]
    return [
        model.bias[tag] + sum(h * model.output[tag * HIDDEN + n] for n, h in enumerate(hidden))
        for tag in range(TAGS)
    ]


def viterbi(model: Model, run: list[list[int]]) -> list[int]:
    """Return the best tags for a run of scored tokens between two OUTs. Low tags win ties."""
    best = [0] + [NEVER] * (TAGS - 1)
    trail = []
    for scores in [*run, [0] * TAGS]:
        ways = [[best[p] + model.moves[p * TAGS + t] for p in range(TAGS)] for t in range(TAGS)]
        trail.append([way.index(max(way)) for way in ways])
        best = [max(way) + score for way, score in zip(ways, scores, strict=True)]
    tags = [OUT]
    for back in reversed(trail[1:]):
        tags.append(back[tags[-1]])
    return tags[:0:-1]


def thousandths(margins: list[int]) -> int:
    """Turn a span's margins into a score from 500 to 999."""
    total = max(sum(margins), 0)
    return 500 + 500 * total // (total + 2 * NAT * len(margins))


def find(model: Model, text: str) -> list[tuple[int, int, str, float]]:
    """Return (start, end, label, score) in order, in code points, without overlaps."""
    tokens = tokenize(model.lexicon, text)
    margins, tags = [NEVER] * len(tokens), [OUT] * len(tokens)
    run: list[list[int]] = []
    for i in range(3, len(tokens) - 3):
        if tokens[i].shape != EDGE and (margins[i - 1] > GO_ON or gate(tokens, i)):
            run.append(emit(model, features(tokens, i)))
            margins[i] = max(run[-1][1:]) - run[-1][OUT]
        elif run:
            tags[i - len(run) : i] = viterbi(model, run)
            run = []

    spans = []  # First token, last token, index into LABELS, score.
    known: dict[int, int] = {}
    for first, tag in enumerate(tags):
        if tag in (NAME_B, ADDRESS_B):
            last = first
            while tags[last + 1] == tag + 1:
                last += 1
            score = thousandths(margins[first : last + 1])
            spans.append((first, last, tag // 2, score))
            if tag == NAME_B and score >= CARRY_SCORE:
                for token in tokens[first : last + 1]:
                    if token.shape in (LOWER, TITLE, UPPER, MIXED):
                        known[token.hash] = max(known.get(token.hash, 0), score)

    # Carry the words of confident names to their other uses, unless the context says no.
    for i, token in enumerate(tokens):
        if tags[i] == OUT and margins[i] > CARRY_MARGIN and token.hash in known:
            spans.append((i, i, 0, known[token.hash]))
    return [(tokens[a].start, tokens[b].end, LABELS[n], s / 1000) for a, b, n, s in sorted(spans)]
