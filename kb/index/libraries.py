"""The libraries that a stack trace runs through. Masking drops folders, so these are read before it."""

import re

_PACKAGE = r"[/\\]@?([A-Za-z][\w-]{1,40})"
_STANDARD = r"(?:[/\\]python[\d.]{1,5})?(?=[/\\][a-z]{2,}(?:\.py|[/\\]\w{1,40}\.py))"
_JAVA = r"(?:[\w.]{1,40}+/)?(?:org|com|io|net)\.(?:apache\.|eclipse\.|google\.|github\.)?([a-z]{3,30})\."
_FOLDERS = ("site-packages", "dist-packages", "node_modules", f"Lib{_STANDARD}", f"lib{_STANDARD}")
# Each alternative starts with a literal, so that `re` skips ahead instead of trying each place.
_FRAME = re.compile("|".join([*(folder + _PACKAGE for folder in _FOLDERS), rf"at (?<!\wat ){_JAVA}"]))
_MARKS = ("-packages", "node_modules", "ib/", "ib\\", "org.", "com.", "io.", "net.")  # every such frame holds one
_MAX_LIBRARIES = 12


def libraries_in(text: str) -> list[str]:
    """`File "/v/site-packages/pandas/io.py"` gives pandas, and `at org.hibernate.Session.get` gives hibernate."""
    if not any(mark in text for mark in _MARKS):
        return []
    found = dict.fromkeys("".join(names).lower() for names in _FRAME.findall(text))
    return list(found)[:_MAX_LIBRARIES]
