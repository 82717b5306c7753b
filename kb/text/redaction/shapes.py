"""Secrets that their own shape gives away: vendors' tokens and private keys."""

import re
import string
from collections.abc import Iterator
from functools import cache

from fixbase.kb.text.redaction.rules import Span, compiled, table

_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-.").encode()
_RUNS = bytes(ord("x") if byte in _TOKEN_CHARACTERS else ord(" ") for byte in range(256))
_SHORTEST_TOKEN = b"x" * 20
# A token starts a word, or follows an escape, an encoded character or a colour code.
_START = r"[^A-Za-z0-9](?:[nrt](?<=\\.)|[23][0-9A-F](?<=%..)|[0-9]{1,3}m|)(?=[\w.-]{19})"

_KEY_EDGE = r"(BEGIN|END)\ (?:[A-Z0-9]{2,12}\ ){0,2}PRIVATE\ KEY(?:\ BLOCK)?\ ?-{3,5}"
_KEY_TEXT = r"(?:[A-Za-z0-9+/=]|\\/|&\#(?:43|x2[BF]|47|61);){16,}+"
_KEY_LAST_LINE = r"""(?<![\w\\])[A-Za-z0-9+/=]{2,15}(?=(?:\\[rn]|[\s"'+>│]){1,20}-{3,5}\ ?$)
    | (?<=\\n)[A-Za-z0-9+/=]{2,15}(?=\\n-)"""
_KEY_GAP = 120  # characters between two lines of a key: timestamps, quote marks, PEM headers


@cache
def _any_token() -> re.Pattern[str]:
    return re.compile(f"{_START}({'|'.join(table('vendors').values())})", re.ASCII)


def vendor_tokens(text: str, folded: str) -> Iterator[Span]:
    """Only runs of twenty token characters or more are searched, each with the three characters before it."""
    runs, padded = folded.encode().translate(_RUNS) + b" ", f"   {text}"
    starts: dict[str, list[int]] = {}
    start = runs.find(_SHORTEST_TOKEN)
    while start >= 0:
        end = runs.find(b" ", start)
        starts.setdefault(padded[start : end + 3], []).append(start - 3)
        start = runs.find(_SHORTEST_TOKEN, end)
    if not starts or not _any_token().search("\n".join(starts)):  # one search settles nearly every text
        return
    for run, offsets in starts.items():
        for token in _any_token().finditer(run, 2):
            if not compiled("(?i)x{6}|example|your|0{12}").search(token[1]):
                yield from ((offset + token.start(1), offset + token.end(1)) for offset in offsets)


def private_keys(text: str, folded: str) -> Iterator[Span]:
    """The lines of each PEM block, also when the paste has lost its start or its end."""
    edges = list(compiled(_KEY_EDGE).finditer(text)) if "PRIVATE KEY" in text else []
    for place, edge in enumerate(edges):
        if edge[1] == "BEGIN":
            yield from _lines_after(text, edge.end(), edges[place + 1].start() if place + 1 < len(edges) else len(text))
        elif not place or edges[place - 1][1] == "END":
            yield from _lines_before(text, edges[place - 1].end() if place else 0, edge.start())


def _lines_after(text: str, start: int, stop: int) -> Iterator[Span]:
    done = start
    for line in compiled(_KEY_TEXT).finditer(text, start, stop):
        if line.start() - done > _KEY_GAP:
            break
        yield line.span()
        done = line.end()
    if done > start and stop - done < _KEY_GAP and (last := compiled(_KEY_LAST_LINE).search(text, done, stop)):
        yield last.span()


def _lines_before(text: str, start: int, stop: int) -> Iterator[Span]:
    for line in reversed(list(compiled(_KEY_TEXT).finditer(text, start, stop))):
        if stop - line.end() > _KEY_GAP:
            break
        yield line.span()
        stop = line.start()
