"""Work that only one of several processes or replicas should do."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import delete, exc, func, select
from sqlmodel import col

from fixbase.kb.store.database import Database
from fixbase.kb.store.tables import EventRow
from fixbase.kb.text.strings import digest

_EVENT_MEMORY_SECONDS = 24 * 3600


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def hold(self, name: str) -> Iterator[bool]:
        """Yields whether the lease was free. It ends with the block or with the process, so none goes stale."""
        lease = self._file_lock if self._database.is_sqlite else self._advisory_lock
        with lease(digest(name)) as held:
            yield held

    def first_time(self, event: str) -> bool:
        """True once per event, for a day."""
        now = time.time()
        with self._database.write() as write:
            write.session.exec(delete(EventRow).where(col(EventRow.at) < now - _EVENT_MEMORY_SECONDS))
            if write.session.get(EventRow, digest(event)):
                return False
            write.session.add(EventRow(digest=digest(event), at=now))
            return True

    @contextmanager
    def _file_lock(self, name: str) -> Iterator[bool]:
        lock = FileLock(Path(self._database.place).with_name("locks") / name[:16])
        with suppress(Timeout):
            lock.acquire(blocking=False)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    @contextmanager
    def _advisory_lock(self, name: str) -> Iterator[bool]:
        number = int(name[:15], 16)
        with self._database.translated_errors(), self._database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            held = bool(connection.scalar(select(func.pg_try_advisory_lock(number))))
            try:
                yield held
            finally:
                if held:
                    with suppress(exc.DBAPIError):  # a lost connection has released it already
                        connection.execute(select(func.pg_advisory_unlock(number)))
