"""What the ranker needs of a record, worked out once and kept in the word index."""

from typing import NamedTuple

from fixbase.kb.records import Record
from fixbase.kb.search.terms import error_terms, terms, without_links

_MAX_ERRORS = 12
_MAX_QUOTED_ERRORS = 3
_MAX_ERROR_TERMS = 80
_MAX_PROBLEM_CHARACTERS = 6000
_MAX_SOLUTION_CHARACTERS = 1500


class Profile(NamedTuple):
    """Terms are joined by spaces, which is the quickest form to load."""

    title: str
    errors: list[str]  # the problem's, then those that answers quote
    own_errors: int
    solved: bool
    votes: int
    pinned: bool
    outdated: bool

    @classmethod
    def of(cls, record: Record) -> "Profile":
        votes = max([record.score or 0, *(solution.score or 0 for solution in record.solutions)])
        return cls(
            title=" ".join(terms(title_text(record))),
            errors=[" ".join(error_terms(error)[:_MAX_ERROR_TERMS]) for error in indexed_errors(record)],
            own_errors=len(record.errors[:_MAX_ERRORS]),
            solved=bool(record.solutions),
            votes=min(votes, 2**31),
            pinned=record.pinned,
            outdated=record.outdated,
        )


def indexed_errors(record: Record) -> list[str]:
    return [*record.errors[:_MAX_ERRORS], *record.quoted_errors[:_MAX_QUOTED_ERRORS]]


def title_text(record: Record) -> str:
    return "\n".join([record.title, *(translation.title for translation in record.translations)])


def body_text(record: Record) -> str:
    problems = [record.problem, *(translation.problem for translation in record.translations)]
    fixes = [each.text for best in record.solutions[:1] for each in (best, *best.translations)]
    parts = [text[:_MAX_PROBLEM_CHARACTERS] for text in problems] + [text[:_MAX_SOLUTION_CHARACTERS] for text in fixes]
    return without_links("\n".join([*record.tags, *parts]))
