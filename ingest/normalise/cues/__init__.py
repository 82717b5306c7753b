"""Cue phrases, one TOML file for each language. en.toml says what each cue means.

In a phrase, `(a|b|)` lists alternatives, `^` is the start of a sentence and `$` its end. Case, accents, apostrophes
and punctuation do not count. Where phrases overlap the longest wins, so "does not work" hides "work".
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache, reduce
from importlib.resources import files
from itertools import product
from typing import Any

from fixbase.kb.text.strings import UNSPACED_SCRIPTS

# Scripts that are written without spaces, or with endings glued on, are matched character by character.
_TOKEN = re.compile(rf"[{UNSPACED_SCRIPTS}]|[^\W{UNSPACED_SCRIPTS}]+|[$^]")
_SEPARATORS_TO_SPACES = bytes(code if chr(code).isalnum() or chr(code) in "_^$" else ord(" ") for code in range(256))
_ACCENTS = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x180)}
_FOLDING = _ACCENTS | {ord("ß"): "ss", ord("ё"): "е", ord("’"): None, ord("'"): None, ord("´"): None}
_CHOICE = re.compile(r"\(([^()]*)\)")
_CUES = ""  # the key under which a node of the trie keeps its cues
_NO_CUES: set[str] = set()

_REVERSIBLE = frozenset({"works", "solved", "released", "workaround"})
_WEAK = frozenset({"also", "self", "evidence", "show", "praise", "culprit", "change", "talk"})
_REACH = 4  # tokens over which "not" and "if" act on those cues
_LABELS = frozenset(
    {
        "greeting",
        "closing",
        "footer",
        "attribution",
        "wrote",
        "edit",
        "fix_heading",
        "status",
        "original",
        "translation",
    }
)

Trie = dict[str, Any]


def tokens(text: str) -> list[str]:
    if text.isascii():
        return text.lower().encode().translate(_SEPARATORS_TO_SPACES, b"'").decode().split()
    return _TOKEN.findall(text.lower().translate(_FOLDING))


class Lexicon:
    """Finds the cues of some languages."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        sentences, labels = zip(*map(_tries, languages), strict=True)
        self._anywhere: Trie = reduce(_merged, sentences, {})
        self._openings: Trie = self._anywhere.pop("^")
        self._labels: Trie = reduce(_merged, labels)

    def read(self, words: list[str]) -> tuple[set[str], int]:
        """The cues in a sentence's tokens, and how many of the tokens belong to no cue."""
        padded = [*words, "$", " "]
        opening, covered = _longest(self._openings, padded, 0)
        found = set(opening)
        reached = covered if "plain" in opening else 0
        negated = doubted = -_REACH
        anywhere = self._anywhere
        for start, word in enumerate(words):
            node = anywhere.get(word)
            if node is None or start < reached or (padded[start + 1] not in node and _CUES not in node):
                continue
            cues, end = _longest(node, padded, start + 1)
            if not cues:
                continue
            if not cues <= _WEAK:
                covered += end - start
            reached = end
            if "negation" in cues:
                negated = end
            elif "doubt" in cues:
                doubted = end
            elif not _REVERSIBLE.isdisjoint(cues):
                cues = {"fails"} if start - negated < _REACH - 1 else set() if start - doubted < _REACH else cues
            found |= cues
        return found, max(0, len(words) - covered)

    def label(self, words: list[str]) -> tuple[set[str], int]:
        """The cues of the label with which a line's tokens start, and its length."""
        if not words or words[0] not in self._labels:
            return set(), 0
        cues, end = _longest(self._labels, [*words, "$", " "], 0)
        return cues, min(end, len(words))

    def whole_label(self, text: str) -> set[str]:
        """The cues of the label that is all of a short text."""
        words = tokens(text)
        cues, length = self.label(words)
        return cues if length == len(words) else set()


def _longest(node: Trie, words: list[str], position: int) -> tuple[set[str], int]:
    """The cues of the longest phrase that goes on from `node` with the words from `position`, and its end."""
    cues, end = _NO_CUES, 0
    while True:
        if _CUES in node:
            cues, end = node[_CUES], position
        if words[position] not in node:
            return cues, end
        node = node[words[position]]
        position += 1


def _merged(first: Trie, second: Trie) -> Trie:
    """A trie with the phrases of both. It shares the branches that only one has."""
    merged = first | second
    for key in first.keys() & second.keys():
        merged[key] = first[key] | second[key] if key == _CUES else _merged(first[key], second[key])
    return merged


@cache
def known_languages() -> tuple[str, ...]:
    names = (entry.name for entry in files(__name__).iterdir())
    return tuple(sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml")))


@lru_cache(maxsize=256)
def lexicon(*languages: str | None) -> Lexicon:
    """English is always included: bots and set phrases speak it on any forum."""
    return _lexicon(tuple(known for known in known_languages() if known == "en" or known in languages))


@cache
def _lexicon(languages: tuple[str, ...]) -> Lexicon:
    return Lexicon(languages)


@cache
def _tries(language: str) -> tuple[Trie, Trie]:
    """The phrases found in sentences, and those that label a line."""
    sentences: Trie = {"^": {}}
    labels: Trie = {}
    for cue, phrases in tomllib.loads((files(__name__) / f"{language}.toml").read_text(encoding="utf-8")).items():
        for phrase in re.split(r"[,\n]", phrases):
            for spelled in _spellings(phrase):
                node = labels if cue in _LABELS else sentences
                words = tokens(spelled.replace("^", "" if cue in _LABELS else "^ ").replace("$", " $"))
                for word in words:
                    node = node.setdefault(word, {})
                if words:
                    node.setdefault(_CUES, set()).add(cue)
    return sentences, labels


def _spellings(phrase: str) -> Iterator[str]:
    parts = _CHOICE.split(phrase)
    return map("".join, product(*(part.split("|") if number % 2 else [part] for number, part in enumerate(parts))))
