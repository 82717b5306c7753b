"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from sqlalchemy import URL, Engine, event, exc, make_url
from sqlmodel import Session, col, create_engine, select

from fixbase.kb.exceptions import InputError, StoreError
from fixbase.kb.settings import Settings
from fixbase.kb.store import schema
from fixbase.kb.store.tables import State
from fixbase.kb.store.verifying import first_damage

DATABASE_FILE = "fixbase.db"

_LOCK_WAIT_SECONDS = 120
# A server that vanishes without closing its connections is noticed in half a minute, not in hours.
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_SIGNS_OF_DAMAGE = ("malformed", "not a database", "Could not decode to UTF-8")
_POSITION = "SELECT identity, record_clock, vector_clock, model_key FROM state"


class DatabaseDamagedError(StoreError):
    pass


class Position(NamedTuple):
    """How far the store has come."""

    identity: str
    records: int
    vectors: int
    model_key: int | None


class Write:
    """One write transaction. Only one runs at a time, across all processes."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.state = session.exec(select(State).where(col(State.id) == 1).with_for_update()).one()

    def next_record_change(self) -> int:
        self.state.record_clock += 1
        return self.state.record_clock

    def next_vector_change(self) -> int:
        self.state.vector_clock += 1
        return self.state.vector_clock


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self.place = (engine.url.database or "") if self.is_sqlite else engine.url.set(query={}).render_as_string()
        # SQLite's own waiting polls, which lets a busy ingest starve the other threads.
        self._writing = threading.Lock()
        try:
            with self.translated_errors():
                schema.upgrade(engine, self.place)
        except BaseException:
            engine.dispose()
            raise

    @classmethod
    def of(cls, folder: Path, settings: Settings) -> Self:
        url = settings.database_url
        return cls.at_url(url.get_secret_value()) if url else cls.at_path(folder / DATABASE_FILE)

    @classmethod
    def at_path(cls, path: Path) -> Self:
        url = URL.create("sqlite", database=str(path))
        engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, max_overflow=-1, hide_parameters=True)
        event.listen(engine, "connect", _configure_sqlite)
        return cls(engine)

    @classmethod
    def at_url(cls, text: str) -> Self:
        try:
            url = make_url(text)
        except (exc.ArgumentError, ValueError):  # whose text may quote the password
            raise InputError("FIXBASE_DATABASE_URL is not a URL. Write postgresql://USER@HOST/DATABASE.") from None
        if url.get_backend_name() == "sqlite" and url.database:
            return cls.at_path(Path(url.database))
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise InputError("FIXBASE_DATABASE_URL must name a PostgreSQL database: postgresql://USER@HOST/DATABASE.")
        if "@" in f"{url.host}{url.database}":  # the rest of the password, which messages would show as the host
            raise InputError("FIXBASE_DATABASE_URL holds more than one @. Write one in a password as %40.")
        try:
            engine = create_engine(
                url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query}),
                client_encoding="utf8",
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError as error:
            raise StoreError("PostgreSQL needs a driver. Install fixbase with its postgres extra.") from error
        return cls(engine)

    def position(self) -> Position:
        return Position(*self.rows(_POSITION)[0])

    def rows(self, statement: str, values: Sequence[str | int] = ()) -> Sequence[Any]:
        """For the statements that every search runs, where SQLAlchemy would cost more than the query.

        `{}` in the statement stands for the placeholders of all the values.
        """
        placeholders = ", ".join(["?" if self.is_sqlite else "%s"] * len(values))
        with self.translated_errors(), closing(self.engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement.format(placeholders), values)
            return cursor.fetchall()

    def problems(self, *, values: bool = True) -> list[str]:
        """Checks the SQLite file's structure, and then every stored value."""
        with self.snapshot() as session:
            connection = session.connection()
            finding = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one() if self.is_sqlite else "ok"
            damage = finding.splitlines()[-1] if finding != "ok" else values and first_damage(connection)
        return [f"The database is damaged ({damage}). Bring back a backup with `fixbase restore`."] if damage else []

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.translated_errors(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Reads that all see one moment."""
        with self.read() as session:
            if self.is_sqlite:
                session.connection().exec_driver_sql("BEGIN")
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self) -> Iterator[Write]:
        with self._writing, self.read() as session:
            if self.is_sqlite:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            else:
                session.connection().exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_WAIT_SECONDS}s'")
            yield Write(session)
            session.commit()

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError, self.engine.dialect.loaded_dbapi.Error, zlib.error) as error:
            raise self._explained(getattr(error, "orig", error)) from error

    def _explained(self, error: Exception) -> StoreError:
        cause, kind = str(error).partition("\n")[0], StoreError
        if "disk is full" in cause or "disk I/O" in cause or "No space" in cause:
            remedy = "The disk may be full. Free some space and try again; what was stored before is intact."
        elif isinstance(error, zlib.error) or any(sign in cause for sign in _SIGNS_OF_DAMAGE):
            remedy, kind = "It is damaged. Bring back a backup with `fixbase restore`.", DatabaseDamagedError
        elif "locked" in cause or "lock timeout" in cause:
            remedy = "Another process is writing to it. Try again when that has finished."
        elif self.is_sqlite:
            remedy = "Check that its folder is writable."
        else:
            remedy = "Check FIXBASE_DATABASE_URL and that the server is running."
        return kind(f"The database {self.place} cannot be used: {cause}. {remedy}")

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = FAST")
    connection.execute("PRAGMA journal_size_limit = 67108864")
