"""The libraries that a stack trace runs through. Masking drops folders, so these are read before it."""

import re

_FRAME = re.compile(
    r"(?:site-packages|dist-packages|node_modules|[Ll]ib(?:[/\\]python[\d.]{1,5})?(?=[/\\][a-z]{2,}(?:\.py|[/\\]\w{1,40}\.py)))"
    r"[/\\]@?([A-Za-z][\w-]{1,40})"
    r"|\bat (?:[\w.]{1,40}/)?(?:org|com|io|net)\.(?:apache\.|eclipse\.|google\.|github\.)?([a-z]{3,30})\."
)
_MAX_LIBRARIES = 12


def libraries_in(text: str) -> list[str]:
    """`File "/v/site-packages/pandas/io.py"` gives pandas, and `at org.hibernate.Session.get` gives hibernate."""
    found = dict.fromkeys((python or java).lower() for python, java in _FRAME.findall(text))
    return list(found)[:_MAX_LIBRARIES]
