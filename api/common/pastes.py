"""Reads a log as people save it, perhaps gzipped."""

import gzip
import io
import zlib

from fixbase.ingest import decoding
from fixbase.kb.exceptions import QUERY_TOO_LONG, InputError, LimitError

MAX_LOG_BYTES = 100 * 1024 * 1024  # room for the longest query in UTF-16, or with JSON's escapes
GZIP_START = b"\x1f\x8b"


def log_text(log: bytes, encoding: str | None = None) -> str:
    """Read one byte more than MAX_LOG_BYTES, so that a longer log is refused and not silently cut."""
    return decoding.decode(unpacked(log), encoding)


def unpacked(log: bytes) -> bytes:
    if log.startswith(GZIP_START) and len(log) <= MAX_LOG_BYTES:
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(log)) as packed:
                log = packed.read(MAX_LOG_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError("The log is a damaged gzip file. Unpack it, or fetch it again.") from error
    if len(log) > MAX_LOG_BYTES:
        raise LimitError(QUERY_TOO_LONG)
    return log
