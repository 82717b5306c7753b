"""Finds the lines that hold any of many phrases, in a few nanoseconds a character."""

from collections.abc import Iterable, Iterator

import numpy as np

_CHUNK = 1 << 15
_WIDTHS = (3, 4, 5, 6, 8)  # a phrase is known by as many of its first bytes as the widest of these that it fills
_TABLE_BITS = 18
_SHIFT = np.uint64(64 - _TABLE_BITS)
# Multiplying eight bytes by one of these hashes the first few of them: the others overflow.
_HASHERS = np.array([[(0x9E3779B97F4A7C15 << 8 * (8 - width)) % 2**64] for width in _WIDTHS], np.uint64)
_JOINS = b"_/-"


class Scanner:
    """Two hash tables rule out nearly every place, in few numpy calls: on a short post, the calls are the cost."""

    def __init__(self, phrases: Iterable[str]) -> None:
        encoded = [phrase.encode() for phrase in phrases]
        self._keys = {phrase[: max(width for width in _WIDTHS if width <= len(phrase))] for phrase in encoded}
        windows = np.array([int.from_bytes(key, "little") for key in self._keys], np.uint64)
        hashers = _HASHERS[[_WIDTHS.index(len(key)) for key in self._keys], 0]
        self._opens, self._whole = np.zeros((2, 1 << _TABLE_BITS), np.bool_)
        self._opens[windows * _HASHERS[0] >> _SHIFT] = True
        self._whole[windows * hashers >> _SHIFT] = True

    def lines(self, text: str, in_names: bool = True) -> list[int]:
        """The 0-based numbers of the lines with a phrase, whatever its case.

        Without `in_names`, one that is part of a path or an identifier, as in `src/error_codes.c`, does not count.
        """
        data = b"\n" + text.lower().encode("utf-8", "replace") + bytes(8)
        lines: list[int] = []
        line, line_end = -1, 0
        for start, width in self._likely(data):
            if start < line_end or data[start : start + width] not in self._keys:
                continue
            is_joined = not in_names and (data[start - 1] in _JOINS or data[start + width] in _JOINS)
            if is_joined and data[start] != ord("_"):  # pytest's headings count
                continue
            line += data.count(b"\n", line_end, start + 1)
            lines.append(line)
            if (line_end := data.find(b"\n", start + 1)) < 0:
                break
        return lines

    def _likely(self, data: bytes) -> Iterator[tuple[int, int]]:
        """The starts and widths of what may be a key, in order."""
        everywhere = np.ndarray((len(data) - 8,), "<u8", data, strides=(1,))
        for offset in range(0, len(everywhere), _CHUNK):
            windows = everywhere[offset : offset + _CHUNK].copy()
            starts = self._opens.take((windows * _HASHERS[0] >> _SHIFT).view(np.int64)).nonzero()[0]
            hashes = (windows.take(starts) * _HASHERS >> _SHIFT).view(np.int64)
            which, widths = self._whole.take(hashes).T.nonzero()
            for start, width in zip(starts.take(which).tolist(), widths.tolist(), strict=True):
                yield offset + start, _WIDTHS[width]
