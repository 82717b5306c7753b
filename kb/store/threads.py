"""Puts threads into the store and takes them out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, update
from sqlmodel import col, select

from fixbase.kb.store.batch import Batch
from fixbase.kb.store.codec import chunks, unpack
from fixbase.kb.store.composing import changing_lineage, lineage_of, merged_rows, recompose, unmerge
from fixbase.kb.store.database import Database, Write
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.entries import Entry, Filing, Stored
from fixbase.kb.store.joining import drop_thread, join, settle_joins
from fixbase.kb.store.tables import RecordRow, SourceRow, ThreadRow, VoteRow
from fixbase.kb.text.strings import checked_name

_MAX_OF_FILES = 50_000


class StoredThread(NamedTuple):
    json: str
    collection: str
    digest: str
    normaliser: int


class FiledThread(NamedTuple):
    id: str
    source_id: str
    file: str | None
    is_curated: bool  # its record has edits or votes
    json: bytes


class Threads:
    """A source speaks of its threads by its own ids. One of them may be stored under an id that it had before."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def digests(
        self, collection: str, ids: Sequence[str], origin: str | None = None, normaliser: int = 0
    ) -> dict[str, str]:
        """Of those threads that this `normaliser` or a later one stored, and that come from `origin` if named."""
        wanted = select(ThreadRow.id, ThreadRow.digest).where(
            ThreadRow.collection == collection, ThreadRow.normaliser >= normaliser
        )
        if origin is not None:
            wanted = wanted.where(ThreadRow.origin == origin)
        with self._database.read() as session:
            return dict(
                pair for some in chunks(ids) for pair in session.exec(wanted.where(col(ThreadRow.id).in_(some)))
            )

    def filed(self, collection: str, ids: Sequence[str], files: Sequence[str] = ()) -> list[FiledThread]:
        """The threads that have one of these ids, here or at their source, or that came from one of these files."""
        is_curated = col(RecordRow.edits).is_not(None) | exists().where(col(VoteRow.record_key) == RecordRow.key)
        threads = select(ThreadRow, is_curated).join(RecordRow, col(RecordRow.key) == ThreadRow.record_key)
        threads = threads.where(ThreadRow.collection == collection).limit(_MAX_OF_FILES)
        wanted = [*map(_named, chunks(ids)), *(col(ThreadRow.file).in_(some) for some in chunks(files))]
        with self._database.read() as session:
            found = {it.id: (it, curated) for each in wanted for it, curated in session.exec(threads.where(each))}
        return [
            FiledThread(it.id, it.source_id or it.id, it.file, bool(c), unpack(it.thread)) for it, c in found.values()
        ]

    def refile(self, collection: str, filings: Mapping[str, Filing]) -> None:
        with self._database.write() as write:
            for name, filing in filings.items():
                thread = update(ThreadRow).filter_by(id=name, collection=collection)
                write.session.exec(thread.values(source_id=filing.source_id, file=filing.file))

    def put(
        self,
        entries: Sequence[Entry],
        collection: str,
        origin: str | None = None,
        cursor: dict[str, Any] | None = None,
        filings: Mapping[str, Filing] | None = None,
        actor: str | None = None,
    ) -> Stored:
        """One transaction, which also saves the `cursor` of the source named `origin`."""
        checked_name(collection, "collection")
        with self._database.write() as write:
            stored = Batch(write, collection, origin, actor).put(entries, filings or {})
            if cursor is not None:
                write.session.exec(update(SourceRow).where(col(SourceRow.name) == origin).values(cursor=cursor))
        return stored

    def refresh(self, entries: Sequence[Entry], collection: str) -> Stored:
        """Stores records remade from `pages`, but not of a thread that was changed or removed since."""
        with self._database.write() as write:
            stored = self.digests(collection, [entry.id for entry in entries])
            return Batch(write, collection).put([each for each in entries if stored.get(each.id) == each.digest], {})

    def collections_from(self, origin: str) -> list[str]:
        with self._database.read() as session:
            return list(session.exec(select(ThreadRow.collection).where(ThreadRow.origin == origin).distinct()))

    def ids_from(self, origin: str) -> list[str]:
        with self._database.read() as session:
            names = select(func.coalesce(ThreadRow.source_id, ThreadRow.id))
            return list(session.exec(names.where(ThreadRow.origin == origin)))

    def withdraw(self, origin: str, ids: Sequence[str], *, even_if_edited: bool = False) -> int:
        """Removes threads that `origin` has dropped. One whose record a person edited stays, flagged for review."""
        removed = 0
        for some in chunks(ids):
            with self._database.write() as write:
                for thread in _of_source(write, origin, some):
                    row = write.session.get_one(RecordRow, thread.record_key)
                    if row.edits and not (even_if_edited or Edits.from_column(row.edits).deleted):
                        thread.origin = None
                        with changing_lineage(write, row) as lineage:
                            lineage.is_source_gone = True
                    else:
                        settle_joins(write, drop_thread(write, thread))
                        removed += 1
                    recompose(write, row, "retraction")
        return removed

    def move(self, origin: str, moves: Mapping[str, str]) -> set[str]:
        """For each old id, the stored thread of the new id takes over its record. Returns the old ids that moved."""
        moved = set()
        for some in chunks(list(moves)):
            with self._database.write() as write:
                for name in some:
                    olds, news = _of_source(write, origin, [name]), _of_source(write, origin, [moves[name]])
                    if olds and news and name != moves[name]:
                        join(write, drop_thread(write, olds[0]), write.session.get_one(RecordRow, news[0].record_key))
                        moved.add(name)
        return moved

    def remove_record(self, key: int) -> None:
        """For good, with its edits, votes and history."""
        with self._database.write() as write:
            row = write.session.get_one(RecordRow, key)
            for merged in merged_rows(write, key):
                unmerge(write, merged)
                recompose(write, merged)
            if row.merged_into is not None:
                recompose(write, unmerge(write, row))
            lineage_of(write, row)
            for table in (ThreadRow, VoteRow):
                write.session.exec(delete(table).filter_by(record_key=key))
            row.edits = None
            recompose(write, row)

    def pages(self, size: int = 200) -> Iterator[list[StoredThread]]:
        after = ""
        while True:
            with self._database.read() as session:
                following = select(ThreadRow.id).where(ThreadRow.id > after).order_by(ThreadRow.id).limit(size)
                ids = session.exec(following).all()
                rows = session.exec(select(ThreadRow).where(col(ThreadRow.id).in_(ids))).all()
            if not ids:
                return
            after = ids[-1]
            yield [
                StoredThread(unpack(row.thread).decode(), row.collection, row.digest, row.normaliser) for row in rows
            ]


def _named(ids: Collection[str]) -> ColumnElement[bool]:
    return col(ThreadRow.id).in_(ids) | col(ThreadRow.source_id).in_(ids)


def _of_source(write: Write, origin: str, ids: Sequence[str]) -> list[ThreadRow]:
    threads = write.session.exec(select(ThreadRow).where(_named(ids)))
    return [thread for thread in threads if thread.origin == origin and (thread.source_id or thread.id) in ids]
