"""Damaged files are noticed, and interrupted work leaves none behind."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from bench.kill_points import SMALL_MODEL, contents
from fixbase.kb.embedding.encoders import load_encoder
from fixbase.kb.embedding.model_cache import GRAPH, find_model, weights_folder
from fixbase.kb.exceptions import FixbaseError, ModelError, StoreError
from fixbase.kb.progress import Progress
from fixbase.kb.settings import Settings
from fixbase.kb.store import backup as backups
from fixbase.kb.system.files import scratch_folder, sweep_scratch
from tests.durability.material import fixbase, furnish, opened, put

VALUES = ["records.document", "records.edits", "threads.thread", "threads.record", "vectors.vectors", "sources.cursor"]
KILLED_WHILE_COPYING = """
import os, signal
from fixbase.api.cli import main
from fixbase.kb.store import backup
backup._copy_tables = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    with opened(folder / "kb", SMALL_MODEL) as kb:
        furnish(kb)
        kb.embed()
        kb.backup(folder / "backup.db")
    return folder / "backup.db"


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 0x40]))


def spoil(path, value):
    """Changes one bit of one value, and drops the file's checksum, which older backups lack too."""
    table, column = value.split(".")
    with closing(sqlite3.connect(path)) as connection, connection:
        row, old = connection.execute(f"SELECT rowid, {column} FROM {table} WHERE length({column}) > 4").fetchone()
        new = f";{old[1:]}" if isinstance(old, str) else old[:21] + bytes([old[21] ^ 0x40]) + old[22:]
        connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (new, row))
        connection.execute("PRAGMA user_version = 0")


def test_a_backup_with_any_byte_flipped_is_refused(kb, backup, tmp_path):
    put(kb, 20)
    before, copy = contents(kb), shutil.copy(backup, tmp_path / "copy.db")
    for at in [*range(100, backup.stat().st_size, 4099), backup.read_bytes().index(b"Edited by a person")]:
        flip(copy, at)
        with pytest.raises(FixbaseError):
            kb.restore(copy, replace=True)
        flip(copy, at)
    assert contents(kb) == before
    kb.restore(copy, replace=True)
    assert kb.get("plant:0").title == "Edited by a person"


@pytest.mark.parametrize("value", VALUES)
def test_a_damaged_value_stops_check_backup_and_restore(kb, backup, tmp_path, value):
    (tmp_path / "other").mkdir()
    copy = shutil.copy(backup, tmp_path / "other" / "fixbase.db")
    spoil(copy, value)
    with pytest.raises(FixbaseError, match="is damaged"):
        kb.restore(copy)
    assert kb.stats().records == 0
    with opened(copy.parent) as damaged:
        assert value.partition(".")[0] in damaged.check()[0]
        with pytest.raises(StoreError, match="no backup was written"):
            damaged.backup(tmp_path / "new.db")
        damaged.restore(backup, replace=True)
        assert damaged.check() == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kb", "other"]


def test_what_a_killed_backup_leaves_goes_with_the_next(kb, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    command = [sys.executable, "-c", KILLED_WHILE_COPYING, "backup", folder / "monday.db", "--kb", kb.folder]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    kb.backup(folder / "tuesday.db")
    assert [path.name for path in folder.iterdir()] == ["tuesday.db"]


def test_what_a_killed_restore_leaves_goes_on_opening(backup, tmp_path):
    opened(tmp_path).close()
    before = set(tmp_path.iterdir())
    command = [sys.executable, "-c", KILLED_WHILE_COPYING, "restore", backup, "--kb", tmp_path]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    opened(tmp_path).close()
    assert set(tmp_path.iterdir()) == before


def test_a_terminated_backup_tidies_up_at_once(kb, tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_copy_tables", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert fixbase("backup", tmp_path / "backup.db", "--kb", kb.folder).status != 0
    assert [path.name for path in tmp_path.iterdir()] == ["kb"]


def test_a_sweep_spares_running_work(tmp_path):
    with scratch_folder(tmp_path) as folder:
        sweep_scratch(tmp_path)
        assert folder.is_dir()


def test_overwritten_weights_are_noticed(backup, tmp_path):
    saved, model = tmp_path / "saved", find_model(SMALL_MODEL, None, Settings.load(), Progress())
    export = shutil.copytree(model.folder, saved / "fixbase-export")
    with opened(tmp_path / "kb", str(saved)) as kb:
        kb.restore(backup)
        assert kb.check() == []
        flip(export / GRAPH, (export / GRAPH).stat().st_size // 2)
        assert "are damaged" in kb.check()[0]
    with pytest.raises(ModelError, match="Copy the model folder again"):
        load_encoder(str(saved), None, Settings.load(device="cpu"), Progress())


def test_an_overwritten_download_is_not_exported(tmp_path, monkeypatch):
    (snapshot := tmp_path / "snapshot").mkdir()
    (blob := tmp_path / ("ab" * 32)).write_bytes(b"other weights")
    (snapshot / "model.safetensors").symlink_to(blob)
    monkeypatch.setattr("fixbase.kb.embedding.model_cache._download", lambda *_: snapshot)
    with pytest.raises(ModelError, match=r"model\.safetensors is damaged"):
        weights_folder("some/model", None, Settings.load(), Progress())
