"""Child processes that take work over a pipe. Threads would not do, as the GIL lets only one run Python.

multiprocessing is avoided: it would run the caller's script again in each child.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from fixbase.kb.system import posix


class PipeClosedError(Exception):
    """The other process has ended."""


class Pipe:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: Any) -> None:
        try:
            pickle.dump(message, self._outgoing)
            self._outgoing.flush()
        except (OSError, ValueError) as error:
            raise PipeClosedError from error

    def receive(self) -> Any:
        try:
            return pickle.load(self._incoming)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            raise PipeClosedError from error


class Child(Pipe):
    """Runs a module that calls `serve_parent`. It ends with its parent, because its stdin closes."""

    def __init__(self, module: str) -> None:
        command = [sys.executable, "-P", "-m", module]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start threads that only spin
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, **posix.in_own_group()
        )
        assert self._process.stdin and self._process.stdout
        super().__init__(self._process.stdout, self._process.stdin)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._outgoing, self._incoming):
            with suppress(OSError):
                stream.close()


def serve_parent(work: Callable[[Pipe], None]) -> None:
    gc.freeze()
    gc.set_threshold(20_000)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the replies
    with suppress(PipeClosedError):
        work(Pipe(sys.stdin.buffer, replies))
    os._exit(0)  # a normal exit would try to flush the closed pipe
