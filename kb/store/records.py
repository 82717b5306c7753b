"""Reads records: by id, by key, by page, and as a stream of changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson
from sqlalchemy import ColumnElement, func, true
from sqlmodel import Session, col, select

from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.filters import Collections, Filters, cursor_position
from fixbase.kb.records import DEFAULT_COLLECTION, Record
from fixbase.kb.store.codec import chunks, unpack, unpack_record
from fixbase.kb.store.database import Database
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.entries import label_of, language_of
from fixbase.kb.store.lineage import Lineage
from fixbase.kb.store.tables import FormerIdRow, LabelRow, RecordRow, ThreadRow
from fixbase.kb.text.strings import storable

_EXPORT_PAGE = 200
_DOCUMENTS = "SELECT key, document FROM records WHERE live AND key IN ({})"
_SOURCES = select(RecordRow.source, func.count()).where(col(RecordRow.source).is_not(None))
_COLLECTIONS = select(RecordRow.collection, func.count())


@dataclass(frozen=True)
class Page:
    records: list[Record]
    next_cursor: str | None


@dataclass(frozen=True)
class RecordChange:
    key: int
    changed: int
    text_digest: str
    document: bytes | None  # None once the record is not shown any more


def within(collections: Collections) -> ColumnElement[bool]:
    if collections is None:
        return true()
    return col(RecordRow.collection).in_([storable(name) for name in collections])


def find_row(session: Session, record_id: str, collections: Collections, *, hidden: bool = False) -> RecordRow:
    """By id or alias. With `hidden`, a deleted or merged record is found itself."""
    for row in rows_named(session, record_id, collections):
        if hidden or (row := shown_row(session, row)).live:
            return row
    raise NotFoundError(f"There is no record {storable(record_id[:200])!r}. Search results give the ids.")


def rows_named(session: Session, record_id: str, collections: Collections) -> Iterator[RecordRow]:
    """One for each collection that knows the id, as a thread's own, as its source's or as a former one."""
    found: set[str] = set()
    for table, column in ((ThreadRow, "id"), (ThreadRow, "source_id"), (FormerIdRow, "id")):
        named = select(RecordRow).join(table, col(table.record_key) == RecordRow.key).where(within(collections))
        rows = session.exec(named.where(getattr(table, column) == storable(record_id))).all()
        for row in sorted(rows, key=lambda row: (row.collection != DEFAULT_COLLECTION, row.collection)):
            if row.document and row.collection not in found:
                found.add(row.collection)
                yield row


def shown_row(session: Session, row: RecordRow) -> RecordRow:
    """The record into which this one was merged, or itself."""
    while row.merged_into is not None:
        row = session.get_one(RecordRow, row.merged_into)
    return row


def record_of(row: RecordRow) -> Record:
    assert row.document is not None, "a row with a thread has a document"
    return unpack_record(row.document)


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, record_id: str, collections: Collections = None, *, hidden: bool = False) -> tuple[int, Record]:
        with self._database.read() as session:
            row = find_row(session, record_id, collections, hidden=hidden)
            return row.key, record_of(row)

    def keys_of(self, ids: Sequence[str]) -> list[int]:
        with self._database.read() as session:
            return list(session.exec(select(ThreadRow.record_key).where(col(ThreadRow.id).in_(ids))))

    def by_keys(self, keys: Sequence[int]) -> dict[int, Record]:
        with self._database.translated_errors():
            rows = [row for some in chunks(keys) for row in self._database.rows(_DOCUMENTS, some)]
            return {key: unpack_record(document) for key, document in rows}

    def page(self, filters: Filters, cursor: str | None = None, limit: int = 50) -> Page:
        """The latest added first."""
        wanted = select(RecordRow).where(*_conditions(filters)).order_by(col(RecordRow.key).desc()).limit(limit + 1)
        if cursor:
            wanted = wanted.where(RecordRow.key < cursor_position(cursor))
        with self._database.read() as session:
            rows = session.exec(wanted).all()
            return Page([record_of(row) for row in rows[:limit]], str(rows[-2].key) if len(rows) > limit else None)

    def first_of_page(self, path: str, collections: Collections = None) -> Record | None:
        of_page = select(LabelRow.record_key).where(LabelRow.kind == "path", LabelRow.label == label_of(storable(path)))
        wanted = select(RecordRow).where(col(RecordRow.key).in_(of_page), col(RecordRow.live), within(collections))
        with self._database.read() as session:
            row = session.exec(wanted.order_by(col(RecordRow.key)).limit(1)).first()
            return record_of(row) if row else None

    def listed(self, filters: Filters, start: int, limit: int, *, by_date: bool) -> list[Record]:
        """From that position on: the latest added first, or the latest posted and then those without a date."""
        order = [col(RecordRow.created).desc()] * by_date + [col(RecordRow.key).desc()]
        wanted = select(RecordRow.key).where(*_conditions(filters)).order_by(*order).offset(start).limit(limit)
        with self._database.read() as session:
            keys = session.exec(wanted).all()
        records = self.by_keys(keys)
        return [records[key] for key in keys if key in records]

    def facets(self, filters: Filters, visible: Collections, limit: int) -> dict[str, dict[str, int]]:
        """How many records each choice would leave. A tag adds to the filters; a source or collection replaces one."""
        sourced = _SOURCES.where(*_conditions(replace(filters, source=None)))
        collected = _COLLECTIONS.where(*_conditions(replace(filters, collections=visible)))
        return {
            "collection": self._most_common(collected, RecordRow.collection, visible, limit),
            "source": self._most_common(sourced, RecordRow.source, visible, limit),
            "tag": self._label_counts("tag", visible, limit, *_conditions(filters)),
        }

    def count(self, filters: Filters) -> int:
        with self._database.read() as session:
            return session.exec(select(func.count()).select_from(RecordRow).where(*_conditions(filters))).one()

    def tags(self, collections: Collections = None, limit: int = 100) -> dict[str, int]:
        return self._label_counts("tag", collections, limit)

    def languages(self, collections: Collections = None, limit: int = 100) -> dict[str, int]:
        return self._label_counts("language", collections, limit)

    def sources(self, collections: Collections = None, limit: int = 100) -> dict[str, int]:
        return self._most_common(_SOURCES, RecordRow.source, collections, limit)

    def collections(self, collections: Collections = None, limit: int = 1000) -> dict[str, int]:
        return self._most_common(_COLLECTIONS, RecordRow.collection, collections, limit)

    def changes(self, after: int, limit: int) -> list[RecordChange]:
        following = select(RecordRow).where(RecordRow.changed > after).order_by(col(RecordRow.changed)).limit(limit)
        with self._database.read() as session:
            rows = session.connection().execute(following)
            return [RecordChange(r.key, r.changed, r.text_digest, r.document if r.live else None) for r in rows]

    def versions(self) -> dict[int, tuple[int, bool]]:
        """By key: the latest change, and whether the record is live."""
        with self._database.read() as session:
            rows = session.exec(select(RecordRow.key, RecordRow.changed, RecordRow.live))
            return {key: (changed, live) for key, changed, live in rows}

    def export(self, collections: Collections = None) -> Iterator[dict[str, Any]]:
        """Each record with its threads and edits, as of one moment. Deleted records are left out."""
        kept = select(RecordRow).where(col(RecordRow.document).is_not(None), within(collections))
        with self._database.snapshot() as session:
            after = 0
            while rows := session.exec(
                kept.where(RecordRow.key > after).order_by(col(RecordRow.key)).limit(_EXPORT_PAGE)
            ).all():
                after = rows[-1].key
                threads: dict[int, list[ThreadRow]] = {row.key: [] for row in rows}
                theirs = select(ThreadRow).where(col(ThreadRow.record_key).in_(threads))
                for thread in session.exec(theirs.order_by(ThreadRow.id)):
                    threads[thread.record_key].append(thread)
                for row in rows:
                    edits = _exported_edits(session, row, threads[row.key])
                    if not edits.get("deleted"):
                        said = [orjson.loads(unpack(thread.thread)) for thread in threads[row.key]]
                        yield record_of(row).model_dump() | {"threads": said, "edits": edits}

    def _label_counts(self, kind: str, collections: Collections, limit: int, *conditions: Any) -> dict[str, int]:
        counted = select(LabelRow.label, func.count()).join(RecordRow, col(RecordRow.key) == LabelRow.record_key)
        return self._most_common(counted.where(LabelRow.kind == kind, *conditions), LabelRow.label, collections, limit)

    def _most_common(self, counted: Any, column: Any, collections: Collections, limit: int) -> dict[str, int]:
        grouped = counted.where(col(RecordRow.live), within(collections)).group_by(column)
        with self._database.read() as session:
            return dict(session.exec(grouped.order_by(func.count().desc(), column).limit(limit)).all())


def _exported_edits(session: Session, row: RecordRow, threads: list[ThreadRow]) -> dict[str, Any]:
    """With the solutions that they lie over, since another store may give those other ids."""
    edits = Edits.from_column(row.edits)
    if row.merged_into is not None:
        edits.merged_into = record_of(session.get_one(RecordRow, row.merged_into)).id
    exported = edits.model_dump(exclude_defaults=True)
    if row.lineage and edits.solution_ids:
        lineage = Lineage.model_validate_json(unpack(row.lineage))
        solutions = lineage.current + [each for each in lineage.dropped if each.id in edits.solution_ids]
        exported["over"] = [
            each.model_dump(exclude_defaults=True, exclude={"helped", "not_helped"}) for each in solutions
        ]
    if any(thread.apart for thread in threads):
        exported["apart"] = True
    return exported


def wanted_labels(filters: Filters) -> list[tuple[str, str]]:
    tags = [("tag", label_of(storable(tag))) for tag in filters.tags]
    return [*tags, ("language", language_of(storable(filters.language)))] if filters.language else tags


def _conditions(filters: Filters) -> list[Any]:
    conditions: list[Any] = [col(RecordRow.live), within(filters.collections)]
    for kind, label in wanted_labels(filters):
        labelled = select(LabelRow.record_key).where(LabelRow.kind == kind, LabelRow.label == label)
        conditions.append(col(RecordRow.key).in_(labelled.correlate(None)))
    if filters.source:
        conditions.append(RecordRow.source == storable(filters.source))
    if filters.solved:
        conditions.append(col(RecordRow.solved))
    return conditions
