"""The server's log: one JSON object a line on stderr, or a readable line on a terminal."""

import logging
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from fixbase.kb.progress import Progress, logger
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable

request_id: ContextVar[str] = ContextVar("request_id", default="")

_MAX_WAITING_LINES = 10_000


class LoggedProgress(Progress):
    def say(self, message: str) -> None:
        logger.info("%s", message)


class _Handler(logging.Handler):
    """Writes from a thread of its own and drops what does not fit, so that a stalled reader stalls no request."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._is_terminal = sys.stderr.isatty()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < _MAX_WAITING_LINES:
            entry = _entry(record)
            self._lines.put((_readable(entry) if self._is_terminal else orjson.dumps(entry)) + b"\n")

    def close(self) -> None:
        self._lines.put(b"")
        self._writer.join(timeout=1)
        super().close()

    def _write(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):
                os.write(2, line)


@contextmanager
def server_logging() -> Iterator[None]:
    handler = _Handler()
    logging.getLogger().addHandler(handler)
    logger.setLevel(logging.INFO)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the bytes that it trips on
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        handler.close()


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    fields: dict[str, Any] = getattr(record, "fields", {})
    entry: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "message": record.msg if fields else redact(storable(record.getMessage())),
    }
    if request_id.get():
        entry["request_id"] = request_id.get()
    if record.exc_info and (error := record.exc_info[1]):
        # Not the exception's message, which may quote a paste.
        frames = traceback.extract_tb(error.__traceback__)[-12:]
        entry |= {"error": type(error).__name__, "at": [f"{frame.filename}:{frame.lineno}" for frame in frames]}
    return entry | fields


def _readable(entry: dict[str, Any]) -> bytes:
    rest = (f"{name}={value}" for name, value in entry.items() if name not in ("time", "level", "message"))
    line = " ".join([entry["time"][11:19], entry["message"], *rest])
    return "".join(filter(str.isprintable, line)).encode()
