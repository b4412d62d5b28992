"""Labelled training text from grammar.txt, the lists, the tweets and the teacher's prose."""

import json
import random
import re
import string
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain
from pathlib import Path

import faker  # type: ignore[import-not-found, import-untyped, unused-ignore]
import tagger
from sources import (
    ADDRESS,
    LATIN,
    NAME,
    UNSURE,
    Document,
    Lists,
    Span,
    lines,
    read_documents,
    wordnet,
)

# Control characters carry labels through expansion and changes of case.
OPEN = {NAME: "\x01", ADDRESS: "\x02", UNSURE: "\x03"}
CLOSE = "\x04"
MARKED = re.compile("([\x01-\x03])(.*?)\x04", re.DOTALL)
CONTROL = re.compile("[\x01-\x04]")
PATTERN = re.compile(r"[-#@ .\d]+")
POOLS = {"#": string.digits, "@": string.ascii_uppercase}
SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.?!]) |\n+")
HANDLE = re.compile(r"[@#] ?\w+")
TITLE = re.compile(r"(?:mr|mrs|ms|dr|sir|president|prince|pope)\b[ .]+(?=\w)", re.IGNORECASE)
STREET = re.compile(
    r"\b\d+\w* (?:[A-Z0-9][\w.]* ){1,4}(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Drive|Lane)\b"
    r"(?:[., ]+[A-Z0-9]\w*){0,5}"
)
PRONOUN = re.compile(r"\b(?:[Hh]e|[Ss]he|him|[Tt]hey|them|[Hh]is|[Ii]t)\b(?!['\u2019]| ')")
ADDRESS_LOCALES = """en_US en_GB en_CA en_AU en_NZ en_IN en_IE de_DE de_AT de_CH fr_FR fr_CH fr_CA
es_ES es_MX es_AR es_CO pt_BR pt_PT it_IT nl_NL nl_BE sv_SE no_NO da_DK fi_FI pl_PL cs_CZ hu_HU
hr_HR sl_SI sk_SK ro_RO id_ID el_GR"""
LOREM_LOCALES = ("de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "da_DK", "pl_PL", "la", "en_US")
SCRIPT_LOCALES = ("ru_RU", "el_GR", "ar_AA", "he_IL", "ja_JP", "zh_CN", "th_TH")
# WordNet's lexicographer files.
NOUN_LISTS = {
    "species": (5, 20),
    "artifact": (6,),
    "food": (13,),
    "job": (18,),
    "illness": (26,),
    "drug": (27,),
    "term": (4, 9, 10, 14, 21),
}
# A record's marks: at the start, before a key, before a value, after it, between, at the end.
LAYOUTS = (
    ("{", '"', '": "', '"', ", ", "}"),
    ("{", '"', '":"', '"', ",", "}"),
    ("{\n  ", '"', '": "', '"', ",\n  ", "\n}"),
    ("{", "'", "': '", "'", ", ", "}"),
    ("<record>", "<", ">", "</KEY>", "\n  ", "</record>"),
    ("<item ", "", '="', '"', " ", "/>"),
    *(("", "", "=", "", between, "") for between in (" ", "&", "; ")),
    *(("", "", ": ", "", between, "") for between in ("\n", "\n", "\n", "\n\n", ", ", " | ", " ")),
    *(("", bullet, ": ", "", "\n", "") for bullet in ("- ", "• ")),
    *(("", "", mark, "", "\n", "") for mark in ("\t", " - ", ":\n", " ")),
    ("UPDATE records SET ", "", " = '", "'", ", ", ";"),
    ("<table><tr>", "<td>", "</td><td>", "</td>", "</tr>\n<tr>", "</tr></table>"),
    ("<ul>", "<li><b>", ":</b> ", "</li>", "\n", "</ul>"),
    ("[{", '"', '": ["', '"]', ", ", "}]"),
    ("", "", ": [", "]", "\n", ""),
    ("", "**", ":** ", "", "\n", ""),
    ("", "- **", "**: ", "", "\n", ""),
    ("", "| ", " | ", " |", "\n", ""),
)


@cache
def split(text: str) -> list[list[str]]:
    """Split a template into alternatives, each a list of literal text and braced parts in turn."""
    options, depth = [[""]], 0
    for char in text:
        depth -= char == "}"
        if depth == 0 and char == "|":
            options.append([""])
        elif depth == 0 and char in "{}":
            options[-1].append("")
        else:
            options[-1][-1] += char
        depth += char == "{"
    if depth:
        raise ValueError(f"unbalanced braces: {text}")
    return options


def unmark(marked: str) -> Document:
    labels = {mark: label for label, mark in OPEN.items()}
    spans = [
        (m.start() - 2 * n, m.end() - 2 * n - 2, labels[m[1]])
        for n, m in enumerate(MARKED.finditer(marked))
    ]
    return MARKED.sub(r"\2", marked), spans


def ascii_only(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def reconcile(lexicon: memoryview, text: str, entities: list[Span]) -> list[Span]:
    """Keep the teacher's labels where the lexicon agrees, and mark the rest unsure."""
    tokens = tagger.tokenize(lexicon, text)[3:-4]
    spans = [(m.start(), m.end(), UNSURE) for m in STREET.finditer(text)]
    for start, end, label in entities:
        inside = [t for t in tokens if start <= t.start and t.end <= end]
        if label == "PERSON":
            while inside and inside[0].entry & 7 in (tagger.HONORIFIC, tagger.CUE):
                inside.pop(0)
            if inside and inside[-1].shape == tagger.LETTER:
                inside.pop()
        if not inside:
            continue
        person = [t.entry >> 5 & 7 for t in inside]
        if label == "PERSON":
            clean = "\n" not in text[start:end] and all(t.shape < tagger.DIGITS for t in inside)
            sure = clean and (max(person) >= 4 or not any(person)) and tagger.capitalised(inside[0])
            spans.append((inside[0].start, inside[-1].end, NAME if sure else UNSURE))
        elif all(p >= 5 or p == 0 for p in person) and inside[0].shape == tagger.TITLE:
            spans.append((start, end, UNSURE))
    for token in tokens:
        missed = not any(start <= token.start < end for start, end, _ in entities)
        if missed and token.entry >> 5 & 7 >= 5 and tagger.capitalised(token):
            spans.append((token.start, token.end, UNSURE))
    kept: list[Span] = []
    for span in sorted(spans):
        if not kept or kept[-1][1] <= span[0]:
            kept.append(span)
    return kept


class Generator:
    """Expands the grammar and varies real text."""

    def __init__(self, data: Path, work: Path, wordnet_folder: Path) -> None:
        self.rng = random.Random(1)
        self.data = data
        lexicon = memoryview((work / "lexicon.bin").read_bytes()).cast("I")
        labelled = read_documents(work / "prose.jsonl")
        self.prose = [(text, reconcile(lexicon, text, entities)) for text, entities in labelled]
        self.layout, self.key, self.cut, self.key_style = LAYOUTS[0], "", ",", 0
        self.rules: dict[str, Callable[[], str]] = {
            "record": self.record,
            "next": lambda: self.layout[4],
            "cut": lambda: self.cut,
            "hex": lambda: self.rng.randbytes(self.rng.randint(3, 12)).hex(),
            "misspelt": lambda: self.misspell(self.rules["word"]()),
            "invented": lambda: self.expand("{word}{ex|ify|ly|io|ora|tech|soft|ix|on}").title(),
        }
        self.filters: dict[str, Callable[[str], str]] = {
            "name": lambda text: OPEN[NAME] + text + CLOSE,
            "address": lambda text: OPEN[ADDRESS] + text + CLOSE,
            "unsure": lambda text: OPEN[UNSURE] + text + CLOSE,
            "upper": str.upper,
            "lower": str.lower,
            "title": string.capwords,
            "cap": lambda text: text[:1].upper() + text[1:],
            "quote": lambda text: f'"{text}"',
            "key": self.format_key,
            "value": lambda text: self.layout[2] + text + self.layout[3].replace("KEY", self.key),
        }
        lists = Lists(data)
        vocabulary = json.loads((work / "vocabulary.json").read_text(encoding="utf-8"))
        self.add_names(lists, vocabulary)
        self.add_words(lists, vocabulary, wordnet_folder)
        self.add_places(lists)
        grammar = (Path(__file__).parent / "grammar.txt").read_text(encoding="utf-8")
        for section in grammar.split("\n== ")[1:]:
            name, *body = section.strip().split("\n")
            self.add_rule(name, "|".join(body).replace("\\n", "\n"))

    def add_rule(self, name: str, template: str) -> None:
        self.rules[name] = lambda: self.expand(template)

    def add(self, name: str, items: Sequence[str], weights: Sequence[float] = ()) -> None:
        totals = list(accumulate(weights)) or None
        self.rules[name] = lambda: self.rng.choices(items, cum_weights=totals)[0]

    def add_ranked(self, name: str, items: Sequence[str]) -> None:
        self.add(name, items, [(rank + 200) ** -0.8 for rank in range(len(items))])

    def add_names(self, lists: Lists, vocabulary: dict[str, int]) -> None:
        self.add("born", list(lists.births), [count**0.65 for count in lists.births.values()])
        self.add("forename", lists.forenames)
        self.add("census", lists.census)
        self.add("wikidata", [name.title() for name in lists.wikidata])
        self.add("popular", lists.surnames + lists.last["en_US"] + lists.last["en_GB"])
        used = [n for n in lists.census if vocabulary.get(n.lower(), 0) >> 5 & 7 >= 4]
        self.add("used", used)
        locales = sorted(lists.first.keys() & lists.last.keys())
        locales += [locale for locale in locales if LATIN.fullmatch(lists.last[locale][0])] * 3

        def native(*tables: dict[str, list[str]]) -> str:
            locale = self.rng.choice(locales)
            return " ".join(self.rng.choice(table[locale]) for table in tables)

        self.rules["native"] = lambda: native(lists.first, lists.last)
        self.rules["nativefirst"] = lambda: native(lists.first)
        self.rules["nativelast"] = lambda: native(lists.last)
        self.rules["unlisted"] = lambda: self.misspell(self.rules["wikidata"]())
        self.add_rule("given", "{born|born|born|born|forename|nativefirst|nativefirst|rare}")
        self.add_rule("family", "{popular|popular|popular|used|used|census|nativelast|rare}")
        self.add_rule("rare", "{wikidata|unlisted}")

    def add_words(self, lists: Lists, vocabulary: dict[str, int], folder: Path) -> None:
        words = [w for w in vocabulary if w in lists.levels and len(w) > 2]
        words = [w for w in words if vocabulary[w] >> 8 & 3 < 2 or vocabulary[w] >> 5 & 7 < 4]
        self.add_ranked("word", words[100:])
        self.add_rule("Word", "{cap:{word}}")
        self.add_rule("Adjective", "{cap:{adjective}}")
        self.add_ranked("verb", [w for w in words if w.endswith("ed")])
        for rule, part in (("noun", "noun"), ("adjective", "adj")):
            index = (folder / f"index.{part}").read_text(encoding="utf-8").splitlines()
            known = {line.split(" ")[0] for line in index}
            self.add_ranked(rule, [w for w in words[100:] if w in known])
        proper = {w: e for w, e in vocabulary.items() if e >> 8 & 3 >= 2 and e >> 10 & 3 < 2}
        self.add_ranked("brand", [w.title() for w, e in proper.items() if 0 < e >> 5 & 7 < 4])
        informal = (w for w, e in vocabulary.items() if w not in lists.levels and e >> 8 & 3 < 2)
        self.add_ranked("slang", [w for w in informal if vocabulary[w] >> 5 & 7 < 5])
        self.add("abbreviation", [word for word in lists.abbreviations if word.isupper()])
        self.add(
            "nationality",
            [
                w.title()
                for w, e in proper.items()
                if w.endswith(("ish", "ese", "ian")) and e >> 5 & 7 < 4
            ][:90],
        )
        nouns = [(kind, instance, n) for kind, instance, names, _ in wordnet(folder) for n in names]
        for rule, kinds in NOUN_LISTS.items():
            found = [n for kind, instance, n in nouns if kind in kinds and not instance]
            self.add(rule, [n for n in found if n.islower() or (rule == "species" and " " in n)])
        for rule, kinds in (
            ("knownorg", (14,)),
            ("knownplace", (15, 17)),
            ("propername", (4, 10, 28)),
        ):
            self.add(rule, [n for kind, _, n in nouns if kind in kinds and n[0].isupper()])
        plain = [text for text, spans in self.prose if not spans]
        sentences = (s for text in plain for s in SENTENCE_END.split(text))
        self.add("real", [s for s in sentences if 15 < len(s) < 140 and s[-1] in ".?!"])

    def add_places(self, lists: Lists) -> None:
        cities = [c for c in lists.cities if LATIN.fullmatch(c["name"])]
        western = [4 if c["timezone"][:2] in ("Eu", "Am", "Au") else 1 for c in cities]
        self.add("city", [c["name"] for c in cities], western)
        self.add("bigcity", [c["name"] for c in cities if c["population"] > 400_000])
        american = [c for c in cities if c["countrycode"] == "US"]
        self.add(
            "uscity", [c["name"] for c in american], [c["population"] ** 0.5 for c in american]
        )
        self.add("statecode", [c["admin1code"] for c in american])
        self.add("country", lists.countries + ["USA", "UK", "United States", "Germany"] * 10)
        self.add("state", lists.states)
        faker.Faker.seed(1)
        fakes = [faker.Faker(locale) for locale in ADDRESS_LOCALES.split() + ["en_US"] * 5]
        blocks = [fake.address() for fake in fakes for _ in range(800)]
        self.add("localblock", blocks)
        self.add("local", [block.replace("\n", ", ") for block in blocks])
        streets = (fake.street_address() for fake in fakes for _ in range(1200))
        self.add("localstreet", [s.replace("\n", ", ") for s in streets if re.search(r"\d", s)])
        fakes = [faker.Faker(locale) for locale in LOREM_LOCALES]
        self.add("foreignword", [w for fake in fakes[:-1] for w in fake.words(1500) if len(w) > 3])
        self.add("lorem", [fake.sentence(8) for fake in fakes for _ in range(800)])
        fakes = [faker.Faker(locale) for locale in SCRIPT_LOCALES]
        self.add("script", [fake.sentence(1 + n % 6) for fake in fakes for n in range(600)])

    def misspell(self, word: str) -> str:
        at, letter = self.rng.randint(1, len(word)), self.rng.choice("aeioulnrstkz")
        return word[:at] + self.rng.choice((letter, word[at - 1], "")) + word[at + 1 :]

    def format_key(self, key: str) -> str:
        first, *rest = words = key.split()
        code = (
            "_".join(words),
            first + "".join(map(str.title, rest)),
            key.title().replace(" ", ""),
        )
        human = (key.title(), key.title(), key.capitalize(), key.upper(), key)
        styles = code if self.layout[0] or self.layout[2] == "=" else human + code[:1]
        self.key = styles[self.key_style % len(styles)]
        return self.layout[1] + self.key

    def record(self) -> str:
        self.layout, self.key_style = self.rng.choice(LAYOUTS), self.rng.randrange(6)
        fields = [self.rules["field"]() for _ in range(self.rng.randint(1, 7))]
        return self.layout[0] + self.layout[4].join(fields) + self.layout[5]

    def expand(self, template: str) -> str:
        return self.join(self.rng.choice(split(template)))

    def join(self, parts: list[str]) -> str:
        return "".join(self.braced(part) if n % 2 else part for n, part in enumerate(parts))

    def braced(self, body: str) -> str:
        """Expand what stood between braces."""
        name, colon, rest = body.partition(":")
        if colon and name in self.filters:
            return self.filters[name](self.expand(rest))
        text, *_ = parts = self.rng.choice(split(body))
        if len(parts) > 1:
            return self.join(parts)
        if text in self.rules:
            return self.rules[text]()
        if PATTERN.fullmatch(text):
            return "".join(self.rng.choice(POOLS.get(char, char)) for char in text)
        return text.removeprefix("=")

    def recase(self, marked: str, lower: float) -> Document:
        """Sometimes change the case or drop the accents, as people and old systems do."""
        draw = self.rng.random()
        if draw < lower:
            marked = marked.lower()
        elif draw < lower + 0.035:
            marked = marked.upper()
        elif draw < lower + 0.06:
            marked = MARKED.sub(lambda match: match[0].upper(), marked)
        elif draw < lower + 0.07:
            marked = MARKED.sub(lambda match: match[0].lower(), marked)
        elif draw < lower + 0.1:
            marked = ascii_only(marked)
        return unmark(marked)

    def synthetic(self, count: int) -> Iterator[Document]:
        for _ in range(count):
            self.cut = self.rng.choice((",", ",", ", ", "\t", " | ", ";", "  "))
            marked = self.rules["document"]()
            if self.rng.random() < 0.06:
                marked = marked.replace(
                    "\n", self.rng.choice(("\n> ", "\n  ", " ", "\n\n", "<br>"))
                )
            if self.rng.random() < 0.15:
                marked = marked.removesuffix(".")
            yield self.recase(marked, 0.07)

    def vary(self, document: Document, swap: float, lower: float) -> Document:
        """Copy real text, putting other names in the place of some."""
        text, spans = document
        marked, at = "", 0
        for start, end, label in spans:
            inside = text[start:end]
            if label == NAME and self.rng.random() < swap:
                other = self.expand("{full}" if " " in inside else "{given|family}")
                inside = other.lower() if inside.islower() else other
            marked += text[at:start] + OPEN[label] + inside + CLOSE
            at = end
        marked = re.sub(
            r" (?=[.,!?:;)]|'s\b|n't\b)", self.rng.choice(("", " ")), marked + text[at:]
        )
        return self.recase(marked, lower)

    def graft(self, text: str) -> Iterator[Document]:
        """Put names and other proper nouns into real text that has none."""
        for sentence in SENTENCE_END.split(text):
            if (pronoun := PRONOUN.search(sentence)) and self.rng.random() < 0.6:
                word = pronoun[0].lower()
                new = self.expand("{org|brand|place|product}" if word == "it" else "{C|C|C|L|P}")
                new += "'s" if word == "his" else ""
                yield self.recase(
                    sentence[: pronoun.start()] + new + sentence[pronoun.end() :], 0.07
                )
            elif sentence.endswith((".", "!", "?")) and self.rng.random() < 0.06:
                new = self.expand("{,|,|} {F}")
                yield self.recase(sentence[:-1].rstrip() + new + sentence[-1], 0.07)

    def tweets(self) -> Iterator[Document]:
        """Read the tweets. Handles and hashtags may take any tag; other entities are not names."""
        for name in ("ner_broad_twitter.jsonl.gz", "ner_wnut17_train.jsonl.gz"):
            for line in lines(self.data / name):
                record = json.loads(line)
                text = CONTROL.sub(" ", record["text"])
                spans: list[Span] = [(*m.span(), UNSURE) for m in HANDLE.finditer(text)]
                for span in record["spans"]:
                    start, end = span["start"], span["end"]
                    if span["label"] == NAME and all(b <= start or end <= a for a, b, _ in spans):
                        title = TITLE.match(text, start, end)
                        spans.append((title.end() if title else start, end, NAME))
                yield text, sorted(spans)

    def documents(self, synthetic: int) -> Iterator[Document]:
        yield from self.synthetic(synthetic)
        tweets = list(self.tweets())
        for document in chain(tweets, tweets, self.prose):
            document = CONTROL.sub(" ", document[0]), document[1]
            yield self.vary(document, 0, 0.02)
            if any(label == NAME for _, _, label in document[1]):
                yield self.vary(document, 0.7, 0.1)
            if not document[1]:
                yield from self.graft(document[0])
