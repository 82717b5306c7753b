"""A backup is a SQLite database with every table, whichever database it was taken from."""

import secrets
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import delete, insert, select
from sqlmodel import Session

from fixbase.kb.exceptions import InputError
from fixbase.kb.files import replacing
from fixbase.kb.store.database import Database, Write
from fixbase.kb.store.schema import VERSION_TABLE
from fixbase.kb.store.tables import KeyRow, SourceRow, State, Table, ThreadRow

_ROWS_PER_COPY = 500
_SQLITE_HEADER = b"SQLite format 3\0"


def write_backup(database: Database, path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists. Name a new file for the backup.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it first.")
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        try:
            with closing(Database.at_path(draft)) as copy:
                with database.snapshot() as source, copy.write() as write:
                    _copy_tables(source, write)
                with copy.read() as session:
                    session.connection().exec_driver_sql("PRAGMA journal_mode = DELETE")  # one file, not three
        finally:
            for suffix in (".lock", "-wal", "-shm"):
                Path(f"{draft}{suffix}").unlink(missing_ok=True)


def restore_backup(database: Database, path: Path, *, scratch: Path, replace: bool = False) -> None:
    """One transaction, so a running server sees the old content or the new."""
    _check_is_backup(path)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        # Opening may migrate it, and the backup itself must stay as it is.
        copy = Path(shutil.copyfile(path, Path(folder) / path.name))
        with closing(Database.at_path(copy)) as backup, backup.read() as source, database.write() as write:
            if not replace and _holds_anything(write.session):
                raise InputError("This knowledge base is not empty. Pass --replace to overwrite all that it holds.")
            _copy_tables(source, write)


def _check_is_backup(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name one that `fixbase backup` wrote.")
    with path.open("rb") as file:
        is_sqlite = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as connection:
            if is_sqlite and connection.execute(f"SELECT 1 FROM {VERSION_TABLE}, state").fetchone():
                return
    except sqlite3.DatabaseError:
        pass
    raise InputError(f"{path} is not a fixbase backup, or is damaged. Name a file that `fixbase backup` wrote.")


def _holds_anything(session: Session) -> bool:
    return any(session.connection().execute(select(table).limit(1)).first() for table in (ThreadRow, KeyRow, SourceRow))


def _copy_tables(source: Session, write: Write) -> None:
    target = write.session.connection()
    for table in Table.metadata.sorted_tables:
        if table.name != State.__tablename__:
            target.execute(delete(table))
            rows = source.connection().execute(select(table).execution_options(yield_per=_ROWS_PER_COPY))
            for some in rows.mappings().partitions():
                target.execute(insert(table), [dict(row) for row in some])
    write.state.sqlmodel_update(source.get_one(State, 1).model_dump() | {"identity": secrets.token_hex(16)})
