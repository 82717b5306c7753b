"""Stores one batch of threads, joining copies into one record."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from textwrap import shorten
from typing import Any

import orjson
from sqlalchemy import delete, insert
from sqlmodel import col, select

from fixbase.kb.store.codec import chunks, pack, unpack, unpack_record
from fixbase.kb.store.composing import Cause, changing_lineage, lineage_of, recompose, voted_ids
from fixbase.kb.store.copies import are_copies
from fixbase.kb.store.database import Write
from fixbase.kb.store.edits import FIELDS, Edits
from fixbase.kb.store.entries import MAX_RECORDS_PER_COPY_KEY, Entry, Filing, Outcome, Stored
from fixbase.kb.store.history import ADDED, INGEST, note
from fixbase.kb.store.joining import drop_thread, join, part_strangers
from fixbase.kb.store.records import record_of
from fixbase.kb.store.tables import ChangeRow, CopyKeyRow, FormerIdRow, LabelRow, RecordRow, ThreadRow
from fixbase.kb.text.redaction import redact

_CONTENT = ("digest", "thread", "record", "normaliser")
_UNFILED = Filing()
_WORD = re.compile(r"[^\W_]+")
_LINK_TARGET = re.compile(r"\]\([^()\n]*+\)")


class Batch:
    """New threads with no copy in the store go in by bulk insert; the others are stored one by one."""

    def __init__(self, write: Write, collection: str, origin: str | None = None, actor: str | None = None) -> None:
        self._write, self._session = write, write.session
        self._collection, self._origin, self._actor = collection, origin, actor
        self._holders: defaultdict[int, set[int]] = defaultdict(set)
        self._new_rows: dict[type, list[dict[str, Any]]] = {RecordRow: [], ThreadRow: [], LabelRow: [], CopyKeyRow: []}
        self._new_records: dict[int, bytes] = {}  # those among the new rows that may have copies, by key
        self._stored = Stored()

    def put(self, entries: Sequence[Entry], filings: Mapping[str, Filing]) -> Stored:
        ids = [entry.id for entry in entries]
        stored_ids, former_ids = self._among(ThreadRow, ids), self._among(FormerIdRow, ids)
        self._load_holders(value for entry in entries for value in entry.copy_hashes)
        for entry in entries:
            filing = filings.get(entry.id, _UNFILED)
            if entry.id in stored_ids and (thread := self._thread(entry.id)):
                outcome = self._update(thread, entry, filing)
            else:
                outcome = self._add(entry, filing, entry.id in former_ids)
            stored_ids.add(entry.id)
            if entry.former_ids:
                self._take_over(entry, is_move=outcome == "added" and len(entry.former_ids) == 1)
            self._stored.outcomes[outcome] += 1
            self._stored.threads.append((entry.id, self._collection, outcome))
        self._insert_new_rows()
        return self._stored

    def _add(self, entry: Entry, filing: Filing, was_known: bool) -> Outcome:
        copies = set() if filing.apart else self._records_of_copies(entry)
        key = self._write.next_record_change()
        place = {"key": key, "changed": key, "collection": self._collection, "live": True, "source_changed": False}
        self._new_rows[RecordRow].append({**place, **entry.columns, "document": entry.record})
        place = {"id": entry.id, "collection": self._collection, "record_key": key, "origin": self._origin}
        place |= {"source_id": filing.source_id, "file": filing.file, "apart": filing.apart}
        self._new_rows[ThreadRow].append(place | {name: getattr(entry, name) for name in _CONTENT})
        self._new_rows[LabelRow].extend({**label, "record_key": key} for label in entry.labels)
        self._hold_copy_keys(entry.copy_hashes, key)
        self._new_records |= {} if filing.apart else {key: entry.record}
        if not (copies or was_known or filing.is_contributed):
            return "added"
        row = self._row(key)
        if was_known:
            row = self._return_to_record(entry, row)
        if copies:
            self._join_copies(entry, row, copies)
        elif filing.is_contributed and row.key == key:
            note(self._write, row, ADDED, self._actor or INGEST, row.edits)
        return "merged" if copies else "added"

    def _return_to_record(self, entry: Entry, row: RecordRow) -> RecordRow:
        """A thread that was withdrawn gets its edits and votes back. An id that moved on is free for a new thread."""
        former = self._session.get(FormerIdRow, (entry.id, self._collection))
        waiting = former and self._row(former.record_key)
        self._session.exec(delete(FormerIdRow).filter_by(id=entry.id, collection=self._collection))
        if not waiting or waiting.document:
            return row
        self._join(waiting, row)
        return waiting

    def _update(self, thread: ThreadRow, entry: Entry, filing: Filing) -> Outcome:
        row, is_back = self._row(thread.record_key), bool(self._origin and not thread.origin)
        before = {name: getattr(thread, name) for name in _CONTENT}
        has_new_reader = bool(filing.file) and thread.normaliser < entry.normaliser
        cause = "rules" if thread.digest == entry.digest else _cause(thread.thread, entry.thread, has_new_reader)
        is_same = unpack(thread.thread) == unpack(entry.thread) and _is_same_record(thread.record, entry.record)
        shown = set() if is_same else {solution.id for solution in lineage_of(self._write, row).current}
        thread.sqlmodel_update({name: getattr(entry, name) for name in _CONTENT})
        thread.origin = self._origin or thread.origin
        parted = part_strangers(self._write, row)
        if is_same and not (parted or (is_back and row.source_changed)):
            return "unchanged"
        with changing_lineage(self._write, row) as lineage:
            lineage.is_source_gone &= not is_back
        recompose(self._write, row, cause)
        for each in parted:
            self._stored.notices.append((record_of(each).id, f"it is no copy of {record_of(row).id}, and was parted"))
            self._reload_holders(each.key)
        lost = _lost_with_votes(self._write, row, shown)
        row = self._row(thread.record_key)
        if cause == "retraction" and (lost or filing.is_undoable):
            change = self._note(row, entry, "replaced a fix", row.edits, thread_before=_packed_version(before))
            what = f"{lost}, which had votes" if lost else "an earlier fix"
            self._stored.notices.append((entry.id, f"it replaced {what}; {_way_back(change)}"))
        elif lost:
            message = f"{lost}, which was voted down, is not read as a solution; it stays in the thread, with its votes"
            self._stored.notices.append((entry.id, message))
        self._hold_copy_keys(entry.copy_hashes, row.key)
        if copies := set() if thread.apart else self._records_of_copies(entry) - {row.key}:
            self._join_copies(entry, row, copies)
        return "updated"

    def _join_copies(self, entry: Entry, own: RecordRow, keys: set[int]) -> None:
        row, *others = map(self._row, sorted(keys))
        for other in others:
            self._join(row, other)
        copied, before = record_of(row).id, row.edits
        self._join(row, own)
        change = self._note(row, entry, f"joined by the copy {entry.id}", before)
        self._stored.notices.append((entry.id, f"it was merged as a copy of {copied}; {_way_back(change)}"))

    def _take_over(self, entry: Entry, is_move: bool) -> None:
        """The threads of its source that this one was before, or was made of, give it their ids, edits and votes."""
        thread = self._thread(entry.id)
        assert thread, "it was just stored"
        row = self._row(thread.record_key)
        for name in set(entry.former_ids) - {entry.id}:
            if not (part := self._thread(name)):
                self._session.merge(FormerIdRow(id=name, collection=self._collection, record_key=row.key))
            elif part.origin == thread.origin and (thread.origin or thread.file):
                other = drop_thread(self._write, part)
                edits = Edits.from_column(other.edits)
                if edits.deleted and not is_move:  # a deleted part must not hide the whole
                    edits.removed_solutions += [solution.id for solution in lineage_of(self._write, other).current]
                    other.edits = edits.model_copy(update={"deleted": False}).to_column()
                self._join(row, other)

    def _join(self, row: RecordRow, other: RecordRow) -> None:
        self._insert_new_rows()
        join(self._write, row, other)
        for holders in self._holders.values():
            holders.discard(other.key)
        self._reload_holders(row.key)

    def _note(self, row: RecordRow, entry: Entry, action: str, before: str | None, **columns: Any) -> ChangeRow:
        actor = self._actor or self._origin or INGEST
        return note(self._write, row, action, actor, before, thread_id=entry.id, **columns)

    def _row(self, key: int) -> RecordRow:
        self._insert_new_rows()
        return self._session.get_one(RecordRow, key)

    def _thread(self, thread_id: str) -> ThreadRow | None:
        self._insert_new_rows()
        return self._session.exec(select(ThreadRow).filter_by(id=thread_id, collection=self._collection)).first()

    def _among(self, table: type[ThreadRow | FormerIdRow], ids: Sequence[str]) -> set[str]:
        held = select(table.id).where(table.collection == self._collection)
        return {name for some in chunks(ids) for name in self._session.exec(held.where(col(table.id).in_(some)))}

    def _load_holders(self, hashes: Iterable[int]) -> None:
        for some in chunks(list(hashes)):
            held = select(CopyKeyRow.hash, CopyKeyRow.record_key).where(col(CopyKeyRow.hash).in_(some))
            for value, key in self._session.exec(held):
                self._holders[value].add(key)

    def _reload_holders(self, key: int) -> None:
        for value in self._session.exec(select(CopyKeyRow.hash).where(CopyKeyRow.record_key == key)):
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
        if not suspects or (record := unpack_record(entry.record)).team:
            return set()
        others = [(key, self._new_records[key]) for key in suspects if key in self._new_records]
        if stored := suspects.difference(self._new_records):
            threads = select(ThreadRow.record_key, ThreadRow.record).where(ThreadRow.id != entry.id)
            others += self._session.exec(threads.where(col(ThreadRow.record_key).in_(stored), ~col(ThreadRow.apart)))
        found: set[int] = set()
        for key, blob in others:
            if key not in found and are_copies(record, unpack_record(blob)):
                found.add(key)
        return found


def put_back(write: Write, thread: ThreadRow, thread_before: bytes) -> bytes:
    """Restores the version of a thread that a change replaced, and returns the one that gives way to it."""
    replaced = _packed_version({name: getattr(thread, name) for name in _CONTENT})
    row, before = write.session.get_one(RecordRow, thread.record_key), orjson.loads(unpack(thread_before))
    thread.sqlmodel_update(before | {name: pack(before[name]) for name in ("thread", "record")})
    part_strangers(write, row)
    recompose(write, row, "retraction")
    return replaced


def _packed_version(columns: Mapping[str, Any]) -> bytes:
    texts = {name: unpack(it).decode() if isinstance(it, bytes) else it for name, it in columns.items()}
    return pack(orjson.dumps(texts))


def _cause(old_thread: bytes, new_thread: bytes, has_new_reader: bool) -> Cause:
    """A later release may cut and mark up the same file in another way. That is no change at the source."""
    old, new = (orjson.loads(unpack(blob)) for blob in (old_thread, new_thread))
    old_answers, new_answers = ({it.get("body", "") for it in each.get("answers", [])} for each in (old, new))
    if has_new_reader and _words(old_answers) <= _words([new.get("title", ""), new.get("body", ""), *new_answers]):
        return "rules"
    if old_answers - new_answers:
        return "retraction"
    is_same = old_answers == new_answers and all(old.get(name) == new.get(name) for name in ("body", *FIELDS))
    return "rules" if is_same else "other"


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(_LINK_TARGET.sub(" ", text).casefold())}


def _lost_with_votes(write: Write, row: RecordRow, shown: set[str]) -> str:
    """Quotes those of the `shown` solutions that have votes and have just left the record. Edited ones do not count."""
    gone = [each for each in lineage_of(write, row).dropped if each.id in shown]
    voted = voted_ids(write, row) - Edits.from_column(row.edits).solution_ids if gone else set()
    return " and ".join(f'"{shorten(redact(each.text), 60, placeholder="...")}"' for each in gone if each.id in voted)


def _is_same_record(old: bytes, new: bytes) -> bool:
    """A field that a later release added, with its default, is no change."""
    return unpack(old) == unpack(new) or unpack_record(old) == unpack_record(new)


def _way_back(change: ChangeRow) -> str:
    return f"the history, or `fixbase undo {change.id}`, takes that back"
