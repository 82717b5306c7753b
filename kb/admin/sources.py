"""The services and folders that a knowledge base stays in sync with."""

import shlex
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import update
from sqlmodel import Session, col, select

from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.store.database import Database
from fixbase.kb.store.tables import SourceRow, State, ThreadRow
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import checked_name, storable

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
MAX_SKIPS = 100


class SkippedItem(BaseModel):
    place: str
    reason: str
    failed: bool = Field(description="Bad input, as against input that holds no problem or is restricted.")
    at: datetime


class Source(BaseModel):
    name: str
    kind: str
    target: str
    collection: str = DEFAULT_COLLECTION
    options: dict[str, Any] = Field(default_factory=dict)
    every_seconds: int | None = None
    cursor: dict[str, Any] = Field(default_factory=dict)
    counts: dict[str, int] = Field(default_factory=dict)
    last_attempt: datetime | None = None
    last_success: datetime | None = None
    last_error: str | None = None
    skips: Annotated[list[SkippedItem], BeforeValidator(lambda stored: stored or [])] = Field(default_factory=list)


def as_flags(options: dict[str, Any]) -> str:
    """`{"tag": ["a b"], "team": True}` gives `--tag 'a b' --team`."""
    return " ".join(
        f"--{option.replace('_', '-')}" + ("" if value is True else f" {shlex.quote(str(value))}")
        for option, values in options.items()
        for value in (values if isinstance(values, list) else [values])
    )


def as_interval(seconds: int) -> str:
    """7200 gives `2h`."""
    return next(f"{seconds // size}{unit}" for unit, size in UNITS.items() if seconds % size == 0)


class Sources:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, source: Source) -> None:
        checked_name(source.name, "source")
        checked_name(source.collection, "collection")
        with self._database.write() as write:
            if write.session.get(SourceRow, source.name):
                raise InputError(f"A source named {source.name} exists. Remove it, or pass another --name.")
            write.session.add(SourceRow(**source.model_dump(exclude={"last_attempt", "last_success"})))

    def ensure(self, source: Source, names: Iterable[str], former_origin: str) -> None:
        """Adds it under the first free name, unless its collection has it. It takes over `former_origin` there."""
        checked_name(source.collection, "collection")
        with self._database.write() as write:
            rows, wanted = write.session.exec(select(SourceRow)).all(), (source.kind, source.target, source.collection)
            name = next((row.name for row in rows if (row.kind, row.target, row.collection) == wanted), None)
            if name is None:
                name = next(name for name in names if all(row.name != name for row in rows))
                row = SourceRow(name=name, **source.model_dump(exclude={"name", "last_attempt", "last_success"}))
                write.session.add(row)
            threads = update(ThreadRow).filter_by(origin=former_origin, collection=source.collection)
            write.session.exec(threads.values(origin=name))

    def starter_digest(self) -> str | None:
        """Of the starter pack as it was last loaded. None if it never was."""
        with self._database.read() as session:
            return session.exec(select(State.starter_digest)).one()

    def note_starter(self, digest: str) -> None:
        with self._database.write() as write:
            write.state.starter_digest = digest

    def all(self) -> list[Source]:
        with self._database.read() as session:
            return [Source(**row.model_dump()) for row in session.exec(select(SourceRow).order_by(SourceRow.name))]

    def get(self, name: str) -> Source:
        with self._database.read() as session:
            return Source(**_row(session, name).model_dump())

    def remove(self, name: str) -> None:
        """Its records stay, unless they were withdrawn first."""
        with self._database.write() as write:
            write.session.delete(_row(write.session, name))
            write.session.exec(update(ThreadRow).where(col(ThreadRow.origin) == name).values(origin=None))

    def record_attempt(
        self, name: str, counts: dict[str, int], error: str | None = None, skips: Sequence[SkippedItem] = ()
    ) -> None:
        with self._database.write() as write:
            row = _row(write.session, name)
            row.counts, row.last_attempt = counts, time.time()
            row.last_error = error and redact(storable(error))
            row.skips = [skip.model_dump(mode="json") for skip in skips[:MAX_SKIPS]]
            if error is None:
                row.last_success = row.last_attempt


def _row(session: Session, name: str) -> SourceRow:
    row = session.get(SourceRow, storable(name))
    if not row:
        raise NotFoundError(f"There is no source named {storable(name)!r}. `fixbase source list` shows them.")
    return row
