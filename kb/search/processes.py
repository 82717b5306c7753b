"""Spreads a server's searches over processes. The model and the vectors stay in the server, and are called back."""

import threading
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.exceptions import FixbaseError
from fixbase.kb.filters import Filters
from fixbase.kb.index.words import WordIndex
from fixbase.kb.progress import Progress, logger
from fixbase.kb.results import SearchReply
from fixbase.kb.search.engine import Engine, LazyVectors, Request
from fixbase.kb.settings import Settings
from fixbase.kb.store.database import Database, Position
from fixbase.kb.system.children import Child, Pipe, PipeClosedError, serve_parent

_SHORT_PASTE = 100_000  # characters
_LONG_PASTE_WAITS_SECONDS = 1  # for a busy process, since in the server it would slow every request
_WARM_UP = Request("error: the first search loads what the ranker learned", 1, Filters())


class _Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]


class SearchProcesses:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._opening = (folder, settings)
        self._idle: LifoQueue[Child] = LifoQueue()  # the last one used has the warmest caches
        self._children: set[Child] = set()
        self._changing, self._has_tried = threading.Lock(), False
        self._running: list[None] = []  # a count that needs no lock
        self.wanted = 0

    @property
    def have_started(self) -> bool:
        return self._has_tried or not self.wanted

    def top_up(self) -> None:
        """Starts those that are missing."""
        try:
            with self._changing:
                new = [Child("fixbase.kb.search.processes") for _ in range(self.wanted - len(self._children))]
                self._children.update(new)
            for child in new:
                try:
                    child.send(self._opening)
                    child.receive()
                    self._idle.put(child)
                except PipeClosedError:
                    self._discard(child)
        finally:
            self._has_tried = True

    def search(
        self, request: Request, store: Position, load: LazyVectors, here: Callable[[], SearchReply]
    ) -> SearchReply:
        """`here` searches in this process, which is quickest for a short paste while no other search runs."""
        self._running.append(None)
        try:
            is_lone = len(self._running) == 1 and len(request.paste) <= _SHORT_PASTE
            return (None if is_lone else self._delegate(request, store, load)) or here()
        finally:
            self._running.pop()

    def _delegate(self, request: Request, store: Position, load: LazyVectors) -> SearchReply | None:
        """None if no process could take it."""
        waits = len(request.paste) > _SHORT_PASTE and bool(self._children)
        try:
            child = self._idle.get(waits, _LONG_PASTE_WAITS_SECONDS)
        except Empty:
            return None
        try:
            vectors = load()
            child.send((request, store, vectors and vectors.is_calibrated))
            while isinstance(answer := child.receive(), _Call):
                child.send(getattr(vectors, answer.method)(*answer.arguments))
        except BaseException as error:
            self._discard(child)  # it is left in the middle of a search
            if not isinstance(error, PipeClosedError):
                raise
            return None
        self._idle.put(child)
        if isinstance(answer, str):
            logger.warning("A search process failed with %s, so the server searched by itself.", answer)
        return answer if isinstance(answer, SearchReply) else None

    def close(self) -> None:
        with self._changing:
            self.wanted = 0
        for child in list(self._children):
            self._discard(child)

    def _discard(self, child: Child) -> None:
        child.stop()
        self._children.discard(child)
        if self.wanted:
            logger.warning("A search process ended, and will be replaced.")


class _ParentsVectors:
    def __init__(self, parent: Pipe, is_calibrated: bool) -> None:
        self._parent, self.is_calibrated = parent, is_calibrated

    def embed(self, text: str) -> NDArray[np.float32]:
        return np.asarray(self._call("embed", text))

    def nearest(self, query: NDArray[np.float32], limit: int, among: Sequence[int] | None = None) -> list[int]:
        return list(self._call("nearest", query, limit, among))

    def similarities(self, query: NDArray[np.float32], keys: Sequence[int]) -> dict[int, float]:
        return dict(self._call("similarities", query, keys))

    def _call(self, method: str, *arguments: Any) -> Any:
        self._parent.send(_Call(method, arguments))
        return self._parent.receive()


def _search_for(parent: Pipe) -> None:
    folder, settings = parent.receive()
    database = Database.of(folder, settings)
    words, engine = WordIndex(folder / "indexes", database, Progress()), Engine(database)

    def search(request: Request, store: Position, is_calibrated: bool | None) -> SearchReply | str | None:
        """Without a reply the parent searches again, which repairs the index or reports the cause."""
        vectors = None if is_calibrated is None else _ParentsVectors(parent, is_calibrated)
        try:
            words.catch_up(store, max_lag=0)
            return engine.search(request, words, lambda: vectors)
        except FixbaseError:
            return None
        except Exception as error:  # named by its type and place, as its message may quote a paste
            frame = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__} at {frame.filename}:{frame.lineno}"

    parent.send(search(_WARM_UP, database.position(), None))
    while True:
        parent.send(search(*parent.receive()))


if __name__ == "__main__":
    from fixbase.kb.search import processes  # under its own name, so that the parent can unpickle a _Call

    serve_parent(processes._search_for)
