"""Takes the place of `ingest/decoding.py` in fixbase.pyz, which has no chardet. It tells UTF-8, -16 and -32 apart."""

import json

from fixbase.api.client.printing import say
from fixbase.ingest.charsets import checked

_IN_A_TERMINAL = "\a\b\x1a\x1b"


def decode(data: bytes, encoding: str | None = None) -> str:
    text = data.decode(checked(encoding) if encoding else json.detect_encoding(data), "replace")
    if not encoding and text.count("\ufffd") > data.count("\ufffd".encode()):
        say("Some bytes are not UTF-8, and were replaced. --encoding NAME reads a log in another, such as cp1252.")
    return text.lstrip("\ufeff")


def is_binary(start: bytes) -> bool:
    """Read in any of them, about one character in ten of a binary file is unprintable."""
    text = start.decode(json.detect_encoding(start), "replace")
    return sum(not (each.isprintable() or each.isspace() or each in _IN_A_TERMINAL) for each in text) * 20 > len(text)
