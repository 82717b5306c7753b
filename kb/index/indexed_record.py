"""What the ranker needs of a record, worked out once and kept in the word index."""

from typing import NamedTuple

import orjson

from fixbase.kb.index.messages import Message
from fixbase.kb.records import Record
from fixbase.kb.text.terms import terms, without_links

_MAX_ERRORS = 12
_MAX_QUOTED_ERRORS = 3
_MAX_PROBLEM_CHARACTERS = 6000
_MAX_SOLUTION_CHARACTERS = 1500


class IndexedRecord(NamedTuple):
    """The texts are terms, with a space before and after each, so that `in` finds a term or a phrase."""

    title: str
    problem: str  # with the title and tags
    fix: str
    messages: list[tuple[int, Message]]  # with the position of its error in `indexed_errors`
    own_errors: int
    solved: bool
    replies: int
    votes: int
    pinned: bool
    outdated: bool
    stock_names: str

    @classmethod
    def of(cls, record: Record) -> "IndexedRecord":
        title = _joined([record.title, *(translation.title for translation in record.translations)])
        problems = [record.problem, *(translation.problem for translation in record.translations)]
        fixes = [text for best in record.solutions[:1] for text in (best.text, *(t.text for t in best.translations))]
        errors = enumerate(indexed_errors(record))
        return cls(
            title=title,
            problem=title + _joined([*record.tags, *(text[:_MAX_PROBLEM_CHARACTERS] for text in problems)]),
            fix=_joined([text[:_MAX_SOLUTION_CHARACTERS] for text in fixes]),
            messages=[(position, message) for position, error in errors for message in Message.readings(error)],
            own_errors=len(record.errors[:_MAX_ERRORS]),
            solved=bool(record.solutions),
            replies=record.replies,
            votes=min(2**31, max([0, record.score or 0, *(solution.score or 0 for solution in record.solutions)])),
            pinned=record.pinned,
            outdated=record.outdated,
            stock_names=_joined(record.stock_names),
        )

    @classmethod
    def from_bytes(cls, packed: bytes) -> "IndexedRecord":
        fields = orjson.loads(packed)
        fields[3] = [(position, Message(*message)) for position, message in fields[3]]
        return cls(*fields)

    def to_bytes(self) -> bytes:
        return orjson.dumps(self, default=tuple)


def indexed_errors(record: Record) -> list[str]:
    return [*record.errors[:_MAX_ERRORS], *record.quoted_errors[:_MAX_QUOTED_ERRORS]]


def _joined(texts: list[str]) -> str:
    return " " + " ".join(terms(without_links("\n".join(texts)))) + " "
