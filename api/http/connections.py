"""Drops connections that keep the server waiting. uvicorn times only the pause between two requests."""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fixbase.kb.system.posix import open_file_limit

KEEP_ALIVE_SECONDS = 75  # over the 60 of common proxies, so that they are the ones to close
FIRST_REQUEST_SECONDS = 20
_MAX_CONNECTIONS = 10_000
_FILES_KEPT_FREE = 512  # for the database, the indexes and uploads


class Connection(HttpToolsProtocol):
    """Times each wait for the client: for a request's head, for more of its body, or for a reply to be read.

    When descriptors run short, the connection that has waited longest makes room for a new one.
    """

    _waiting: ClassVar[dict["Connection", asyncio.TimerHandle]] = {}  # oldest first

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        files = open_file_limit()
        if self._waiting and len(self.connections) > min(_MAX_CONNECTIONS, max(files // 2, files - _FILES_KEPT_FREE)):
            next(iter(self._waiting))._drop()
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        before, was_in_body = self.cycle, self.cycle and not self.cycle.response_complete
        super().data_received(data)
        if was_in_body or self.cycle is not before:  # a head that trickles in earns no more time
            self._restart_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._restart_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._restart_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._restart_timer()

    def _restart_timer(self) -> None:
        self._stop_timer()
        cycle = self.cycle
        is_our_turn = cycle and not (cycle.more_body or cycle.response_complete or self.flow.write_paused)
        if self in self.connections and not is_our_turn:
            seconds = self.timeout_keep_alive + 1 if cycle else FIRST_REQUEST_SECONDS
            self._waiting[self] = self.loop.call_later(seconds, self._time_out, self.transport.get_write_buffer_size())

    def _stop_timer(self) -> None:
        if timer := self._waiting.pop(self, None):
            timer.cancel()

    def _time_out(self, unsent: int) -> None:
        if 0 < self.transport.get_write_buffer_size() < unsent:  # a slow reader, but not a silent one
            self._restart_timer()
        else:
            self._drop()

    def _drop(self) -> None:
        self._stop_timer()
        self.transport.abort()
