"""What a sync removes. That comes last, as only then can a moved file or a lost mount be told from a deletion."""

from fixbase.ingest.connectors.contract import Removed, Run
from fixbase.ingest.identity import moves_among
from fixbase.ingest.pipeline import Checkpoint, IngestReport
from fixbase.ingest.threads import Notice, Thread
from fixbase.kb.exceptions import SyncError
from fixbase.kb.knowledge_base import KnowledgeBase

_FEWEST_FOR_A_MASS_REMOVAL = 5


class Removals:
    def __init__(self, kb: KnowledgeBase, run: Run, report: IngestReport) -> None:
        self._kb, self._source, self._before, self._report = kb, run.source, run.stored_ids, report
        self._gone: set[str] = set()
        self._restricted: set[str] = set()
        self._read: set[str] = set()
        self.checkpoint: Checkpoint | None = None  # saved only after the removals, so a refused one is tried again
        self.count = 0

    @property
    def are_waiting(self) -> bool:
        return bool(self._gone or self._restricted)

    def add(self, removed: Removed) -> None:
        known = [name for name in removed.ids if name in self._before or name in self._read]
        (self._restricted if removed.restricted else self._gone).update(known)

    def spare(self, thread: Thread) -> Thread:
        """Notes a thread that the source has."""
        self._read.add(name := thread.id or "")
        self._gone.discard(name)
        self._restricted.discard(name)
        return thread

    def carry_out(self, allow_many: bool) -> None:
        """Removes the threads that are gone, unless they are most of the source. Restricted ones always go."""
        threads, source = self._kb.threads, self._source
        with self._kb.writing():
            self.count += threads.withdraw(source.name, sorted(self._restricted), even_if_edited=True)
            stored = set(threads.ids_from(source.name))
            # When a new row takes a deleted row's id, the old row moves to a spare id. It is gone too.
            gone = (self._gone & stored) | (stored - self._before - self._read)
            moves = moves_among(self._kb, source.collection, gone, self._read - self._before)
            moved = threads.move(source.name, moves)
            counted = min(len(moved), self._report.added)
            self._report.added, self._report.updated = self._report.added - counted, self._report.updated + counted
            gone, total = gone - moved, len(stored) - len(moved)
            is_most = len(gone) >= _FEWEST_FOR_A_MASS_REMOVAL and 2 * len(gone) > total
            if gone and (is_most or len(gone) == total) and not allow_many:
                raise SyncError(
                    f"{len(gone):,} of its {total:,} threads seem to be gone, so no record was removed. Check "
                    f"{source.target}. If they are meant to go, run `fixbase sync {source.name} --allow-removals`."
                )
            curated = {each.source_id for each in threads.filed(source.collection, sorted(gone)) if each.is_curated}
            removed = threads.withdraw(source.name, sorted(gone))
            if curated & gone:
                self._name_removed(curated & gone)
            self.count += removed
            if edited := len(gone) - removed:
                message = f"{edited:,} edited records stay though their threads are gone, and are flagged for review"
                self._report.notice(Notice(source.name, message))
            if self.checkpoint:
                threads.put([], source.collection, source.name, self.checkpoint.cursor)

    def _name_removed(self, curated: set[str]) -> None:
        stayed = {each.source_id for each in self._kb.threads.filed(self._source.collection, sorted(curated))}
        for name in sorted(curated - stayed):
            message = "it has left its source and was removed; what people did to it applies again if it returns"
            self._report.notice(Notice(f"thread {name}", message))
