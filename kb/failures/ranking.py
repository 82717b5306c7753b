"""Scores messages by rule. That is the whole ranking for a short paste or a post, and one feature for a long log."""

import re

from fixbase.kb.failures.kinds import READ, Kind
from fixbase.kb.failures.messages import Message

_PRIORS = {
    Kind.ECHO: 0.1,
    Kind.WARNING: 0.15,
    Kind.HINT: 0.2,
    Kind.LOCATED: 0.4,
    Kind.TEST: 0.6,
    Kind.PHRASE: 0.75,
    Kind.LABELLED: 0.9,
    Kind.EXCEPTION: 0.92,
}
# These announce a failure that another line explains.
_ANNOUNCES = re.compile(
    r"(?i)(?:error|exception)s? (?:has )?occurr?ed(?: (?:while|during|in|when) [^:]*)?[:.]?$|failed[.:!]?$|\bsee (?:the )?(?:logs?|output)"
    r"|returned non-zero exit|execution failed for task|compilation (?:error|failure)\W*$|failed building wheel|command failed\b"
)
_DIGITS = str.maketrans("", "", "0123456789")
_PLACE = re.compile(r"^\S+?:\d[\d:, ]*|\S*/\S*|\b[0-9a-f]{7,}\b")


def prior(message: Message) -> float:
    """How likely a message is to be a cause, judged by itself."""
    score = _PRIORS.get(message.kind, 0.05)
    if message.wrapper:
        score *= 0.55
    if message.survived:
        score *= 0.3
    if len(message.lines) == 1 and _ANNOUNCES.search(message.lines[0], 0, READ):
        score *= 0.75
    return score


def shape(line: str) -> str:
    """What repeats of one line have in common."""
    return line[:READ].translate(_DIGITS)


def identity(message: Message) -> str:
    """What one failure's reports have in common, wherever each was raised."""
    return " ".join(shape(_PLACE.sub("", line[:READ])).strip() for line in message.lines[:2]).lower()
