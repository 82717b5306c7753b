"""The Python API."""

import os
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any, Self

from fixbase.api.opening import open_knowledge_base
from fixbase.ingest.files.walk import ReadOptions, read_paths
from fixbase.ingest.inputs import parse_map
from fixbase.ingest.pipeline import IngestReport, add_thread, ingest_threads
from fixbase.ingest.threads import Skipped, Thread, thread_or_skipped
from fixbase.kb.exceptions import InputError
from fixbase.kb.filters import Filters
from fixbase.kb.records import DEFAULT_COLLECTION, Record
from fixbase.kb.results import SearchReply


class KnowledgeBase:
    """A knowledge base in `folder`, created if need be. Without a folder, the user's own, with the starter pack.

    One object may be shared between threads.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self._kb = open_knowledge_base(folder)
        if folder is None:
            self._kb.embed()

    def search(
        self,
        text: str,
        *,
        limit: int = 5,
        tags: Sequence[str] = (),
        source: str | None = None,
        language: str | None = None,
        solved: bool = False,
        collections: Sequence[str] | None = None,
        baseline: str | None = None,
    ) -> SearchReply:
        """Finds the fix for an error, a whole log or a described symptom.

        `baseline` is the log of a passing run of the same job. A line that it also printed is no cause.
        """
        visible = None if collections is None else _listed(collections)
        filters = Filters(_listed(tags), source, language, solved, visible)
        return self._kb.search(text, limit, filters, baseline=baseline)

    def get(self, record_id: str) -> Record:
        """By id or alias. Raises NotFoundError."""
        return self._kb.get(record_id)

    def add(self, thread: Thread | Mapping[str, Any], *, collection: str = DEFAULT_COLLECTION) -> Record:
        """Adds or updates one thread, and returns its record."""
        checked = thread_or_skipped(thread, "the thread")
        if isinstance(checked, Skipped):
            raise InputError(f"The thread is not valid: {checked.reason}.")
        record = add_thread(self._kb, checked, collection=collection)
        self._kb.embed()
        return record

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        collection: str | None = None,
        embed: bool = True,
        encoding: str | None = None,
        map: Mapping[str, str | Sequence[str]] | None = None,
        internal_notes: bool = False,
    ) -> IngestReport:
        """Reads files, folders, archives or URLs. What cannot be read is in the report; the rest goes in."""
        pairs = [f"{field}={column}" for field, columns in (map or {}).items() for column in _listed(columns)]
        options = ReadOptions(encoding=encoding, field_map=parse_map(pairs), internal_notes=internal_notes)
        items = read_paths([os.fspath(path) for path in paths], options)
        report = ingest_threads(self._kb, items, collection=collection)
        if embed:
            self._kb.embed()
        return report

    def remove(self, record_id: str) -> None:
        """For good, with its threads, edits and feedback."""
        self._kb.remove(record_id)

    def close(self) -> None:
        self._kb.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
