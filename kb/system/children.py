"""Child processes that take work over a pipe. Threads would not do, as the GIL lets only one run Python.

multiprocessing is avoided: it would run the caller's script again in each child.
"""

import gc
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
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

    def stop(self) -> None:
        for stream in (self._outgoing, self._incoming):
            with suppress(OSError):
                stream.close()


class Child(Pipe):
    """Runs a module that calls `serve_parent`. It ends with its parent, because its stdin closes."""

    def __init__(self, module: str, twins: Sequence[socket.socket] = ()) -> None:
        descriptors = [twin.fileno() for twin in twins]
        command = [sys.executable, "-P", "-m", module, *map(str, descriptors)]
        options = posix.in_own_group() | (posix.passing(descriptors) if twins else {})
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start threads that only spin
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, **options
        )
        assert self._process.stdin and self._process.stdout
        super().__init__(self._process.stdout, self._process.stdin)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        super().stop()


def start_twins(module: str, count: int) -> list[Pipe]:
    """Children that share what the first has loaded, as it forks the others. That saves their time and memory."""
    if not posix.CAN_FORK:
        return [Child(module) for _ in range(count)]
    pairs = [socket.socketpair() for _ in range(count - 1)]
    children: list[Pipe] = [Child(module, [theirs for _, theirs in pairs])]
    for ours, theirs in pairs:
        with ours, theirs:  # the streams keep our end open
            children.append(Pipe(ours.makefile("rb"), ours.makefile("wb")))
    return children


def _fork_twins(sockets: list[int]) -> None:
    """Each twin returns with its socket as stdin and stdout. It holds no other, so the end of each is noticed."""
    for own in sockets:
        if posix.fork():
            os.dup2(own, 0)
            os.dup2(own, 1)
            break
    for descriptor in sockets:
        os.close(descriptor)


def serve_parent(work: Callable[[Pipe], None], load_shared: Callable[[], None] = lambda: None) -> None:
    """`load_shared` runs only where twins will share what it loads."""
    if twins := list(map(int, sys.argv[1:])):
        load_shared()
    gc.freeze()
    _fork_twins(twins)
    gc.set_threshold(20_000)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the replies
    with suppress(PipeClosedError):
        work(Pipe(sys.stdin.buffer, replies))
    os._exit(0)  # a normal exit would try to flush the closed pipe
