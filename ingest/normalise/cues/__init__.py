"""Cue phrases, one TOML file for each language. en.toml says what each cue means.

In a phrase, `(a|b|)` lists alternatives, `^` is the start of a sentence and `$` its end. Case, accents, apostrophes
and punctuation do not count. Where phrases overlap the longest wins, so "does not work" hides "work".
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

# Scripts that are written without spaces, or with endings glued on, are matched character by character.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[$^]")
_ASCII_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) not in "_^$"} | {
    39: None
}
_ACCENTS = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x180)}
_FOLDING = _ACCENTS | {ord("ß"): "ss", ord("ё"): "е", ord("’"): None, ord("'"): None, ord("´"): None}
_CHOICE = re.compile(r"\(([^()]*)\)")
_CUES = ""  # the key under which a node of the trie keeps its cues

_REVERSIBLE = frozenset({"works", "solved", "released"})
_REACH = 4

Trie = dict[str, Any]


def tokens(text: str) -> list[str]:
    if text.isascii():
        return text.lower().translate(_ASCII_SEPARATORS).split()
    return _TOKEN.findall(text.lower().translate(_FOLDING))


class Lexicon:
    """Finds the cues of some languages in a sentence."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self._tries = [_trie(language) for language in languages]
        self._root: dict[str, list[Trie]] = {}
        for trie in self._tries:
            for token, node in trie.items():
                self._root.setdefault(token, []).append(node)

    def read(self, words: list[str]) -> tuple[set[str], int]:
        """The cues in a sentence's tokens, and how many of the tokens belong to no cue."""
        padded = ["^", *words, "$", " "]
        found: set[str] = set()
        covered = reached = 0
        negated = doubted = -_REACH - 1
        root = self._root
        for start in [place for place, word in enumerate(padded) if word in root]:
            if start < reached:
                continue
            cues, end = _longest(root[padded[start]], padded, start + 1)
            if not cues:
                continue
            covered += min(end, len(words) + 1) - max(start, 1)
            # An order is also a word that may begin a longer phrase.
            reached = start + 1 if start == 0 and "order" in cues else end
            if "negation" in cues:
                negated = end
            elif "doubt" in cues:
                doubted = end
            if not _REVERSIBLE.isdisjoint(cues):
                if start - negated < _REACH - 1:
                    cues = {"fails"}
                elif start - doubted < _REACH:
                    cues = set()
            found |= cues
        return found, max(0, len(words) - covered)

    def whole(self, text: str) -> set[str]:
        """The cues of the phrase that is all of a short text."""
        padded = ["^", *tokens(text), "$", " "]
        found: set[str] = set()
        for start in (0, 1):
            cues, end = _longest(self._root.get(padded[start], []), padded, start + 1)
            if end >= len(padded) - 2:
                found |= cues
        return found

    def opening(self, words: list[str]) -> tuple[set[str], int]:
        """The cues of the phrase with which the tokens start, and its length."""
        cues, end = _longest(self._root.get("^", []), [*words, "$", " "], 0)
        return cues, min(end, len(words))


def _longest(nodes: list[Trie], words: list[str], start: int) -> tuple[set[str], int]:
    cues: set[str] = set()
    longest = 0
    for node in nodes:
        position = start
        while True:
            if _CUES in node and position >= longest:
                cues = cues | node[_CUES] if position == longest else node[_CUES]
                longest = position
            if words[position] not in node:
                break
            node = node[words[position]]
            position += 1
    return cues, longest


@cache
def known_languages() -> tuple[str, ...]:
    names = (entry.name for entry in files(__name__).iterdir())
    return tuple(sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml")))


def lexicon(*languages: str | None) -> Lexicon:
    """English is always included: bots and set phrases speak it on any forum."""
    return _lexicon(tuple(known for known in known_languages() if known == "en" or known in languages))


@cache
def _lexicon(languages: tuple[str, ...]) -> Lexicon:
    return Lexicon(languages)


@cache
def _trie(language: str) -> Trie:
    root: Trie = {}
    for cue, phrases in tomllib.loads((files(__name__) / f"{language}.toml").read_text(encoding="utf-8")).items():
        for phrase in re.split(r"[,\n]", phrases):
            for spelled in _spellings(phrase):
                node = root
                for token in tokens(spelled.replace("^", "^ ").replace("$", " $")):
                    node = node.setdefault(token, {})
                node.setdefault(_CUES, set()).add(cue)
    root.pop(_CUES, None)
    return root


def _spellings(phrase: str) -> Iterator[str]:
    parts = _CHOICE.split(phrase)
    return map("".join, product(*(part.split("|") if number % 2 else [part] for number, part in enumerate(parts))))
