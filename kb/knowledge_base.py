"""The one object behind every interface."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

from pydantic import BaseModel

from fixbase.kb.activity.curation import Curation
from fixbase.kb.activity.feedback import Feedback
from fixbase.kb.activity.gaps import Gaps
from fixbase.kb.activity.review import Review
from fixbase.kb.activity.runs import Failures, Runs
from fixbase.kb.activity.worth import Worth
from fixbase.kb.admin.keys import Keys
from fixbase.kb.admin.sources import Sources
from fixbase.kb.embedding.embedder import Model
from fixbase.kb.exceptions import MAX_QUERY_CHARACTERS, QUERY_TOO_LONG, InputError, LimitError, StoreError
from fixbase.kb.failures import Baseline
from fixbase.kb.filters import Collections, Filters
from fixbase.kb.index.indexer import Indexer
from fixbase.kb.index.words import IndexDamagedError
from fixbase.kb.progress import Progress
from fixbase.kb.records import Record
from fixbase.kb.results import SearchReply
from fixbase.kb.search.alerts import Runbooks, answer_alert
from fixbase.kb.search.engine import Engine, Request
from fixbase.kb.search.processes import SearchProcesses
from fixbase.kb.search.retrieval import VectorSearch
from fixbase.kb.settings import NO_MODEL, Settings
from fixbase.kb.store.backup import check_is_backup, restore_backup, set_aside_if_damaged, write_backup
from fixbase.kb.store.database import DATABASE_FILE, Database
from fixbase.kb.store.leases import Leases
from fixbase.kb.store.records import Records
from fixbase.kb.store.threads import Threads
from fixbase.kb.store.vectors import StoredVectors
from fixbase.kb.system.files import sweep_scratch
from fixbase.kb.system.memory import release_free_memory, share_free_memory

MAX_RESULTS = 50

RemoteEmbedder = Callable[[Model], tuple[Model, int]]  # gives the model as it runs elsewhere, and on how many workers


class Stats(BaseModel):
    records: int
    embedded: int
    solved: int
    model: str | None
    model_revision: str | None
    collections: dict[str, int]
    sources: dict[str, int]
    languages: dict[str, int]


class Status(NamedTuple):
    """What is known without a query."""

    place: str  # the database's path or address, with no password
    is_local: bool  # SQLite, whose readers never wait
    model_problem: str | None  # why the model could not be loaded


class KnowledgeBase:
    """Safe to share between threads. Several processes may open one folder."""

    def __init__(self, folder: Path, database: Database, settings: Settings, progress: Progress) -> None:
        self.folder, self._database, self.settings, self.progress = folder, database, settings, progress
        self._indexer = Indexer(folder / "indexes", database, settings, progress)
        self.records, self.threads = Records(database), Threads(database)
        self.curation = Curation(database, self._indexer.index_words)
        self.feedback, self.review = Feedback(database), Review(database)
        self._engine = Engine(database)
        self.gaps = Gaps(database, settings.gap_days, self._is_answered)
        self.runs, self.failures = Runs(database, settings.run_days), Failures(database, self.search)
        self.worth = Worth(database, settings.gap_days)
        self.keys, self.sources, self.leases = Keys(database), Sources(database), Leases(database)
        self._vectors = StoredVectors(database)
        self._processes = SearchProcesses(folder, settings)

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str], *, settings: Settings | None = None, progress: Progress | None = None
    ) -> Self:
        """Creates it if need be. With a database URL in the settings, the folder holds only the indexes."""
        settings, path = settings or Settings.load(), Path(folder).expanduser().absolute()
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (path / "indexes").mkdir(exist_ok=True)
            sweep_scratch(path)
        except OSError as error:
            raise StoreError(
                f"{path} cannot hold a knowledge base: {error.strerror}. Name a writable folder."
            ) from error
        return cls(path, Database.of(path, settings), settings, progress or Progress())

    @staticmethod
    def file_in(folder: str | os.PathLike[str]) -> Path:
        """Where the database is, or will be, if the settings name no database URL."""
        return Path(folder).expanduser() / DATABASE_FILE

    @classmethod
    def make_room_for(cls, backup: Path, folder: Path, settings: Settings) -> Path | None:
        """Before a restore: checks the backup, moves a damaged database out of the way, and says where it went."""
        check_is_backup(backup)
        return None if settings.database_url else set_aside_if_damaged(cls.file_in(folder))

    def search(
        self,
        text: str,
        limit: int = 5,
        filters: Filters | None = None,
        *,
        line: int | None = None,
        baseline: str | Baseline | None = None,
    ) -> SearchReply:
        """`line` picks the failure that starts on that line of the paste, instead of the likeliest.

        `baseline` is the log of a passing run of the same job, whose lines are no cause.
        """
        if len(text) > MAX_QUERY_CHARACTERS or (isinstance(baseline, str) and len(baseline) > MAX_QUERY_CHARACTERS):
            raise LimitError(QUERY_TOO_LONG)
        if not 1 <= limit <= MAX_RESULTS:
            raise InputError(f"The limit must be between 1 and {MAX_RESULTS}.")
        passing = Baseline.of(baseline) if isinstance(baseline, str) else baseline
        request = Request(text, limit, filters or Filters(), line, passing)
        try:
            reply = self._answer(request)
        except IndexDamagedError:
            self._indexer.words.repair()
            reply = self._answer(request)
        self.failures.add_history(reply, text if line is None else "", request.filters.collections)
        return reply

    def get(self, record_id: str, collections: Collections = None) -> Record:
        """By id or alias."""
        return self.records.find(record_id, collections)[1]

    def related(self, record: Record, collections: Collections = None, limit: int = 5) -> Sequence[Record]:
        query = record.errors[0] if record.errors else record.title or record.problem
        results = self.search(query, limit + 1, Filters(collections=collections)).results
        return [result for result in results if result.verdict != "none" and result.id != record.id][:limit]

    def remove(self, record_id: str, collections: Collections = None) -> None:
        """For good, with its threads, edits and feedback. `curation.delete` is the one that can be undone."""
        self.threads.remove_record(self.records.find(record_id, collections, hidden=True)[0])
        self._indexer.index_words()

    def embed(self, remote: RemoteEmbedder | None = None) -> int:
        """Makes the vectors that are missing and says how many records that was. With no model, none."""
        embedded, finished = 0, None
        while (model := self._indexer.embedder.model()) and model is not finished:  # it may be changed meanwhile
            working, lanes = remote(model) if remote else (model, None)
            embedded, finished = embedded + self._indexer.embed(working, lanes), model
        if embedded and (vectors := self._indexer.vectors()):
            vectors.tidy()
        return embedded

    def reindex(self, model: str | None = None) -> None:
        """Rebuilds both indexes. A new `model` takes over once it has embedded every record."""
        if model == NO_MODEL:
            raise InputError("To search by words alone, set FIXBASE_MODEL=none. That needs no reindex.")
        if model:
            successor = self._indexer.embedder.register(model)
            self._indexer.embed(successor)
            if not self._indexer.embedder.is_known(successor):
                raise StoreError("A restore or another change of model came in between. Run the reindex again.")
            self._vectors.switch_to(successor.key)
        self._indexer.words.rebuild()
        self.embed()
        if vectors := self._indexer.vectors():
            vectors.rebuild()

    @contextmanager
    def writing(self) -> Iterator[Callable[[], None]]:
        """What the block stores is searchable by words when it ends. It is given a function that indexes sooner."""
        yield self._indexer.index_words
        self._indexer.index_words()

    def check(self, *, indexes: bool = True) -> list[str]:
        """What is wrong with the store, the model's files or the indexes."""
        found = self._database.problems()
        return found if found or not indexes else self._indexer.embedder.problems() or self._indexer.problems()

    def has_word_index(self) -> bool:
        return self._indexer.words.is_usable()

    def status(self) -> Status:
        return Status(self._database.place, self._database.is_sqlite, self._indexer.embedder.problem)

    def revision(self) -> tuple[str, int]:
        """Changes whenever a record does, so it can key a cache."""
        return self._database.position()[:2]

    def stats(self, collections: Collections = None) -> Stats:
        model = self._vectors.model(self._database.position().model_key)
        counts = self.records.collections(collections)
        return Stats(
            records=self.records.count(Filters(collections=collections)),
            embedded=self._vectors.count_current(model.key, collections) if model else 0,
            solved=self.records.count(Filters(solved=True, collections=collections)),
            model=model.name if model else None,
            model_revision=model.revision if model else None,
            collections=counts,
            sources=self.records.sources(collections),
            languages=self.records.languages(collections),
        )

    def backup(self, path: Path) -> None:
        write_backup(self._database, path)

    def restore(self, path: Path, *, replace: bool = False) -> None:
        restore_backup(self._database, path, scratch=self.folder, replace=replace)
        self._indexer.index_words()

    def follow(self, search_processes: int = 0) -> None:
        """For servers: loads the model, embeds and indexes in the background. Until `ready`, searches use words."""
        share_free_memory()
        self._processes.wanted = search_processes
        self._indexer.follow(self.save_counts, self._processes.top_up, release_free_memory)

    @property
    def ready(self) -> bool:
        return self._indexer.ready.is_set() and self._processes.have_started

    def wait_for_model(self, seconds: float) -> None:
        self._indexer.ready.wait(seconds)

    def save_counts(self) -> None:
        """Searches are counted in memory until this is called."""
        try:
            self.gaps.save()
        finally:  # on a full disk, both are dropped, so that closing does not fail on the other
            self.worth.save()

    def close(self) -> None:
        self._processes.close()
        self._indexer.close()
        try:
            self.save_counts()
        finally:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def _answer(self, request: Request) -> SearchReply:
        def search(text: str, limit: int, is_prose: bool) -> SearchReply:
            return self._search(request._replace(paste=text, limit=limit, is_prose=is_prose))

        def runbooks() -> Runbooks:
            self._indexer.words_for_search()
            return Runbooks(self._indexer.words.view(request.filters), self.records)

        reply = answer_alert(request.paste, request.limit, runbooks, search) if request.line is None else None
        return reply or self._search(request)

    def _search(self, request: Request) -> SearchReply:
        store = self._indexer.words_for_search()
        vectors = cache(partial(self._indexer.vectors_for_search, store))
        reply = self._processes.search(
            request, store, vectors, here=lambda: self._engine.search(request, self._indexer.words, vectors)
        )
        if not reply.notice and not self._indexer.is_default_model_unloaded(store):
            reply.notice = self._notice(vectors())
        return reply

    def _notice(self, vectors: VectorSearch | None) -> str | None:
        if not vectors:
            return f"Searched by words alone. {self._indexer.embedder.problem or 'The vectors are not ready yet.'}"
        if not vectors.is_calibrated:
            return "Confidence rests on words alone, as it is calibrated for the default model only."
        return None

    def _is_answered(self, error: str, collections: Collections) -> bool:
        return self.search(error, 1, Filters(collections=collections)).verdict == "match"
