"""What the store keeps of a record. Workers import this, so it stays clear of the database's libraries."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, Self

from fixbase.kb.records import Record
from fixbase.kb.store.codec import pack, pack_record
from fixbase.kb.store.copies import copy_keys
from fixbase.kb.text.strings import digest, storable

Outcome = Literal["added", "updated", "merged", "unchanged"]

MAX_LABEL = 200
# A key that more records share is boilerplate, and following it would make ingest quadratic.
MAX_RECORDS_PER_COPY_KEY = 8
STARTER_ORIGIN = "(starter pack)"  # of the starter pack's threads in format 0001, where it had no source


@dataclass(frozen=True)
class Filing:
    """Where a thread came from, and what follows from that."""

    source_id: str | None = None
    file: str | None = None
    apart: bool = False
    is_undoable: bool = False  # a fix that it replaces is kept in the history
    is_contributed: bool = False  # a person added it, which the history says


@dataclass(frozen=True)
class Entry:
    """A thread ready for the store. Making one is the costly part, and can be done in another process."""

    id: str
    collection: str
    digest: str  # by which a thread that comes again unchanged is known
    thread: bytes
    record: bytes
    normaliser: int
    columns: dict[str, Any]
    labels: list[dict[str, Any]]
    copy_hashes: frozenset[int]
    former_ids: list[str]

    @classmethod
    def of(cls, record: Record, thread_json: str, thread_digest: str, normaliser: int) -> Self:
        columns, labels, hashes = summary_columns(record), label_rows(0, record), copy_hashes_of(record)
        blobs = pack(thread_json), pack_record(record)
        return cls(
            record.id, record.collection, thread_digest, *blobs, normaliser, columns, labels, hashes, record.aliases
        )


@dataclass
class Stored:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    threads: list[tuple[str, str, Outcome]] = field(default_factory=list)  # each one's id, collection and outcome
    notices: list[tuple[str, str]] = field(default_factory=list)  # a thread's id, and what became of it


def copy_hashes_of(record: Record) -> frozenset[int]:
    return frozenset(int(digest(record.collection, key)[:15], 16) for key in copy_keys(record))


def summary_columns(record: Record) -> dict[str, Any]:
    translated = (f"{translation.title}\n{translation.problem}" for translation in record.translations)
    best_fix = (solution.text for solution in record.solutions[:1])
    return {
        "solved": bool(record.solutions),
        "source": record.source and storable(record.source[:MAX_LABEL]),
        "created": _seconds(record.created),
        "text_digest": digest(record.title, record.problem, *record.errors, *translated, *best_fix),
    }


def _seconds(created: str | None) -> int:
    try:
        moment = datetime.fromisoformat(created or "")
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        return 0


def labels(record: Record) -> set[tuple[str, str]]:
    languages = [record.language, *(translation.language for translation in record.translations)]
    found = {("tag", label_of(tag)) for tag in record.tags} | {("language", language_of(code)) for code in languages}
    of_page = {"path": record.path, "checked": record.last_checked, "expires": record.expires}
    return found | {(kind, label_of(str(value))) for kind, value in of_page.items() if value}


def label_of(text: str) -> str:
    return storable(text.strip().lower()[:MAX_LABEL])


def language_of(code: str) -> str:
    return label_of(code).replace("_", "-").partition("-")[0]


def label_rows(key: int, record: Record) -> list[dict[str, Any]]:
    return [{"kind": kind, "label": label, "record_key": key} for kind, label in labels(record)]
