"""The schema. A change here needs a migration in migrations/versions/."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Index
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class Table(SQLModel, registry=registry()):
    """A registry of our own keeps these tables out of the metadata of a program that embeds fixbase."""


class State(Table, table=True):
    """One row. Every write locks it, so the order of the clocks is the order of the commits."""

    __tablename__ = "state"
    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    identity: str  # indexes built for another identity are rebuilt
    secret: str
    record_clock: int = Field(sa_type=BigInteger)
    vector_clock: int = Field(sa_type=BigInteger)
    model_key: int | None = None
    starter_digest: str | None = None


class RecordRow(Table, table=True):
    """A record as it is shown. A removed one leaves a row without a document, which tells the indexes."""

    __tablename__ = "records"
    __table_args__ = (
        Index("ix_records_facets", "collection", "live", "source", "solved"),
        Index("ix_records_created", "created", "key"),
    )
    key: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    collection: str
    changed: int = Field(sa_type=BigInteger, index=True)
    live: bool  # false when removed, deleted by a person or merged into another
    solved: bool = False
    source: str | None = None
    created: int = Field(default=0, sa_type=BigInteger)  # seconds since 1970, or 0 where it has no date
    text_digest: str = ""  # of the fields that are embedded
    source_changed: bool = Field(default=False, index=True)  # under an edit
    merged_into: int | None = Field(None, sa_type=BigInteger, index=True)
    edits: str | None = None
    document: bytes | None = None
    lineage: bytes | None = None  # null until the record first changes


class LabelRow(Table, table=True):
    """A tag or language of a live record."""

    __tablename__ = "labels"
    kind: str = Field(primary_key=True)
    label: str = Field(primary_key=True)
    record_key: int = Field(primary_key=True, sa_type=BigInteger, index=True)


class ThreadRow(Table, table=True):
    """What a source said, and the record that this thread alone gives."""

    __tablename__ = "threads"
    id: str = Field(primary_key=True)
    collection: str = Field(primary_key=True)
    record_key: int = Field(sa_type=BigInteger, index=True)
    origin: str | None = Field(None, index=True)
    digest: str
    thread: bytes
    record: bytes
    normaliser: int  # its version when the thread was last read from its source
    source_id: str | None = Field(None, index=True)  # what its source calls it, where that is not `id`
    file: str | None = Field(None, index=True)  # the same for every version of the file that it came from
    apart: bool = False  # never joined with a copy


class FormerIdRow(Table, table=True):
    """An id that no thread has any more, and the record that has its edits and votes."""

    __tablename__ = "former_ids"
    id: str = Field(primary_key=True)
    collection: str = Field(primary_key=True)
    record_key: int = Field(sa_type=BigInteger, index=True)


class CopyKeyRow(Table, table=True):
    __tablename__ = "copy_keys"
    hash: int = Field(primary_key=True, sa_type=BigInteger)
    record_key: int = Field(primary_key=True, sa_type=BigInteger, index=True)


class ModelRow(Table, table=True):
    __tablename__ = "models"
    key: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    name: str
    revision: str
    token_limit: int
    dimension: int
    text_version: int  # of the rules that chose the text to embed
    embedded_through: int = Field(0, sa_type=BigInteger)  # a position of the record clock


class VectorRow(Table, table=True):
    __tablename__ = "vectors"
    __table_args__ = (Index("ix_vectors_changes", "model_key", "changed"),)
    record_key: int = Field(primary_key=True, sa_type=BigInteger)
    model_key: int = Field(primary_key=True)
    changed: int = Field(sa_type=BigInteger)
    text_digest: str
    vectors: bytes  # little-endian float16, one row per text; empty once the record is gone


class ChangeRow(Table, table=True):
    __tablename__ = "history"
    id: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    record_key: int = Field(sa_type=BigInteger, index=True)
    action: str
    actor: str
    at: float
    edits_before: str
    undone: bool = False
    edits_after: str | None = None  # null in changes of format 0001
    thread_id: str | None = None  # set where that thread was joined or replaced
    thread_before: bytes | None = None  # the columns of a replaced thread; once undone, of the one that replaced it


class VoteRow(Table, table=True):
    __tablename__ = "votes"
    record_key: int = Field(primary_key=True, sa_type=BigInteger)
    solution_id: str = Field(primary_key=True)
    voter: str = Field(primary_key=True)
    signature: str = Field(primary_key=True, index=True)
    helped: bool
    error: str | None = None  # the masked text behind `signature`, from which a later one can be made


class GapRow(Table, table=True):
    __tablename__ = "gaps"
    signature: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)
    searches: int
    first_seen: float
    last_seen: float
    checked_through: int = Field(0, sa_type=BigInteger)


class SearchDayRow(Table, table=True):
    __tablename__ = "search_days"
    day: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)
    searches: int
    answered: int


class KeyRow(Table, table=True):
    __tablename__ = "keys"
    digest: str = Field(primary_key=True)
    name: str
    role: str
    collections: list[str] | None = Field(None, sa_type=JSON)
    created: float
    revoked: float | None = None
    expires: float | None = None


class SourceRow(Table, table=True):
    __tablename__ = "sources"
    name: str = Field(primary_key=True)
    kind: str
    target: str
    collection: str
    options: dict[str, Any] = Field(sa_type=JSON)
    cursor: dict[str, Any] = Field(sa_type=JSON)
    counts: dict[str, int] = Field(sa_type=JSON)
    every_seconds: int | None = None
    last_attempt: float | None = None
    last_success: float | None = None
    last_error: str | None = None
    skips: list[dict[str, Any]] | None = Field(None, sa_type=JSON)


class EventRow(Table, table=True):
    __tablename__ = "events"
    digest: str = Field(primary_key=True)
    at: float = Field(index=True)


class RunRow(Table, table=True):
    """A reported run. `kb/activity/runs/sequence.py` explains streams and places."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_commit", "sha", "stream", "at", "key"),
        Index("ix_runs_sequence", "stream", "green", "place", "at"),
        Index("ix_runs_failure", "fingerprint", "collection", "at"),
    )
    key: str = Field(primary_key=True)
    collection: str
    project: str
    job: str
    branch: str
    stream: str
    sha: str  # empty if no commit was named
    attempt: str
    message: str
    files: str  # a JSON list
    at: float = Field(index=True)
    timed: bool  # false where `at` is only when the report arrived
    place: float
    green: bool  # it passed, and so did the rest of its attempt
    retry: int
    url: str | None = None
    fingerprint: str | None = None  # null if it passed
    ended_by: str | None = None


class FailureRow(Table, table=True):
    """The columns repeat those parts of `tally`, which is JSON, by which failures are listed."""

    __tablename__ = "failures"
    __table_args__ = (
        Index("ix_failures_state", "collection", "state", "occurrences", "last_seen", "fingerprint"),
        Index("ix_failures_new", "collection", "first_seen", "occurrences", "last_seen", "fingerprint"),
        Index("ix_failures_flaky", "collection", "flakes", "occurrences", "last_seen", "fingerprint"),
    )
    fingerprint: str = Field(primary_key=True)
    collection: str = Field(primary_key=True)
    state: str
    occurrences: int
    flakes: int
    first_seen: float
    last_seen: float
    tally: str


class EndingRow(Table, table=True):
    """A passing run, and how many runs with one failure it came after."""

    __tablename__ = "endings"
    __table_args__ = (Index("ix_endings_latest", "fingerprint", "collection", "at"),)
    fingerprint: str = Field(primary_key=True)
    collection: str = Field(primary_key=True)
    run_key: str = Field(primary_key=True)
    at: float
    failures: int


class BaselineRow(Table, table=True):
    __tablename__ = "baselines"
    job_key: str = Field(primary_key=True)
    at: float
    shapes: bytes


class DoubtRow(Table, table=True):
    """The likeliest errors of a failed run, kept until its job has a baseline that can choose among them."""

    __tablename__ = "doubts"
    run_key: str = Field(primary_key=True)
    job_key: str = Field(index=True)
    at: float
    errors: str  # JSON


class AnswerDayRow(Table, table=True):
    __tablename__ = "answer_days"
    day: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)
    interface: str = Field(primary_key=True)  # empty for searches from before it was noted
    asked: int
    answered: int


class ServedDayRow(Table, table=True):
    __tablename__ = "served_days"
    day: str = Field(primary_key=True)
    collection: str = Field(primary_key=True)
    record_id: str = Field(primary_key=True)
    served: int


class DigestRow(Table, table=True):
    """The Monday of the last week whose digest was sent."""

    __tablename__ = "digests"
    week: str = Field(primary_key=True)
