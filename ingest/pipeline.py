"""Takes threads into a knowledge base, in bounded memory. They are searchable by words when it returns."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from fixbase.ingest.identity import Identifier, identify_one
from fixbase.ingest.ids import with_final_id
from fixbase.ingest.normalise import VERSION
from fixbase.ingest.threads import Exported, Notice, ReadItem, Skipped, Thread, dump_thread
from fixbase.ingest.workers.preparing import Job, Prepared, prepare, prepare_here
from fixbase.ingest.workers.processes import prepare_in_processes
from fixbase.kb.entries import Entry, Filing, Stored
from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import DEFAULT_COLLECTION, Record
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import checked_name, digest

Preparer = Callable[[Iterable[Sequence[Job]]], Iterator[Prepared]]
_Filed = tuple[Thread, Filing, str]  # and its collection

_BATCH_THREADS = 200
_BATCH_CHARACTERS = 8_000_000
_MAX_HELD_THREADS = 10_000
_MAX_HELD_CHARACTERS = 16_000_000
_INDEX_EVERY_SECONDS = 6.0  # each time makes a segment, and at eight of them tantivy writes them all again
_LAST_BATCHES = (6, 2)  # the index catches up while workers prepare these, which leaves little for the end
_MAX_LISTED = 100


class IngestReport(BaseModel):
    added: int = 0
    updated: int = 0
    merged: int = Field(0, description="Copies that joined an existing record.")
    unchanged: int = 0
    skipped: int = 0
    failed: int = Field(0, description="Those of the skipped that were bad input.")
    reasons: dict[str, int] = Field(default_factory=dict, description="Why things were skipped, with counts.")
    skips: list[Skipped] = Field(default_factory=list, description="The first hundred.")
    notices: list[Notice] = Field(default_factory=list, description="The first hundred.")

    @property
    def read(self) -> int:
        return self.added + self.updated + self.merged + self.unchanged

    def count(self, stored: Stored) -> None:
        for outcome, number in stored.outcomes.items():
            setattr(self, outcome, getattr(self, outcome) + number)
        for thread_id, message in stored.notices:
            self.notice(Notice(f"thread {thread_id}", message))

    def notice(self, notice: Notice) -> None:
        if len(self.notices) < _MAX_LISTED:
            self.notices.append(replace(notice, place=redact(notice.place)))

    def skip(self, skipped: Skipped) -> None:
        skipped = replace(skipped, place=redact(skipped.place), reason=redact(skipped.reason))
        self.skipped += 1
        self.failed += skipped.failed
        known = skipped.reason in self.reasons or len(self.reasons) < _MAX_LISTED
        reason = skipped.reason if known else "other reasons"
        self.reasons[reason] = self.reasons.get(reason, 0) + 1
        if len(self.skips) < _MAX_LISTED:
            self.skips.append(skipped)


@dataclass(frozen=True)
class Checkpoint:
    """Placed among a source's threads: its cursor is saved in one transaction with the last of those before it."""

    cursor: dict[str, Any]


@dataclass
class _Batch:
    collection: str
    jobs: dict[str, Job] = field(default_factory=dict)
    filings: dict[str, Filing] = field(default_factory=dict)
    characters: int = 0
    cursor: dict[str, Any] | None = None


class _Edited(NamedTuple):
    ids: list[str]
    collection: str
    edits: dict[str, Any]


def ingest_threads(
    kb: KnowledgeBase,
    items: Iterable[ReadItem | Checkpoint],
    *,
    collection: str | None = None,
    origin: str | None = None,
    report: IngestReport | None = None,
    preparer: Preparer | None = None,
    default_collection: str = DEFAULT_COLLECTION,
    actor: str | None = None,
) -> IngestReport:
    """Threads must have their final ids. Without `collection`, exported records return to their own,
    and other threads go to `default_collection`.

    If `items` raises, all that it gave before is stored first; pass a `report` to keep the counts.
    """
    target = checked_name(default_collection if collection is None else collection, "collection")
    # A source waits on the network between checkpoints, and each should be saved as soon as it is reached.
    preparer = preparer or (prepare_here if origin else prepare_in_processes)
    run = _Run(kb, target, collection is not None, origin, actor, report or IngestReport())
    with kb.writing() as index:
        run.store_all(items, preparer, index)
    if run.read_failure:
        raise run.read_failure
    return run.report


def add_thread(
    kb: KnowledgeBase,
    thread: Thread,
    *,
    collection: str = DEFAULT_COLLECTION,
    source: str = "local",
    actor: str | None = None,
) -> Record:
    """With an `actor`, the addition stands in the record's history, and can be undone."""
    checked_name(collection, "collection")
    has_own_id = bool((thread.id or "").strip())
    thread, filing = identify_one(kb, with_final_id(thread, source), collection, has_own_id=has_own_id)
    [entry] = prepare([Job(dump_thread(thread), collection)])
    if isinstance(entry, Skipped):
        raise InputError(f"The thread was not added: {redact(entry.reason)}.")
    with kb.writing():
        filings = {entry.id: replace(filing, is_contributed=actor is not None)}
        kb.threads.put([entry], collection, filings=filings, actor=actor)
    try:
        return kb.get(entry.id, [collection])
    except NotFoundError as error:
        raise InputError(f"The record {entry.id} was deleted. Undo that in its history to bring it back.") from error


class _Run:
    def __init__(
        self,
        kb: KnowledgeBase,
        collection: str,
        exports_too: bool,
        origin: str | None,
        actor: str | None,
        report: IngestReport,
    ) -> None:
        self._kb, self._collection, self._exports_too = kb, collection, exports_too
        self._origin, self._actor, self.report = origin, actor, report
        self._identifier = Identifier(kb, origin)
        self._waiting: deque[_Batch] = deque()
        self._edits: list[_Edited] = []
        self.read_failure: Exception | None = None
        self._is_all_read = False

    def store_all(self, items: Iterable[ReadItem | Checkpoint], preparer: Preparer, index: Callable[[], None]) -> None:
        indexed_at = time.monotonic()
        for prepared in preparer(map(self._changed_jobs, self._batches(items))):
            self._store(self._waiting.popleft(), prepared)
            self._kb.progress.advance("Reading", self.report.read)
            nears_end = self._is_all_read and len(self._waiting) in _LAST_BATCHES
            if nears_end or time.monotonic() - indexed_at > _INDEX_EVERY_SECONDS:
                index()
                indexed_at = time.monotonic()
        # Last, as a merge may name any record.
        for (record_id, *_), collection, edits in _in_order_of_merging(self._edits):
            try:
                if not self._kb.curation.import_edits(record_id, collection, edits):
                    self.report.notice(Notice(f"the edits of {record_id}", "where they differ, those made here stand"))
            except (InputError, NotFoundError) as error:
                self.report.skip(Skipped(f"the edits of {record_id}", str(error), failed=True))

    def _batches(self, items: Iterable[ReadItem | Checkpoint]) -> Iterator[_Batch]:
        batch = _Batch(self._collection)
        for item in self._identified(self._readable(items)):
            if isinstance(item, Checkpoint):
                batch.cursor = item.cursor
                yield batch
                batch = _Batch(self._collection)
                continue
            thread, filing, collection = item
            assert thread.id, "readers give each thread its id"
            is_full = len(batch.jobs) >= _BATCH_THREADS or batch.characters >= _BATCH_CHARACTERS
            if is_full or collection != batch.collection or thread.id in batch.jobs:
                yield batch
                batch = _Batch(collection)
            json = dump_thread(thread)
            batch.jobs[thread.id], batch.filings[thread.id] = Job(json, collection), filing
            batch.characters += len(json)
        self._is_all_read = True
        yield batch

    def _readable(self, items: Iterable[ReadItem | Checkpoint]) -> Iterator[Thread | Exported | Checkpoint]:
        try:
            for item in items:
                if isinstance(item, Skipped):
                    self.report.skip(item)
                elif isinstance(item, Notice):
                    self.report.notice(item)
                else:
                    yield item
        except Exception as error:
            self.read_failure = error

    def _identified(self, items: Iterable[Thread | Exported | Checkpoint]) -> Iterator[_Filed | Checkpoint]:
        """Holds threads back until their file has ended, since a row may have moved anywhere in it."""
        held: list[Thread] = []
        characters, cut_file = 0, None  # a file too large to hold is taken piece by piece
        for item in chain(items, [None]):
            filing = self._identifier.plain_filing(item, self._collection) if isinstance(item, Thread) else None
            thread = item if isinstance(item, Thread) and not filing else None
            is_cut = bool(held) and isinstance(item, Thread) and item.provenance.file == held[-1].provenance.file
            if is_cut:
                is_due = len(held) >= _MAX_HELD_THREADS or characters >= _MAX_HELD_CHARACTERS
            else:
                is_due = not thread or len(held) >= _BATCH_THREADS or characters >= _BATCH_CHARACTERS
            if held and is_due:
                is_whole = not (is_cut or held[0].provenance.file == cut_file)
                found = self._identifier.identify(held, self._collection, are_whole_files=is_whole)
                held, characters, cut_file = [], 0, held[-1].provenance.file if is_cut else None
                for notice in found.notices:
                    self.report.notice(notice)
                yield from ((each, filing, self._collection) for each, filing in found.threads)
            if thread:
                held.append(thread)
                characters += len(thread.body) + sum(len(answer.body) for answer in thread.answers)
            elif isinstance(item, Thread):
                yield item, filing or Filing(), self._collection
            elif isinstance(item, Exported):
                yield from self._exported(item)
            elif item:
                yield item

    def _exported(self, item: Exported) -> Iterator[_Filed]:
        first_id = item.threads[0].id or ""
        try:
            collection = self._collection if self._exports_too else checked_name(item.collection, "collection")
        except InputError as error:
            self.report.skip(Skipped(f"thread {first_id}", str(error), failed=True))
            return
        filing = Filing(apart=bool(item.edits.get("apart")), is_undoable=True)
        yield from ((thread, filing, collection) for thread in item.threads)
        if item.edits:
            self._edits.append(_Edited([thread.id or "" for thread in item.threads], collection, item.edits))

    def _changed_jobs(self, batch: _Batch) -> list[Job]:
        stored = self._kb.threads.digests(batch.collection, list(batch.jobs), self._origin, VERSION)
        on_its_way = {thread_id for waiting in self._waiting for thread_id in waiting.jobs}
        same = {key for key, known in stored.items() if known == digest(batch.jobs[key].thread_json)} - on_its_way
        jobs = [job for key, job in batch.jobs.items() if key not in same]
        self.report.unchanged += len(batch.jobs) - len(jobs)
        self._waiting.append(batch)
        return jobs

    def _store(self, batch: _Batch, prepared: Prepared) -> None:
        entries = [entry for entry in prepared if isinstance(entry, Entry)]
        for skipped in prepared:
            if isinstance(skipped, Skipped):
                self.report.skip(skipped)
        if entries or batch.cursor is not None:
            put = self._kb.threads.put
            self.report.count(put(entries, batch.collection, self._origin, batch.cursor, batch.filings, self._actor))


def _in_order_of_merging(edited: list[_Edited]) -> list[_Edited]:
    """A record is merged before its target is, as it first was; edits of the solutions that it brought rely on that."""
    position = {(each.collection, name): index for index, each in enumerate(edited) for name in each.ids}
    order: TopologicalSorter[int] = TopologicalSorter()
    for index, each in enumerate(edited):
        order.add(index)
        if (target := position.get((each.collection, str(each.edits.get("merged_into"))))) is not None:
            order.add(target, index)
    try:
        return [edited[index] for index in order.static_order()]
    except CycleError:  # the merge that closes the loop is refused and reported
        return edited


def renormalise(kb: KnowledgeBase) -> IngestReport:
    """Runs this release's normaliser over the stored threads."""
    report = IngestReport()
    pages = ([Job(*stored) for stored in page] for page in kb.threads.pages())
    with kb.writing():
        for prepared in prepare_in_processes(pages):
            by_collection: dict[str, list[Entry]] = {}
            for entry in prepared:
                if isinstance(entry, Skipped):
                    report.skip(entry)
                else:
                    by_collection.setdefault(entry.collection, []).append(entry)
            for collection, entries in by_collection.items():
                report.count(kb.threads.refresh(entries, collection))
            kb.progress.advance("Normalising", report.read)
    return report
