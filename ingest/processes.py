"""Prepares batches of threads on every core."""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain, islice
from queue import SimpleQueue

from fixbase.ingest.preparing import Job, prepare
from fixbase.ingest.threads import Skipped
from fixbase.kb.children import usable_cores
from fixbase.kb.store.entries import Entry

_MAX_WORKERS = 4  # beyond this the one writer is the limit
_MOST_PREPARED_HERE = 300  # threads; so many are done before workers would have started


def prepare_in_processes(batches: Iterable[Sequence[Job]]) -> Iterator[list[Entry | Skipped]]:
    """In order. The first two batches are prepared here, unless they show that the input is large.

    multiprocessing is avoided: it would run the caller's script again in each worker.
    """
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
            if len(running) > 2 * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class _Worker:
    """Starts on its first batch, and ends with its parent because its stdin closes."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def prepare(self, batch: Sequence[Job]) -> list[Entry | Skipped]:
        if not batch:
            return []
        if not self._process:
            command = [sys.executable, "-P", "-m", "fixbase.ingest.processes"]
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start threads that only spin
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, process_group=0
            )
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(batch, self._process.stdin)
            self._process.stdin.flush()
            prepared: list[Entry | Skipped] = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):  # it was killed
            self.stop()
            return prepare(batch)
        return prepared

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(20_000)
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            replies.write(pickle.dumps(prepare(pickle.load(sys.stdin.buffer))))
