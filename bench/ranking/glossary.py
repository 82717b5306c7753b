"""Learns which English words the words of translated error messages stand for, from gettext catalogues."""

import gettext
import gzip
import re
from collections import Counter
from pathlib import Path

import numpy as np

from fixbase.kb.index.glossary import GLOSSARY_FILE
from fixbase.kb.text.lookup import packed_lookup
from fixbase.kb.text.terms import terms

LANGUAGES = ["de", "es", "fr", "it", "ja", "ko", "pl", "pt_BR", "ru", "uk", "zh_CN", "zh_TW"]
# Everyone meets these programs' messages, so they count for more than the compiler's many thousands.
EVERYDAY = re.compile(
    r"libc|bash|coreutils|make|git|apt|libapt.*|dpkg|ld|cpplib.*|libpq.*|psql.*|postgres.*|tar|sudo.*|wget"
)
OTHERS = re.compile(
    r"gcc.*|bfd|binutils|gas|gold|grep|sed|findutils|diffutils|gnupg2|gnutls.*|systemd|glib20|pg_.*|plpgsql.*"
)
_DIRECTIVE = re.compile(r"%[<>']|%(?:\d+\$)?[-+#0 ]*[\d.*]*[qlhzjt]*[a-zA-Z]|<PRI\w+>")
_MAX_TERMS = 30
_MIN_COUNT = 3
_MIN_PROBABILITY = 0.2
_MIN_TOGETHER = 0.4

Pair = tuple[list[str], list[str], float]  # translated terms, English terms, weight


def learn_glossary(locale_folder: Path) -> None:
    english: Counter[str] = Counter()
    best: dict[str, tuple[float, str]] = {}
    for language in LANGUAGES:
        pairs = _pairs(locale_folder / language / "LC_MESSAGES")
        english |= Counter(term for _, source, _ in pairs for term in source)
        for term, (count, gloss) in _align(pairs).items():
            best[term] = max(best.get(term, (0, "")), (count, gloss))
        print(f"{language}: {len(pairs):,} messages")
    glossary = {
        term: gloss
        for term, (count, gloss) in sorted(best.items())
        if not term.isascii() or (term.isalpha() and english[term] < max(2, count / 50))
    }
    GLOSSARY_FILE.write_bytes(gzip.compress(packed_lookup(glossary), mtime=0))
    print(f"{len(glossary):,} words in {GLOSSARY_FILE.name}")


def _pairs(folder: Path) -> list[Pair]:
    pairs = []
    for path in sorted(folder.glob("*.mo")):
        weight = 3.0 if EVERYDAY.fullmatch(path.stem) else 1.0 if OTHERS.fullmatch(path.stem) else 0
        if not weight:
            continue
        with path.open("rb") as file:
            catalogue = gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]
        for message, translation in catalogue.items():
            if isinstance(message, str) and message != translation:
                source, target = (terms(_DIRECTIVE.sub(" ", text)) for text in (message, translation))
                if 0 < len(source) <= _MAX_TERMS and 0 < len(target) <= 2 * _MAX_TERMS:
                    pairs.append((target, source, weight))
    return pairs


def _align(pairs: list[Pair]) -> dict[str, tuple[float, str]]:
    """IBM model 1: each translated term comes from one English term of its message, or from none."""
    foreign: dict[str, int] = {}
    native = {"": 0}
    links, tokens, weights = [], [], []
    for target, source, weight in pairs:
        sources = [0, *(native.setdefault(term, len(native)) for term in dict.fromkeys(source))]
        for term in target:
            number = foreign.setdefault(term, len(foreign))
            links += [number << 20 | each for each in sources]
            tokens += [len(weights)] * len(sources)
            weights.append(weight)
    kinds, kind_of = np.unique(np.array(links), return_inverse=True)
    token_of, from_term, to_term = np.array(tokens), kinds >> 20, kinds & (1 << 20) - 1
    link_weights, probability = np.array(weights)[token_of], np.ones(len(kinds))
    for _ in range(6):
        share = probability[kind_of]
        counts = np.bincount(kind_of, link_weights * share / np.bincount(token_of, share)[token_of])
        probability = counts / (np.bincount(to_term, counts)[to_term] + 40)  # rare words must not soak up the rest
    totals = np.bincount(from_term, counts)
    english, translated = list(native), list(foreign)
    glosses: dict[int, list[str]] = {number: [] for number in np.flatnonzero(totals >= _MIN_COUNT)}
    together = np.bincount(kind_of, link_weights)  # a gloss must stand in many of the messages that hold the term
    likely = np.flatnonzero(
        (counts >= _MIN_PROBABILITY * totals[from_term]) & (together >= _MIN_TOGETHER * totals[from_term])
    )
    for kind in likely[np.argsort(-counts[likely])]:
        if from_term[kind] in glosses and to_term[kind]:
            glosses[from_term[kind]].append(english[to_term[kind]])
    return {translated[number]: (totals[number], " ".join(gloss[:3])) for number, gloss in glosses.items()}
