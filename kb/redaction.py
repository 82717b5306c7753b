"""Takes tokens, passwords and keys out of text, and leaves placeholders and ordinary code alone."""

import re
from collections.abc import Iterator

_MARK = "[REDACTED]"
_Span = tuple[int, int]

# Each pattern starts with a literal, which `re` finds at nearly the speed of `str.find`.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"gh[pousr]_[A-Za-z0-9]{20,}",
        r"github_pat_\w{20,}",
        r"glpat-[\w-]{16,}",
        r"xox[abeprs]-[\w-]{10,}",
        r"AKIA[A-Z0-9]{16}",
        r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        r"sk-[\w-]{32,}",
    )
]
_URL = re.compile(r"://[^\s:/@]{0,100}:([^\s/@]{1,200})@")
_NAMED = re.compile(
    r"(?i)(?:password|passwd|secret|token|api_?key)[\"']? ?[=:] ?[\"']?([\w+/=!@#-]{8,200})(?![\w.(\[])"
)


def _spans(text: str) -> Iterator[_Span]:
    for pattern in _TOKENS:
        yield from (found.span() for found in pattern.finditer(text))
    for pattern in (_URL, _NAMED):
        yield from (found.span(1) for found in pattern.finditer(text) if re.search(r"\d", found[1]))


def redact(text: str) -> str:
    """Return the text with each secret replaced by a mark. The number of lines stays the same."""
    pieces, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            pieces += [text[done:start], _MARK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
