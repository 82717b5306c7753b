"""Reads a translated error word by word into English terms, so that it meets the English record."""

import gzip
from collections.abc import Collection
from functools import cache
from pathlib import Path

import orjson

GLOSSARY_FILE = Path(__file__).with_name("learned") / "glossary.json.gz"
_MIN_FOREIGN_SHARE = 0.25

Gloss = tuple[str, ...]
"""The English terms that one term may stand for, likeliest first."""


def glossed(words: list[str], keep: Collection[str] = ()) -> list[Gloss] | None:
    """None if the words are English. A word with no English counterpart is dropped."""
    glossary = _glossary()
    wording = [word for word in words if word not in keep]
    if sum(word in glossary or not word.isascii() for word in wording) < max(2, _MIN_FOREIGN_SHARE * len(wording)):
        return None
    glosses = [
        (word,) if word in keep else tuple(glossary.get(word, word if word.isascii() else "").split()) for word in words
    ]
    firsts: dict[str, Gloss] = {}
    for gloss in filter(None, glosses):
        firsts.setdefault(gloss[0], gloss)  # overlapping pairs of characters repeat their word
    return list(firsts.values()) or None


@cache
def _glossary() -> dict[str, str]:
    glossary: dict[str, str] = orjson.loads(gzip.decompress(GLOSSARY_FILE.read_bytes()))
    return glossary
