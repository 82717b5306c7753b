"""Splits text into the terms that are indexed and compared."""

import re
import threading
import unicodedata
from itertools import pairwise

import Stemmer

from fixbase.kb.text.strings import UNSPACED_SCRIPTS

PAIR_JOINER = "\u00b7"

_TERM = re.compile(r"\w{1,64}(?:\+\+|#)?")  # underscores stay inside, and so do the marks of c++ and c#
_ASCII_TERM = re.compile(r"[A-Za-z0-9_]{1,64}+(?:\+\+|#|)")  # the same for most text, and quicker
_SPACED = bytes(code if code < 128 and _TERM.match(chr(code)) else ord(" ") for code in range(256))
_SHAPE = bytes(code if chr(code) in "+#" else ord(" " if _SPACED[code] == ord(" ") else "a") for code in range(256))
_TERM_OR_SYMBOL = re.compile(_TERM.pattern + r"""|(?<=(?<!\w)[`'"‘])[^\w\s`'"]{1,3}(?=[`'"’](?!\w))""")
_UNSPACED = re.compile(f"[\u0e00-\u0e7f{UNSPACED_SCRIPTS}]+")  # and Thai
_LINK_TARGET = re.compile(r"\]\([^)\s]{1,500}\)")  # not `strings.LINK_TARGET`: stored vectors rest on this one
_MAX_CACHED_STEMS = 100_000


class _Stems(dict[str, str]):
    def __init__(self) -> None:
        self._stemmer, self._lock = Stemmer.Stemmer("english", 0), threading.Lock()

    def __missing__(self, word: str) -> str:
        with self._lock:
            if len(self) > _MAX_CACHED_STEMS:
                self.clear()
            stem = self[word] = self._stemmer.stemWord(word) if word.isascii() and word.isalpha() else word
        return stem


_STEMS = _Stems()


def terms(text: str, *, symbols: bool = False) -> list[str]:
    """With `symbols`, quoted punctuation counts too: an unexpected `}` is not an unexpected `;`."""
    return list(map(_STEMS.__getitem__, words(text.lower(), symbols=symbols)))


def term_of(word: str) -> str:
    return _STEMS[word.lower()]


def words(text: str, *, symbols: bool = False) -> list[str]:
    """Scripts without spaces become overlapping pairs of characters, apart from any identifier among them."""
    if text.isascii() and not symbols:
        return _ascii_words(text)
    if not text.isascii():
        text = _UNSPACED.sub(_pairs_of_characters, unicodedata.normalize("NFKC", text))
    return (_TERM_OR_SYMBOL if symbols else _TERM).findall(text)


def _ascii_words(text: str) -> list[str]:
    """Splitting is three times as quick as the pattern, and gives the same unless a word is marked or too long."""
    data = text.encode()
    shape = data.translate(_SHAPE)
    if b"a" * 65 in shape or ("#" in text and b"a#" in shape) or ("+" in text and b"a++" in shape):
        return _ASCII_TERM.findall(text)
    return data.translate(_SPACED).decode().split()


def is_symbol(term: str) -> bool:
    return not (term[0].isalnum() or term[0] == "_")


def pairs(sequence: list[str]) -> list[str]:
    return [f"{first}{PAIR_JOINER}{second}" for first, second in pairwise(sequence)]


def without_links(markdown: str) -> str:
    return _LINK_TARGET.sub("]", markdown)


def _pairs_of_characters(run: re.Match[str]) -> str:
    return f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} "
