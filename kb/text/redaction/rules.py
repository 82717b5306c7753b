"""What the finders share: their data, quick searches for places worth a look, and the replacing itself."""

import pkgutil
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

Span = tuple[int, int]
Finder = Callable[[str, str], Iterator[Span]]  # is given the text, and the same in lower-case ASCII
TriggerPlaces = Mapping[str, list[int]]  # where in the folded text each trigger starts; absent ones are left out

_MARK = "[REDACTED]"
_MOST_PASSES = 5  # taking out a long secret can bring the next one within reach of its command


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((pkgutil.get_data(__name__, f"{name}.toml") or b"").decode())


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Verbose, and compiled on first use: most texts need few patterns, and start-up should pay for none."""
    return re.compile(pattern, re.VERBOSE)


def places(haystack: str, needle: str) -> list[int]:
    found, at = [], haystack.find(needle)
    while at >= 0:
        found.append(at)
        at = haystack.find(needle, at + len(needle))
    return found


def line_before(text: str, at: int, reach: int) -> str:
    return text[max(0, at - reach) : at].rpartition("\n")[2]


def fold(text: str) -> str:
    """In lower-case ASCII, with one `?` for each other character, so that places carry over."""
    return text.encode("ascii", "replace").lower().decode()


def without_spans(text: str, finders: Sequence[Finder]) -> str:
    for _ in range(_MOST_PASSES):
        folded = fold(text)
        pieces: list[str] = []
        done = 0
        for start, end in sorted([span for find in finders for span in find(text, folded)]):
            if start > done or not pieces:
                pieces += [text[done:start], _MARK]
            done = max(done, end)
        before, text = text, "".join([*pieces, text[done:]])
        if text == before:
            break
    return text
