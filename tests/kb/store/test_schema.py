from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fixbase.kb.exceptions import InputError, StoreError
from fixbase.kb.store import schema
from fixbase.kb.store.database import Database
from fixbase.kb.store.tables import Table
from tests.durability.material import opened, put
from tests.serving import free_port


def test_the_migrations_give_the_declared_tables(kb):
    with kb._database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
    versions = Path(schema.__file__).with_name("migrations") / "versions"
    assert max(versions.glob("[0-9]*.py")).name.startswith(schema.HEAD)


def test_a_newer_database_is_refused_untouched(kb):
    def everything():
        with kb._database.engine.connect() as connection:
            names = [schema.VERSION_TABLE, *Table.metadata.tables]
            rows = [connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names]
        kb._database.close()
        return rows, [path.read_bytes() for path in kb.folder.glob("*.db")]

    put(kb, 0)
    with kb._database.write() as write:
        write.session.connection().exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    before = everything()
    with pytest.raises(StoreError, match=r"newer fixbase.*Upgrade"):
        opened(kb.folder, database_url=kb.settings.database_url)
    assert everything() == before


def test_an_unreachable_database_is_named_without_its_password():
    password = "hunter" + "22"
    with pytest.raises(StoreError, match="FIXBASE_DATABASE_URL") as raised:
        Database.at_url(f"postgresql://someone:{password}@127.0.0.1:{free_port()}/fixes")
    assert password not in str(raised.value)


@pytest.mark.parametrize("url", ["nonsense", "mysql://127.0.0.1/fixes"])
def test_other_urls_are_refused(url):
    with pytest.raises(InputError, match="postgresql://"), closing(Database.at_url(url)):
        pass
