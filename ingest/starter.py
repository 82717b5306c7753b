"""The starter pack: a source of kind `pack` that is kept in step with the installed release."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from fixbase.ingest.packs.bundled import NOTES, STARTER, stamp, starter_pack
from fixbase.ingest.threads import dump_thread
from fixbase.kb.admin.sources import Source
from fixbase.kb.entries import STARTER_ORIGIN, Entry
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import DEFAULT_COLLECTION, Record
from fixbase.kb.text.strings import digest

if TYPE_CHECKING:
    from fixbase.ingest.pipeline import IngestReport
    from fixbase.ingest.workers.preparing import Job, Prepared

PACK = NOTES


def starter_is_current(kb: KnowledgeBase, pack: Path = PACK) -> bool | None:
    """None if this knowledge base never had the pack. True if its source was removed, so that it stays away."""
    if sources := _sources(kb):
        return {source.cursor.get("stamp") for source in sources} == {stamp(pack)}
    if kb.sources.starter_digest() is None:
        return None
    return not kb.threads.collections_from(STARTER_ORIGIN)


def load_starter(kb: KnowledgeBase, pack: Path = PACK, *, collection: str | None = None) -> "IngestReport":
    """Adds and updates its entries, and withdraws those that it dropped. People's edits stay.

    It goes to `collection`, and is updated wherever it already is.
    """
    from fixbase.ingest.normalise import VERSION  # late, as every search asks whether the pack is current
    from fixbase.ingest.pipeline import IngestReport, ingest_threads

    state, built = stamp(pack), starter_pack(kb.settings.cache, pack)
    threads, report = built.threads(), IngestReport()
    ids = {thread.id for thread in threads}
    records = dict(zip(map(dump_thread, threads), built.records, strict=True))

    def entry(job: "Job") -> Entry:
        record = Record.model_validate_json(records[job.thread_json])
        record.collection = job.collection
        return Entry.of(record, job.thread_json, digest(job.thread_json), VERSION)

    def already_prepared(batches: Iterable[Sequence["Job"]]) -> Iterator["Prepared"]:
        return ([entry(job) for job in jobs] for jobs in batches)

    for source in _with_sources(kb, collection):
        name, own = source.name, IngestReport()
        with kb.writing():
            ingest_threads(
                kb, threads, collection=source.collection, origin=name, report=own, preparer=already_prepared
            )
            removed = kb.threads.withdraw(name, [known for known in kb.threads.ids_from(name) if known not in ids])
        cursor = {"name": STARTER, "version": built.header.version, "stamp": state}
        kb.threads.put([], source.collection, name, cursor)
        counts = own.model_dump(include={"added", "updated", "merged", "unchanged", "skipped"})
        kb.sources.record_attempt(name, counts | {"removed": removed})
        report.notices += own.notices
        for outcome, number in counts.items():
            setattr(report, outcome, getattr(report, outcome) + number)
    kb.sources.note_starter(built.header.digest)
    return report


def _sources(kb: KnowledgeBase) -> list[Source]:
    return [source for source in kb.sources.all() if (source.kind, source.target) == ("pack", STARTER)]


def _with_sources(kb: KnowledgeBase, collection: str | None) -> list[Source]:
    """Gives the pack a source in each collection that has it, or is to. Format 0001 stored it without one."""
    places = {*kb.threads.collections_from(STARTER_ORIGIN), *(source.collection for source in _sources(kb))}
    for place in sorted(places.union([] if collection is None else [collection]) or {DEFAULT_COLLECTION}):
        names = chain([STARTER], (f"{STARTER}-{number}" for number in count(2)))
        kb.sources.ensure(Source(name=STARTER, kind="pack", target=STARTER, collection=place), names, STARTER_ORIGIN)
    return _sources(kb)
