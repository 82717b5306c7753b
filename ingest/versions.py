"""Tells a revised thread from its sibling: another problem that is written from the same template."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Self

import orjson

from fixbase.ingest.threads import Thread
from fixbase.kb.text.likeness import ALIKE, likeness, shingles

_MAX_WORDS_FROM = 5000
_TYPO = 0.75
_MOVED = 0.8


@dataclass(frozen=True)
class Version:
    """What a thread says."""

    title: str
    body: str
    errors: tuple[str, ...]
    answers: tuple[str, ...]

    @classmethod
    def of(cls, thread: Thread) -> Self:
        return cls(thread.title, thread.body, tuple(thread.errors), tuple(answer.body for answer in thread.answers))

    @classmethod
    def stored(cls, json: bytes) -> Self:
        said = orjson.loads(json)
        answers = tuple(answer.get("body", "") for answer in said.get("answers", []))
        return cls(said.get("title", ""), said.get("body", ""), tuple(said.get("errors", [])), answers)

    def likeness(self, other: "Version") -> float:
        """From 0 to 1, over those of the title, the problem and the answers that either has."""
        scores = [
            likeness(ours, theirs)
            for ours, theirs in zip(self._shingles, other._shingles, strict=True)
            if ours or theirs
        ]
        return sum(scores) / (len(scores) or 1)

    def is_same_problem(self, other: "Version") -> bool:
        """The title stands, but for typos, with some of the rest; or the problem stands, and the fix is no sibling's.

        "Disk is ful" becomes "Disk is full", but "billing is down" does not become "payments is down".
        """
        has_problem = bool(self.body and self.body == other.body) or bool(self.errors and self.errors == other.errors)
        if _differ_by_typos(self._words[0], other._words[0]) and (self.title or other.title):
            rest = zip(self._shingles[1:], other._shingles[1:], strict=True)
            return has_problem or not (self.body and other.body) or any(likeness(*pair) >= ALIKE for pair in rest)
        return has_problem and not self._is_sibling(other)

    def may_have_become(self, other: "Version") -> bool:
        return self.likeness(other) >= ALIKE / 2 and not self._is_sibling(other)

    def has_moved_to(self, other: "Version") -> bool:
        """Across files more must stand: two of the title, problem and answers, or the title and most of the rest.

        The rest is seldom the very same, since relative links lead elsewhere after a move.
        """
        has_title, has_answers = self.title == other.title, bool(self.answers) and self.answers == other.answers
        if self.body == other.body and (has_answers or (has_title and self.body)):
            return True
        return has_title and (has_answers or self.likeness(other) >= _MOVED)

    def _is_sibling(self, other: "Version") -> bool:
        """One name took the place of another, in the title and in the answers alike."""
        (title, answers), (other_title, other_answers) = self._words, other._words
        gone = (set(title) - set(other_title)) & (set(answers) - set(other_answers))
        came = (set(other_title) - set(title)) & (set(other_answers) - set(answers))
        return bool(gone and came)

    @cached_property
    def _shingles(self) -> list[set[str]]:
        return [shingles(text) for text in (self.title, self.body, "\n".join(self.answers))]

    @cached_property
    def _words(self) -> list[list[str]]:
        texts = (self.title[:300], "\n".join(self.answers)[:_MAX_WORDS_FROM])
        return [re.findall(r"[^\W_]+", text.casefold()) for text in texts]


def _differ_by_typos(ours: list[str], theirs: list[str]) -> bool:
    """True of "teh disk is ful" and "the disk is full". A changed number is no typo."""
    return len(ours) == len(theirs) and all(
        a == b or (f"{a}{b}".isalpha() and (sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() > _TYPO))
        for a, b in zip(ours, theirs, strict=True)
    )
