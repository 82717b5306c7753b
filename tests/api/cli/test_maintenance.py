import json
import shutil

import pytest

from bench.kill_points import SMALL_MODEL
from tests.durability.material import fixbase, furnish, opened
from tests.serving import free_port


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with opened(tmp_path / "kb") as kb:
        furnish(kb)
    monkeypatch.setenv("FIXBASE_KB", str(kb.folder))
    monkeypatch.setenv("FIXBASE_MODEL", "none")
    return kb.folder


def test_check_and_reindex(folder):
    shutil.rmtree(folder / "indexes")
    assert fixbase("check")[:2] == (0, "The database and the indexes agree: 4 records, 0 embedded.\n")
    assert fixbase("reindex", "--renormalise", "--model", SMALL_MODEL).out == "Indexed 4 records, 4 of them embedded.\n"
    for wrong in ("none", "./no-such-folder"):
        assert fixbase("reindex", "--model", wrong).status == 2
    assert json.loads(fixbase("stats", "--json").out)["model"] == SMALL_MODEL


@pytest.mark.parametrize(
    "spoil",
    [lambda whole: b"\xff" * len(whole), lambda whole: whole[:20000], lambda whole: whole[:-8192] + bytes(8192)],
)
def test_restore_sets_a_damaged_database_aside(folder, tmp_path, spoil):
    before = fixbase("export").out
    assert fixbase("backup", tmp_path / "backup.db").status == 0
    damaged = spoil((folder / "fixbase.db").read_bytes())
    (folder / "fixbase.db").write_bytes(damaged)
    for command in ("check", "doctor"):
        refused = fixbase(command)
        assert (refused.status, "fixbase restore" in refused.err + refused.out) == (2, True)
    assert fixbase("restore", tmp_path / "absent.db").status == 2
    assert not list(folder.glob("*damaged*"))

    assert fixbase("restore", tmp_path / "backup.db").out == "Restored 4 records.\n"
    assert (fixbase("export").out, fixbase("check").status) == (before, 0)
    assert [path.read_bytes() for path in folder.glob("fixbase.db.damaged-*[0-9]")] == [damaged]


def test_model_save_overwrites_nothing(folder):
    done = fixbase("model", "save", folder)
    assert (done.status, "is in use" in done.err) == (2, True)


def findings(*levels):
    return [each["message"] for each in json.loads(fixbase("doctor", "--json").out) if each["level"] in levels]


def test_doctor_finds_a_sound_knowledge_base_sound(folder):
    done = fixbase("doctor")
    assert (done.status, "holds 4 records" in done.out, "Python 3" in done.out) == (0, True, True), done.out


def test_doctor_creates_and_fetches_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBASE_CACHE", str(tmp_path / "cache"))
    assert "fixbase model save" in fixbase("doctor", "--kb", tmp_path / "kb").out
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "value", "level", "remedy"),
    [
        ("FIXBASE_DEVICE", "abacus", "problem", "FIXBASE_DEVICE is not valid"),
        ("FIXBASE_DEVICE", "cpu", "warning", "Unset one"),
        ("FIXBASE_MODLE", "x", "warning", "Use FIXBASE_MODEL"),
        ("FIXBASE_MODEL", "./no-such-folder", "problem", "correct FIXBASE_MODEL"),
        ("FIXBASE_MODEL", SMALL_MODEL, "warning", "4 records are found by words alone"),
        ("FIXBASE_SSO_HEADER", "X-User", "problem", "FIXBASE_TRUSTED_PROXIES"),
        ("FIXBASE_CACHE", __file__, "problem", "not a writable folder"),
        ("FIXBASE_DATABASE_URL", "postgresql://127.0.0.1:{}/fixes", "problem", "that the server is running"),
    ],
)
def test_doctor_names_the_remedy(folder, monkeypatch, name, value, level, remedy):
    monkeypatch.setenv(name, value.format(free_port()))
    assert any(remedy in message for message in findings(level))
    assert fixbase("doctor").status == (2 if level == "problem" else 0)


def test_doctor_notices_a_missing_index(folder):
    shutil.rmtree(folder / "indexes")
    assert any("fixbase check" in message for message in findings("warning"))
