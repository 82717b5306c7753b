"""How alike two texts are, for telling a revised text from a new one."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

ALIKE = 0.55  # the least likeness of two versions of one text

_MAX_CHARACTERS = 5000
_ENOUGH_TO_CONTAIN = 16


def shingles(text: str) -> set[str]:
    """Every run of four letters or digits, in any script: "Oil it!" gives oili and ilit."""
    letters = re.sub(r"[\W_]+", "", text[:_MAX_CHARACTERS].casefold())
    return {letters[start : start + 4] for start in range(max(len(letters) - 3, bool(letters)))}


def likeness(a: set[str], b: set[str]) -> float:
    """From 0 to 1: the Dice coefficient of two sets of shingles, and at least 0.6 if one text only grew."""
    shared = len(a & b)
    has_grown = shared >= max(_ENOUGH_TO_CONTAIN, 0.9 * min(len(a), len(b)))
    return max(2 * shared / (len(a) + len(b) or 1), 0.6 * has_grown)


def best_pairs(scored: Iterable[tuple[float, A, B]]) -> Iterator[tuple[A, B]]:
    """The highest scores first, with each item in one pair at most."""
    firsts: set[A] = set()
    seconds: set[B] = set()
    for _, first, second in sorted(scored, key=lambda candidate: -candidate[0]):
        if first not in firsts and second not in seconds:
            firsts.add(first)
            seconds.add(second)
            yield first, second
