"""Prepares batches of threads on every core."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, islice
from queue import SimpleQueue

from fixbase.ingest.preparing import Job, prepare
from fixbase.ingest.threads import Skipped
from fixbase.kb.children import Child, Pipe, PipeClosedError, serve_parent, usable_cores
from fixbase.kb.store.entries import Entry

_MAX_WORKERS = 4  # beyond this the one writer is the limit
_BATCHES_AHEAD = 3  # for each worker: enough to keep it busy while the word index catches up
_MOST_PREPARED_HERE = 300  # threads; so many are done before workers would have started


def prepare_in_processes(batches: Iterable[Sequence[Job]]) -> Iterator[list[Entry | Skipped]]:
    """In order. The first two batches are prepared here, unless they show that the input is large."""
    remaining = iter(batches)
    opening = list(islice(remaining, 2))
    if sum(map(len, opening)) <= _MOST_PREPARED_HERE:
        yield from map(prepare, opening)
    else:
        remaining = chain(opening, remaining)
    count = min(usable_cores(), _MAX_WORKERS)
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def run(batch: Sequence[Job]) -> list[Entry | Skipped]:
        worker = idle.get()
        try:
            return worker.prepare(batch)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(count):
            worker = _Worker()
            stack.callback(worker.stop)
            idle.put(worker)
        pool = stack.enter_context(ThreadPoolExecutor(count))
        running: deque[Future[list[Entry | Skipped]]] = deque()
        for batch in remaining:
            running.append(pool.submit(run, batch))
            if len(running) > _BATCHES_AHEAD * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class _Worker:
    """Starts on its first batch."""

    def __init__(self) -> None:
        self._child: Child | None = None

    def prepare(self, batch: Sequence[Job]) -> list[Entry | Skipped]:
        if not batch:
            return []
        self._child = self._child or Child("fixbase.ingest.processes")
        try:
            self._child.send(batch)
            prepared: list[Entry | Skipped] = self._child.receive()
        except PipeClosedError:  # it was killed
            self.stop()
            return prepare(batch)
        return prepared

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None


def _prepare_for(parent: Pipe) -> None:
    os.nice(10)  # the one writer, and any server, go first
    while True:
        parent.send(prepare(parent.receive()))


if __name__ == "__main__":
    serve_parent(_prepare_for)
