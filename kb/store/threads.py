"""Puts threads into the store and takes them out, joining copies into one record."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import orjson
from sqlalchemy import delete, insert, update
from sqlmodel import col, select

from fixbase.kb.store.codec import chunks, unpack, unpack_record
from fixbase.kb.store.composing import lineage_of, merged_rows, recompose
from fixbase.kb.store.copies import are_copies
from fixbase.kb.store.database import Database, Write
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.entries import MAX_RECORDS_PER_COPY_KEY, Entry, copy_hashes_of
from fixbase.kb.store.records import record_of
from fixbase.kb.store.tables import ChangeRow, CopyKeyRow, LabelRow, RecordRow, SourceRow, ThreadRow, VoteRow
from fixbase.kb.text.strings import checked_name

Outcome = Literal["added", "updated", "merged", "unchanged"]


class StoredThread(NamedTuple):
    json: str
    collection: str
    digest: str
    normaliser: int


class Threads:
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

    def put(
        self,
        entries: Sequence[Entry],
        collection: str,
        origin: str | None = None,
        cursor: dict[str, Any] | None = None,
    ) -> Counter[Outcome]:
        """One transaction, which also saves the `cursor` of the source named `origin`."""
        checked_name(collection, "collection")
        with self._database.write() as write:
            outcomes = _Batch(write, collection, origin).put(entries)
            if cursor is not None:
                write.session.exec(update(SourceRow).where(col(SourceRow.name) == origin).values(cursor=cursor))
        return outcomes

    def refresh(self, entries: Sequence[Entry], collection: str) -> Counter[Outcome]:
        """Stores records remade from `pages`, but not of a thread that was changed or removed since."""
        with self._database.write() as write:
            stored = self.digests(collection, [entry.id for entry in entries])
            return _Batch(write, collection, None).put([each for each in entries if stored.get(each.id) == each.digest])

    def collections_from(self, origin: str) -> list[str]:
        with self._database.read() as session:
            return list(session.exec(select(ThreadRow.collection).where(ThreadRow.origin == origin).distinct()))

    def ids_from(self, origin: str) -> list[str]:
        with self._database.read() as session:
            return list(session.exec(select(ThreadRow.id).where(ThreadRow.origin == origin)))

    def withdraw(self, origin: str, ids: Sequence[str]) -> int:
        """Removes threads that `origin` has dropped. One whose record a person edited stays, as their own."""
        removed = 0
        for some in chunks(ids):
            with self._database.write() as write:
                dropped = select(ThreadRow).where(ThreadRow.origin == origin, col(ThreadRow.id).in_(some))
                for thread in write.session.exec(dropped).all():
                    row = write.session.get_one(RecordRow, thread.record_key)
                    edits = Edits.from_column(row.edits)
                    if row.edits and not edits.deleted:
                        thread.origin = None
                        continue
                    lineage_of(write, row)
                    write.session.delete(thread)
                    recompose(write, row, keep_helpful=False)
                    removed += 1
        return removed

    def remove_record(self, key: int) -> None:
        with self._database.write() as write:
            write.session.exec(delete(ThreadRow).where(col(ThreadRow.record_key) == key))
            recompose(write, write.session.get_one(RecordRow, key))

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


def _answers(thread: bytes) -> set[str]:
    return {answer.get("body", "") for answer in orjson.loads(unpack(thread)).get("answers", [])}


class _Batch:
    """New threads with no copy in the store go in by bulk insert; the others are stored one by one."""

    def __init__(self, write: Write, collection: str, origin: str | None) -> None:
        self._write, self._session = write, write.session
        self._collection, self._origin = collection, origin
        self._holders: defaultdict[int, set[int]] = defaultdict(set)
        self._new_rows: dict[type, list[dict[str, Any]]] = {RecordRow: [], ThreadRow: [], LabelRow: [], CopyKeyRow: []}
        self._new_records: dict[int, bytes] = {}  # those among the new rows, by key

    def put(self, entries: Sequence[Entry]) -> Counter[Outcome]:
        stored_ids: set[str] = set()
        for ids in chunks([entry.id for entry in entries]):
            in_collection = select(ThreadRow.id).where(ThreadRow.collection == self._collection)
            stored_ids.update(self._session.exec(in_collection.where(col(ThreadRow.id).in_(ids))))
        self._load_holders(value for entry in entries for value in entry.copy_hashes)
        outcomes: Counter[Outcome] = Counter()
        for entry in entries:
            outcomes[self._put(entry, entry.id in stored_ids)] += 1
            stored_ids.add(entry.id)
        self._insert_new_rows()
        return outcomes

    def _put(self, entry: Entry, is_stored: bool) -> Outcome:
        thread, keep_helpful = None, True
        if is_stored:
            self._insert_new_rows()
            thread = self._session.get_one(ThreadRow, (entry.id, self._collection))
            keep_helpful = thread.digest == entry.digest or _answers(thread.thread) <= _answers(entry.thread)
            thread.digest, thread.normaliser = entry.digest, entry.normaliser
            thread.origin = self._origin or thread.origin
            if unpack(thread.thread) == unpack(entry.thread) and unpack(thread.record) == unpack(entry.record):
                return "unchanged"
            lineage_of(self._write, self._session.get_one(RecordRow, thread.record_key))
            thread.thread, thread.record = entry.thread, entry.record
        keys = self._records_of_copies(entry)
        if thread and thread.record_key not in keys:
            self._part_from_copies(thread)
        keys |= {thread.record_key} if thread else set()
        if not keys:
            self._add(entry)
            return "added"
        self._insert_new_rows()
        row, *others = [self._session.get_one(RecordRow, key) for key in sorted(keys)]
        lineage_of(self._write, row)
        for other in others:
            self._join(row, other)
        if not thread:
            self._new_rows[ThreadRow].append(self._thread_row(entry, row.key))
        self._hold_copy_keys(entry.copy_hashes, row.key)
        self._insert_new_rows()
        recompose(self._write, row, keep_helpful=keep_helpful)
        return "updated" if thread else "merged"

    def _add(self, entry: Entry) -> None:
        key = self._write.next_record_change()
        place = {"key": key, "changed": key, "collection": self._collection, "live": True}
        self._new_rows[RecordRow].append({**place, **entry.columns, "document": entry.record})
        self._new_rows[ThreadRow].append(self._thread_row(entry, key))
        self._new_rows[LabelRow].extend({**label, "record_key": key} for label in entry.labels)
        self._hold_copy_keys(entry.copy_hashes, key)
        self._new_records[key] = entry.record

    def _thread_row(self, entry: Entry, key: int) -> dict[str, Any]:
        place = {"id": entry.id, "collection": self._collection, "record_key": key, "origin": self._origin}
        return place | {name: getattr(entry, name) for name in ("digest", "thread", "record", "normaliser")}

    def _load_holders(self, hashes: Iterable[int]) -> None:
        for some in chunks(list(hashes)):
            held = select(CopyKeyRow.hash, CopyKeyRow.record_key).where(col(CopyKeyRow.hash).in_(some))
            for value, key in self._session.exec(held):
                self._holders[value].add(key)

    def _hold_copy_keys(self, hashes: Iterable[int], key: int) -> None:
        for value in hashes:
            holders = self._holders[value]
            if key not in holders and len(holders) < MAX_RECORDS_PER_COPY_KEY:
                holders.add(key)
                self._new_rows[CopyKeyRow].append({"hash": value, "record_key": key})

    def _insert_new_rows(self) -> None:
        for table, rows in self._new_rows.items():
            if rows:
                self._session.connection().execute(insert(table), rows)
                rows.clear()
        self._new_records.clear()

    def _records_of_copies(self, entry: Entry) -> set[int]:
        suspects = {key for value in entry.copy_hashes for key in self._holders[value]}
        if not suspects:
            return set()
        record = unpack_record(entry.record)
        others = [(key, self._new_records[key]) for key in suspects if key in self._new_records]
        if stored := suspects.difference(self._new_records):
            threads = select(ThreadRow.record_key, ThreadRow.record).where(ThreadRow.id != entry.id)
            others += self._session.exec(threads.where(col(ThreadRow.record_key).in_(stored))).all()
        found: set[int] = set()
        for key, blob in others:
            if key not in found and are_copies(record, unpack_record(blob)):
                found.add(key)
        return found

    def _part_from_copies(self, thread: ThreadRow) -> None:
        """A thread that was rewritten is no copy any more, and must not stay hidden behind the others.

        Edits and feedback stay with the side that gave the record its id.
        """
        joined = select(ThreadRow).where(ThreadRow.record_key == thread.record_key, ThreadRow.id != thread.id)
        others = self._session.exec(joined).all()
        if not others:
            return
        row = self._session.get_one(RecordRow, thread.record_key)
        leaving = others if record_of(row).id == thread.id else [thread]
        key = self._write.next_record_change()
        new_row = RecordRow(key=key, changed=key, collection=self._collection, live=False, merged_into=None)
        if Edits.from_column(row.edits).deleted and leaving is others:
            new_row.edits = Edits(deleted=True).to_column()
        self._session.add(new_row)
        hashes: set[int] = set()
        for moved in leaving:
            moved.record_key = key
            hashes |= copy_hashes_of(unpack_record(moved.record))
        self._load_holders(hashes)
        self._hold_copy_keys(hashes, key)
        self._insert_new_rows()
        recompose(self._write, new_row)
        recompose(self._write, row, keep_helpful=False)

    def _join(self, row: RecordRow, other: RecordRow) -> None:
        """Moves all that belongs to `other` over to `row`."""
        session = self._session
        edits = Edits.from_column(row.edits).joined_with(Edits.from_column(other.edits))
        if row.merged_into in (None, other.key):
            row.merged_into = edits.merged_into = None
        row.edits = edits.to_column()
        for table in (ThreadRow, ChangeRow):
            session.exec(update(table).where(col(table.record_key) == other.key).values(record_key=row.key))
        for vote in session.exec(select(VoteRow).where(VoteRow.record_key == other.key)).all():
            session.merge(VoteRow.model_validate(vote, update={"record_key": row.key}))
        for value in session.exec(select(CopyKeyRow.hash).where(CopyKeyRow.record_key == other.key)).all():
            session.merge(CopyKeyRow(hash=value, record_key=row.key))
            self._holders[value] = self._holders[value] - {other.key} | {row.key}
        for merged in merged_rows(self._write, other.key):
            if not self._leads_to(row, merged.key):
                merged.merged_into = row.key
        recompose(self._write, other)

    def _leads_to(self, row: RecordRow, key: int) -> bool:
        """Whether `row` is, or was merged into, that record; merging it back would make a loop."""
        while row.key != key and row.merged_into is not None:
            row = self._session.get_one(RecordRow, row.merged_into)
        return row.key == key
