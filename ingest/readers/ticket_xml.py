"""XML exports of ticket systems: a list of like elements, one for each ticket."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_LINE_BYTES, in_mib
from fixbase.ingest.readers.rows import Row
from fixbase.ingest.threads import Notice, ReadItem, Skipped
from fixbase.kb.exceptions import InputError, LimitError

# The root elements of Jira, ServiceNow (two) and Zendesk, with how deep the tickets lie in each.
_DEPTHS = {"rss": 2, "unload": 1, "xml": 1, "tickets": 1}
_ROOT = re.compile(r"\s*+(?:(?:<\?.{0,500}?\?>|<!--.{0,2000}?-->)\s*+){0,5}<(\w+)", re.DOTALL)
# Logs pasted into tickets bring control characters, which the systems write out although XML forbids them.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:[0-8]|1[124-9]|2\d|3[01]|x1[0-9A-Fa-f]);")
_MAX_DEPTH = 20


def recognises(file: InputFile) -> bool:
    from fixbase.ingest.readers.tickets import system_of

    if _depth(file) is None:
        return False
    with suppress(InputError):
        return any(system_of(row) for _, row in islice(_rows(file), 10))
    return False


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    from fixbase.ingest.readers.tickets import read_tickets, system_of

    system = next(filter(None, (system_of(row) for _, row in _rows(file))))
    others = 0

    def tickets() -> Iterator[tuple[str, Row] | Skipped]:
        nonlocal others
        try:
            for place, row in _rows(file):
                if system.recognises(row):
                    yield place, row
                else:
                    others += bool(row.unread())
        except InputError as error:
            yield Skipped(file.place, str(error), failed=True)

    yield from read_tickets(tickets(), system, file.place, options)
    if others:
        yield Notice(file.place, f"entries that are not tickets, such as journal entries, were left out ({others:,})")


def _depth(file: InputFile) -> int | None:
    """How deep the tickets lie. None for an unknown root, and for a DOCTYPE, which could declare entities."""
    root = _ROOT.match(file.head)
    return _DEPTHS.get(root[1]) if root else None


def _rows(file: InputFile) -> Iterator[tuple[str, Row]]:
    from xml.etree.ElementTree import ParseError, XMLPullParser

    parser: Any = XMLPullParser(("start", "end"))
    opened: list[Any] = []
    depth, number, held = _depth(file), 0, 0
    try:
        for piece in file.pieces():
            parser.feed(_FORBIDDEN.sub("", piece if opened else piece.lstrip()))
            if (held := held + len(piece)) > MAX_LINE_BYTES:
                raise LimitError(f"a ticket is over the limit of {in_mib(MAX_LINE_BYTES)}; nothing after it was read")
            for event, element in parser.read_events():
                if event == "start":
                    opened.append(element)
                    continue
                opened.pop()
                if len(opened) == depth:
                    opened[-1].remove(element)
                    if len(element):
                        number, held = number + 1, 0
                        yield f"{file.place}, item {number}", Row((child.tag, _value(child)) for child in element)
        parser.close()
    except ParseError as error:
        raise InputError(f"the XML is broken or cut short ({error}); nothing after that was read") from error


def _value(element: Any, depth: int = 0) -> Any:
    """As JSON would have it: `<reporter username="ann">Ann</reporter>` gives {"username": "ann", "#text": "Ann"}."""
    if not (len(element) or element.attrib) or depth > _MAX_DEPTH:
        return element.text or ""
    value = {**element.attrib, "#text": (element.text or "").strip()}
    inner: dict[str, list[Any]] = {}
    for child in element:
        inner.setdefault(child.tag, []).append(_value(child, depth + 1))
    return value | inner
