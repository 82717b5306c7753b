"""A passing run of a job, reduced to digests of the shapes of its lines. A line that it also printed is no cause."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.failures.messages import Message
from fixbase.kb.failures.output import Output
from fixbase.kb.text.cleaning import clean_paste

_VERSION = b"\x01"  # of `_digests`. A stored baseline of another version holds no line.
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_OPENING = 3  # lines
_NUMBERED_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+0[A-Za-z0]*+")


@dataclass(frozen=True)
class Baseline:
    """`data` holds no text, takes four bytes a shape, and can be stored and given back to the constructor."""

    data: bytes

    @classmethod
    def of(cls, passing_log: str) -> Self:
        lines = set(_zeroed(clean_paste(passing_log)).split(b"\n"))
        return cls(_VERSION + np.unique(_digests(b"\n".join(lines))).tobytes())

    def holds(self, lines: Iterable[str]) -> list[bool]:
        """For each cleaned line, whether the passing run printed one of its shape."""
        listed = list(lines)
        return np.isin(_digests(_zeroed("\n".join(listed))), self._known).tolist() if listed else []

    @cached_property
    def _known(self) -> NDArray[np.uint32]:
        return np.frombuffer(self.data[1:] if self.data.startswith(_VERSION) else b"", "<u4")


def without_known(messages: list[Message], output: Output, baseline: Baseline | None) -> list[Message]:
    """The messages that are new. One whose heading the passing run printed too is new if its next lines are."""
    if baseline is None:
        return messages
    openings = [output.lines[message.at : message.end][: min(len(message.lines), _OPENING)] for message in messages]
    known = iter(baseline.holds(line for opening in openings for line in opening))
    counts = [sum(islice(known, len(opening))) for opening in openings]
    return [each for each, count, lines in zip(messages, counts, openings, strict=True) if count < len(lines)]


def _zeroed(text: str) -> bytes:
    return text.encode(errors="replace").translate(_DIGITS_TO_ZERO)


def _digests(zeroed: bytes) -> NDArray[np.uint32]:
    """A shape is a line without its spacing and its words with digits: `took 31ms (a3f9)` gives `took0(0)`."""
    shapes = _NUMBERED_WORD.sub(b"0", zeroed).translate(None, b" \t").split(b"\n")
    return np.fromiter(map(zlib.crc32, shapes), "<u4", len(shapes))
