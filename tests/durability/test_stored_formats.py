"""Every release must open what earlier ones stored. Add a file to stored/ with each migration, and change none.

Each is a backup of `furnish`, and from 0005 of `report_runs`, embedded with the default model,
whose key is made of zeros.
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bench.kill_points import error_of
from fixbase.kb.filters import Filters
from fixbase.kb.store.schema import HEAD
from tests.durability.material import first_hit, fixbase, opened, put

STORED = Path(__file__).with_name("stored")


def test_the_present_format_is_among_them():
    assert (STORED / f"{HEAD}.db.gz").exists()


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.db.gz")), ids=lambda path: path.name)
@pytest.mark.parametrize("name", ["fixbase.db", "backup.db"])
def test_it_opens_with_all_that_it_held(stored, name, tmp_path):
    (tmp_path / name).write_bytes(gzip.decompress(stored.read_bytes()))
    with opened(tmp_path) as kb:
        if name == "backup.db":
            kb.restore(tmp_path / name)
        assert (kb.stats().collections, kb.stats().embedded, kb.check()) == ({"default": 3, "internal": 1}, 4, [])
        edited = kb.get("plant:0")
        assert (edited.title, edited.pinned, edited.solutions[0].text) == (
            "Edited by a person",
            True,
            "Oil the sprocket.",
        )
        assert kb.get("plant:1").solutions[0].helped == 1
        assert list(kb.feedback.support([error_of(1)]).values()) == [1]
        assert kb.get("zmirror:1") == kb.get("plant:1")
        assert kb.get("plant:3").id == first_hit(kb, 3) == "plant:2"
        assert len(kb.records.listed(Filters(), 0, 9, by_date=True)) == 4
        [parts] = kb.curation.differences(kb.curation.history("plant:0")).values()
        assert [part.after for part in parts] == ["Edited by a person", "Oil the sprocket."]
        assert sum(len(each.ended_by) for each in kb.failures.listed()) == (stored.name >= "0005")
        assert kb.sources.get("forum").cursor == {"page": 3}
        assert kb.keys.authenticate("fxb_" + "0" * 48).role == "editor"
        kb.curation.undo(kb.curation.history()[0].id, actor="ada")
        assert kb.get("plant:3").id == "plant:3"
        assert (put(kb, 0, 5).added, kb.check()) == (1, [])


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_no_command_touches_the_database_of_a_newer_release(tmp_path, journal):
    database, backup = tmp_path / "fixbase.db", tmp_path / "backup.db"
    for path in (database, backup):
        path.write_bytes(gzip.decompress((STORED / f"{HEAD}.db.gz").read_bytes()))
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = database.read_bytes()
    reading = [("search", "x"), ("stats",), ("export",), ("check",), ("doctor",), ("backup", tmp_path / "new.db")]
    writing = [("ingest", "--starter"), ("reindex",), ("key", "create", "ada"), ("restore", backup, "--replace")]
    for command in reading + writing:
        done = fixbase(*command, "--kb", tmp_path)
        assert (done.status, "Upgrade fixbase" in done.err + done.out) == (2, True), command
    assert (database.read_bytes() == before, sorted(tmp_path.glob("*.db*"))) == (True, [backup, database])
