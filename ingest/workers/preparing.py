"""The work on one thread that needs no database, so that any process or machine can do it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from fixbase.ingest.normalise import VERSION, normalise_all, redact_thread
from fixbase.ingest.normalise.sites import upgraded
from fixbase.ingest.threads import Skipped, Thread, dump_thread
from fixbase.kb.entries import Entry
from fixbase.kb.exceptions import FixbaseError
from fixbase.kb.progress import logger
from fixbase.kb.records import Record
from fixbase.kb.text.strings import digest

Prepared = list[Entry | Skipped]


class Job(NamedTuple):
    thread_json: str
    collection: str
    stored_digest: str | None = None  # of a thread that is only normalised again
    version: int | None = None  # of the normaliser under which that thread was stored


def record_from(thread: Thread, collection: str) -> tuple[Thread, Record] | Skipped:
    """The thread as it is stored, and its record."""
    try:
        return _records_from([thread], [collection])[0]
    except Exception as error:  # one strange thread must not stop the rest
        logger.debug("Normalising %s failed", thread.id, exc_info=True)
        reason = (
            str(error) if isinstance(error, FixbaseError) else f"it could not be normalised ({type(error).__name__})"
        )
        return Skipped(f"thread {thread.id}", reason, failed=True)


def _records_from(threads: list[Thread], collections: list[str]) -> list[tuple[Thread, Record]]:
    redacted = list(map(redact_thread, threads))
    records = normalise_all(redacted)
    for record, collection in zip(records, collections, strict=True):
        record.collection = collection
    return list(zip(redacted, records, strict=True))


def prepare(jobs: Sequence[Job]) -> Prepared:
    jobs = [job._replace(thread_json=_from_first_release(job.thread_json)) if job.version == 1 else job for job in jobs]
    threads = [Thread.model_validate(orjson.loads(job.thread_json)) for job in jobs]
    collections = [job.collection for job in jobs]
    made: Sequence[tuple[Thread, Record] | Skipped]
    try:
        made = _records_from(threads, collections)
    except Exception:  # find the thread that is to blame
        made = list(map(record_from, threads, collections))
    return list(map(_entry, jobs, threads, made))


def _from_first_release(json: str) -> str:
    """That release did not mark what a team wrote. Its notes, rows and forms have answers with no id and no score."""
    thread = Thread.model_validate(orjson.loads(json))
    is_bare = thread.score is None and all(not answer.id and answer.score is None for answer in thread.answers)
    if is_bare and thread.kind == "qa" and thread.format != "html" and thread.site != "starter":
        thread.team = thread.team or "fix"
    return dump_thread(upgraded(thread))


def _entry(job: Job, thread: Thread, made: tuple[Thread, Record] | Skipped) -> Entry | Skipped:
    if isinstance(made, Skipped):
        return made
    redacted, record = made
    json = job.thread_json if redacted is thread else dump_thread(redacted)
    # A digest from before redaction would let whoever has the database test guesses of a password.
    return Entry.of(record, json, job.stored_digest or digest(json), job.version or VERSION)


def prepare_here(batches: Iterable[Sequence[Job]]) -> Iterator[Prepared]:
    return map(prepare, batches)
