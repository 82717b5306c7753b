"""How values are written into columns."""

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import TypeVar

from isal import isal_zlib

from fixbase.kb.exceptions import InputError
from fixbase.kb.records import Record

T = TypeVar("T")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NAME = re.compile(r"\w[\w.@+/:-]{0,99}")
_VALUES_PER_STATEMENT = 500


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 cannot hold a lone surrogate."""
    return _UNSTORABLE.sub("\ufffd", text)


def checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{storable(name[:100])!r} cannot name a {what}. "
            "Use up to 100 letters, digits and . _ - @ + / : characters."
        )
    return name


def pack(json: str | bytes) -> bytes:
    """As zlib would, in a third of the time."""
    return isal_zlib.compress(json.encode() if isinstance(json, str) else json, 1)


def unpack(blob: bytes) -> bytes:
    return zlib.decompress(blob)


def pack_record(record: Record) -> bytes:
    return pack(record.model_dump_json())


def unpack_record(blob: bytes) -> Record:
    return Record.model_validate_json(unpack(blob))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices short enough for one IN clause."""
    for start in range(0, len(values), _VALUES_PER_STATEMENT):
        yield values[start : start + _VALUES_PER_STATEMENT]
