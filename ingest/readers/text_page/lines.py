"""A line of a page, and what is known about it."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from fixbase.ingest.readers.text_page.vocabulary import (
    UNSPACED,
    Cue,
    Phrase,
    Token,
    find_phrases,
    size,
    small_print,
    tokenise,
)
from fixbase.kb.failures.lines import SYNTAX, is_error, tells_of_trouble

READ_CHARS = 600  # of a longer line only the start is judged, which keeps time linear
_PAIR = re.compile(r"[^\W\d][\w /]{1,24}[:：]\s.{1,50}$")


class LineKind(Enum):
    PROSE = auto()
    CODE = auto()
    UNSURE = auto()  # too short to tell
    FENCED = auto()  # code that came with its fences
    QUOTED = auto()


@dataclass(eq=False)
class Line:
    raw: str
    text: str  # without margins and invisible characters
    kind: LineKind = LineKind.UNSURE
    tokens: list[Token] = field(default_factory=list)
    speech: list[Phrase] = field(default_factory=list)
    roles: set[Cue] = field(default_factory=set)  # what it says, if it is the site's
    name: str = ""
    value: int | None = None  # a score, or a bare number
    shape: str = ""  # alike for lines that come from one template
    certain: bool = False  # no person would write this line
    chrome: bool = False
    blanks: tuple[str, ...] = ()  # the blank lines before it

    def says(self, *roles: Cue) -> bool:
        return not self.roles.isdisjoint(roles)

    @property
    def spaced(self) -> bool:
        return bool(self.blanks)

    @property
    def is_code(self) -> bool:
        return self.kind in (LineKind.CODE, LineKind.FENCED)

    @property
    def is_text(self) -> bool:
        return self.kind in (LineKind.PROSE, LineKind.UNSURE)

    @property
    def announces(self) -> bool:
        return self.text.endswith((":", "："))

    @property
    def ends_sentence(self) -> bool:
        return self.text.endswith(tuple(".?!:。？！："))

    @property
    def numbered(self) -> bool:
        return any(character.isdigit() for character in self.text[:READ_CHARS])

    @cached_property
    def size(self) -> float:
        return size(self.tokens)

    @cached_property
    def site_talk(self) -> int:
        return small_print(self.tokens) if self.is_text else 0

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.text[token.start : token.end].casefold() for token in self.tokens)

    @cached_property
    def is_error(self) -> bool:
        return is_error(self.text[:READ_CHARS])

    @cached_property
    def troubled(self) -> bool:
        return tells_of_trouble(self.text[:READ_CHARS])

    @cached_property
    def is_name(self) -> bool:
        return is_name(self.text)

    @cached_property
    def is_label(self) -> bool:
        """Short and no sentence: a name, a rank, a tag or a menu entry."""
        if self.kind in (LineKind.FENCED, LineKind.QUOTED) or not self.tokens or len(self.text) > 80:
            return False
        if self.announces or self.troubled or self.raw.startswith("    ") or SYNTAX.search(self.text):
            return False
        if (
            self.kind is LineKind.CODE
            and " " in self.text
            and not (self.is_name or (self.text[0].isupper() and _PAIR.match(self.text)))
        ):
            return False
        if self.kind is LineKind.CODE and re.search(r"[<>;]|^[./~]| -", self.text):
            return False
        if self.is_name or (_PAIR.match(self.text) and len(self.speech) <= 1 and not self.ends_sentence):
            return True
        return self.size <= 4 and not self.speech and not re.search(r"[.?!。？！，,]$|[^ -~][,，]", self.text)


def is_name(text: str) -> bool:
    if len(text) > 50:
        return False
    words = re.sub(r"(?<=\S) [(@★]\S*$", "", text).split()  # a handle may follow
    if not 0 < len(words) <= 4 or re.search(r"[?!,;:。？！，、：]|\w{3}\.$", text):
        return False
    tokens = tokenise(text)
    speech = find_phrases(tokens, speech=True)
    if len(words) > 1 and any(phrase.first == 0 and phrase.roles != {Cue.COMMON} for phrase in speech):
        return False
    if UNSPACED.search(text):
        return size(tokens) <= 5 and len(speech) <= (size(tokens) <= 3) and len(words) <= 2
    if len(words) == 1:
        return bool(tokens) and not (speech and len(tokens) == 1)
    lower = [word for word in words if word[0].islower() and word.isalpha()]
    particle = len(lower) == 1 and len(lower[0]) <= 3 and lower[0] in words[1:-1]
    return (not lower or particle) and len(speech) < 2
