"""What the ranker needs of a record, worked out once and kept in the word index."""

import re
from datetime import date
from typing import Literal, NamedTuple

import orjson

from fixbase.kb.index.libraries import libraries_in
from fixbase.kb.index.messages import Message
from fixbase.kb.records import Record
from fixbase.kb.text.page_names import page_name
from fixbase.kb.text.terms import terms, without_links, words

_MAX_ERRORS = 12
_MAX_QUOTED_ERRORS = 3
_MAX_PHRASES = 50
_MAX_PROBLEM_CHARACTERS = 6000
_MAX_FIX, _MAX_TEAM_CHARACTERS = 1500, 20_000
_WORD_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|_")

# A case is one person's thread. The others were written to be reused: a pack's entry, a team's fix, a team's how-to.
RecordKind = Literal["case", "pack", "team", "how-to"]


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
    outdated: bool  # because someone said so
    last_good_day: str  # empty if it never expires
    stock_names: str
    kind: RecordKind
    general: bool
    phrases: list[str]
    main_errors: list[int]  # the positions of those that an editor typed or merged in
    tags: str
    libraries: list[str]
    has_fix: bool  # and not only suggestions or pointers
    fix_echo: float  # the share of the fix's terms that repeat the problem, as a corrected copy of the code does
    fix_code: float  # the share of the fix that is code
    page_name: str  # of a team's file, or of its folder if that is a README

    @property
    def is_expired(self) -> bool:
        return bool(self.last_good_day) and self.last_good_day < date.today().isoformat()

    @classmethod
    def of(cls, record: Record) -> "IndexedRecord":
        titles = [record.title, *(translation.title for translation in record.translations)]
        title = _joined(titles + _page_words(record) if record.team else titles)
        problems = [record.problem, *(translation.problem for translation in record.translations)]
        # All of a team's page is searchable, and a how-to section is nothing but its solution.
        solutions, most = (record.solutions, _MAX_TEAM_CHARACTERS) if record.team else (record.solutions[:1], _MAX_FIX)
        fixes = [text[:most] for each in solutions for text in (each.text, *(t.text for t in each.translations))]
        asked = _terms([*record.tags, *record.main_errors, *(text[:_MAX_PROBLEM_CHARACTERS] for text in problems)])
        answered = _terms(fixes)
        fix_terms, size = set(answered), sum(map(len, fixes))
        errors = enumerate(indexed_errors(record))
        return cls(
            title=title,
            problem=title + _spaced(asked),
            fix=_spaced(answered),
            messages=[(position, message) for position, error in errors for message in Message.readings(error)],
            own_errors=len(record.errors[:_MAX_ERRORS]),
            solved=bool(record.solutions),
            replies=record.replies,
            votes=min(2**31, max([0, record.score or 0, *(solution.score or 0 for solution in record.solutions)])),
            pinned=record.pinned,
            outdated=record.outdated and not record.is_expired,
            last_good_day=str(record.last_good_day or ""),
            stock_names=_joined(record.stock_names),
            kind=_kind(record),
            general=record.general,
            phrases=record.phrases[:_MAX_PHRASES],
            main_errors=[at for at, error in enumerate(record.errors) if error in record.main_errors],
            tags=_joined(record.tags),
            libraries=libraries_in(record.problem[:_MAX_PROBLEM_CHARACTERS]),
            has_fix=any(solution.standing == "fix" for solution in record.solutions),
            fix_echo=round(len(fix_terms.intersection(title.split() + asked)) / (len(fix_terms) + 1), 3),
            page_name=_joined([_WORD_JOINT.sub(" ", page_name(record.path or ""))]),
            fix_code=round(sum(len(code) for text in fixes for code in text.split("```")[1::2]) / (size + 1), 3),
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


def _page_words(record: Record) -> list[str]:
    """What a page's names say that its title does not: `db/KubeletDown.md` gives db, kubelet and down."""
    names = " ".join([(record.path or "").rpartition(".")[0], record.title, *record.alerts])
    known = set(words(record.title.lower()))
    return [word for word in dict.fromkeys(words(_WORD_JOINT.sub(" ", names).lower())) if word not in known]


def _kind(record: Record) -> RecordKind:
    if record.team:
        return "team" if record.team == "fix" else "how-to"
    return "pack" if record.pack or record.phrases else "case"


def _joined(texts: list[str]) -> str:
    return _spaced(_terms(texts))


def _terms(texts: list[str]) -> list[str]:
    return terms(without_links("\n".join(texts))) if any(texts) else []


def _spaced(sequence: list[str]) -> str:
    return f" {' '.join(sequence)} "
