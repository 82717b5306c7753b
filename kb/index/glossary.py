"""Reads a translated error word by word into English terms, so that it meets the English record."""

import gzip
from collections.abc import Collection
from functools import cache, lru_cache
from pathlib import Path

from fixbase.kb.text.lookup import Lookup

GLOSSARY_FILE = Path(__file__).with_name("learned") / "glossary.gz"
_MIN_FOREIGN_SHARE = 0.25

Gloss = tuple[str, ...]
"""The English terms that one term may stand for, likeliest first."""


def glossed(words: list[str], keep: Collection[str] = ()) -> list[Gloss] | None:
    """None if the words are English. A word with no English counterpart is dropped."""
    wording = [word for word in words if word not in keep]
    foreign = sum(not word.isascii() or _gloss(word) is not None for word in wording)
    if foreign < max(2, _MIN_FOREIGN_SHARE * len(wording)):
        return None
    glosses = [(word,) if word in keep else _english(word) for word in words]
    firsts: dict[str, Gloss] = {}
    for gloss in filter(None, glosses):
        firsts.setdefault(gloss[0], gloss)  # overlapping pairs of characters repeat their word
    return list(firsts.values()) or None


def _english(word: str) -> Gloss:
    gloss = _gloss(word)
    return gloss if gloss is not None else (word,) if word.isascii() else ()


@lru_cache(10_000)
def _gloss(word: str) -> Gloss | None:
    english = _glossary().get(word)
    return None if english is None else tuple(english.split())


@cache
def _glossary() -> Lookup:
    return Lookup(gzip.decompress(GLOSSARY_FILE.read_bytes()))
