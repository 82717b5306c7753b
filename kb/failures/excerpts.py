"""Cuts a huge log down to the parts that can hold its failure, before any line is cleaned or classified."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.failures.scanner import Scanner, line_breaks
from fixbase.kb.failures.vocabulary import ERROR_LABELS, PHRASES
from fixbase.kb.text.cleaning import encoded

HUGE = 2_000_000  # characters

_BEFORE_END = 2000  # lines that are kept above a failing exit
_MOST_ENDS = 2  # of the first, and of the last
_MOST_ERRORS = 200
_ABOVE, _BELOW = 8, 24  # lines around an error
_HEADER = 60  # lines at the start of a step that failed
_LONGEST_GAP = 100  # empty lines in place of what is left out, so that far stays far
_DIGITS = b"0123456789"

_ENDS = [
    *("##[error]process completed", "##[error]the ", "error: process completed", "error: job failed"),
    *(f"exited with {word}" for word in (*"123456789", "code", "status")),
    *("error: script returned", "marked build as failure", "no output has been received", "exceeded the maximum"),
]
_STARTS = ["##[group]run ", "##[section]starting", "[pipeline] sh", "post job cleanup.", "k$ ", "\n$ ", "exited with 0"]
_LOUD = [
    *(label + end for label in ERROR_LABELS for end in (":", "]", "[", "!", "\x1b")),
    *(
        "fail:",
        "fail ",
        "failed\n",
        "failed\r",
        "failure:",
        "traceback (",
        "panicked at",
        "npm err",
        "error ts",
        "error cs",
    ),
]
_KINDS = (_ENDS, _STARTS, ["##[endgroup]"], _LOUD, PHRASES)
_SCANNER = Scanner([phrase for phrases in _KINDS for phrase in phrases])


def excerpt(log: str) -> tuple[str, Sequence[int]]:
    """What to read of a log, and for each of its lines the 0-based number in the log.

    That is the run-up to the failing exits and to the end, the start of each step, and distinct errors from anywhere.
    """
    if len(log) < HUGE or log[:200].lstrip("\ufeff \r\n").startswith(("<", '{"Time"')):  # a report is read whole
        return log, range(2**62)
    data = encoded(log)
    edges = np.concatenate([[-1], line_breaks(data), [len(data)]])
    ends, starts, group_ends, loud, worded = (
        np.unique(edges[1:].searchsorted(places, "right")) for places in _SCANNER.places(data, _KINDS)
    )
    kept = np.zeros(len(edges) - 1, np.bool_)
    kept[starts] = kept[group_ends] = kept[ends] = kept[-_HEADER:] = True
    failing = np.zeros_like(kept)
    for end in {*ends[:_MOST_ENDS].tolist(), *ends[-_MOST_ENDS:].tolist()} or {len(kept)}:
        start = int(np.append(0, starts[starts < end])[-1])
        kept[max(0, end - _BEFORE_END) : end + _BELOW] = kept[start : start + _HEADER] = failing[start:end] = True
    tiers = [lines[failing[lines] == inside] for inside in (True, False) for lines in (loud, worded)]
    for at in _distinct(data, edges, [lines[~kept[lines]] for lines in tiers]):
        kept[max(0, at - _ABOVE) : at + _BELOW] = True
    return _joined(data, edges, kept)


def _distinct(data: bytes, edges: NDArray[np.int64], tiers: list[NDArray[np.int64]]) -> list[int]:
    """The first line of each shape, from the most promising tier on."""
    firsts: dict[bytes, int] = {}
    for lines in tiers:
        for at, start, end in zip(lines.tolist(), edges[lines].tolist(), edges[lines + 1].tolist(), strict=True):
            firsts.setdefault(data[start : min(end, start + 100)].translate(None, _DIGITS), at)
            if len(firsts) >= _MOST_ERRORS:
                return list(firsts.values())
    return list(firsts.values())


def _joined(data: bytes, edges: NDArray[np.int64], kept: NDArray[np.bool_]) -> tuple[str, list[int]]:
    parts: list[bytes] = []
    numbers: list[int] = []
    done = 0
    for start, end in np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2).tolist():
        gap = min(start - done, _LONGEST_GAP if end - start > 1 else 1)
        parts.append(b"\n" * gap + data[edges[start] + 1 : edges[end]])
        numbers += range(start - gap, end)
        done = end
    return b"\n".join(parts).decode(), numbers
