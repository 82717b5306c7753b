"""Tells a message that says why something failed from one that only says that it did."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import filterfalse

from fixbase.kb.failures.kinds import Kind, is_located, kind_of, untagged
from fixbase.kb.failures.signs import READ, TELLING_STATUS, Sign
from fixbase.kb.failures.vocabulary import has_hint, has_phrase


class Says(IntEnum):
    THAT = 0  # a wrapper's closing line: "Command failed with exit code 2: make all"
    WHAT = 1  # "Failed to install the provider"
    WHY = 2


# A program reports that another one failed. The rest of such a line quotes a command, and may hold any word.
_CLOSING = Sign(
    r"(?:\W*error\W+)?(?:process|command|script)\b.{0,300}\b(?:failed|exited|errored|finished\ with)\b[^:]*$",
    {
        "command ": r"\bcommand\ (?:[\"'`].*[\"'`]\ )?(?:failed|errored|exited|returned)\b",
        "exit": r"\b(?:bad|non-?zero)\ exit | \b(?:failed|exited)\ with\ (?:exit\ )?(?:code|status):?\ \d+[.;]?$",
        "return": r"\bchild\ return | returned\ (?:an\ |a\ non-zero\ )?(?:error\ |exit\ )?(?:code|status|error:\ \d)",
        "successfully": r"did\ not\ (?:complete|run|execute|finish)\ successfully",
        "see ": r"\bsee\ (?:the\ )?(?:\w+\ ){0,2}(?:above|below|logs?|output|report)\b",
        "above": r"(?:errors?|output|logs?|messages?)\ above",
        "config(": r"^error:\ exception\(\S+\)\ config.*",
        "=> error": r"^\s*=>\ error\ \[",
        "running command": r"error\ running\ command\b",
        "for help": r"^\W*error:\ \w+:\ for\ help",
        "declined": r"^.*(?:hook|push)\ declined",
        "back": r"crashloopbackoff | back-off\ (?:\S+\ )?(?:restarting|pulling) | error:\ imagepullbackoff",
        **{
            words: re.escape(words)
            for words in ("is not recoverable", "could not read from remote", "treated as errors", '"unhandled error"')
        },
    },
)
# Words that tell of a failure and nothing of its reason. After the name of a check, they are the reason.
_BARE = re.compile(
    r"""(?<![\w/.-])(?<!ication\ )(?<!assertion\ )(?<!syntax\ )(?<!parse\ )(?<!server\ )(?<!format\ )(?<!login\ )
    (?<!/o\ )(?<!put\ )(?<!bus\ )(?<!temporary\ )(?<!handshake\ )
    (?: errors?|errored|fail(?:ed|s|ures?|ing)?|fatal|exceptions?|problems?|issues
      | abort(?:ed|ing)|unhandled|uncaught|crashed
      | (?:could\ not|unable\ to)\ (?:build|compile|complete|continue|proceed) )\b(?![/=]|\.\w)
    | -failed\b""",
    re.VERBOSE,
)
_LABEL = re.compile(
    r"\W*(?:npm\ )?(?:err(?:or)?|fatal|critical|e)\b(?!\ (?:\w+ing|while|in|occurred)\b)\W*", re.VERBOSE
)
_FIELD = re.compile(r"\w+: .*,")  # of an error object that Node prints
_TITLE_LENGTH = 60
_CLAUSE_END = re.compile(r": | - |; ")
_WORDS = re.compile(r"[^\W\d]{2} \S+ \S|[^\x00-\u2fff]{3}")


@lru_cache(maxsize=2048)
def _line_says(line: str) -> Says:
    kind, lower = kind_of(line), line.lower()
    if TELLING_STATUS.search(lower[-20:]):
        return Says.WHY if kind != Kind.ECHO else Says.WHAT
    if kind == Kind.ECHO:
        return Says.THAT
    if is_located(untagged(line).strip()):
        return Says.WHY
    if _CLOSING.shows_in(lower) and not _gives_reason(lower):
        return Says.THAT
    label = _LABEL.match(lower)
    said = lower[label.end() if label else 0 :]
    names_test = kind == Kind.TEST and not line.startswith("×")  # pip marks its own messages so
    last = _CLAUSE_END.split(said.rstrip(": "))[-1]
    if names_test or not _BARE.search(last):
        return Says.WHY
    rest = _BARE.sub("~", said)
    if has_phrase(rest) or has_hint(rest):
        return Says.WHY
    return Says.THAT if kind_of(last) == Kind.ECHO and " " in last else Says.WHAT


def _gives_reason(lower: str) -> bool:
    return has_phrase(_BARE.sub("~", _CLOSING.without(lower)))


def says(lines: Sequence[str]) -> Says:
    """How much a message says. `Error applying plan:` says WHAT by itself, and WHY with its detail below."""
    headline = _line_says(lines[0][:READ])
    if headline == Says.WHY:
        return headline
    if lines[0] == "RPM build errors:":  # it repeats what stands above, with the warnings
        return Says.THAT
    is_heading = headline == Says.WHAT and (lines[0].endswith(":") or len(lines[0]) < _TITLE_LENGTH)
    for line in filterfalse(_FIELD.fullmatch, lines[1:]):
        kind = kind_of(line)
        worded = kind >= (Kind.HINT if headline == Says.WHAT else Kind.PHRASE) or (
            is_heading and kind >= Kind.NOTE and _WORDS.search(line, 0, READ)
        )
        if worded and _line_says(line[:READ]) == Says.WHY:
            return Says.WHY
    return headline


def names_no_cause(message: str) -> bool:
    """Whether a message follows or heads failures of many causes: `BUILD FAILED`, `Error applying plan:`."""
    lines = message.split("\n")
    said = says(lines)
    return said == Says.THAT or (said == Says.WHAT and (lines[-1].endswith(":") or len(message.split()) <= 3))
