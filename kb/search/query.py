"""Turns a paste into the queries to search for: one per failure in it, or the text itself."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from fixbase.kb.exceptions import InputError
from fixbase.kb.failures import Baseline, Failure, find_failures, names_no_cause
from fixbase.kb.index.messages import Message
from fixbase.kb.search.templates import commonness, segment_keys
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.text.masking import PLACEHOLDER, mask
from fixbase.kb.text.phrases import flattened
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable
from fixbase.kb.text.terms import terms

MAX_FAILURES = 5

_SHORT_PASTE = 2500  # up to here, all of a paste is taken as the context of its failures
_LINES_AFTER_A_PICK = 30
_NEIGHBOURS = 4  # lines on each side
_COMMON = 1.5  # the logarithm of a number of threads
_LONGEST_PROSE = 30  # lines
_ASKING = re.compile(r"\b(?:how (?:to|do|can)|why|what|my|our|i|we)\b", re.IGNORECASE)
_QUOTED_IN_CHAT = re.compile(r"[^`:\n]{1,60}`([^`\n]{40,1000})`[^`:\n]{0,60}")
_PRINTED = re.compile(r"[:\n\"`]")
_PROMPT = re.compile(r"^(?:\[?[\w.-]{1,40}@[\w.-]{1,60}[: ][^\n$#%]{0,120}[$#%]|➜ +\S{1,80}|PS [^\n>]{1,120}>) ", re.M)


@dataclass(frozen=True)
class Query:
    text: str
    context: str
    line: int | None  # None for prose
    likelihood: float  # that this is what the person is stuck on
    neighbours: str = ""  # the few lines around it, which often belong to the same failure
    printed: tuple[str, ...] = ()  # the paste from its line on, not redacted: only for finding older votes

    @property
    def is_error(self) -> bool:
        return self.line is not None

    @cached_property
    def is_catch_all(self) -> bool:
        """`Process completed with exit code 1` follows any cause. With 137, the code names one."""
        return self.is_error and not self.readings[0].codes and names_no_cause(self.text)

    @property
    def is_unread_output(self) -> bool:
        """No failure was found in it, and yet no person wrote it: `Task ':a': > This value cannot be false!`"""
        return not self.is_error and self.text.count(": ") > bool(_ASKING.search(self.text))

    @cached_property
    def is_common(self) -> bool:
        """Whether many public threads share its first line, whatever the names: `KeyError: 'id'`."""
        message = self.readings[0]
        words, names = message.terms.split(), set(message.names.split())
        headline = [end for end in message.segment_ends if end <= message.line_ends[0]]
        templates = [segment_keys(words[start:end], names)[0] for start, end in pairwise([0, *headline])]
        return self.is_error and bool(templates) and min(map(commonness, templates)) >= _COMMON

    @cached_property
    def readings(self) -> list[Message]:
        return Message.readings(self.text)

    @cached_property
    def context_terms(self) -> list[str]:
        """What surrounds the message, such as the command and the stack frames."""
        own = set(self.readings[0].terms.split())
        around = terms(PLACEHOLDER.sub(" ", mask(_PROMPT.sub("", self.context))))
        return [term for term in dict.fromkeys(around) if term not in own and not term.isdigit()]

    @cached_property
    def flat_text(self) -> str:
        return flattened(self.text)

    @cached_property
    def flat_nearby(self) -> str:
        """The message and its neighbours."""
        text, nearby = self.flat_text, flattened(self.neighbours)
        return nearby if text in nearby else f"{nearby} {text}"

    @cached_property
    def flat_context(self) -> str:
        return f"{flattened(self.context)} {self.flat_nearby}"


def queries_in(paste: str, line: int | None = None, baseline: Baseline | None = None) -> list[Query]:
    failures = find_failures(paste, MAX_FAILURES, baseline)
    if line is not None:
        return _picked(paste, failures, line)
    if not failures and paste.count("\n") > _LONGEST_PROSE:
        return []  # a log in which nothing failed
    start = _presentable(paste.strip()[: 2 * _SHORT_PASTE])[:_SHORT_PASTE]
    if not failures or (failures[0].text == start and _is_described(start)):
        return [Query(start, start, None, 1.0)] if start.strip() else []
    if failures[0].text == start and (quoted := _QUOTED_IN_CHAT.fullmatch(start)):
        failures = find_failures(quoted[1], MAX_FAILURES) or failures
    whole = start if len(paste) <= _SHORT_PASTE else ""
    lines = paste.split("\n", max(each.line for each in failures) + _LINES_AFTER_A_PICK)
    return [
        Query(
            storable(each.text),
            storable(whole or each.context),
            each.line,
            each.score,
            _neighbours(lines, each),
            tuple(lines[each.line - 1 : each.line + _LINES_AFTER_A_PICK - 1]),
        )
        for each in failures
    ]


def _neighbours(lines: list[str], failure: Failure) -> str:
    """Never shown or stored, so it is not redacted."""
    last = failure.line + min(failure.text.count("\n"), _LINES_AFTER_A_PICK - _NEIGHBOURS)
    near = lines[max(0, failure.line - 1 - _NEIGHBOURS) : last + _NEIGHBOURS]
    return clean_paste(storable("\n".join(line[:_SHORT_PASTE] for line in near)))[: 2 * _SHORT_PASTE]


def as_prose(text: str) -> list[Query]:
    start = _presentable(text[:_SHORT_PASTE])
    return [Query(start, start, None, 1.0)] if start.strip() else []


def _picked(paste: str, failures: list[Failure], line: int) -> list[Query]:
    """The person's choice stands, even if it does not look like a failure."""
    for failure in failures:
        if failure.line == line:
            return [Query(storable(failure.text), storable(failure.context), line, 1.0)]
    lines = paste.split("\n", max(0, line) + _LINES_AFTER_A_PICK)[max(0, line - 1) :][:_LINES_AFTER_A_PICK]
    if line < 1 or not lines or not (chosen := _presentable(lines[0][: 2 * _SHORT_PASTE]).strip()):
        raise InputError(f"Line {line} of the paste holds no text. Pick another line.")
    following = "\n".join(each[:_SHORT_PASTE] for each in lines)
    text = next((failure.text for failure in find_failures(following) if failure.line == 1), chosen[:1000])
    return [Query(storable(text), "", line, 1.0)]


def _is_described(text: str) -> bool:
    """A person's own sentence, even if it uses a tool's words for the failure."""
    return bool(_ASKING.search(text)) and not _PRINTED.search(text)


def _presentable(text: str) -> str:
    return redact(clean_paste(storable(text)))
