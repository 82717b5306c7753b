"""Brings a database to this release's schema. Alembic is imported only when there is work for it."""

import secrets
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, insert, inspect

from fixbase.kb.exceptions import StoreError
from fixbase.kb.store.tables import State

HEAD = "0002"
VERSION_TABLE = "alembic_version"
_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x666978


def upgrade(engine: Engine, place: str) -> None:
    with engine.connect() as connection:
        is_sqlite = engine.dialect.name == "sqlite"
        # A backup that was copied into place has the schema, but not yet the journal that lets reads go on in a write.
        if _revision(connection, place) == HEAD and (
            not is_sqlite or connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        ):
            return
        connection.rollback()
        if is_sqlite:
            with FileLock(f"{engine.url.database}.lock"):
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                _migrate(connection, place)
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            _migrate(connection, place)


def _revision(connection: Connection, place: str) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    check_revision(revision, place)
    return revision


def check_revision(revision: str | None, place: str) -> None:
    if revision not in {path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py")}:
        raise StoreError(
            f"The database {place} has format {revision}, which a newer fixbase or another program wrote. "
            "It was left untouched. Upgrade fixbase to open it."
        )


def _migrate(connection: Connection, place: str) -> None:
    from alembic import command
    from alembic.config import Config

    former = _revision(connection, place)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, HEAD)
    if former is None:
        identity, secret = secrets.token_hex(16), secrets.token_hex(32)
        connection.execute(insert(State).values(id=1, identity=identity, secret=secret, record_clock=0, vector_clock=0))
    elif former == "0001":
        from fixbase.kb.store.upgrading import recompose_curated

        recompose_curated(connection)
    connection.commit()
