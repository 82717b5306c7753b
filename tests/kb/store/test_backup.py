import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import select

from bench.kill_points import SMALL_MODEL, contents, error_of, thread_of
from fixbase.kb.exceptions import InputError, StoreError
from fixbase.kb.store.tables import Table
from tests.durability.material import eventually, first_hit, furnish, opened, put, report_runs


@pytest.fixture
def backup(kb, tmp_path):
    furnish(kb)
    kb.backup(tmp_path / "backup.db")
    return tmp_path / "backup.db"


def tables_of(kb):
    """All but the identity, which a restore renews so that the indexes are rebuilt."""
    with kb._database.read() as session:
        return {
            name: session.connection().execute(select(*(it for it in table.c if it.name != "identity"))).all()
            for name, table in Table.metadata.tables.items()
        }


def test_everything_comes_back(tmp_path):
    with opened(tmp_path / "a", SMALL_MODEL) as kb, opened(tmp_path / "b", SMALL_MODEL) as other:
        key = furnish(kb)
        put(kb, thread_of(9, former_ids=["plant:old"]))
        kb.embed()
        kb.gaps.note("a question", kb.search("a question"))
        kb.gaps.save()
        kb.leases.first_time("an event")
        report_runs(kb)
        kb.backup(tmp_path / "backup.db")
        other.restore(tmp_path / "backup.db")
        assert [name for name, rows in tables_of(kb).items() if not rows] == [], "every table is put to the test"
        assert tables_of(other) == tables_of(kb)
        assert contents(other) == contents(kb)
        assert other.keys.authenticate(key).role == "editor"
        assert other.feedback.support([error_of(1)]) == kb.feedback.support([error_of(1)]) != {}
        assert (other.embed(), other.check()) == (0, [])


def test_a_backup_is_one_private_file(backup):
    assert [path.name for path in backup.parent.glob("backup*")] == ["backup.db"]
    assert backup.stat().st_mode & 0o077 == 0


def test_a_backup_taken_during_writes_shows_one_moment(kb, tmp_path):
    stop = threading.Event()

    def write():
        number = 0
        while not stop.is_set():
            put(kb, number := number + 1)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        eventually(lambda: kb._database.position().records)
        for attempt in range(4):
            kb.backup(tmp_path / f"{attempt}.db")
    finally:
        stop.set()
        writer.join()
    counts = "SELECT record_clock, (SELECT count(*) FROM records), (SELECT count(*) FROM threads) FROM state"
    for attempt in range(4):
        with closing(sqlite3.connect(tmp_path / f"{attempt}.db")) as copy:
            assert len(set(copy.execute(counts).fetchone())) == 1


def test_a_restore_overwrites_only_when_told_to_and_a_server_follows(backup, tmp_path):
    with opened(tmp_path / "b") as other, opened(tmp_path / "b") as server:
        server.follow()
        put(other, *range(10, 30))
        assert first_hit(server, 10) == "plant:10"
        with pytest.raises(InputError, match="--replace"):
            other.restore(backup)
        assert other.stats().records == 20
        other.restore(backup, replace=True)
        assert (first_hit(server, 4), server.stats().records, server.check()) == ("plant:4", 4, [])


def test_embedding_stops_once_a_restore_has_replaced_the_store(tmp_path):
    with opened(tmp_path / "a", SMALL_MODEL) as kb:
        before = kb._indexer.embedder.model()
        put(kb, 0)
        kb.backup(tmp_path / "backup.db")
        kb.restore(tmp_path / "backup.db", replace=True)
        assert not kb._indexer.embedder.is_behind(before)
        assert kb.embed() == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _: b"",
        lambda _: b"text" * 500,
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-8192] + bytes(8192),
    ],
)
def test_a_damaged_backup_changes_nothing(kb, backup, spoil):
    before = contents(kb)
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(InputError, match="not a fixbase backup, or is damaged"):
        kb.restore(backup, replace=True)
    assert contents(kb) == before


def test_a_backup_from_a_newer_release_is_refused(kb, backup):
    with closing(sqlite3.connect(backup)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match=r"backup\.db has format 9999"):
        kb.restore(backup, replace=True)


def test_a_backup_overwrites_no_file(kb, backup):
    with pytest.raises(InputError, match="exists"):
        kb.backup(backup)


def test_a_backup_copied_into_place_can_be_read_during_a_write(backup, tmp_path):
    (tmp_path / "b").mkdir()
    shutil.copy(backup, tmp_path / "b" / "fixbase.db")
    with opened(tmp_path / "b") as other, other._database.snapshot() as session:
        assert session.connection().exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert put(other, thread_of(9)).added == 1
