"""How values are written into columns."""

import zlib
from collections.abc import Iterator, Sequence
from typing import TypeVar

from isal import isal_zlib

from fixbase.kb.records import Record
from fixbase.kb.store.revisions import revision_of

T = TypeVar("T")

_VALUES_PER_STATEMENT = 500


def pack(json: str | bytes) -> bytes:
    """In zlib's format. ISA-L writes it several times faster than zlib does."""
    return isal_zlib.compress(json.encode() if isinstance(json, str) else json, 1)


def unpack(blob: bytes) -> bytes:
    return zlib.decompress(blob)


def pack_record(record: Record) -> bytes:
    record.revision = revision_of(record)
    return pack(record.model_dump_json())


def unpack_record(blob: bytes) -> Record:
    record = Record.model_validate_json(unpack(blob))
    record.revision = record.revision or revision_of(record)  # format 0001 stored none
    return record


def chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices short enough for one IN clause."""
    for start in range(0, len(values), _VALUES_PER_STATEMENT):
        yield values[start : start + _VALUES_PER_STATEMENT]
