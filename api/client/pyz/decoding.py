"""Takes the place of `ingest/decoding.py` in fixbase.pyz, which has no chardet. It tells UTF-8, -16 and -32 apart."""

import json
import re

from fixbase.api.client.printing import say
from fixbase.ingest.charsets import checked

_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")  # those that no terminal is sent


def decode(data: bytes, encoding: str | None = None) -> str:
    text = data.decode(checked(encoding) if encoding else json.detect_encoding(data), "replace")
    if not encoding and text.count("\ufffd") > data.count("\ufffd".encode()):
        say("Some bytes are not UTF-8, and were replaced. --encoding NAME reads a log in another, such as cp1252.")
    return text.lstrip("\ufeff")


def is_binary(start: bytes) -> bool:
    """About one byte in eleven of a binary file is a control character."""
    text = start.decode(json.detect_encoding(start), "replace")
    return len(_CONTROL.findall(text)) * 30 > len(text)
