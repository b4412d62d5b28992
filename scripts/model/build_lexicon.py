"""Step 3: build the hashed lexicon into WORK/lexicon.bin, and WORK/vocabulary.json."""

import argparse
import gzip
import json
import math
from bisect import bisect
from collections import defaultdict
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found, import-untyped, unused-ignore]
import spacy  # type: ignore[import-not-found, import-untyped, unused-ignore]
import tagger
from sources import WORD, Lists, read_documents, words_of

ROLES = {
    tagger.STOP: """the a i this that these those it its in on at of for with from by to and or but
    if as is are was were be been we you they she his her our your their there what when where which
    who why how not no all any some after before however also please thank have has had would could
    should while since although because under during each both such then""",
    tagger.ORG: """inc ltd llc llp plc corp corporation company co gmbh ag group holdings partners
    associates bank university college school institute hospital clinic center centre foundation
    museum airport county international services systems solutions industries insurance capital
    trust fund act award hotel stadium department council association sons brothers library""",
    tagger.CUE: """name names named called firstname lastname surname fullname givenname familyname
    forename middlename nickname dear hi hello hey thanks regards sincerely cheers signed attn cc
    author patient customer contact sender recipient holder cardholder owner assignee beneficiary
    address addr nombre nom naam navn vorname nachname nome apellido""",
    tagger.HONORIFIC: """mr mrs ms miss mx dr prof professor sir dame madam lord lady rev judge herr
    frau mme mlle monsieur madame sra srta señor señora sgt capt uncle aunt""",
    tagger.STREET: """street st road rd avenue ave av boulevard blvd lane ln drive ct pl terrace ter
    crescent cres parkway pkwy highway hwy circle cir square sq trail trl alley plaza gardens grove
    mews corner pike turnpike expressway quay wharf rue allée chemin impasse quai calle avenida avda
    paseo carrera camino rua travessa praça alameda via viale piazza corso vicolo strada straße
    strasse str weg platz gasse allee straat laan gatan vägen vej gade veien ul ulica jalan marg
    nagar utca""",
    tagger.UNIT: "apt apartment suite ste flat unit box po pobox psc apo fpo dpo bldg piso apto",
}
CLUSTERS, FREQUENT_WORDS, FLOOR = 255, 5000, -20.0


def cluster(vectors: Any, rng: Any) -> Any:
    """Return the centres that spherical k-means finds."""
    centres = vectors[rng.choice(len(vectors), CLUSTERS, replace=False)]
    for _ in range(15):
        nearest = (vectors @ centres.T).argmax(1)
        centres = unit(np.stack([vectors[nearest == n].sum(0) for n in range(CLUSTERS)]))
    return centres


def unit(vectors: Any) -> Any:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def logistic(inputs: Any, targets: Any, counts: Any) -> Any:
    """Fit a logistic regression by Newton's method; the last weight is the intercept."""
    inputs = np.c_[inputs, np.ones(len(inputs), np.float32)]
    weights = np.zeros(inputs.shape[1], np.float32)
    for _ in range(8):
        p = 1 / (1 + np.exp(-inputs @ weights))
        hessian = (inputs.T * (counts * p * (1 - p))) @ inputs + np.eye(
            len(weights), dtype=np.float32
        )
        weights -= np.linalg.solve(hessian, inputs.T @ (counts * (p - targets)) + weights)
    return weights


class Evidence:
    """What the sources say about each lower-case word."""

    def __init__(self, lists: Lists, prose: Path) -> None:
        self.uses: dict[str, list[bool]] = defaultdict(list)  # In the teacher's entities: a person?
        for text, entities in read_documents(prose):
            for start, end, label in entities:
                for word in WORD.findall(text[start:end]):
                    self.uses[word].append(label == "PERSON")
        table = files("spacy_lookups_data") / "data" / "en_lexeme_prob.json.gz"
        self.log_p: dict[str, float] = json.loads(gzip.decompress(table.read_bytes()))
        self.levels = lists.levels
        self.births = {name.lower(): count for name, count in lists.births.items()}
        self.forenames = words_of(chain(lists.forenames, *lists.first.values()))
        self.surnames = words_of(chain(lists.surnames, *lists.last.values()))
        self.names = words_of(chain(lists.census, lists.wikidata)) | self.surnames
        regions = lists.countries + lists.states
        self.places = words_of(regions + [c["name"] for c in lists.cities if " " not in c["name"]])
        large = [c["name"] for c in lists.cities if c["population"] > 200_000]
        self.large_places = {name.lower() for name in regions + large}
        self.roles = {word: role for role, text in ROLES.items() for word in text.split()}

        vectors = spacy.load("en_core_web_lg").vocab
        self.row = {vectors.strings[key]: row for key, row in vectors.vectors.key2row.items()}
        self.vectors = unit(np.asarray(vectors.vectors.data))
        seen = {w.lower() for w in self.row if WORD.fullmatch(w)}
        seen |= {w.lower() for w, p in self.log_p.items() if p > -17.5 and WORD.fullmatch(w)}
        # The birth counts only describe words that a packaged list holds; they add none.
        seen |= self.names | self.places | set(self.roles) | words_of(self.levels)
        seen |= words_of(chain(*lists.first.values()))
        self.words = sorted(seen, key=lambda word: (-self.priority(word), word))
        self.frequent = set(self.words[:FREQUENT_WORDS])

    def priority(self, word: str) -> float:
        forms = (word, word.title(), word.upper())
        listed = word in self.forenames or word in self.surnames or word in self.levels
        extra = 100 * (word in self.roles) + listed + (word in self.names) / 2
        return max(self.log_p.get(form, FLOOR) for form in forms) + extra

    def case(self, word: str) -> int:
        """Return 0 for a word that is nearly always lower case, up to 3 for a capitalised one."""
        title, lower = self.log_p.get(word.title(), FLOOR), self.log_p.get(word, FLOOR)
        if title == lower == FLOOR:
            return 0 if word in self.levels else 3
        return bisect((-2.2, -0.7, 0.8), title - lower)

    def is_person(self, word: str) -> bool | None:
        """Return a label for the words whose lists leave little doubt."""
        listed = word in self.names or word in self.births
        if word in self.large_places:
            return None if self.births.get(word, 0) > 20_000 else False
        if not listed:
            return False
        if self.case(word) == 0 and word in self.levels:
            return None if word in self.surnames or word in self.forenames else False
        if self.births.get(word, 0) > 20_000 and self.case(word) > 1:
            return True
        return None if word in self.places or word in self.levels else True

    def person_logits(self) -> Any:
        """Return, for every vector, how much its word is used like a person's name."""
        labelled: list[tuple[int | None, float | None, float]] = [
            (self.row.get(word.title()), self.is_person(word), 1) for word in self.words[:130_000]
        ]
        for word, uses in self.uses.items():
            if word.istitle():
                labelled.append((self.row.get(word), sum(uses) / len(uses), 2 * min(len(uses), 15)))
        rows, *columns = zip(*(item for item in labelled if None not in item), strict=True)
        weights = logistic(self.vectors[list(rows)], *np.array(columns, np.float32))
        return self.vectors @ weights[:-1] + weights[-1]

    def entries(self) -> dict[str, int]:
        logits = self.person_logits().tolist()
        usual = {}
        for word in self.words:
            forms = [f for f in (word.title(), word, word.upper()) if f in self.row]
            if forms:
                usual[word] = self.row[max(forms, key=lambda f: self.log_p.get(f, FLOOR))]
        rows = list(usual.values())
        centres = cluster(self.vectors[rows[:60_000] + rows[:8000] * 3], np.random.default_rng(1))
        nearest = (self.vectors @ centres.T).argmax(1).tolist()
        entries = {}
        for word in self.words:
            row = self.row.get(word.title())
            person = 0 if row is None else 1 + bisect((-3.5, -2, -0.8, 0.4, 1.5, 2.8), logits[row])
            births = self.births.get(word, 0) + 1500 * (word in self.forenames)
            given, case = bisect((1, 1500, 30_000), births), self.case(word)
            level = self.levels.get(word, math.inf)
            common = tagger.FREQUENT if word in self.frequent else (level <= 70) + (level <= 35)
            listed = word in self.names or given > 0
            namelike = len(word) > 1 and (
                (person >= (5 if common == tagger.FREQUENT else 4) and case >= 1)
                or (given >= 2 and person >= 3 and case >= 2 and word not in self.large_places)
                or (common == 0 and (listed or case >= 2) and person not in (1, 2))
            )
            ordinary = common >= 2 and person in (1, 2) and given < 2 and word not in self.surnames
            role = tagger.NAMELIKE if namelike else tagger.STOP if ordinary else tagger.PLAIN
            role = self.roles.get(word, role)
            kind = person | case << 3 | given << 5 | (word in self.names) << 7
            kind |= (word in self.places) << 8
            group = nearest[usual[word]] + 1 if word in usual else 0
            entries[word] = role | common << 3 | kind << 5 | group << 14
        return entries


def pack(entries: dict[str, int]) -> bytes:
    """Hash the entries. A full bucket or a taken fingerprint drops the later, rarer word."""
    buckets: list[dict[int, int]] = [{} for _ in range(tagger.BUCKETS)]
    for word, entry in entries.items():
        key = tagger.fnv(word.encode())
        bucket = buckets[key * tagger.BUCKETS >> 32]
        if len(bucket) < tagger.SLOTS:
            bucket.setdefault(key % (1 << tagger.PRINT_BITS), entry)
    slots = np.zeros((tagger.BUCKETS, tagger.SLOTS), "<u4")
    for at, bucket in enumerate(buckets):
        slots[at, : len(bucket)] = [e << tagger.PRINT_BITS | mark for mark, e in bucket.items()]
    print(f"{sum(map(len, buckets))} of {len(entries)} words fit")
    return bytes(slots.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    entries = Evidence(Lists(args.data), args.work / "prose.jsonl").entries()
    (args.work / "lexicon.bin").write_bytes(pack(entries))
    commonest = dict(list(entries.items())[:120_000])
    (args.work / "vocabulary.json").write_text(json.dumps(commonest), encoding="utf-8")


if __name__ == "__main__":
    main()
