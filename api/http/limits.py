"""What keeps one caller, or a crowd, from taking the server: request rates, body sizes and bounded queues."""

import asyncio
import contextvars
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from fixbase.api.common.pastes import MAX_LOG_BYTES
from fixbase.api.http.problems import overloaded
from fixbase.ingest.limits import MIB, in_mib
from fixbase.kb.exceptions import QUERY_TOO_LONG

T = TypeVar("T")

MAX_BODY_BYTES = 8 * MIB
MAX_THREAD_BODY_BYTES = 32 * MIB
MAX_SEARCH_BODY_BYTES = MAX_LOG_BYTES
SMALL_BYTES = 256 * 1024
_MAX_IN_FLIGHT = 1024
_MAX_HELD_BYTES = 512 * MIB
_MAX_BODY_PAUSE_SECONDS = 30
_MAX_CALLERS = 50_000


class RateLimiter:
    """A token bucket for each caller, holding a minute's requests."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def charge(self, identity: str) -> None:
        now, per_second = time.monotonic(), self._per_minute / 60
        tokens, then = self._buckets.pop(identity, (self._per_minute, now))
        tokens = min(self._per_minute, tokens + (now - then) * per_second)
        self._buckets[identity] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > _MAX_CALLERS:
            self._buckets.popitem(last=False)
        if tokens < 1:
            wait = math.ceil((1 - tokens) / per_second)
            detail = f"That is over the limit of {self._per_minute:,} requests a minute. Try again in {wait} s."
            raise HTTPException(429, detail, {"Retry-After": str(wait)})


class BoundedExecutor:
    """A few threads behind a bounded queue. Work that finds the queue full, or waits too long in it, is shed."""

    def __init__(self, workers: int, queue: int, max_wait_seconds: float = math.inf) -> None:
        self._pool, self._lock = ThreadPoolExecutor(workers), threading.Lock()
        self._capacity, self._max_wait = workers + queue, max_wait_seconds
        self.pending = 0

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """From any thread. The work may outlive the request."""
        deadline, context = time.monotonic() + self._max_wait, contextvars.copy_context()

        def unless_late() -> T:
            if time.monotonic() > deadline:
                raise overloaded()
            return context.run(work)

        with self._lock:
            if self.pending >= self._capacity:
                raise overloaded()
            self.pending += 1
        future = self._pool.submit(unless_late)
        future.add_done_callback(self._release)
        return future

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(work))

    def _release(self, _: object) -> None:
        with self._lock:
            self.pending -= 1


class Intake:
    """Bounds the requests in flight, each one's body, and the large bodies that are held at one time."""

    def __init__(self) -> None:
        self.in_flight = 0
        self._held = 0

    @contextmanager
    def admit(self, receive: Receive, declared: str, limit: int) -> Iterator[Receive]:
        """`declared` is the Content-Length, which lets a refusal come before the body does."""
        if declared.isdecimal() and int(declared[:20]) > limit:
            raise _too_large(limit)
        if self.in_flight >= _MAX_IN_FLIGHT:
            raise overloaded()
        received, complete = 0, False

        async def limited() -> Message:
            nonlocal received, complete
            try:
                async with asyncio.timeout(None if complete else _MAX_BODY_PAUSE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The body stopped arriving. Send the request again.") from None
            size, complete = len(message.get("body", b"")), not message.get("more_body")
            received += size
            self._held += size
            if received > limit:
                raise _too_large(limit)
            if received > SMALL_BYTES and self._held > max(_MAX_HELD_BYTES, 2 * limit):
                raise overloaded()
            return message

        self.in_flight += 1
        try:
            yield limited
        finally:
            self.in_flight -= 1
            self._held -= received


def _too_large(limit: int) -> HTTPException:
    if limit == MAX_SEARCH_BODY_BYTES:
        return HTTPException(413, QUERY_TOO_LONG)
    return HTTPException(413, f"This request may hold {in_mib(limit)}. Split it, or use `fixbase ingest`.")
