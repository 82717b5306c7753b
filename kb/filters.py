"""Which records a search or a listing may see."""

from collections.abc import Sequence
from dataclasses import dataclass

from fixbase.kb.exceptions import InputError

Collections = Sequence[str] | None
"""The collections that a caller may see. None is all of them, and an empty sequence is none."""


@dataclass(frozen=True)
class Filters:
    tags: Sequence[str] = ()  # a record must have every one
    source: str | None = None
    language: str | None = None  # of the original or of a translation
    solved: bool = False
    collections: Collections = None


def cursor_position(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InputError("That cursor is not valid. Pass the next_cursor of the page before, unchanged.")
    return int(cursor)
