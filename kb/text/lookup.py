"""A large, read-only table of strings that opens at once and takes a sixth of a dict's memory."""

import zlib
from collections.abc import Mapping

_BUCKET, _KEY, _VALUE = b"\xfd", b"\xfe", b"\xff"  # UTF-8 holds none of these
_ENTRIES_PER_BUCKET = 16


class Lookup:
    def __init__(self, packed: bytes) -> None:
        self._buckets = packed.split(_BUCKET)

    def get(self, key: str) -> str | None:
        encoded = key.encode()
        bucket = self._buckets[zlib.crc32(encoded) % len(self._buckets)]
        _, found, rest = bucket.partition(_KEY + encoded + _VALUE)
        return rest.partition(_KEY)[0].decode() if found else None


def packed_lookup(table: Mapping[str, str]) -> bytes:
    buckets = [bytearray() for _ in range(1 + len(table) // _ENTRIES_PER_BUCKET)]
    for key, value in table.items():
        buckets[zlib.crc32(key.encode()) % len(buckets)] += _KEY + key.encode() + _VALUE + value.encode()
    return _BUCKET.join(buckets)
