"""Every release must open what earlier ones stored, so change no file in tests/durability/stored.

Each is a backup that its release wrote, as tests/durability/samples.py does. 0001.db.gz holds only `furnish`.
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from bench.kill_points import error_of, thread_of
from fixbase.api.common.runs import report_run
from fixbase.api.common.searching import SearchService
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.activity.runs import Run
from fixbase.kb.exceptions import FixbaseError, NotFoundError
from fixbase.kb.filters import Filters
from fixbase.kb.store import schema, upgrading
from fixbase.kb.store.schema import HEAD
from fixbase.kb.store.tables import Table
from tests.durability.material import first_hit, fixbase, opened, put
from tests.durability.samples import FIXES, STORED, UNANSWERED, key_of

FOR_EVER = {"gap_days": 36500, "run_days": 36500}


def unpacked(name, path):
    path.write_bytes(gzip.decompress((STORED / f"{name}.db.gz").read_bytes()))
    return path


def in_postgres(server, path):
    """The tables that the file's release made in PostgreSQL, with the file's rows."""
    url = server.new_database()
    source, target = (sa.create_engine(it, poolclass=sa.NullPool) for it in (f"sqlite:///{path}", with_driver(url)))
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
        command.upgrade(config, old.exec_driver_sql(f"SELECT * FROM {schema.VERSION_TABLE}").scalar())
        (tables := sa.MetaData()).reflect(old)
        for name, table in tables.tables.items():
            if name != schema.VERSION_TABLE and (rows := old.execute(table.select()).mappings().all()):
                new.execute(sa.Table(name, sa.MetaData(), autoload_with=new).insert(), [dict(row) for row in rows])
    return url


def with_driver(url):
    return url.replace("postgresql:", "postgresql+psycopg:")


def holds_what_furnish_stored(kb):
    assert (kb.stats(["default", "internal"]).collections, kb.check()) == ({"default": 3, "internal": 1}, [])
    assert kb.stats().embedded == kb.stats().records
    edited = kb.get("plant:0")
    assert (edited.title, edited.pinned, edited.solutions[0].text) == ("Edited by a person", True, "Oil the sprocket.")
    assert kb.get("plant:1").solutions[0].helped == 1
    assert list(kb.feedback.support([error_of(1)]).values()) == [1]
    assert kb.feedback.votes_of("plant:1", voter="ada", error=error_of(1)) == {"a": True}
    assert kb.get("zmirror:1") == kb.get("plant:1")
    assert kb.get("plant:3").id == first_hit(kb, 3) == "plant:2"
    [parts] = kb.curation.differences(kb.curation.history("plant:0")).values()
    assert [part.after for part in parts] == ["Edited by a person", "Oil the sprocket."]
    assert kb.sources.get("forum").cursor == {"page": 3}
    assert kb.keys.authenticate(key_of("0")).role == "editor"
    kb.curation.undo(kb.curation.history("plant:3")[0].id, actor="ada")
    assert kb.get("plant:3").id == "plant:3"
    assert (put(kb, 0, 5).added, kb.check()) == (1, [])


def holds_what_curate_stored(kb):
    put(kb, thread_of(10, answers=FIXES), 15, collection="yard")  # as its source would send them again
    record = kb.curation.edit("plant:10", RecordEdit(pinned=True), actor="ada")
    shown = [(each.text, each.edited_by, each.not_helped) for each in record.solutions]
    assert (shown, record.source_changed) == ([("Tighten both.", "bob", 0), (FIXES[2], None, 1)], [])
    record = kb.get("plant:11")
    assert (record.problem, record.errors, record.tags) == ("It squeals.", ["SquealError: too loud"], ["noise"])
    assert (record.outdated, record.title) == (True, thread_of(11)["title"])
    assert [change.undone for change in kb.curation.history("plant:11")] == [True, False]
    by_date = kb.records.listed(Filters(collections=["yard"]), 0, 9, by_date=True)
    assert [each.id for each in by_date] == ["plant:11", "plant:12", "plant:13", "plant:10"]
    with pytest.raises(NotFoundError):
        kb.get("plant:15")
    assert [each.helped for each in kb.get("plant:12").solutions] == [1, 0]
    for name in ("plant:14", "plant:15"):
        kb.curation.undo(kb.curation.history(name)[0].id, actor="ada")
    assert [kb.get(f"plant:{number}").solutions[0].helped for number in (12, 14, 15)] == [0, 1, 0]
    kb.gaps.note(UNANSWERED, kb.search(UNANSWERED), ["yard"])
    assert [(gap.signature, gap.searches) for gap in kb.gaps.open(["yard"])] == [
        ("LadleError: cannot open <path> ladle.cfg", 3)
    ]
    assert [(key.collections, bool(key.revoked)) for key in kb.keys.all() if key.name == "former"] == [(["yard"], True)]


def holds_what_format_0002_added(kb):
    with kb._database.read() as session:
        assert [name for name, it in Table.metadata.tables.items() if not session.exec(it.select()).first()] == []
    record = kb.get("plant:old")
    assert (record.id, record.owner, record.reviewed, record.alerts) == ("plant:20", "ada", "2026-03-31", ["PumpDown"])
    assert [each.text for each in record.solutions] == [FIXES[2]]
    kb.curation.undo(kb.curation.history("plant:20")[1].id, actor="ada")
    assert [(each.id, each.helped) for each in kb.get("plant:20").solutions] == [("a", 1)]
    [entry] = kb.search("HopperError: nothing to feed").results[:1]
    assert (entry.id, entry.pack, kb.sources.get("feeder").cursor["name"]) == ("feeder:hopper", "feeder", "feeder")
    assert kb.keys.authenticate(key_of("2")).expires.year == 2106
    with pytest.raises(FixbaseError, match="expired"):
        kb.keys.authenticate(key_of("1"))
    assert kb.worth.figures(weeks=5000).interfaces["ci"].asked == 2
    run = Run(project="plant", job="test", status="failed", commit="9")
    history = report_run(SearchService(kb), run, error_of(1), "default", None).history
    assert (history.count, [each.commit for each in history.ended_by]) == (2, ["1"])
    assert kb.runs.baseline(run, "default").holds(["done", "undone"]) == [True, False]


def test_the_present_format_is_among_them():
    assert (STORED / f"{HEAD}.db.gz").exists()


@pytest.mark.parametrize("name", sorted(path.name.partition(".")[0] for path in STORED.glob("*.db.gz")))
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("way", ["in place", "restored"])
def test_it_opens_with_all_that_it_held(name, database, way, tmp_path, request):
    server = request.getfixturevalue("postgres") if database == "postgresql" else None
    file = unpacked(name, tmp_path / ("backup.db" if server or way == "restored" else "fixbase.db"))
    url = server and (server.new_database() if way == "restored" else in_postgres(server, file))
    with opened(tmp_path, database_url=url, **FOR_EVER) as kb:
        if way == "restored":
            kb.restore(file)
        holds_what_furnish_stored(kb)
        if name >= "0002":
            holds_what_format_0002_added(kb)
        if name != "0001":
            holds_what_curate_stored(kb)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_migration_that_stops_at_its_last_step_leaves_the_old_format(database, tmp_path, request, monkeypatch):
    file = unpacked("0001-curated", tmp_path / "fixbase.db")
    url = in_postgres(request.getfixturevalue("postgres"), file) if database == "postgresql" else None

    def everything():
        with sa.create_engine(with_driver(url or f"sqlite:///{file}"), poolclass=sa.NullPool).connect() as connection:
            names = sa.inspect(connection).get_table_names()
            return {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}

    def interrupted(connection, finish=upgrading.recompose_curated):
        finish(connection)
        raise KeyboardInterrupt

    before = everything()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(upgrading, "recompose_curated", interrupted)
        opened(tmp_path, database_url=url)
    assert everything() == before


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
    for arguments in reading + writing:
        done = fixbase(*arguments, "--kb", tmp_path)
        assert (done.status, "Upgrade fixbase" in done.err + done.out) == (2, True), arguments
    assert (database.read_bytes() == before, sorted(tmp_path.glob("*.db*"))) == (True, [backup, database])
