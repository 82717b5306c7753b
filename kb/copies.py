"""Copies of one thread (the original, a mirror, a translation) become one record."""

from collections.abc import Sequence

from fixbase.kb.records import Record


def copy_keys(record: Record) -> list[str]:
    return [f"url:{record.url}"] if record.url else []


def are_copies(a: Record, b: Record) -> bool:
    return bool(a.url) and (a.url, a.title) == (b.url, b.title)


def merge_copies(records: Sequence[Record]) -> Record:
    first, *rest = sorted(records, key=lambda record: record.id)
    return first.model_copy(update={"aliases": [record.id for record in rest]}) if rest else first
