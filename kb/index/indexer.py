"""Keeps the vectors and both indexes up with the store: on demand, or from background threads in a server."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fixbase.kb.embedding.embedder import Embedder, Model
from fixbase.kb.filters import Filters
from fixbase.kb.index.words import IndexDamagedError, IndexUnwritableError, WordIndex, tantivy_errors
from fixbase.kb.progress import Progress
from fixbase.kb.settings import DEFAULT_MODEL, Settings
from fixbase.kb.store.database import Database, Position
from fixbase.kb.store.records import Records
from fixbase.kb.store.vectors import StoredVectors
from fixbase.kb.system.background import repeat
from fixbase.kb.system.posix import usable_cores

if TYPE_CHECKING:
    from fixbase.kb.index.vectors import VectorIndex

_POLL_SECONDS = 0.25
_CHANGES_A_SEARCH_WAITS_FOR = 32
_VECTORS_A_SEARCH_WAITS_FOR = 1024


class Indexer:
    def __init__(self, folder: Path, database: Database, settings: Settings, progress: Progress) -> None:
        self._folder, self._database, self._settings, self._progress = folder, database, settings, progress
        self._records, self._stored = Records(database), StoredVectors(database)
        self.words = WordIndex(folder, database, progress)
        self.embedder = Embedder(database, settings, progress)
        self.ready = threading.Event()
        self._vectors: VectorIndex | None = None
        self._loading = threading.Lock()
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []

    def words_for_search(self) -> Position:
        """Brings the index up to date. In a server, work that would hold a search up is left to the threads."""
        store = self._database.position()
        try:
            self.words.catch_up(store, _CHANGES_A_SEARCH_WAITS_FOR if self._threads else None)
        except IndexUnwritableError:
            if not self.words.is_usable():  # on a full disk, an index that is behind is better than none
                raise
        return store

    def vectors_for_search(self, store: Position) -> "VectorIndex | None":
        if not self._threads:
            return self.vectors() if store.model_key else None
        vectors = self._vectors
        if not vectors or vectors.model.identity != store.identity:
            return None
        vectors.catch_up(store.vectors, _VECTORS_A_SEARCH_WAITS_FOR)
        return vectors

    def is_default_model_unloaded(self, store: Position) -> bool:
        """True while nothing has needed the model, and nothing speaks against it."""
        if self._threads or self._vectors or self.embedder.problem or self._settings.model:
            return False
        model = self._stored.model(store.model_key)
        return model is not None and model.name == DEFAULT_MODEL

    def index_words(self) -> None:
        self.words.catch_up(self._database.position())

    def vectors(self) -> "VectorIndex | None":
        """The index of the model in use, up to date. During a change of model, searches keep the old one."""
        with self._loading:
            model = self.embedder.model()
            store = self._database.position()
            if model is None:
                self._vectors = None
            elif not self._vectors or self._vectors.model is not model:
                from fixbase.kb.index.vectors import VectorIndex  # late, as most searches never need FAISS

                loaded = VectorIndex(self._folder, self._database, model, self._progress)
                loaded.load(store.vectors)
                loaded.catch_up(store.vectors)
                self._vectors = loaded
            vectors = self._vectors
        if vectors:
            vectors.catch_up(store.vectors)
        return vectors

    def embed(self, model: Model, lanes: int | None = None) -> int:
        """Returns once every record has its vectors, whichever process made them, or once the model is out of use."""
        due = self._records.count(Filters()) - self._stored.count_current(model.key)
        done = 0
        while self.embedder.is_behind(model):
            embedded = self.embedder.step(model, lanes or usable_cores())
            if embedded is None:
                time.sleep(_POLL_SECONDS)
            elif embedded:
                done += embedded
                self._progress.advance("Embedding", done, max(due, done))
        return done

    def follow(self, *chores: Callable[[], None]) -> None:
        """Starts the threads. `chores` run every few seconds."""
        if not self._threads:
            jobs = [(self.index_words, _POLL_SECONDS), (self._follow_vectors, _POLL_SECONDS)]
            jobs += [(chore, 10 * _POLL_SECONDS) for chore in chores]
            self._threads = [threading.Thread(target=repeat, args=(*job, self._stop), daemon=True) for job in jobs]
            for thread in self._threads:
                thread.start()

    def problems(self) -> list[str]:
        """Where the indexes and the store disagree, once missing or damaged files have been rebuilt."""
        self.words.repair()
        found = [] if self._words_agree() else ["The word index does not match the database. Run `fixbase reindex`."]
        vectors = self.vectors() if self._database.position().model_key else None
        if vectors and not vectors.agrees_with_store():
            found.append("The vector index does not match the database. Run `fixbase reindex`.")
        return found

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(timeout=10)  # a first download may take minutes, and is safe to abandon
        self.embedder.close()

    def _words_agree(self) -> bool:
        position = self._database.position()
        self.words.catch_up(position)
        try:
            with tantivy_errors():
                indexed = self.words.view(Filters()).versions()
        except IndexDamagedError:
            return False
        stored = self._records.versions()
        # A record that changes while this runs may rightly differ.
        settled = {key for key, (changed, _) in stored.items() if changed <= position.records}
        expected = [(key, stored[key][0]) for key in sorted(settled) if stored[key][1]]
        return sorted(pair for pair in indexed if pair[0] in settled or pair[0] not in stored) == expected

    def _follow_vectors(self) -> None:
        self.index_words()
        vectors = self.vectors()
        if vectors and not self.ready.is_set():
            vectors.embed("The first run of a model is slow.")
        self.ready.set()
        while vectors and not self._stop.is_set() and self.embedder.is_behind(vectors.model):
            if self.embedder.step(vectors.model, max(1, usable_cores() // 2)) is None:
                break
            vectors = self.vectors()
        if vectors:
            vectors.tidy()
