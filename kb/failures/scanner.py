"""Finds the lines that hold any of many phrases, in a few nanoseconds a character."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from ahocorasick_rs import BytesAhoCorasick
from numpy.typing import NDArray

_JOINS = np.isin(np.arange(256), list(b"_/-"))


class Scanner:
    def __init__(self, phrases: Sequence[str]) -> None:
        self._given = phrases

    @cached_property
    def _phrases(self) -> list[bytes]:
        return sorted(_spellings(self._given))

    @cached_property
    def _automaton(self) -> BytesAhoCorasick:
        return BytesAhoCorasick(self._phrases)

    def lines(self, data: bytes, in_names: bool = True) -> list[int]:
        """The 0-based numbers of the lines of UTF-8 text that hold a phrase, whatever its case.

        Without `in_names`, one that is part of a path or an identifier, as in `src/error_codes.c`, does not count.
        """
        data = b"\n" + data.lower() + b"\n"
        _, starts, ends = self._matches(data)
        if not len(starts):
            return []
        if not in_names:
            codes = np.frombuffer(data, np.uint8)
            is_heading = codes[starts] == ord("_")  # pytest's
            starts = starts[is_heading | ~(_JOINS[codes[starts - 1]] | _JOINS[codes.take(ends, mode="clip")])]
        return list(dict.fromkeys((line_breaks(data).searchsorted(starts, "right") - 1).tolist()))

    def places(self, data: bytes, groups: Iterable[Iterable[str]]) -> list[NDArray[np.int64]]:
        """For each group of its phrases, where in UTF-8 text one of them starts."""
        found, starts, _ = self._matches(data.lower(), overlapping=True)
        members = ([phrase in spellings for phrase in self._phrases] for spellings in map(_spellings, groups))
        return [starts[np.array(is_member)[found]] for is_member in members]

    def _matches(self, lower: bytes, overlapping: bool = False) -> NDArray[np.int64]:
        matches = self._automaton.find_matches_as_indexes(lower, overlapping)
        return np.fromiter(chain.from_iterable(matches), np.int64, 3 * len(matches)).reshape(-1, 3).T


def _spellings(phrases: Iterable[str]) -> set[bytes]:
    """Only ASCII letters are lowered in the text, so other scripts need each case spelled out."""
    return {case.encode().lower() for phrase in phrases for case in (phrase, phrase.capitalize(), phrase.upper())}


def line_breaks(data: bytes) -> NDArray[np.int64]:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
