"""Posts that belong together may lie anywhere in a file, so they are gathered on disk instead of in memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby, islice
from typing import Any

from fixbase.ingest.limits import MAX_REPLIES, TOO_MANY_REPLIES
from fixbase.ingest.threads import Skipped
from fixbase.kb.exceptions import InputError


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """SQLite deletes a database that has no name, even if the process is killed."""
    # A generator may be resumed by another thread, though never by two at once.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32000")
        try:
            yield database
        except sqlite3.OperationalError as error:
            raise InputError(f"a temporary file could not be written ({error}); point TMPDIR at more room") from error


class Groups:
    """JSON values by key. Groups, and the values in them, come back in the order in which they were added."""

    def __init__(self, database: sqlite3.Connection, place: str) -> None:
        self._database, self._place = database, place
        database.executescript("CREATE TABLE member (key TEXT, value TEXT); CREATE INDEX by_key ON member (key)")

    def add(self, key: str, value: Any) -> None:
        self._database.execute("INSERT INTO member VALUES (?, ?)", (ascii(key), json.dumps(value)))

    def __iter__(self) -> Iterator[list[Any] | Skipped]:
        rows = self._database.execute(
            "SELECT first, value FROM (SELECT key, min(rowid) AS first FROM member GROUP BY key)"
            " JOIN member USING (key) ORDER BY first, member.rowid"
        )
        for _, members in groupby(rows, key=lambda row: row[0]):
            values = [value for _, value in islice(members, MAX_REPLIES + 1)]
            too_many = len(values) > MAX_REPLIES
            yield Skipped(self._place, TOO_MANY_REPLIES, failed=True) if too_many else list(map(json.loads, values))
