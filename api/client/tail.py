"""The end of what a command printed."""

TAIL_BYTES = 2 * 1024 * 1024
CHUNK = 65536


class Tail:
    def __init__(self) -> None:
        self.dropped_lines = 0
        self._kept = bytearray()
        self._source = -1

    def add(self, source: int, data: bytes) -> None:
        if source != self._source and self._kept and not self._kept.endswith(b"\n"):
            self._kept += b"\n"  # a prompt on one stream must not run into an error on the other
        self._source = source
        self._kept += data
        if len(self._kept) > 2 * TAIL_BYTES:
            # At the end of a line if there is one, as half a secret could not be recognised.
            cut = self._kept.find(b"\n", -TAIL_BYTES, -CHUNK) + 1 or len(self._kept) - TAIL_BYTES
            self.dropped_lines += self._kept.count(b"\n", 0, cut)
            del self._kept[:cut]

    def content(self) -> bytes:
        return bytes(self._kept)
