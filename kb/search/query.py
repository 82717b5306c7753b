"""Turns a paste into the questions to search for: one per failure in it, or the text itself."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from fixbase.kb.exceptions import InputError
from fixbase.kb.failures import Failure, find_failures
from fixbase.kb.failures.ranking import is_generic_trailer
from fixbase.kb.index.messages import Message
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.text.masking import PLACEHOLDER, mask
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable
from fixbase.kb.text.terms import terms

MAX_FAILURES = 5

_SHORT_PASTE = 2500  # up to here, all of a paste is taken as the context of its failures
_LINES_AFTER_A_PICK = 30
_ASKING = re.compile(r"\b(?:how (?:to|do|can)|why|what|my|our|i|we)\b", re.IGNORECASE)
_QUOTED_IN_CHAT = re.compile(r"[^`:\n]{1,60}`([^`\n]{40,1000})`[^`:\n]{0,60}")
_PRINTED = re.compile(r"[:\n\"`]")
_PROMPT = re.compile(r"^(?:\[?[\w.-]{1,40}@[\w.-]{1,60}[: ][^\n$#%]{0,120}[$#%]|➜ +\S{1,80}|PS [^\n>]{1,120}>) ", re.M)


@dataclass(frozen=True)
class Question:
    text: str
    context: str
    line: int | None  # None for prose
    likelihood: float  # that this is what the person is stuck on

    @property
    def is_error(self) -> bool:
        return self.line is not None

    @cached_property
    def readings(self) -> list[Message]:
        return Message.readings(self.text)

    @cached_property
    def context_terms(self) -> list[str]:
        """What surrounds the message, such as the command and the stack frames."""
        own = set(self.readings[0].terms.split())
        around = terms(PLACEHOLDER.sub(" ", mask(_PROMPT.sub("", self.context))))
        return [term for term in dict.fromkeys(around) if term not in own and not term.isdigit()]


def questions_in(paste: str, line: int | None = None) -> list[Question]:
    failures = find_failures(paste, MAX_FAILURES)
    if line is not None:
        return _picked(paste, failures, line)
    start = _presentable(paste.strip()[: 2 * _SHORT_PASTE])[:_SHORT_PASTE]
    if not failures or (failures[0].text == start and _is_described(start)):
        return [Question(start, start, None, 1.0)] if start.strip() else []
    if failures[0].text == start and (quoted := _QUOTED_IN_CHAT.fullmatch(start)):
        failures = find_failures(quoted[1], MAX_FAILURES) or failures
    failures = _trailers_last(failures)
    whole = start if len(paste) <= _SHORT_PASTE else ""
    return [Question(storable(each.text), storable(whole or each.context), each.line, each.score) for each in failures]


def _trailers_last(failures: list[Failure]) -> list[Failure]:
    """Reports, but does not search, `tar: Error is not recoverable` when a likely cause stands beside it."""
    causes = [each for each in failures if not is_generic_trailer(each.text)]
    if not causes or causes[0].score < failures[0].score / 2:
        return failures
    return causes + [replace(each, score=0.0) for each in failures if each not in causes]


def _picked(paste: str, failures: list[Failure], line: int) -> list[Question]:
    """The person's choice stands, even if it does not look like a failure."""
    for failure in failures:
        if failure.line == line:
            return [Question(storable(failure.text), storable(failure.context), line, 1.0)]
    lines = paste.split("\n", max(0, line) + _LINES_AFTER_A_PICK)[max(0, line - 1) :][:_LINES_AFTER_A_PICK]
    if line < 1 or not lines or not (chosen := _presentable(lines[0][: 2 * _SHORT_PASTE]).strip()):
        raise InputError(f"Line {line} of the paste holds no text. Pick another line.")
    following = "\n".join(each[:_SHORT_PASTE] for each in lines)
    text = next((failure.text for failure in find_failures(following) if failure.line == 1), chosen[:1000])
    return [Question(storable(text), "", line, 1.0)]


def _is_described(text: str) -> bool:
    """A person's own sentence, even if it uses a tool's words for the failure."""
    return bool(_ASKING.search(text)) and not _PRINTED.search(text)


def _presentable(text: str) -> str:
    return redact(clean_paste(storable(text)))
