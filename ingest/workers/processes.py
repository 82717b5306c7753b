"""Prepares batches of threads on every core. Its imports are late, so that workers can start before them."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from queue import SimpleQueue
from typing import TYPE_CHECKING

from fixbase.kb.system.children import Child, Pipe, PipeClosedError, serve_parent, start_twins
from fixbase.kb.system.posix import lower_priority, usable_cores

if TYPE_CHECKING:
    from fixbase.ingest.workers.preparing import Job, Prepared

_MAX_WORKERS = 4  # beyond this the one writer is the limit
_BATCHES_AHEAD = 3  # for each worker: enough to keep it busy while the word index catches up
_MOST_PREPARED_HERE = 300  # threads; so many are done before workers would have started


def prepare_in_processes(batches: Iterable[Sequence[Job]]) -> Iterator[Prepared]:
    with closing(Workers()) as workers:
        yield from workers.prepare(batches)


class Workers:
    def __init__(self, *, start_now: bool = False) -> None:
        count = min(usable_cores(), _MAX_WORKERS)
        self._all = list(map(_Worker, start_twins(__name__, count) if start_now else [None] * count))
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._all:
            self._idle.put(worker)

    def prepare(self, batches: Iterable[Sequence[Job]]) -> Iterator[Prepared]:
        """In order. The first two batches are prepared here, unless they show that the input is large."""
        remaining = iter(batches)
        opening = list(islice(remaining, 2))
        if sum(map(len, opening)) <= _MOST_PREPARED_HERE:
            yield from map(_prepare_here, opening)
        else:
            remaining = chain(opening, remaining)
        with ThreadPoolExecutor(len(self._all)) as pool:
            running: deque[Future[Prepared]] = deque()
            for batch in remaining:
                running.append(pool.submit(self._prepare_one, batch))
                if len(running) > _BATCHES_AHEAD * len(self._all):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def close(self) -> None:
        for worker in self._all:
            worker.stop()

    def _prepare_one(self, batch: Sequence[Job]) -> Prepared:
        worker = self._idle.get()
        try:
            return worker.prepare(batch)
        finally:
            self._idle.put(worker)


class _Worker:
    """Starts on its first batch at the latest."""

    def __init__(self, child: Pipe | None) -> None:
        self._child = child

    def prepare(self, batch: Sequence[Job]) -> Prepared:
        if not batch:
            return []
        self._child = child = self._child or Child(__name__)
        try:
            child.send(batch)
            prepared: Prepared = child.receive()
        except PipeClosedError:  # it was killed
            self.stop()
            return _prepare_here(batch)
        return prepared

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None


def _prepare_here(batch: Sequence[Job]) -> Prepared:
    from fixbase.ingest.workers.preparing import prepare

    return prepare(batch)


def _load_models() -> None:
    """Nearly any large input needs them all."""
    from fixbase.ingest.normalise.cues import lexicon
    from fixbase.ingest.normalise.language import language_model
    from fixbase.ingest.normalise.replies.model import shipped_model

    for load in (language_model, shipped_model, lexicon):
        load()


def _prepare_for(parent: Pipe) -> None:
    # Nearly all that a batch makes dies with it, so one collection afterwards has little to look at.
    gc.disable()
    while True:
        parent.send(_prepare_here(parent.receive()))
        gc.collect(0)


if __name__ == "__main__":
    lower_priority()  # the one writer, and any server, go first
    _prepare_here([])  # loads the normaliser while the parent loads the rest
    serve_parent(_prepare_for, _load_models)
