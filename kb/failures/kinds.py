"""Tells what one line of output is: a stack frame, a command, a warning, an error."""

import re
from enum import IntEnum
from functools import lru_cache

from fixbase.kb.failures import signs
from fixbase.kb.failures.signs import READ
from fixbase.kb.failures.vocabulary import english_phrase_at, has_hint, has_phrase

_OPENS_WITH_FAULT = re.compile(
    r"(?:Invalid|Unknown|Missing|Unexpected|Unsupported|Unrecogni[sz]ed|Illegal|Undefined|Insufficient) [a-z]"
)


class Kind(IntEnum):
    """From ECHO on, a line may be a failure's headline, and each kind is better evidence than the one before."""

    BLANK = 0
    COMMAND = 1
    FRAME = 2  # a stack frame, quoted source or the caret under it
    SOURCE = 3
    HEALTHY = 4  # a test that passed, "0 errors"
    ADVICE = 5  # "see the full log", "please report this"
    NOTE = 6  # continues a message: "note:", "DETAIL:", "Expected:"
    PLAIN = 7
    ECHO = 8  # says that something failed, but not what
    WARNING = 9
    HINT = 10
    LOCATED = 11  # "file:12: ..." or "program: ...", with no word of failure
    TEST = 12  # names a test that failed
    PHRASE = 13
    LABELLED = 14
    EXCEPTION = 15


def untagged(line: str) -> str:
    """The line without a logger's level in front; its own indentation stays."""
    tag = signs.TAG.match(line)
    return line[tag.end() :] if tag else line


def is_located(line: str) -> bool:
    """Whether the line opens with a place in a file, as a compiler's or linter's lines do."""
    place = signs.LOCATION.match(line, 0, READ)
    return bool(place and signs.FILE_NAME.search(place[0]))


def exception_in(line: str) -> re.Match[str] | None:
    """The first place where the line names an exception as a runtime prints it."""
    line = line[:READ]
    part = signs.EXCEPTION_PART.search(line)
    found = signs.EXCEPTION.search(line, line.rfind(" ", 0, part.start()) + 1) if part else None
    # A bare name at the end of a sentence only mentions it.
    if found and found.start() and found.end() == len(line) and found[0][-1].isalpha():
        return found if line[: found.start()].rstrip().endswith((":", "]", '"')) else None
    return found


def _unlabelled(line: str, body: str, lower: str) -> Kind:
    if signs.TEST.shows_in(body):
        return Kind.TEST
    located = is_located(body)
    if line.endswith((";", "{")) and not located:
        return Kind.SOURCE
    phrase = has_phrase(lower)
    hint = phrase or has_hint(lower)
    if hint and signs.CHATTER.shows_in(line):
        return Kind.HINT
    if (
        phrase
        or _OPENS_WITH_FAULT.match(line)
        or " FAILED " in line
        or lower.rstrip(".") in ("killed", "terminated", "killed: 9")
    ):
        return Kind.PHRASE
    if located or signs.PROGRAM.match(body):
        return Kind.PHRASE if hint else Kind.LOCATED
    return Kind.HINT if hint else Kind.PLAIN


def _opens_with_phrase(lower: str) -> bool:
    """Messages such as "import cycle not allowed" start like code."""
    start = english_phrase_at(lower[:40])
    return start >= 0 and not any(mark in lower[:start] for mark in "\"'(#/*=")


def _worded(line: str, body: str) -> Kind:
    """The kind of a line that is neither a command nor a frame."""
    lower = line.lower()
    label = signs.LABEL.find(lower)
    if label < 0:
        label = signs.CASED_LABEL.find(line)
    exception = exception_in(body)
    opens_with_error = label == 0 or (exception is not None and exception.start() == 0)
    if not opens_with_error and signs.HEALTHY.shows_in(lower):
        return Kind.HEALTHY
    if (
        (label < 0 or body != line)
        and not exception
        and signs.ADVICE.shows_in(lower)
        and not has_phrase(lower[:60])
        and not is_located(body)
    ):
        return Kind.ADVICE
    if signs.SOURCE.match(body) and not (
        line.startswith(("E ", "npm ")) or is_located(body) or _opens_with_phrase(lower)
    ):
        return Kind.SOURCE
    if not exception and len(lower) < 120 and signs.SOME_FAILED.shows_in(lower) and not is_located(body):
        return Kind.ECHO
    if not exception and signs.NONE_FAILED.shows_in(lower):
        return Kind.HEALTHY
    if signs.ECHO.shows_in(lower):
        return Kind.LOCATED if signs.TELLING_STATUS.search(lower) else Kind.ECHO
    if signs.NOTE.match(lower):
        return Kind.LABELLED if lower.endswith("oomkilled") else Kind.NOTE
    warning = signs.WARNING.find(lower)
    if warning >= 0 and not 0 <= label <= warning and not (exception and exception.start() < warning):
        return Kind.PHRASE if exception and "Exception: " in line else Kind.WARNING
    if exception:
        return Kind.EXCEPTION
    return Kind.LABELLED if label >= 0 else _unlabelled(line, body, lower)


def kind_of(line: str) -> Kind:
    """Classify one cleaned line, with no look at its neighbours."""
    return _kind_of_start(line.strip()[:READ])


@lru_cache(maxsize=2048)  # logs repeat their lines, and a line of prose is asked about several times
def _kind_of_start(line: str) -> Kind:
    body = untagged(line).strip()
    if not body:
        return Kind.BLANK
    if signs.PROMPT.match(line):
        return Kind.COMMAND
    if signs.FRAME.shows_in(body):
        return Kind.FRAME
    if signs.FINDING.match(line):
        return Kind.PHRASE
    return _worded(line, body) if any(map(str.isalnum, body)) else Kind.BLANK
