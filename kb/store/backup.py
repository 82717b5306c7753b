"""A backup is a SQLite database with every table, whichever database it was taken from."""

import secrets
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Select, delete, func, insert, select
from sqlmodel import Session, col

from fixbase.kb.exceptions import InputError
from fixbase.kb.store.database import Database, DatabaseDamagedError, Write
from fixbase.kb.store.entries import STARTER_ORIGIN
from fixbase.kb.store.schema import VERSION_TABLE, check_revision
from fixbase.kb.store.tables import ChangeRow, KeyRow, RunRow, SourceRow, State, Table, ThreadRow, VoteRow
from fixbase.kb.store.verifying import first_damage
from fixbase.kb.system.files import crc32_of, flush_to_disk, scratch_folder

_ROWS_PER_COPY = 500
_HEADER_BYTES = 100


def write_backup(database: Database, path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists. Name a new file for the backup.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it first.")
    with scratch_folder(path.parent) as folder:
        draft = folder / "backup.db"
        draft.touch(mode=0o600)
        with closing(Database.at_path(draft)) as copy, database.snapshot() as source, copy.write() as write:
            if damage := first_damage(source.connection()):
                raise DatabaseDamagedError(
                    f"The database is damaged ({damage}), so no backup was written. Keep the earlier ones, "
                    "and bring one back with `fixbase restore`."
                )
            _copy_tables(source, write)
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")  # one file, not three
            connection.execute(f"PRAGMA user_version = {_checksum(draft)}")
        flush_to_disk(draft)
        draft.replace(path)
        flush_to_disk(path.parent)


def restore_backup(database: Database, path: Path, *, scratch: Path, replace: bool = False) -> None:
    """One transaction, so a running server sees the old content or the new."""
    check_is_backup(path)
    with scratch_folder(scratch) as folder:
        # Opening may migrate it, and the backup itself must stay as it is.
        copy = Path(shutil.copyfile(path, folder / "backup.db"))
        with closing(Database.at_path(copy)) as backup, backup.read() as source:
            if damage := first_damage(source.connection()):
                raise InputError(f"{path} is damaged ({damage}). Nothing was changed. Restore another backup.")
            with database.write() as write:
                if not replace and _holds_own_work(write.session):
                    raise InputError("This knowledge base is not empty. Pass --replace to overwrite all that it holds.")
                _copy_tables(source, write)


def check_is_backup(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name one that `fixbase backup` wrote.")
    with (
        suppress(sqlite3.DatabaseError, TypeError, UnicodeError),
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as connection,
    ):
        check_revision(connection.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchone()[0], str(path))
        checksum = connection.execute("PRAGMA user_version").fetchone()[0]  # backups of the first release have none
        is_sound = connection.execute("SELECT * FROM pragma_quick_check(1), state").fetchone()[0] == "ok"
        if is_sound and checksum in (0, _checksum(path)):
            return
    raise InputError(f"{path} is not a fixbase backup, or is damaged. Name a file that `fixbase backup` wrote.")


def _checksum(path: Path) -> int:
    """Of all that follows SQLite's header, in which it is kept as a signed number."""
    return crc32_of(path, start=_HEADER_BYTES) - 2**31


def set_aside_if_damaged(path: Path) -> Path | None:
    """Makes room for a restore where the database file cannot be read, and says where that file went."""
    if not path.exists():
        return None
    with suppress(DatabaseDamagedError), closing(Database.at_path(path)) as database:
        if not database.problems(values=False):  # a restore can overwrite damaged values in place
            return None
    aside = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
    for suffix in ("-wal", "-shm", ""):  # the journal first: it must never meet a new database
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def _holds_own_work(session: Session) -> bool:
    """The starter pack, untouched, does not count."""
    is_starter = (col(SourceRow.kind) == "pack") & (col(SourceRow.target) == "starter")
    origin, starters = func.coalesce(ThreadRow.origin, ""), select(col(SourceRow.name)).where(is_starter)
    queries: list[Select[Any]] = [select(table) for table in (KeyRow, ChangeRow, RunRow, VoteRow)]
    queries.append(select(SourceRow).where(~is_starter))
    queries.append(select(col(ThreadRow.id)).where(origin != STARTER_ORIGIN, origin.not_in(starters)))
    return any(session.connection().execute(query.limit(1)).first() for query in queries)


def _copy_tables(source: Session, write: Write) -> None:
    target = write.session.connection()
    for table in Table.metadata.sorted_tables:
        if table.name != State.__tablename__:
            target.execute(delete(table))
            rows = source.connection().execute(select(table).execution_options(yield_per=_ROWS_PER_COPY))
            for some in rows.mappings().partitions():
                target.execute(insert(table), [dict(row) for row in some])
    write.state.sqlmodel_update(source.get_one(State, 1).model_dump() | {"identity": secrets.token_hex(16)})
