"""The server's log: one JSON object a line on stderr, or a readable line on a terminal."""

import logging
import os
import queue
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import QueueHandler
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


class _Handler(QueueHandler):
    """Queues each line and drops what does not fit, so that a stalled reader of the log stalls no request."""

    def prepare(self, record: logging.LogRecord) -> bytes:
        entry = _entry(record)
        return (_readable(entry) if os.isatty(2) else orjson.dumps(entry)) + b"\n"

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


def _write(lines: queue.Queue[bytes]) -> None:
    """Not QueueListener, whose `stop` would wait on a stalled reader for ever."""
    while line := lines.get():
        with suppress(OSError):
            os.write(2, line)


@contextmanager
def server_logging() -> Iterator[None]:
    lines: queue.Queue[bytes] = queue.Queue(_MAX_WAITING_LINES)
    handler, writer = _Handler(lines), threading.Thread(target=_write, args=(lines,), daemon=True)
    writer.start()
    logging.getLogger().addHandler(handler)
    logger.setLevel(logging.INFO)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the bytes that it trips on
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        with suppress(queue.Full):
            lines.put_nowait(b"")
        writer.join(timeout=1)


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
