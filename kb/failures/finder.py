"""Picks the failures in a paste."""

import re
from dataclasses import dataclass

from fixbase.kb.failures.cleaning import clean_paste
from fixbase.kb.redaction import redact

_STRONG = re.compile(r"(?i)(?:error|exception|fatal|fehler)(?:\[\w+\]|\])? ?:|panicked at|npm err")
_WEAK = re.compile(r"(?i)error|fail|denied|cannot|can't|could not|unable|not found|no such|missing|invalid|refused")
_ECHO = re.compile(r"(?i)exit code|exited with|aborting due|\] Error \d|warning|^\s*(?:\$|\+|at |except |raise )")


@dataclass(frozen=True)
class Failure:
    """One error message found in a paste."""

    text: str
    line: int
    score: float
    context: str


def find_failures(paste: str, limit: int = 5) -> list[Failure]:
    """Return the distinct failures in a paste, likeliest cause first."""
    lines = clean_paste(paste).split("\n")
    scored = [
        (0.8 if _STRONG.search(line) else 0.3, at)
        for at, line in enumerate(lines)
        if (_STRONG.search(line) or _WEAK.search(line)) and not _ECHO.search(line)
    ]
    found: dict[str, Failure] = {}
    for score, at in sorted(scored, reverse=True)[: limit * 4]:
        message = [lines[at].strip()]
        if lines[at].startswith("Error: "):
            message += [line for line in lines[at + 1 : at + 9] if line[:1].isalpha()]
        text = redact("\n".join(message))[:1000]
        found.setdefault(text, Failure(text, at + 1, score, redact("\n".join(lines[max(0, at - 5) : at]))[:1500]))
    return list(found.values())[:limit]
