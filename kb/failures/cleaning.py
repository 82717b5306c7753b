"""Removes what terminals and CI systems add to a program's output."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,300}\x07|[()][A-Z0-9])?")
_PREFIX = re.compile(
    r"(?:\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]? ?(?:\d\d[OE][ +])?|\[\d\d:\d\d:\d\d\] )?"
    r"(?:##\[error\]|[│╷╵] ?)?"
)


def clean_line(raw: str) -> str:
    line = _ESCAPE.sub("", raw).rstrip().rpartition("\r")[2]
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def clean_paste(text: str) -> str:
    """Drop colours, overwritten progress, timestamps, CI prefixes and box borders. The line count is kept."""
    return "\n".join(map(clean_line, text.split("\n")))
