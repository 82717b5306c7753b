"""The work on one thread that needs no database, so that any process or machine can do it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fixbase.ingest.normalise import normalise, redact_thread
from fixbase.ingest.threads import Skipped, Thread
from fixbase.kb.exceptions import FixbaseError
from fixbase.kb.progress import logger
from fixbase.kb.records import Record
from fixbase.kb.store.threads import Entry


class Job(NamedTuple):
    thread_json: str
    digest: str
    collection: str


def record_from(thread: Thread, collection: str) -> tuple[Thread, Record] | Skipped:
    """The thread as it is stored, and its record."""
    try:
        redacted = redact_thread(thread)
        record = normalise(redacted)
    except Exception as error:  # one strange thread must not stop the rest
        logger.debug("Normalising %s failed", thread.id, exc_info=True)
        reason = (
            str(error) if isinstance(error, FixbaseError) else f"it could not be normalised ({type(error).__name__})"
        )
        return Skipped(f"thread {thread.id}", reason, failed=True)
    record.collection = collection
    return redacted, record


def prepare(jobs: Sequence[Job]) -> list[Entry | Skipped]:
    prepared: list[Entry | Skipped] = []
    for job in jobs:
        made = record_from(Thread.model_validate_json(job.thread_json), job.collection)
        if isinstance(made, Skipped):
            prepared.append(made)
        else:
            prepared.append(Entry.of(made[1], made[0].model_dump_json(exclude_defaults=True), job.digest))
    return prepared


def prepare_here(batches: Iterable[Sequence[Job]]) -> Iterator[list[Entry | Skipped]]:
    return map(prepare, batches)
