"""The words that sites put around posts, and that people use to ask and advise.

Each file in `words/` is one language. Its keys are the roles below, and its values are phrases separated by commas.
In a phrase, `#` stands for a number and `*` for up to four words. Case and punctuation do not count.
"""

import re
import tomllib
import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from fixbase.kb.text.strings import UNSPACED_SCRIPTS


class Cue(StrEnum):
    """What a phrase tells about the line that holds it."""

    QUESTION = auto()  # heads the question
    ANSWER = auto()  # heads one answer
    WAY = auto()  # heads an answer on a page without other marks, and is a writer's heading elsewhere
    ANSWERS = auto()  # heads all answers
    REPLIES = auto()  # heads all replies
    COMMENTS = auto()
    ACCEPTED = auto()
    PREVIEW = auto()  # points at an accepted answer further down
    SCORE = auto()
    LIKES = auto()  # a score that stands after its post
    ASKED = auto()
    ANSWERED = auto()
    BY = auto()
    ADDRESSEE = auto()  # the name after it is not the writer's
    EDITED = auto()
    ASKER = auto()  # the badge on the asker's posts
    QUOTE = auto()
    UNQUOTE = auto()
    INTERJECTION = auto()  # opens the asker's words inside an answer
    CARD = auto()  # ends the description of a tag
    SNIPPET = auto()  # labels and buttons inside a post
    FIELD = auto()  # a label that any value may follow
    RANK = auto()  # stands above a post
    ACTION = auto()  # stands below a post
    MENU = auto()
    TAIL = auto()  # heads what follows the thread
    ENDING = auto()  # in a sentence that follows the thread
    NOTICE = auto()  # in a sentence by the site
    EVENT = auto()  # in a tracker's timeline
    ADVERT = auto()
    TAGS = auto()
    SUBJECT = auto()
    SOURCE = auto()  # labels the address of the original
    RE = auto()
    SOLVED = auto()
    MONTH = auto()
    UNIT = auto()
    AGO = auto()
    DAY = auto()
    FILLER = auto()  # joins the parts of a date or byline
    # How people write:
    COMMON = auto()
    ASKING = auto()
    CLOSING = auto()  # ends a question
    ADVISING = auto()
    IMPERATIVE = auto()  # advice, where it starts a sentence
    ALSO = auto()  # starts another answer
    SMALL_PRINT = auto()  # words such as "cookies" and "licence"; it takes several to mark a line
    # Told by form, not by words:
    DATE = auto()
    NUMBER = auto()
    POSITION = auto()  # a post's number in its thread
    NAME = auto()
    RULE = auto()
    ORNAMENT = auto()
    REPEATED = auto()
    ASIDE = auto()  # opens a comment that is signed at its end


BYLINES = frozenset({Cue.ASKED, Cue.ANSWERED, Cue.BY})
MARKERS = frozenset({Cue.ANSWER, Cue.ANSWERS, Cue.REPLIES, Cue.ACCEPTED})
_SPEECH = frozenset({Cue.COMMON, Cue.ASKING, Cue.CLOSING, Cue.ADVISING, Cue.IMPERATIVE, Cue.ALSO})
_SMALL_PRINT = frozenset({Cue.SMALL_PRINT})
_TEMPLATES = frozenset(Cue) - _SPEECH - _SMALL_PRINT
NUMBER, DATE, _ANY = "#", "<date>", "*"
_MOST_SKIPPED = 4

UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
_LETTER = rf"[^\W{UNSPACED_SCRIPTS}]"
_TOKEN = re.compile(
    rf"""(?P<date>
        \d{{4}}-\d\d-\d\dT[\d:.]{{5,16}}(?:Z|[+-][\d:]{{4,5}})?
      | (?:19|20)\d\d[-/.]\ ?\d\d?[-/.]\ ?\d\d?(?!\d)
      | \d\d?[-/.]\d\d?[-/.](?:19|20)\d\d | \d\d?[-/]\d\d?[-/]\d\d(?!\d) | \d\d\.\d\d\.\d\d(?![\d.])
      | (?:\d\d?[-/][A-Za-z]{{3}}|[A-Z][a-z][a-z]-\d\d)[-/]\d{{2,4}}
      | (?:\d{{2,4}}\ ?[年년]\ ?)?\d\d?\ ?[月월]\ ?\d\d?\ ?[日일]
      | \d\d?[:h]\d\d(?::\d\d)?(?!\d))
    | (?P<number>\d++(?:[.,]\d++){{0,3}}(?:[kK]\b)?)
    | [{UNSPACED_SCRIPTS}]
    | {_LETTER}++(?:[-.'’&]{_LETTER}++)*+""",
    re.VERBOSE,
)


class Token(NamedTuple):
    word: str
    start: int
    end: int


class Phrase(NamedTuple):
    first: int
    stop: int
    roles: frozenset[Cue]


@dataclass
class _Node:
    roles: frozenset[Cue] = frozenset()
    following: dict[str, "_Node"] = field(default_factory=dict)


def tokenise(text: str) -> list[Token]:
    """Words, numbers and dates. In scripts without spaces each character is a word."""
    return [Token(_word(found), *found.span()) for found in _TOKEN.finditer(text)]


def _word(found: re.Match[str]) -> str:
    if found.lastgroup:
        return DATE if found.lastgroup == "date" else NUMBER
    return found[0].casefold().replace("’", "'")


def size(tokens: list[Token]) -> float:
    """Length in words, whatever the script."""
    return sum(0.5 if UNSPACED.match(token.word) else 1 for token in tokens)


@cache
def _tree(roles: frozenset[Cue]) -> _Node:
    root = _Node()
    for language in (files(__package__) / "words").iterdir():
        for key, phrases in tomllib.loads(language.read_text(encoding="utf-8")).items():
            if Cue(key) in roles:
                for phrase in phrases.split(","):
                    _add(root, unicodedata.normalize("NFC", phrase), Cue(key))
    return root


def _add(node: _Node, phrase: str, role: Cue) -> None:
    for part in phrase.split():
        for word in [part] if part in (NUMBER, _ANY) else [token.word for token in tokenise(part)]:
            node = node.following.setdefault(word, _Node())
    node.roles |= {role}


def _longest(node: _Node, tokens: list[Token], at: int) -> tuple[int, frozenset[Cue]]:
    best = (at if node.roles else 0, node.roles)
    steps = []
    if at < len(tokens) and (child := node.following.get(tokens[at].word)):
        steps.append((child, at + 1))
    if child := node.following.get(_ANY):
        steps += [(child, at + skipped) for skipped in range(1, _MOST_SKIPPED + 1) if at + skipped < len(tokens)]
    for child, position in steps:
        found = _longest(child, tokens, position)
        if found[0] > best[0]:
            best = found
    return best


def find_phrases(tokens: list[Token], *, speech: bool = False) -> list[Phrase]:
    """The longest known phrases, left to right: a site's, or with `speech` a person's."""
    return _phrases_in(tokens, _tree(_SPEECH if speech else _TEMPLATES))


def small_print(tokens: list[Token]) -> int:
    """How many different words speak of the site, its votes, accounts and licences."""
    return len({tuple(token.word for token in tokens[a:b]) for a, b, _ in _phrases_in(tokens, _tree(_SMALL_PRINT))})


def _phrases_in(tokens: list[Token], root: _Node) -> list[Phrase]:
    phrases, at = [], 0
    while at < len(tokens):
        stop, roles = _longest(root, tokens, at) if tokens[at].word in root.following else (0, frozenset[Cue]())
        if roles:
            phrases.append(Phrase(at, stop, roles))
        at = max(stop, at + 1)
    return phrases
